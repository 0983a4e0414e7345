"""The budget, and the adaptive mode that spends it. All losses are simulated."""

import tempfile
from contextlib import chdir
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scaleplan
from scaleplan.api import sweeping
from scaleplan.experiments.sweep import keeper
from scaleplan.experiments.sweep.local import Local

from .bench import FLOPS, PARAMS, attempts, design, finish, go, lines, save, start, sweep, until

LAW = """awk -v n=$1 -v d=$2 -v s=$3 'BEGIN {
    loss = (1.7 + 400 / n ^ 0.34 + 410 / d ^ 0.28) * (1 + 0.004 * sin(7 * s));
    printf "{\\"tokens\\": %.0f, \\"loss\\": %.6f}\\n", d, loss }' >>$SCALEPLAN_RESULT; echo $1,$2,$3 >>starts"""
OF_THE_LAW = ["sh", "-c", LAW, "sh", "{params}", "{tokens}", "{seed}"]
ADAPTIVE = {"target": 1e23, "budget": 1e21, "count": 10}
TWICE_THE_TOKENS = """echo $1 >>starts; [ $1 = slow ] && until [ -e go ]; do sleep 0.02; done
    echo '{"tokens": 40000, "loss": 3}' >>$SCALEPLAN_RESULT"""
OVERRUNS = ["sh", "-c", TWICE_THE_TOKENS, "sh", "{act}"]


@settings(max_examples=12)
@given(
    st.lists(
        st.tuples(st.sampled_from(["fine", "flaky", "crash", "diverge"]), st.integers(1, 4)), min_size=1, max_size=7
    ),
    st.integers(1, 16),
    st.integers(1, 3),
)
def test_what_the_trainers_were_asked_to_do_never_exceeds_the_budget(runs, budget, jobs):
    acts, sizes = zip(*runs, strict=True)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for _ in range(2):
            result = sweep(design(*acts, params=[size * PARAMS for size in sizes]), budget=budget * FLOPS, jobs=jobs)
        asked = sum(sizes[int(run[1:])] for run in lines("starts"))
    assert asked * FLOPS == result.spent <= budget * FLOPS
    unanswered = [size for size, run in zip(sizes, result.runs, strict=True) if run.status == "unaffordable"]
    assert all(asked + size > budget for size in unanswered)


def test_the_budget_that_a_finding_advises_is_enough():
    four = design(*["fine"] * 4)
    [finding] = sweep(four, budget=2.5 * FLOPS).findings
    assert sweep(four, budget=finding.message.split("--budget ")[1].split()[0]).counts == {"finished": 4}


def test_a_trainer_that_builds_larger_models_raises_the_price_of_the_next():
    script = """echo '{"tokens": 20000, "loss": 3, "params": 2000}' >>$SCALEPLAN_RESULT"""
    result = sweep(design(*"abcde"), ["sh", "-c", script], budget=5 * FLOPS)
    assert (result.counts, result.spent) == ({"finished": 2, "unaffordable": 3}, 4 * FLOPS)


def test_room_is_kept_for_a_run_under_way_to_overrun_as_the_last_did():
    save(design("first", "slow", "third"))
    process = start("--jobs", "2", "--budget", str(5 * FLOPS), trainer=OVERRUNS)
    until(lambda: "first" in lines("starts") and "finished" in attempts("status"))
    go()
    assert finish(process)["spent"] == 4 * FLOPS
    assert lines("starts") == ["first", "slow"]


class Queue(Local):
    """Like a busy cluster, it takes every job at once and then runs one between two looks."""

    def __init__(self, folder):
        super().__init__(folder, jobs=64)
        self.requests = []

    def submit(self, attempt, request, resources):
        self.requests.append(request)

    def ended(self, attempts):
        if attempts:
            keeper.keep(self.requests.pop(0), {}, [])
        return super().ended(attempts[:1])


def test_queued_runs_are_taken_back_once_an_overrun_shows_that_they_will_not_fit(monkeypatch):
    monkeypatch.setattr(sweeping, "_backend", lambda name, folder, *_: Queue(folder))
    result = sweep(design(*"abcde"), OVERRUNS, budget=5 * FLOPS)
    assert (result.counts, result.spent) == ({"finished": 2, "unaffordable": 3}, 4 * FLOPS)


def test_a_resumed_sweep_reads_what_its_trainers_have_spent_before_it_starts_another():
    script = """echo $1 >>starts; until [ -e go ]; do sleep 0.02; done
        echo '{"tokens": 70000, "loss": 3}' >>$SCALEPLAN_RESULT; touch reported; sleep 60"""
    trainer = ["sh", "-c", script, "sh", "{act}"]
    save(design("a", "b"))
    process = start(trainer=trainer)
    until(lambda: lines("starts") and attempts("status") == ["running"])
    process.kill()
    process.communicate()
    go()
    until(Path("reported").exists)
    result = sweep("design.csv", trainer, budget=4 * FLOPS, jobs=2, stall="1s")
    assert (lines("starts"), result.spent) == (["a"], 3.5 * FLOPS)


def test_a_failed_run_is_charged_in_full_at_the_size_that_it_built():
    script = """echo '{"tokens": 2000, "loss": 3, "params": 3000}' >>$SCALEPLAN_RESULT; exit 1"""
    assert sweep(design("a"), ["sh", "-c", script], retries=0).spent == pytest.approx(3 * FLOPS)


def test_an_overrun_that_nothing_foretold_is_charged_and_named_and_ends_the_launches():
    result = sweep(design("a", "b"), OVERRUNS, budget=1.5 * FLOPS)
    assert (lines("starts"), result.spent) == (["a"], 2 * FLOPS)
    assert "overspent" in [finding.code for finding in result.findings]


def test_a_run_that_is_going_to_break_the_budget_is_stopped_early():
    script = """echo '{"tokens": 2000, "loss": 3, "params": 3000}' >>$SCALEPLAN_RESULT; sleep 60"""
    result = sweep(design("a"), ["sh", "-c", script], budget=2 * FLOPS)
    assert (result.counts, result.spent) == ({"over-budget": 1}, FLOPS)


def test_a_broken_command_is_given_up_on_and_one_that_cannot_start_costs_nothing():
    result = sweep(design(*"abcdefgh"), ["false"])
    assert (result.counts, result.spent) == ({"failed": 3, "waiting": 5}, 3 * FLOPS)
    assert result.findings[-1].code == "gave-up"
    assert sweep(design("absent"), ["./{act}"], ledger="other.db").spent == 0


def test_long_runs_behind_quick_ones_still_share_the_slots():
    script = """
        [ $1 = meet ] && touch $2.here && until [ $(ls *.here | wc -l) = 2 ]; do sleep 0.02; done
        echo '{"tokens": 20000, "loss": 3}' >>$SCALEPLAN_RESULT
    """
    acts = ["quick"] * 6 + ["meet", "quick", "meet"] + ["quick"] * 6
    result = sweep(design(*acts), ["sh", "-c", script, "sh", "{act}", "{run}"], jobs=2, time_limit="30s")
    assert result.counts == {"finished": 15}


def test_an_adaptive_sweep_stops_at_its_margin_and_goes_on_to_the_end_of_its_budget():
    first = sweep(None, OF_THE_LAW, **ADAPTIVE, margin="20%")
    assert (first.adaptive.stopped, len(first.adaptive.rounds)) == ("narrow-enough", 1)
    assert first.spent <= 1e21 / 16

    second = sweep(None, OF_THE_LAW, **ADAPTIVE, margin=0.001, jobs=2)
    begun, *_, last = second.adaptive.rounds
    assert second.adaptive.stopped == "budget"
    assert last.loss_margin < begun.loss_margin
    started = [tuple(map(int, line.split(","))) for line in lines("starts")]
    assert len(set(started)) == len(started) == last.runs
    assert 0.95e21 <= sum(6 * n * d for n, d, _ in started) <= 1e21
    truth = scaleplan.from_coefficients({"E": 1.7, "A": 400, "B": 410, "alpha": 0.34, "beta": 0.28})
    assert last.loss.low < scaleplan.plan(truth, compute=1e23).loss.value < last.loss.high
    assert last.loss.value == pytest.approx(scaleplan.plan(second, compute=1e23).loss.value, rel=0.002)


def test_a_killed_adaptive_sweep_finishes_the_round_that_it_designed():
    planned = sweep(None, OF_THE_LAW, **ADAPTIVE, dry_run=True)
    Path("design.csv").write_text("params,tokens\n1M,20M")
    held = ["sh", "-c", f"[ $3 = 4 ] && touch held && until [ -e go ]; do sleep 0.02; done; {LAW}", *OF_THE_LAW[3:]]
    options = ("--target", "1e23", "--budget", "1e21", "--count", "10", "--margin", "50%")
    process = start(*options, trainer=held)
    until(Path("held").exists)
    process.kill()
    process.communicate()
    go()
    result = finish(start(*options, trainer=held))
    assert result["counts"] == {"finished": 1 + len(planned.runs)}
    assert len(lines("starts")) == len(attempts("run")) == 11


def test_an_adaptive_sweep_whose_runs_all_diverge_stops():
    script = """echo '{"tokens": 1, "loss": NaN}' >>$SCALEPLAN_RESULT"""
    result = sweep(None, ["sh", "-c", script], **ADAPTIVE)
    assert (result.adaptive.stopped, result.counts) == ("failures", {"diverged": 10})


def test_an_adaptive_sweep_whose_runs_all_end_early_buys_no_second_round():
    script = """echo '{"tokens": 1, "loss": 3}' >>$SCALEPLAN_RESULT"""
    with pytest.raises(scaleplan.InputError, match="no usable run"):
        sweep(None, ["sh", "-c", script], **ADAPTIVE)
    assert attempts("status") == ["finished"] * 10
