"""Tables as people save them, and what is refused."""

import numpy as np
import polars as pl
import pytest

import scaleplan

from .ladders import ladder

RUN = {"params": "7B", "tokens": "1T", "draws": 0}
TABLE = ladder().drop("acc_sums", "acc_logic", "acc_story", "bpb_story")
QUIZ = pl.col("acc_quiz")
FIRST = pl.int_range(20) == 0


def forecast(table, **options):
    return scaleplan.tasks(table, **RUN, **options).accuracy.value


@pytest.mark.parametrize(
    "table",
    [
        TABLE.with_columns(QUIZ * 100),
        TABLE.with_columns((QUIZ * 100).cast(pl.String) + "%"),
        TABLE.with_columns(QUIZ * 100).rename({"acc_quiz": "Quiz accuracy (%)"}),
        TABLE.with_columns(QUIZ.cast(pl.String).str.replace(".", ",", literal=True)),
        TABLE.rename({"acc_quiz": "eval/quiz/acc_norm,none", "bpb_quiz": "eval/quiz/bpb"}),
        TABLE.with_columns(pl.col("bpb_quiz").exp()).rename({"bpb_quiz": "quiz_ppl"}),
        TABLE.with_columns(acc_quiz_stderr=0.01, grad_acc_steps=4, acc_notes=pl.lit("none yet")),
        TABLE.reverse(),
    ],
)
def test_the_way_of_writing_changes_nothing(table):
    assert forecast(table) == pytest.approx(forecast(TABLE), abs=1e-4)


def test_an_error_rate_is_turned_into_an_accuracy():
    table = TABLE.with_columns(-QUIZ + 1).rename({"acc_quiz": "err_quiz"})
    assert forecast(table, metric="err_quiz") == pytest.approx(forecast(TABLE), abs=1e-4)


def test_a_small_score_among_percentages_is_percent_too():
    table = ladder().with_columns(pl.col("^acc_.*$") * 100).with_columns(pl.col("acc_sums") / 50)
    result = scaleplan.tasks(table, metric="acc_sums", **RUN)
    assert result.tasks["acc_sums"].best_run == pytest.approx(ladder()["acc_sums"][-1] / 50)
    assert "unit-in-doubt" in [finding.code for finding in result.findings]


def test_a_tasks_loss_can_be_named_or_refused():
    renamed = TABLE.rename({"bpb_quiz": "answers"})
    assert forecast(renamed, task_loss={"acc_quiz": "answers"}) == forecast(TABLE)
    assert forecast(renamed) == forecast(TABLE, task_loss={"acc_quiz": ""}) != forecast(TABLE)


def test_an_erratic_task_loss_is_left_out():
    erratic = TABLE.with_columns(bpb_quiz=np.random.default_rng(0).uniform(0.5, 0.7, 20))
    result = scaleplan.tasks(erratic, **RUN)
    assert result.accuracy.value == forecast(TABLE.drop("bpb_quiz"))
    assert [finding.code for finding in result.findings] == ["task-loss-unused"]


def test_blank_cells_are_named_and_passed_over():
    gaps = pl.int_range(20).is_in([2, 7])
    table = TABLE.with_columns(
        pl.when(~gaps).then(QUIZ), pl.when(~FIRST).then("bpb_quiz"), acc_new=pl.when(gaps).then(0.3)
    )
    result = scaleplan.tasks(table, **RUN)
    assert result.accuracy.value == pytest.approx(forecast(TABLE), abs=0.02)
    assert {finding.code: finding.rows for finding in result.findings} == {
        "accuracy-blank": (3, 8),
        "too-few-scores": (),
    }


def test_an_empty_column_is_named_and_left_out_of_the_mean():
    result = scaleplan.tasks(TABLE.with_columns(acc_new=pl.lit(None, pl.String)), **RUN)
    assert (list(result.tasks), [finding.code for finding in result.findings]) == (["acc_quiz"], ["too-few-scores"])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE, {"metric": "acc_quizz"}, "Did you mean 'acc_quiz'"),
        (TABLE, {"metric": "bpb_quiz"}, "not an accuracy"),
        (TABLE, {"metric": "tokens"}, "not an accuracy"),
        (TABLE, {"metric": []}, "names no column"),
        (TABLE.drop("acc_quiz"), {}, "Name one with --metric"),
        (TABLE.with_columns(pl.when(FIRST).then(-0.1).otherwise(QUIZ).alias("acc_quiz")), {}, "row 1.*no accuracy can"),
        (TABLE.with_columns(QUIZ * 1000), {}, "no accuracy can be"),
        (TABLE.with_columns(pl.when(FIRST).then(QUIZ * 100).otherwise(QUIZ)), {}, "row 1.*mix shares and percent"),
        (TABLE.with_columns(pl.when(FIRST).then(QUIZ).otherwise(QUIZ * 100)), {}, "row 1.*mix shares and percent"),
        (TABLE.with_columns(pl.when(FIRST).then(QUIZ)), {}, "only 1 of the runs"),
        (TABLE.with_columns(-pl.col("bpb_quiz")), {}, "no such loss can be"),
        (TABLE, {"chance": "acc_quiz"}, "as in acc_mmlu=0.6"),
        (ladder(), {"metric": "acc_quiz", "chance": "acc_sums=0"}, "not among the tasks"),
        (TABLE, {"params": None, "tokens": None}, "which run"),
        (TABLE, {"tokens": None}, "give tokens"),
        (TABLE, {"compute": 1e23}, "not all three"),
        ("preset:chinchilla", {}, "needs the runs themselves"),
    ],
)
def test_bad_input_names_its_cause(table, options, message):
    with pytest.raises(scaleplan.InputError, match=message):
        scaleplan.tasks(table, **RUN | options)


def test_a_filter_does_not_turn_percent_into_shares():
    def beside(factor):
        parts = [TABLE.with_columns(QUIZ * unit, dataset=pl.lit(name)) for unit, name in ((1, "a"), (factor, "b"))]
        return forecast(pl.concat(parts), where={"dataset": "a"})

    assert beside(6) == pytest.approx(forecast(TABLE.with_columns(QUIZ / 100)))
    assert beside(100) == pytest.approx(forecast(TABLE))  # so wide a gap is a change of unit
