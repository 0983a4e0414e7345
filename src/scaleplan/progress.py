"""A progress bar on standard error, for work that turns out to be long."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

PATIENCE_SECONDS = 1.0


def tracked(steps: Iterable[T], total: int, label: str) -> Iterator[T]:
    """Yield `steps`. Quick work shows nothing and does not pay for importing the bar."""
    started, remaining = time.monotonic(), iter(steps)
    for done, step in enumerate(remaining, start=1):
        yield step
        if done < total and time.monotonic() - started > PATIENCE_SECONDS:
            from tqdm import tqdm

            # disable=None draws the bar on a terminal only, which keeps logs clean.
            yield from tqdm(remaining, desc=label, total=total, initial=done, leave=False, disable=None)
