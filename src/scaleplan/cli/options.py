"""Command-line flags for options that the library declares."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from typing import Any

from scaleplan.costs.options import Option

SECTIONS = {
    "target_loss": "goal",
    "compute": "budgets",
    "max_tokens": "data",
    "params": "model",
    "context": "training",
    "inference_tokens": "serving",
}
"""Of a plan's help, by the option that opens each."""


def add_declared(
    parser: ArgumentParser,
    options: Mapping[str, Option],
    defaults: Mapping[str, Any] = {},
    sections: Mapping[str, str] = {},
) -> None:
    add = parser.add_argument
    for name, option in options.items():
        if name in sections:
            add = parser.add_argument_group(sections[name]).add_argument
        default = f" (default: {defaults[name]})" if defaults.get(name) else ""
        add(f"--{name.replace('_', '-')}", metavar=option.metavar, help=option.help.replace("%", "%%") + default)


def declared_keywords(arguments: Namespace, options: Mapping[str, Option]) -> dict[str, Any]:
    return {name: value for name in options if (value := getattr(arguments, name)) is not None}
