"""Plans that speak of tasks, against a dense search of the same laws."""

import json
import subprocess
import sys

import numpy as np
import pytest

import scaleplan
from scaleplan.api.commands import command_line
from scaleplan.views.charts import catalogue

BOTH = {"acc_quiz": 0.65, "acc_story": 0.765}


@pytest.fixture(scope="module")
def runs():
    return scaleplan.read_runs("example:tasks")


@pytest.fixture(scope="module")
def both(runs):
    return scaleplan.plan(runs, target_accuracy=BOTH, tasks="acc_logic", draws=200)


def least_cost(plan, served=0.0):
    """Over a grid of runs about the plan's."""
    steps = np.geomspace(1 / 6, 6, 90)
    size, tokens = (each.ravel() for each in np.meshgrid(plan.params.value * steps, plan.tokens.value * steps))
    question, points = plan.question, {"params": size, "tokens": tokens}
    part = "new_runs" if question.probability else "centre"
    met = [question.laws[name].at(part, points) >= target for name, target in question.target_accuracy.items()]
    return (6 * size * tokens + 2 * size * served)[
        np.all(met, axis=0).mean(axis=0) >= (question.probability or 1)
    ].min()


def test_a_plan_forecasts_its_own_run_and_is_not_moved_by_it(runs):
    plain, plan = scaleplan.plan(runs, compute=1e23), scaleplan.plan(runs, compute=1e23, tasks="all")
    assert (plain.accuracy, plain.params) == ({}, plan.params)
    forecast = scaleplan.tasks(runs, params=plan.params.value, tokens=plan.tokens.value)
    assert plan.accuracy == {name: task.accuracy for name, task in forecast.tasks.items()}
    assert "not forecastable" in str(plan)


@pytest.mark.parametrize("served", [0.0, 1e13])
def test_one_target_is_met_for_the_least_cost(runs, served):
    plan = scaleplan.plan(runs, target_accuracy="acc_story=77%", inference_tokens=served or None, draws=200)
    assert plan.accuracy["acc_story"].value == pytest.approx(0.77, abs=1e-6)
    assert 0.95 < plan.cost.value / least_cost(plan, served) <= 1.001
    assert plan.cost.low < plan.cost.value < plan.cost.high


def test_several_targets_are_all_met_for_the_least_cost(both):
    assert [both.accuracy[name].value for name in BOTH] == pytest.approx(list(BOTH.values()), abs=2e-4)
    assert 0.93 < both.cost.value / least_cost(both) <= 1.001
    assert all(target.binds and target.cost < both.cost.value for target in both.targets.values())
    assert both.targets["acc_story"].params < both.params.value < both.targets["acc_quiz"].params


def test_a_probability_is_of_meeting_every_target_at_once(runs, both):
    sure = scaleplan.plan(runs, target_accuracy=BOTH, probability=0.8, draws=200)
    assert sure.chance == pytest.approx(0.8, abs=0.006)
    assert min(target.chance for target in sure.targets.values()) >= sure.chance
    assert both.cost.value < sure.cost.value < 1.1 * least_cost(sure)


def test_the_frontier_trades_one_task_for_the_other_at_the_plans_cost(both):
    rows = both.task_frontier
    assert [6 * row.params * row.tokens for row in rows] == pytest.approx([both.cost.value] * len(rows))
    assert (np.diff([row.accuracy["acc_quiz"] for row in rows]) > 0).all()
    assert (np.diff([row.accuracy["acc_story"] for row in rows]) < 0).all()
    assert (rows[0].best_for, rows[-1].best_for) == (("acc_story",), ("acc_quiz",))


def test_tasks_on_one_loss_agree(runs):
    plan = scaleplan.plan(runs.table.drop("bpb_quiz", "bpb_story"), compute=1e22, tasks="acc_quiz,acc_story", draws=0)
    assert plan.task_frontier == ()
    assert "They agree" in str(plan)


def test_a_saved_plan_opens_whole(both, tmp_path):
    both.save(tmp_path / "plan.json")
    saved = scaleplan.load_plan(tmp_path / "plan.json")
    assert (saved.to_dict(), str(saved)) == (both.to_dict(), str(both))
    for name in ("tasks", "task-frontier", "budget"):
        assert catalogue(saved)[name]().csv() == catalogue(both)[name]().csv()
    content = json.loads((tmp_path / "plan.json").read_text())
    content["task_laws"]["acc_quiz"]["routes"][0]["link"]["modes"].pop()
    (tmp_path / "plan.json").write_text(json.dumps(content))
    with pytest.raises(scaleplan.InputError, match="is damaged"):
        scaleplan.load_plan(tmp_path / "plan.json")


def test_the_question_can_be_asked_again_from_the_command_line(both, command):
    _, *words = command_line("plan", ["example:tasks"], {**both.question.stated, "draws": 200, "json": True}).split()
    assert json.loads(command(*words)[1]) == both.to_dict()


def test_what_a_refusal_offers_works(runs):
    with pytest.raises(scaleplan.InputError, match="cannot be reached with compute 1e21") as refusal:
        scaleplan.plan(runs, target_accuracy="acc_story=0.78", compute=1e21, draws=0)
    lower, larger = (part.rstrip(".").split()[-1] for part in str(refusal.value).split(", or "))
    assert scaleplan.plan(runs, target_accuracy=lower, compute=1e21, draws=0).cost.value > 0.98e21
    assert scaleplan.plan(runs, target_accuracy="acc_story=0.78", compute=larger, draws=0).unspent["compute"] < 1e20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target_accuracy": "acc_logic=0.5"}, "not forecastable"),
        ({"target_accuracy": "acc_quiz=0.99"}, "No budget takes acc_quiz to 0.99"),
        ({"target_accuracy": "acc_quiz=0.1"}, "guessing already scores"),
        ({"target_accuracy": "acc_quiz=150"}, "from 0 up to"),
        ({"target_accuracy": "0.6"}, "as in acc_mmlu=0.6"),
        ({"target_accuracy": "acc_quiz=0.6", "target_loss": 2}, "not both"),
        ({"tasks": "acc_quiz"}, "needs a budget or a target"),
        ({"tasks": "acc_quizz", "compute": 1e22}, "Did you mean"),
    ],
)
def test_bad_questions_name_their_cause(runs, options, message):
    with pytest.raises(scaleplan.InputError, match=message):
        scaleplan.plan(runs, draws=0, **options)


def test_a_fit_has_no_tasks():
    with pytest.raises(scaleplan.InputError, match="needs a table of runs"):
        scaleplan.plan("preset:chinchilla", compute=1e22, tasks="acc_quiz")


def test_a_frontier_forecasts_each_of_its_plans(runs):
    traced = scaleplan.frontier(runs, compute=1e23, points=3, tasks="acc_quiz", draws=200)
    expected = traced.question.laws["acc_quiz"].predict(params=traced.params, tokens=traced.tokens)
    assert traced.accuracy["acc_quiz"].high == pytest.approx(expected.high)
    assert f"{expected.value[0]:.1%}" in str(traced)


def test_a_plain_plan_imports_nothing_of_tasks():
    code = "import sys, scaleplan; str(scaleplan.plan('example:tasks', compute=1e22)); print(*sys.modules)"
    assert (
        "tasks" not in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    )
