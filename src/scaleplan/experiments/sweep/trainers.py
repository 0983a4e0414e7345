"""What trains a run: a command with `{column}` in its arguments, or a Python function."""

import inspect
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from scaleplan.errors import InputError, unknown
from scaleplan.experiments.sweep.rows import Row
from scaleplan.files import write_atomically

OF_ATTEMPT = ("result", "run_id", "attempt", "slot")


class Trainer(Protocol):
    name: str

    def check(self, rows: Sequence[Row], here: bool) -> None:
        """Refuse what is sure to fail, before any compute is spent. `here` says that it runs on this machine."""

    def prepare(self, stem: Path) -> None:
        """Write what every attempt of this sweep will need, under a path of its own."""

    def words(self, values: Mapping[str, Any]) -> list[str]: ...


def as_trainer(trainer: Sequence[str | os.PathLike[str]] | Callable[..., Any] | None) -> Trainer:
    if callable(trainer):
        return Function(trainer)
    if isinstance(trainer, str):
        raise InputError(f"No shell reads the command, so give it as a list of words, like {trainer.split()}.")
    if not trainer:
        raise InputError("Give the training command after --, as in -- python train.py --params {params}.")
    return Command([str(word) for word in trainer])


class Command:
    # Other braces, such as JSON's and a script's ${HOME}, stand as they are.
    _FIELD = re.compile(r"\{\{([^\W\d][\w./ -]*)\}\}|(?<!\$)\{([^\W\d][\w./ -]*)\}")

    def __init__(self, template: list[str]) -> None:
        self.template = template
        self.name = shlex.join(template)
        self._headers: dict[str, str] = {}

    def check(self, rows: Sequence[Row], here: bool) -> None:
        columns = dict.fromkeys(name for row in rows for name in row.values)
        in_any_case = {name.lower(): name for name in columns}
        for field in dict.fromkeys(name for word in self.template for _, name in self._FIELD.findall(word) if name):
            if field in OF_ATTEMPT or not rows:
                continue
            self._headers[field] = name = field if field in columns else in_any_case.get(field.lower(), field)
            if name not in columns:
                error = unknown("column of the design named", name, [*columns, *OF_ATTEMPT])
                raise InputError(
                    f"The command has {{{name}}}. {error} For the braces themselves, write {{{{{name}}}}}."
                )
            if blank := next((row for row in rows if "\0" in str(row.values.get(name, "\0"))), None):
                raise InputError(f"The command has {{{name}}}, but the run {blank.run!r} has no value for it.")
        program = self.template[0]
        if here and not self._FIELD.search(program) and not shutil.which(program):
            hint = "No shell reads the command, so give its words apart." if " " in program else "Check its path."
            raise InputError(f"The trainer {program!r} is not a program that can be run. {hint}")

    def prepare(self, stem: Path) -> None:
        pass

    def words(self, values: Mapping[str, Any]) -> list[str]:
        def filled(field: re.Match[str]) -> str:
            return f"{{{field[1]}}}" if field[1] else _written(values[self._headers.get(field[2], field[2])])

        return [self._FIELD.sub(filled, word) if "{" in word else word for word in self.template]


def _written(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        from decimal import Decimal

        return f"{Decimal(repr(value)).to_integral_value():f}"  # 1e23 is not 99999999999999991611392
    return str(value).lower() if isinstance(value, bool) else str(value)


class Function:
    """Each call has a process of its own, so a crash or a hang costs one attempt, and GPU memory comes back."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.path = function, "FUNCTION"
        self.name = f"{getattr(function, '__name__', type(function).__name__)}()"

    def check(self, rows: Sequence[Row], here: bool) -> None:
        from scaleplan.experiments.sweep.calling import keywords_for

        signature = inspect.signature(self.function)
        for row in rows:
            try:
                signature.bind(**keywords_for(signature, row.values | dict.fromkeys(OF_ATTEMPT)))
            except TypeError as error:
                raise InputError(
                    f"{self.name} cannot be called for the run {row.run!r}: {error}. "
                    f"Name its arguments after the design's columns: {', '.join(row.values)}."
                ) from None

    def prepare(self, stem: Path) -> None:
        import pickle

        import cloudpickle  # type: ignore[import-untyped]

        try:
            content = pickle.dumps(sys.path) + cloudpickle.dumps(self.function)
        except (TypeError, pickle.PicklingError) as error:
            remedy = "Open files and connections inside the function."
            raise InputError(f"{self.name} cannot be sent to another process: {error}. {remedy}") from error
        self.path = f"{stem}.pickle"
        write_atomically(self.path, content)

    def words(self, values: Mapping[str, Any]) -> list[str]:
        return [sys.executable, "-u", "-P", str(Path(__file__).with_name("calling.py")), self.path]
