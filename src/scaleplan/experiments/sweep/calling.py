"""The script that makes a Python function keep the contract of a command."""

import inspect
import json
import os
import pickle
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any


def keywords_for(signature: inspect.Signature, values: Mapping[str, Any]) -> dict[str, Any]:
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values())
    return {name: value for name, value in values.items() if takes_any or name in signature.parameters}


def _call(saved: Path) -> None:
    with saved.open("rb") as file:
        sys.path[:] = pickle.load(file)
        function = pickle.load(file)
    values = json.loads(os.environ["SCALEPLAN_RUN"])
    answer = function(**keywords_for(inspect.signature(function), values))
    for report in answer if isinstance(answer, Iterator | list) else [] if answer is None else [answer]:
        line = dict(report) if isinstance(report, Mapping) else {"loss": float(report)}
        # Only a function's one answer is sure to be at the end of its run.
        planned = {"tokens": values["tokens"]} if report is answer else {}
        with Path(values["result"]).open("a", encoding="utf-8") as results:
            print(json.dumps(planned | line, default=_plain), file=results)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


if __name__ == "__main__":
    _call(Path(sys.argv[1]))
