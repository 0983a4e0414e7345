"""Joining the attempts of a run that was restarted."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from scaleplan.runs.trackers.log import Log

# What a restart changes in a run's configuration.
_PER_ATTEMPT = re.compile(r"resum|ckpt|checkpoint|load|_dir$|(^|[._])(id|time|date|host|port|name)$", re.IGNORECASE)


def join_restarts(logs: Iterable[Log]) -> list[Log]:
    """Attempts are one run if they share an id, or if one takes up where another of the same settings left off."""
    runs: dict[str, Log] = {}
    families: dict[tuple[str, str], list[Log]] = {}
    for log in sorted(logs, key=lambda log: log.started):
        settings = sorted((key, str(value)) for key, value in log.settings.items() if not _PER_ATTEMPT.search(key))
        family = families.setdefault((log.family or log.id, str(settings)), [])
        earlier = runs.get(log.id) or _continued_by(log, family)
        if earlier is None:
            runs[log.id] = log
            family.append(log)
        else:
            _extend(earlier, log)
    return list(runs.values())


def _continued_by(later: Log, family: Sequence[Log]) -> Log | None:
    """Separate runs each begin at the beginning. A restart begins within another's span, or just after it."""
    # Settings are often logged as metrics at the first step, by every attempt.
    after = [step for step in later.steps if step > 1][:2] if family else []
    if not after or (len(after) == 2 and after[0] <= after[1] - after[0] + 1):
        return None
    for earlier in reversed(family):
        # Under a new name, it takes a break and settings in common to believe in a restart.
        broke_off = earlier.status is None or (earlier.status != "finished" and len(earlier.settings) > 1)
        if (broke_off or earlier.name == later.name) and len(
            before := [step for step in earlier.steps if step > 1]
        ) > 1:
            stride = max(second - first for first, second in pairwise(before))
            if before[0] < after[0] <= before[-1] + stride:
                return earlier
    return None


def _extend(run: Log, attempt: Log) -> None:
    run.restarted |= not run.metrics.keys().isdisjoint(attempt.metrics)
    if attempt.counts_calls and run.metrics and attempt.metrics and attempt.steps[0] == 0:
        # W&B starts counting its calls afresh when an offline run resumes.
        shift = run.steps[-1] + 1
        attempt.metrics = {
            metric: {step + shift: value for step, value in values.items()}
            for metric, values in attempt.metrics.items()
        }
    for metric, values in attempt.metrics.items():
        # What the lost attempt logged past the restart never led to the final model.
        restart = min(values) if len(values) > 1 else float("inf")
        kept = {step: value for step, value in run.metrics.get(metric, {}).items() if step < restart}
        run.metrics[metric] = kept | values
    run.settings |= attempt.settings
    run.status, run.damage = attempt.status, attempt.damage or (None if run.restarted else run.damage)
