"""What a sweep needs of the place where its trainers run."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from scaleplan.experiments.sweep.endings import Ending
from scaleplan.experiments.sweep.keeper import Request
from scaleplan.experiments.sweep.rows import Resources
from scaleplan.runs.ledger import Attempt


class Backend(Protocol):
    name: str
    pause: tuple[float, float]
    """The least and the most seconds between two looks."""
    trouble: str
    """What keeps it from knowing how its attempts stand, if anything."""

    def room(self, attempts: Sequence[Attempt]) -> int:
        """How many more can be submitted beside these open ones."""

    def place(self, attempt: Attempt) -> int | None:
        """Choose its slot, if there are slots. This comes before the attempt is written to the ledger."""

    def submit(self, attempt: Attempt, request: Request, resources: Resources) -> None: ...

    def ended(self, attempts: Sequence[Attempt]) -> Iterator[tuple[Attempt, Ending | None]]:
        """Those that are over, whichever sweep submitted them. None is for one that never started and never will."""

    def withdraw(self, attempt: Attempt) -> bool:
        """Take back one that has not started. False if it has."""

    def stop(self, attempt: Attempt) -> None:
        """Called at each look until the attempt has ended."""

    def close(self) -> None:
        """Start nothing more. What is running goes on."""
