import json

import pandas as pd
import polars as pl
import pytest

import scaleplan
from scaleplan.api.sampling import looks_like_outcomes

# Each of these is two problems of four samples, with one and three correct.
PASS_AT_2 = 0.75
VERDICTS = [(1, True), (1, False), (1, False), (1, False), (2, True), (2, True), (2, True), (2, False)]


def lines(header, row):
    return "\n".join([header, *(row(*verdict) for verdict in VERDICTS)]).strip() + "\n"


@pytest.fixture
def run(command, tmp_path):
    def on(content, *words):
        (tmp_path / "outcomes.csv").write_text(content, encoding="utf-8")
        code, out, error = command("sampling", tmp_path / "outcomes.csv", "--json", *words)
        assert code in (0, 2)
        return error if code else json.loads(out)

    return on


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("problem,samples,correct\na,4,1\nb,4,3\n", ()),
        ("problem,samples,correct\na,4,1\n   \nb,4,3\n```\n", ()),
        ("model,samples,correct\nm 1,4,1\nm\u00a01,4,3\n", ()),
        ("n,c\n4,1\n4,3\n", ()),
        ("Task ID;Number of samples;Num correct\na;4,0;1,0\nb;4,0;3,0\n", ()),
        ("problem;samples;pass rate\na;4;0,25\nb;4;0,75\n", ()),
        ("problem,samples,accuracy\na,4,25\nb,4,75\n", ()),
        ("problem,samples,accuracy\na,4,25%\nb,4,75%\n", ()),
        ("problem,hits,correct\na,1,0\nb,3,0\n", ("--column", "correct=hits", "--assume", "samples=4")),
        ("problem,samples,correct,seed\na,2,1,0\na,2,0,1\nb,1,1,0\nb,3,2,1\n", ("--mix", "seed")),
        ("problem,samples,correct,split\na,4,1,test\nb,4,3,test\ne,4,0,dev\n", ("--where", "split=test")),
        ('{"is_corrects": [true, false, false, false]}\n{"is_corrects": [true, true, true, false]}\n', ()),
        (lines("problem,correct", lambda problem, right: f"{problem},{right:d}"), ()),
        (lines("problem,correct", lambda problem, right: f"1.1{'0' * problem},{right}"), ()),
        (lines("problem,n,passed", lambda problem, right: f"{problem},4,{str(right).upper()}"), ()),
        (lines("task_id,result", lambda problem, right: f"H/{problem},{'passed' if right else 'failed: no'}"), ()),
        (lines("", lambda problem, right: json.dumps({"task_id": problem, "passed": right})), ()),
    ],
)
def test_every_layout_gives_one_result(run, content, words):
    assert run(content, "--k", 2, *words)["pass_at_k"]["value"] == pytest.approx(PASS_AT_2)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, list])
def test_frames_are_read(frame):
    table = frame([{"problem": problem, "correct": right} for problem, right in VERDICTS])
    assert scaleplan.sampling(table, k=2).pass_at_k.value == pytest.approx(PASS_AT_2)


def test_thousands_are_not_decimals(run):
    assert run('problem,samples,correct\na,"10,000","1,200"\n', "--k", 1)["pass_at_k"]["value"] == pytest.approx(0.12)


def test_settings_and_files_are_kept_apart(run, tmp_path):
    result = run("model,temperature,problem,correct\nm,0.2,a,1\nm,1.0,a,0\n")
    assert [model["name"] for model in result["models"]] == ["m, temperature 0.2", "m, temperature 1.0"]
    assert result["pass_at_k"]["value"] == [1, 0]
    paths = [tmp_path / "base.csv", tmp_path / "tuned.csv"]
    for path, correct in zip(paths, (1, 3), strict=True):
        path.write_text(f"problem,samples,correct\na,4,{correct}\n")
    assert scaleplan.sampling(paths, k=1).pass_at_k.value == pytest.approx([0.25, 0.75])
    assert scaleplan.sampling(paths, k=1, mix="model").pass_at_k.value == pytest.approx(0.5)


def test_the_order_of_rows_changes_nothing():
    table = pl.DataFrame({"problem": [*"aabbbcc"], "correct": [1, 0, 0, 1, 1, 0, 0], "answer": [*"xyzxxyz"]})
    assert scaleplan.sampling(table, k=2).to_json() == scaleplan.sampling(table.reverse(), k=2).to_json()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("problem,samples,correct\na,4,1\nb,4,5\n", "row 3: 'correct' is 5, which is more correct samples than the 4"),
        ("problem,samples,correct\na,4,-1\n", "whole number from 0"),
        ("problem,samples,correct\na,4,0.25\n", "--column accuracy="),
        ("problem,samples,correct\na,0,0\n", "whole number from 1"),
        ("problem,samples,correct\na,1e9,0\n", "to 10,000,000"),
        ("problem,samples,correct\na,4,1\nb,4,\n", "row 3: 'correct' is None, an empty cell"),
        ("problem,samples,accuracy\na,4,0.4\n", "no count of 4 samples"),
        ("problem,samples,correct\na,4,1\na,4,1\n", "problem 'a' is in rows 2 and 3"),
        ("problem,samples,correct,prompting\na,4,1,x\na,4,2,y\n", "--by prompting"),
        ("problem,sample,correct\na,0,1\na,0,1\n", "sample 0 of problem 'a'"),
        ("problem,correct\na,7\n", "--assume samples=N"),
        ("problem,correct\na,yes\na,maybe\n", "'maybe'"),
        ("correct,answer\n1,2\n", "--column problem="),
        ("params,tokens,loss\n1e9,2e10,2.5\n", "no column that says which samples were correct"),
    ],
)
def test_bad_outcomes_are_refused_with_their_cause(run, content, cause):
    assert cause in run(content)


def test_outcomes_are_told_from_runs_by_their_headers():
    outcomes = ["model,benchmark,problem,samples,correct", "task_id,completion,passed", "n,c", "method,flops,accuracy"]
    runs = ["N,D,C,loss", "run,params,tokens,loss,accuracy", "id,n,c,val_loss", "model,params,tokens,acc_mmlu", "a,b"]
    assert all(looks_like_outcomes(headers.split(",")) for headers in outcomes)
    assert not any(looks_like_outcomes(headers.split(",")) for headers in runs)


def at_one(source, **options):
    return scaleplan.sampling(source, k=1, draws=100, **options).pass_at_k.value


def files(folder, *contents):
    for number, content in enumerate(contents):
        (folder / f"{number}.csv").write_text(content)
    return [folder / f"{number}.csv" for number in range(len(contents))]


def test_a_filter_does_not_turn_percent_into_shares():
    table = {"model": ["weak", "weak", "strong"], "problem": [1, 2, 1], "samples": 100, "accuracy": [1, 0, 60]}
    assert at_one(table, where={"model": "weak"}) == pytest.approx(0.005)


def test_files_whose_units_may_differ_are_refused(tmp_path):
    shards = files(tmp_path, "problem,samples,accuracy\na,100,30\n", "problem,samples,accuracy\nb,100,1\n")
    with pytest.raises(scaleplan.InputError, match=r"1\.csv: 'accuracy' never passes 1, but .*0\.csv"):
        at_one(shards)


def test_the_doubt_about_a_low_rates_unit_reaches_the_result():
    result = scaleplan.sampling({"problem": [1, 2], "samples": 1000, "accuracy": [0.5, 0.2]}, draws=100)
    assert "rate-unit" in [finding.code for finding in result.findings]


@pytest.mark.parametrize(
    "columns",
    [
        {"c": [30, 0, 90], "solved": [True, False, True]},
        {"c": [30, 0, 90], "solved": [1, 0, 1]},
        {"correct": ["yes", "no", "yes"], "num_correct": [30, 0, 90]},
        {"pass_rate": [0.3, 0, 0.9], "solved": [True, False, True]},
    ],
)
def test_a_flag_of_being_solved_does_not_hide_the_count(columns):
    assert at_one({"problem": [1, 2, 3], "n": 100, **columns}) == pytest.approx(0.4)


def test_zeros_and_ones_are_counts_only_if_the_rate_agrees():
    table = {"problem": [1, 2], "n": 100, "solved": [1, 0]}
    assert at_one(table | {"pass_rate": [0.01, 0]}) == pytest.approx(0.005)
    with pytest.raises(scaleplan.InputError, match="'solved' is only 0 or 1, and disagrees with 'pass_rate'"):
        at_one(table | {"pass_rate": [0.3, 0]})


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("subject,doc_id,correct", lambda problem, right: f"s{problem},0,{right}"),
        ("task,id,correct", lambda problem, right: f"gsm8k,{problem},{right}"),
        ("problem,correct", lambda problem, right: f"{2**70 + problem},{right}"),
        ("problem,n,pass_rate,correct", lambda problem, right: f"{problem},4,{problem / 2 - 0.25},{right}"),
    ],
)
def test_problems_are_told_apart(run, header, row):
    assert run(lines(header, row), "--k", "2")["pass_at_k"]["value"] == pytest.approx(PASS_AT_2)


def test_the_reference_answer_has_no_vote():
    table = {"problem": 1, "answer": [42, 42, 42], "correct": [0, 0, 1]}
    assert scaleplan.sampling(table).models[0].majority is None
    assert scaleplan.sampling(table | {"predicted": [41, 41, 42]}).models[0].majority.curve.at(3).value == 0


def test_long_answers_that_round_alike_are_distinct(tmp_path):
    rows = "".join(f"p,{2**100 + off},{int(not off)}\n" for off in (0, 0, 1, 2, 3))
    result = scaleplan.sampling(files(tmp_path, f"problem,answer,correct\n{rows}"))
    assert result.models[0].majority.curve.at(5).value == 1


def test_counts_and_single_samples_may_stand_side_by_side(tmp_path):
    both = files(tmp_path, "problem,samples,correct\n1,10,3\n", "problem,correct\n1,1\n1,0\n")
    assert at_one(both) == pytest.approx([0.3, 0.5])


def test_joined_files_may_share_a_problem_but_one_file_may_not_repeat_it(tmp_path):
    header = "problem,samples,correct\n"
    assert at_one(files(tmp_path, f"{header}1,10,3\n", f"{header}1,10,5\n"), mix="model") == pytest.approx(0.4)
    with pytest.raises(scaleplan.InputError, match="Keep one row"):
        at_one(files(tmp_path, f"{header}1,10,3\n1,10,3\n", f"{header}2,10,5\n"), mix="model")


def test_any_model_may_bring_the_labels_of_difficulty():
    bare = {"model": "a", "params": 1e9, "problem": [1, 2, 3, 4], "samples": 50, "correct": [40, 30, 2, 1]}
    labelled = bare | {"model": "b", "params": 7e9, "difficulty": ["light", "light", "dire", "dire"]}
    for tables in ([bare, labelled], [labelled, bare]):
        result = scaleplan.sampling([pl.DataFrame(each) for each in tables], train_tokens=0, requests=1e9, draws=100)
        assert {"light", "dire"} <= {contest.difficulty for contest in result.lifetime}


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("task,prompt,passed", lambda problem, right: f"{problem},Solve it.,{right}"),
        ("problem,category,correct", lambda problem, right: f"{problem},{'ok' if right else 'timeout'},{right}"),
        ("problem,n,pass_rate,correct", lambda problem, right: f"{problem},5,0.5,{right}"),
    ],
)
def test_a_further_column_does_not_split_a_problem(run, header, row):
    assert run(lines(header, row), "--k", "2")["pass_at_k"]["value"] == pytest.approx(PASS_AT_2)
