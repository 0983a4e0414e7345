"""One bad score must not move a forecast unseen."""

import pytest

import scaleplan


@pytest.fixture(scope="module")
def lowered():
    table = scaleplan.read_runs("example:tasks").table

    def forecast(by):
        scores = table["acc_story"].to_numpy().copy()
        scores[table["loss"].arg_min()] = max(scores[table["loss"].arg_min()] - by, 0)
        return scaleplan.tasks(table.with_columns(acc_story=scores), metric="acc_story", params=7e9, tokens=1e12)

    return forecast


@pytest.mark.parametrize("by", [0.1, 0.15, 0.2, 0.25, 0.3, 0.5, 1])
def test_a_slump_of_the_best_run_is_warned_of_and_the_interval_still_holds(lowered, by):
    sound, result = lowered(0), lowered(by)
    assert sound.findings == () and [found.severity for found in result.findings] == ["warning"]
    assert result.accuracy.low < sound.accuracy.value < result.accuracy.high


def test_a_failed_evaluation_is_named_and_left_out(lowered):
    result = lowered(1)
    assert [(found.code, len(found.rows)) for found in result.findings] == [("accuracy-slump", 1)]
    assert result.accuracy.value == pytest.approx(lowered(0).accuracy.value, abs=0.01)
