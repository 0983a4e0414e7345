"""Command-line flags for options that the library declares."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from typing import Any

from scaleplan.costs.options import Option

_GROUP_OPENED_BY = {
    "target_loss": "goal",
    "compute": "budgets",
    "max_tokens": "data",
    "params": "model",
    "context": "training",
    "inference_tokens": "serving",
}


def add_declared(parser: ArgumentParser, options: Mapping[str, Option], defaults: Mapping[str, Any]) -> None:
    add = parser.add_argument
    for name, option in options.items():
        if name in _GROUP_OPENED_BY:
            add = parser.add_argument_group(_GROUP_OPENED_BY[name]).add_argument
        default = f" (default: {defaults[name]})" if defaults.get(name) else ""
        add(f"--{name.replace('_', '-')}", metavar=option.metavar, help=option.help.replace("%", "%%") + default)


def declared_keywords(arguments: Namespace, options: Mapping[str, Option]) -> dict[str, Any]:
    return {name: value for name in options if (value := getattr(arguments, name)) is not None}
