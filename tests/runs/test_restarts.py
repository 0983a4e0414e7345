"""Which attempts are one run."""

import pytest

from scaleplan.runs.trackers.log import Log
from scaleplan.runs.trackers.restarts import join_restarts


def attempt(name, steps, status="finished", **settings):
    log = Log(name, f"{name}{steps}", "project", steps[0], status, {"width": 8, "depth": 2, **settings})
    log.record(steps, [{"loss": 1 / steps[0]}] * len(steps))
    return log


@pytest.mark.parametrize(
    ("first", "second", "runs"),
    [
        (("a", range(10, 60, 10), "crashed"), attempt("b", range(40, 100, 10), resume_from="step30"), 1),
        (("a", range(10, 60, 10), "finished"), attempt("a", range(60, 100, 10)), 1),
        (("a", range(10, 60, 10), "finished"), attempt("cooldown", range(40, 100, 10)), 2),
        (("a", range(10, 60, 10), "crashed"), attempt("a", range(10, 100, 10)), 2),
        (("a", range(10, 60, 10), "crashed"), attempt("a", range(20, 100, 20)), 2),
        (("a", range(10, 60, 10), "crashed"), attempt("a", range(40, 100, 10), width=16), 2),
        (("a", range(10, 60, 10), "crashed"), attempt("a", range(200, 300, 10)), 2),
    ],
)
def test_an_attempt_joins_only_the_run_that_it_continues(first, second, runs):
    joined = join_restarts([attempt(*first), second])
    assert len(joined) == runs
    assert joined[-1].status == "finished"
    assert joined[-1].metrics["loss"].items() >= second.metrics["loss"].items()
