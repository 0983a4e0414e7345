"""Files saved in each format version must open whole for ever. Add new ones to `saved/`, and change none.

A `.shown.json` is what `--json` printed when its file was saved. The runs behind them are simulated.
"""

import json
from pathlib import Path

import pytest

import scaleplan

SAVED = Path(__file__).with_name("saved")


def holds_all_of(now, then):
    """Later versions may add keys, but lose or change nothing."""
    if isinstance(then, dict):
        return all(key in now and holds_all_of(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds_all_of, now, then))
    return now == (pytest.approx(then, rel=1e-6) if isinstance(then, float) else then)


def shown(name):
    return json.loads((SAVED / f"{name}.shown.json").read_text())


def ends(estimate):
    return estimate.value, estimate.low, estimate.high


def test_a_fit_opens_whole():
    fit = scaleplan.load(SAVED / "fit.json")
    assert holds_all_of(fit.to_dict(), shown("fit"))
    assert ends(fit.predict(params=7e9, tokens=1e12)) == pytest.approx((2.09148316, 2.01266662, 2.14842602))


def test_a_plan_opens_whole_with_its_fit_and_its_tasks():
    plan = scaleplan.load_plan(SAVED / "plan.json")
    assert holds_all_of(plan.to_dict(), shown("plan"))
    quiz = plan.question.laws["acc_quiz"].predict(params=7e9, tokens=1e12)
    assert ends(quiz) == pytest.approx((0.66419983, 0.58706679, 0.71263039))
    assert scaleplan.verify(plan, loss=plan.loss.value).loss.inside


def test_a_question_opens_whole():
    plan = scaleplan.plan("example:tasks", question=SAVED / "question.toml", draws=0)
    assert plan.to_dict()["question"] == shown("plan")["question"]


@pytest.mark.parametrize(("name", "load"), [("fit", scaleplan.load), ("plan", scaleplan.load_plan)])
def test_an_editors_byte_order_mark_does_no_harm(tmp_path, name, load):
    (tmp_path / "copy.json").write_text((SAVED / f"{name}.json").read_text(), encoding="utf-8-sig")
    assert holds_all_of(load(tmp_path / "copy.json").to_dict(), shown(name))
