"""Joining the attempts of a run that was restarted."""

import re
from collections.abc import Iterable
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
        earlier = runs.get(log.id) or next((run for run in reversed(family) if _continues(log, run)), None)
        if earlier is None:
            runs[log.id] = log
            family.append(log)
        else:
            _extend(earlier, log)
    return list(runs.values())


def _continues(later: Log, earlier: Log) -> bool:
    """Two separate runs begin at the same step. A restart begins within the other's span, or just after."""
    if not (before := earlier.steps) or not (after := later.steps) or len(before) < 2:
        return False
    # Settings are often logged as metrics at step 0, by every attempt.
    first = next((step for step in after if step > 1), after[0])
    stride = max(second - step for step, second in pairwise(before))
    own_stride = next((step - first for step in after if step > first), 0)
    return max(next((step for step in before if step > 1), 0), own_stride) < first <= before[-1] + stride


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
