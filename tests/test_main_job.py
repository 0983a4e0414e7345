"""From a table of runs to a plan."""

import json
import os
import pty
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic import best_size, codes, grid, hoffmann, holds, write_csv

import scaleplan
from scaleplan.api.sources import EXAMPLES
from scaleplan.costs.flops import FlopsRule
from scaleplan.progress import tracked

TOY = "E=0,A=1,B=1,alpha=0.5,beta=0.5"
laws = st.fixed_dictionaries(
    {
        "E": st.floats(0, 3),
        "A": st.floats(50, 5e3),
        "B": st.floats(50, 5e3),
        "alpha": st.floats(0.2, 0.45),
        "beta": st.floats(0.2, 0.45),
    }
)
budgets = st.floats(19, 26).map(lambda power: 10**power)


def test_the_toy_problem(command):
    plan = json.loads(
        command("plan", "--coefficients", TOY, "--compute", 10000, "--flops-per-param-token", 1, "--json")[1]
    )
    assert [plan[key]["value"] for key in ("params", "tokens", "loss")] == pytest.approx([100, 100, 0.2], rel=1e-8)
    assert plan["loss"]["low"] is None and plan["binding"] == ["compute"] and plan["findings"] == []
    for params, tokens in ((25, 400), (400, 25)):
        forecast = json.loads(
            command("predict", "--coefficients", TOY, "--params", params, "--tokens", tokens, "--json")[1]
        )
        assert forecast["loss"]["value"] == pytest.approx(0.25, rel=1e-14)


@given(laws, budgets)
def test_the_plan_equals_the_closed_form_and_a_dense_search(law, compute):
    E, A, B, alpha, beta = (law[name] for name in ("E", "A", "B", "alpha", "beta"))
    plan = scaleplan.plan(coefficients=law, compute=compute)
    params, tokens = plan.params.value, plan.tokens.value
    closed = (alpha * A / (beta * B)) ** (1 / (alpha + beta)) * (compute / 6) ** (beta / (alpha + beta))
    assert params == pytest.approx(closed, rel=1e-6)
    assert 6 * params * tokens == pytest.approx(compute, rel=1e-12)
    assert alpha * A / params**alpha == pytest.approx(beta * B / tokens**beta, rel=1e-6)
    sizes = np.geomspace(1, compute / 6, 20_001)
    assert plan.loss.value <= (E + A / sizes**alpha + B / (compute / 6 / sizes) ** beta).min() * (1 + 1e-12)
    assert plan.fit.allocation_exponent.value == pytest.approx(beta / (alpha + beta), abs=1e-5)


@given(laws, budgets, st.sampled_from([1e-3, 1.0, 100.0]), st.sampled_from([1e-3, 1.0, 100.0]))
def test_units_change_no_decision(law, compute, size_unit, token_unit):
    rescaled = {**law, "A": law["A"] / size_unit ** law["alpha"], "B": law["B"] / token_unit ** law["beta"]}
    plain, other = (
        scaleplan.plan(coefficients=law, compute=compute),
        scaleplan.plan(coefficients=rescaled, compute=compute / size_unit / token_unit),
    )
    assert other.params.value * size_unit == pytest.approx(plain.params.value, rel=1e-6)
    assert other.loss.value == pytest.approx(plain.loss.value, rel=1e-12)


def test_the_ends_of_the_leeway_waste_five_percent():
    plan, smaller = (scaleplan.plan("preset:chinchilla-rounded", compute=share * 1e23) for share in (1, 0.95))
    assert plan.near_best_params[0] < plan.params.value < plan.near_best_params[1]
    for size in plan.near_best_params:
        assert hoffmann(size, 1e23 / 6 / size) == pytest.approx(smaller.loss.value, rel=1e-6)


def test_the_intervals_span_the_draws_own_optima_and_the_loss_is_that_of_the_pair():
    fit = scaleplan.fit(grid(), law="chinchilla", method="huber", draws=999)
    plan = scaleplan.plan(fit, compute=1e23)
    _, A, B, alpha, beta = fit.draws.coefficients.T
    optima = (alpha * A / (beta * B)) ** (1 / (alpha + beta)) * (1e23 / 6) ** (beta / (alpha + beta))
    assert [plan.params.low, plan.params.high] == pytest.approx(np.quantile(optima, [0.05, 0.95]), rel=0.01)
    assert plan.tokens.high == pytest.approx(1e23 / 6 / plan.params.low)
    assert plan.tokens_per_param.low == pytest.approx(1e23 / 6 / plan.params.high**2)
    assert plan.loss == fit.predict(params=plan.params.value, tokens=plan.tokens.value)
    assert plan.beyond_runs["flops"] == pytest.approx(1e23 / (6 * 80 * 1.28e9**2))


def test_every_form_of_a_table_gives_one_plan(tmp_path):
    runs = grid()
    sources = [runs, pd.DataFrame(runs), write_csv(tmp_path / "runs.csv", runs), scaleplan.read_runs(runs)]
    plans = [scaleplan.plan(source, compute="1e23") for source in sources]
    assert all(plan.params == plans[0].params and plan.loss == plans[0].loss for plan in plans)
    assert holds(plans[0].params, best_size(hoffmann, 1e23))
    assert codes(plans[0]) == []


def test_logged_flops_are_honoured_and_named():
    runs = grid()
    logged = {**runs, "flops": 18 * runs["params"] * runs["tokens"]}
    plan = scaleplan.plan(logged, compute=3e23, draws=0)
    assert plan.params.value == pytest.approx(scaleplan.plan(runs, compute=1e23, draws=0).params.value)
    assert 18 * plan.params.value * plan.tokens.value == pytest.approx(3e23)
    assert "18.0N" in str(plan) and any("6 x params x tokens" in finding.message for finding in plan.findings)
    stated = scaleplan.plan(logged, compute=3e23, flops_per_param_token=8, draws=0)
    assert 8 * stated.params.value * stated.tokens.value == pytest.approx(3e23)


def test_flops_per_token_are_learned_from_the_olmo_ladder(data):
    plan = scaleplan.plan(data / "olmo_ladder_final.csv", where={"role": "fit"}, compute=4e23)
    large = scaleplan.read_runs(data / "olmo_ladder_final.csv", where={"role": "target"})
    assert plan.fit.flops_rule.per_token(large["params"]) * large["tokens"] == pytest.approx(large["flops"], rel=0.07)
    text = " ".join(str(scaleplan.plan(data / "olmo_ladder_final.csv", compute=1e24)).split())
    assert "from 10.1N at 190M to 6.9N at 13B" in text


def test_the_way_of_counting_parameters_travels_with_the_fit(command, tmp_path):
    command("fit", "example:simulated", "--param-count", "non-embedding", "-o", tmp_path / "fit.json")
    assert "without embeddings" in command("plan", tmp_path / "fit.json", "--compute", "1e22")[1]
    assert command("plan", tmp_path / "fit.json", "--compute", "1e22", "--param-count", "total")[0] == 2


def test_a_plan_from_the_chinchilla_runs_reads_as_a_decision(data, command):
    words = ("plan", data / "chinchilla.csv", "--compute", "5.76e23")
    code, text, error = command(*words)
    assert (code, error) == (0, "") and text == command(*words)[1]
    assert text.startswith("Train ") and "Warning" not in text and "\x1b" not in text
    assert all(part in text for part in ("Question", "90% interval", "wastes under 5%", "44x the compute", "245 runs"))
    assert max(map(len, text.splitlines())) <= 100


def test_a_terminal_a_pipe_and_a_notebook_show_the_same_result():
    words = [sys.executable, "-m", "scaleplan", "plan", "example:simulated", "--compute", "1e22"]
    reader, writer = pty.openpty()
    subprocess.run(
        words, stdout=writer, check=True, env={**os.environ, "TERM": "xterm", "COLUMNS": "60", "NO_COLOR": ""}
    )
    terminal, piped = os.read(reader, 1 << 16).decode(), subprocess.check_output(words, text=True)
    plan = scaleplan.plan("example:simulated", compute=1e22)
    assert piped == f"{plan}\n"
    assert "\x1b[1m" in terminal and len(terminal.splitlines()) > len(piped.splitlines())
    assert all(piped.splitlines()[0] in shown for shown in (terminal, plan._repr_html_()))


def test_a_users_text_stays_text(tmp_path):
    plan = scaleplan.plan(write_csv(tmp_path / "<b>\x1b[31m.csv", grid()), compute=1e22)
    assert "<b>" not in plan._repr_html_() and "&lt;b&gt;" in plan._repr_html_()
    assert "\x1b" not in str(plan)


def test_the_main_job_imports_nothing_heavy():
    script = (
        "import sys; from scaleplan.cli import main; main(['plan', 'preset:chinchilla', '--compute', '1e22']);"
        "assert 'polars' not in sys.modules; main(['plan', 'example:simulated', '--compute', '1e22']);"
        "assert not {'scipy', 'pandas', 'tqdm', 'msgspec'} & sys.modules.keys();"
        "assert not {'starlette', 'uvicorn', 'vl_convert', 'scaleplan.views.charts'} & sys.modules.keys()"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


def test_long_work_shows_progress_on_a_terminal_and_loses_no_step(monkeypatch, capsys):
    monkeypatch.setattr("scaleplan.progress.PATIENCE_SECONDS", -1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert list(tracked(range(5), 5, "Refitting")) == [0, 1, 2, 3, 4]
    assert "Refitting" in capsys.readouterr().err


def test_simulated_runs_have_the_stated_law_and_noise():
    runs = scaleplan.simulate(
        "preset:chinchilla-rounded", params=["100M", "1B"], flops=[1e20, 1e21], noise=0.02, repeats=500
    )
    residuals = np.log(runs["loss"] / hoffmann(runs["params"], runs["tokens"]))
    assert len(runs) == 2000 and all(name.startswith("simulated") for name in runs["run"])
    assert np.unique((6 * runs["params"] * runs["tokens"]).astype(np.float32)) == pytest.approx([1e20, 1e21])
    assert (residuals.mean(), residuals.std()) == pytest.approx((0, 0.02), abs=0.0015)


def test_the_shipped_example_is_what_simulate_makes(command, tmp_path):
    command("simulate", "preset:chinchilla-replication", "-o", tmp_path / "made.csv")
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "made.csv"), pd.read_csv(EXAMPLES / "simulated.csv"), rtol=1e-12
    )


def changed(column, row, value):
    runs = {name: list(values) for name, values in grid().items()}
    runs[column][row] = value
    return runs


@pytest.mark.parametrize(
    ("runs", "words", "said"),
    [
        (None, [], ["runs.csv"]),
        ({name: grid()[name] for name in ("params", "tokens")}, [], ["runs.csv", "loss", "--column"]),
        (changed("tokens", 3, "lots"), [], ["runs.csv", "row 5", "lots"]),
        (changed("params", 0, -5), [], ["runs.csv", "row 2", "-5"]),
        (grid(sizes=[1e8, 1e9], ratios=[10, 20]), [], ["runs.csv", "too few runs: 4", "needs 6", "Add runs"]),
        (grid(), ["--law", "chinchila"], ["Did you mean chinchilla"]),
        (grid(), ["--law", "nowhere.py:mine"], ["nowhere.py"]),
        (grid(), ["--pin", "gamma=1"], ["gamma", "alpha"]),
        (grid(), ["--pin", "E=-1"], ["E is -1"]),
        (grid(), ["--pin", "E"], ["--pin"]),
        (grid(), ["--level", "90"], ["0.9"]),
        (grid(), ["--draws", "-1"], ["draws is -1"]),
        (grid(), ["--draws", "1000000000"], ["100,000"]),
        (grid(), ["--seed", "-1"], ["seed"]),
        (grid(), ["--flops-per-param-token", "0"], ["above zero"]),
    ],
)
def test_bad_input_is_named_and_leaves_the_output_alone(command, tmp_path, runs, words, said):
    source, output = tmp_path / "runs.csv", tmp_path / "fit.json"
    output.write_text("earlier")
    if runs:
        write_csv(source, runs)
    code, text, error = command("fit", source, "-o", output, *words)
    assert (code, text, output.read_text()) == (2, "", "earlier")
    assert all(part in error for part in said), error


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("plan example:simulated --compute 0", "above zero"),
        ("plan example:simulated --compute=-1e23", "above zero"),
        ("plan example:simulated --compute lots", "'lots'"),
        ("plan example:simulated --compute 1", "FLOPs"),
        ("plan --compute 1e23", "Give one source"),
        ("plan preset:chinchila --compute 1e23", "Did you mean chinchilla"),
        ("plan preset:chinchilla --compute 1e23 --method huber", "already a fit"),
        ("plan --coefficients E=1,A=1 --compute 1e23", "alpha"),
        ("plan --coefficients E=1,A=1,B=1,alpha=0.5,beta=0 --compute 1e23", "no best size"),
        ("predict preset:chinchilla --params 7B", "give tokens"),
        ("predict preset:chinchilla --params 0 --tokens 1T", "above zero"),
        ("simulate preset:chinchilla --noise 7", "from 0 to 1"),
        ("simulate preset:chinchilla --repeats 100000", "1,000,000"),
    ],
)
def test_an_impossible_request_is_named(command, words, said):
    code, text, error = command(*words.split())
    assert (code, text) == (2, "") and said in error, error


def test_the_runs_are_never_overwritten_by_their_fit(command, tmp_path):
    source = write_csv(tmp_path / "runs.csv", grid())
    before = source.read_bytes()
    assert command("fit", source, "-o", source)[0] == 2 and source.read_bytes() == before


@given(st.floats(-1.0, 2.0), st.floats(0.02, 0.4), st.floats(6, 12))
def test_a_size_follows_from_its_flops_per_token(overhead, decay, power):
    rule = FlopsRule("logged", 6.0, overhead, decay, 1e7)
    assert rule.size_at(rule.per_token(np.array(10**power))) == pytest.approx(10**power, rel=1e-10)


def test_any_two_of_size_tokens_and_flops_ask_the_same():
    fit = scaleplan.preset("chinchilla")
    whole = fit.predict(params=7e9, tokens=1e12).value
    assert fit.predict(tokens=1e12, flops=4.2e22).value == pytest.approx(whole, rel=1e-12)
    assert fit.predict(params=7e9, flops=4.2e22).value == pytest.approx(whole, rel=1e-12)
