"""What holds for every command alike."""

import inspect
import re
import shlex
import subprocess

import pytest

import scaleplan
from scaleplan.cli import COMMANDS, build_parser

PARSERS = dict(zip(COMMANDS, build_parser(COMMANDS)[1], strict=True))


def flags(name):
    return {flag: action for action in PARSERS[name]._actions for flag in action.option_strings if flag[:2] == "--"}


@pytest.mark.parametrize("name", COMMANDS)
def test_its_help_has_an_example_that_it_accepts(name):
    examples = re.findall(rf"^ +scaleplan ({name} [^>\n]*)", PARSERS[name].description.replace("\\\n", ""), re.M)
    assert examples
    for example in examples:
        assert build_parser([name])[0].parse_args(shlex.split(example)).command == name


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - {"serve", "completion"}))
def test_it_is_a_library_call_and_prints_json(name):
    assert inspect.getdoc(getattr(scaleplan, {"runs": "read_runs"}.get(name, name)))
    assert "--json" in flags(name)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_explained(name):
    assert [flag for flag, action in flags(name).items() if not action.help] == []


def test_a_mistyped_option_gets_its_near_match(command):
    code, _, error = command("plan", "example:simulated", "--compute", "1e22", "--unique-token", "1T")
    assert code == 2 and "Did you mean --unique-tokens" in error
    with pytest.raises(scaleplan.InputError, match="no keyword 'metrics'"):
        scaleplan.tasks("example:tasks", compute=1e22, metrics="acc_quiz")


@pytest.mark.parametrize(
    "words", ["fit example:simulated", "plan preset:chinchilla --compute 1e22", "design --target 1e23"]
)
def test_measured_runs_are_not_replaced_by_an_output(command, tmp_path, words):
    runs, own = tmp_path / "runs.csv", tmp_path / ("own.csv" if "design" in words else "own.json")
    runs.write_text(measured := "params,tokens,loss\n1e8,2e9,3.1\n")
    assert command(*words.split(), "-o", runs)[0] == 2 and runs.read_text() == measured
    assert command(*words.split(), "-o", own)[0] == command(*words.split(), "-o", own)[0] == 0


def test_a_saved_plan_with_no_options_is_that_plan(command, tmp_path):
    printed = command(
        "plan", "example:tasks", "--compute", "1e22", "--tasks", "acc_quiz", "-o", tmp_path / "plan.json"
    )[1]
    assert command("plan", tmp_path / "plan.json")[1] == printed
    assert command("report", tmp_path / "plan.json", "-o", tmp_path / "report.html")[0] == 0


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("scaleplan hp", ["hparams"]),
        ("scaleplan plan --total-c", ["--total-compute"]),
        ("scaleplan fit --method hu", ["huber"]),
        ("scaleplan plan ru", ["runs.csv"]),
    ],
)
def test_bash_completes(command, tmp_path, typed, offered):
    (tmp_path / "runs.csv").touch()
    (tmp_path / "completion").write_text(command("completion", "bash")[1])
    script = (
        f"source completion; COMP_WORDS=({typed}); COMP_CWORD={len(typed.split()) - 1}; "
        '_shtab_scaleplan; echo "${COMPREPLY[@]}"'
    )
    assert (
        subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, text=True).stdout.split() == offered
    )


def test_zsh_is_told_that_more_files_may_follow_the_first(command):
    assert re.findall(r'"(.*):a saved plan, and a table, ledger or logs:_files"', command("completion", "zsh")[1]) == [
        "*"
    ]


@pytest.mark.parametrize("words", ["tasks --compute 1e22", "hparams", "fit", "compare", "runs"])
def test_outcomes_given_as_runs_point_to_sampling(command, tmp_path, words):
    (outcomes := tmp_path / "outcomes.csv").write_text("model,problem,samples,correct\nsmall,1,100,3\n")
    (scores := tmp_path / "scores.csv").write_text("params,tokens,score\n1e8,2e9,3.1\n")
    for table, points in ((outcomes, True), (scores, False)):
        code, _, error = command(*words.split(), table)
        assert code == 2 and "no column of losses" in error and ("`scaleplan sampling`" in error) == points


def test_a_stray_word_is_not_called_an_option(command):
    code, _, error = command("plan", "preset:chinchilla", "--compute", "1e22", "--params", "7", "B")
    assert code == 2 and "'B' belongs to no option" in error


def test_an_example_without_groups_is_refused_as_a_file_is():
    with pytest.raises(scaleplan.InputError, match="No column of example:simulated names several"):
        scaleplan.compare("example:simulated")


@pytest.mark.parametrize(
    "words",
    [
        ("plan", "~nobody-here.csv", "--compute", "1e22"),
        ("cost", "~nobody-here/config.json"),
        ("fit", "example:simulated", "-o", "~nobody-here/fit.json"),
        ("verify", "~nobody-here.json", "example:simulated"),
    ],
)
def test_a_tilde_that_names_no_user_is_part_of_the_name(command, words):
    code, _, error = command(*words)
    assert code == 2 and "~nobody-here" in error


def test_a_report_records_where_a_law_came_from(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(
        "import scaleplan\n"
        "@scaleplan.law(E=(0, 5), A=(1, 1e5), B=(1, 1e5))\n"
        "def mine(params, tokens, E, A, B):\n"
        "    return E + A / params**0.34 + B / tokens**0.34\n"
    )
    words = ("--law", "own.py:mine", "--method", "huber", "--draws", 20, "--compute", "1e22", "-o", "report.html")
    assert command("report", "example:simulated", *words)[0] == 0
    assert "--law own.py:mine" in (tmp_path / "report.html").read_text()
