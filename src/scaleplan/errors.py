"""The error for anything that the user can put right."""

from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message gives the place, the value and the remedy; the command line exits with 2."""


class MixedRunsError(InputError):
    """Runs that one law does not describe, since `column` has several `values`."""

    def __init__(self, message: str, column: str = "", values: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.column, self.values = column, list(values)


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with its near matches."""
    from difflib import get_close_matches

    choices = list(known)
    near = get_close_matches(name, choices, n=3)
    hint = f"Did you mean {' or '.join(near)}? " if near else ""
    listed = ", ".join(choices[:30]) + (", ..." if len(choices) > 30 else "")
    return InputError(f"There is no {kind} {name!r}. {hint}Choose from: {listed}.")
