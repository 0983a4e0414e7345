"""The charts and the report."""

import hashlib
import io
import json
import re
import shlex
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from synthetic import grid, hoffmann, write_csv

import scaleplan
from scaleplan.views.charts import catalogue

ATTACK = "=<script>alert('\")</script>"


def numbers(chart, series):
    return pl.read_csv(io.BytesIO(chart.csv()), infer_schema_length=None).filter(series=series)


def texts(chart):
    return [node.text for node in ElementTree.fromstring(chart.svg()).iter() if node.tag.endswith("text")]


@pytest.fixture(scope="module")
def plan():
    return scaleplan.plan(grid(), compute=1e23, draws=200)


def test_every_chart_of_a_plan_is_drawn_and_explained(plan):
    assert len(catalogue(plan)) == 9
    for name in catalogue(plan):
        chart = scaleplan.chart(plan, name)
        assert {chart.title, chart.x.title, chart.y.title} <= set(texts(chart)) and chart.answers and chart.cannot
        assert not any(text is None or "undefined" in text or "NaN" in text for text in texts(chart))


def test_axes_read_as_people_write(plan):
    assert {"1B", "10B", "1T"} <= set(texts(scaleplan.chart(plan, "plane")))
    assert "1e23" in texts(scaleplan.chart(plan, "scaling"))


def test_the_numbers_of_a_chart_are_the_laws():
    plan = scaleplan.plan("preset:chinchilla-rounded", compute=1e23)
    contours = numbers(scaleplan.chart(plan, "plane"), "Equal loss")
    np.testing.assert_allclose(
        hoffmann(contours["params"].to_numpy(), contours["tokens"].to_numpy()), contours["loss"], rtol=1e-3
    )
    valleys = numbers(scaleplan.chart(plan, "isoflops"), "Valleys")
    closed = (0.34 * 406.4 / (0.28 * 410.7)) ** (1 / 0.62) * (valleys["flops"].to_numpy() / 6) ** (0.28 / 0.62)
    np.testing.assert_allclose(valleys["params"], closed, rtol=1e-5)
    lowest = numbers(scaleplan.chart(plan, "budget"), "Lowest loss")
    assert (lowest["params"][0], lowest["loss"][0]) == pytest.approx((plan.params.value, plan.loss.value), rel=1e-3)
    sizes = numbers(scaleplan.chart(plan, "inference"), "Cheapest size").unique().sort("inference_tokens")
    assert (np.diff(sizes["params"]) < 0).all() and sizes["params"][0] == pytest.approx(plan.params.value, rel=0.02)


@pytest.mark.parametrize(
    ("words", "ending", "opening"),
    [
        ("plan example:simulated --compute 1e22", "png", b"\x89PNG"),
        ("fit example:simulated --chart residuals", "pdf", b"%PDF"),
        ("predict example:simulated --params 7B --tokens 1T", "csv", b"series,"),
        ("check example:simulated", "svg", b"<svg"),
        ("isoflop example:simulated", "svg", b"<svg"),
        ("frontier example:simulated --compute 1e22 --against latency --within 0.01", "svg", b"<svg"),
    ],
)
def test_commands_take_plot(command, tmp_path, words, ending, opening):
    code, _, error = command(*words.split(), "--plot", tmp_path / f"chart.{ending}")
    assert code == 0, error
    assert (tmp_path / f"chart.{ending}").read_bytes().startswith(opening)


def test_a_chart_that_cannot_be_made_leaves_every_file_alone(command, tmp_path):
    runs, saved = write_csv(tmp_path / "runs.csv", grid()), tmp_path / "fit.json"
    before = runs.read_bytes()
    for words, said in [
        (["--plot", tmp_path / "chart.jpg"], ".png"),
        (["--plot", tmp_path / "chart.svg", "--chart", "plain"], "Did you mean plane"),
        (["--plot", runs], "is the input"),
        (["--chart", "plane"], "needs --plot"),
    ]:
        code, _, error = command("fit", runs, "-o", saved, *words)
        assert code == 2 and said in error
    assert list(tmp_path.iterdir()) == [runs] and runs.read_bytes() == before


def test_a_groups_name_stays_text():
    old, new = grid(), grid(seed=1)
    runs = {name: np.append(old[name], new[name]) for name in old} | {"recipe": ["old"] * 35 + [ATTACK] * 35}
    chart = scaleplan.chart(scaleplan.compare(runs, draws=100))
    assert ATTACK in texts(chart) and "<script" not in chart.svg()
    assert len(numbers(chart, f"'{ATTACK}")) == 24


def test_the_report_records_how_to_make_it_again(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs = grid() | {"run": [f"<script>{n}" for n in range(35)], "set": ["a b"] * 35}
    runs["loss"][3] = np.nan
    write_csv(tmp_path / "my runs.csv", runs)
    words = ["my runs.csv", "--compute", "1e23", "--where", "set=a b", "--seed", 7, "--max-params", "20B"]
    record = json.loads(command("report", *words, "-o", "first.html", "--json")[1])["record"]
    assert record["SHA-256"] == hashlib.sha256((tmp_path / "my runs.csv").read_bytes()).hexdigest()
    assert (record["Seed"], record["Version"]) == ("7", f"scaleplan {scaleplan.__version__}")

    assert command(*shlex.split(record["Command"])[1:])[0] == 0
    first, again = (re.sub(r"clip\d+", "", (tmp_path / name).read_text()) for name in ("first.html", "report.html"))
    assert first == again
    assert "<script" not in first and "&lt;script&gt;3" in first
    assert not re.search(r"""(src|href)=["'](?!#)|url\((?!#)|@import""", first)
    assert first.index("<h1>Train") < first.index("The grid of runs") < first.index("Rehearse with")


def test_a_report_of_a_preset_says_what_is_missing():
    html = scaleplan.report("preset:chinchilla", compute=1e23).html()
    assert "came without its runs" in html and "Train small runs" in html


def test_the_report_of_a_large_table_stays_small():
    runs = grid(sizes=np.geomspace(2e7, 1e9, 400), ratios=np.geomspace(5, 80, 250))
    html = scaleplan.report(runs, compute=1e23).html()
    assert "1,500 of the 100,000 rows" in html and len(html.encode()) < 5e6


@pytest.mark.parametrize(
    "question",
    [
        {"context": 32768, "params": "7B"},
        {"experts": "1,8,64", "max_memory": "160GB"},
        {"max_tokens": "300B"},
        {"losses": "loss=1,loss_code=1"},
    ],
)
def test_the_charts_of_a_plan_are_of_that_very_plan(question):
    runs = grid()
    plan = scaleplan.plan({**runs, "loss_code": 0.6 * runs["loss"]}, compute=1e23, draws=0, **question)
    chosen = numbers(scaleplan.chart(plan, "budget"), "Plan")
    assert (chosen["tokens"][0], chosen["loss"][0]) == pytest.approx((plan.tokens.value, plan.loss.value), rel=1e-6)
    cheapest = numbers(scaleplan.chart(plan, "inference"), "Cheapest size")
    assert cheapest["tokens"].max() <= (plan.question.max_tokens or np.inf) * (1 + 1e-9)


@pytest.mark.parametrize("limits", [{}, {"unique_tokens": "300B"}, {"max_tokens": "2T"}])
def test_the_size_for_each_traffic_is_that_of_its_own_plan(plan, limits):
    first = scaleplan.plan(plan.fit, compute=1e23, **limits)
    curve = numbers(scaleplan.chart(first, "inference"), "Cheapest size").unique().sort("inference_tokens")
    for row in curve[2::4].iter_rows(named=True):
        own = scaleplan.plan(plan.fit, target_loss=first.loss.value, inference_tokens=row["inference_tokens"], **limits)
        assert row["params"] == pytest.approx(own.params.value, rel=0.005)
        assert row["tokens"] == pytest.approx(own.tokens.value, rel=0.05)


def test_more_traffic_never_favours_a_larger_model_where_data_is_scarce():
    plan = scaleplan.plan("preset:kaplan", compute=1e23, unique_tokens="30B")
    curve = numbers(scaleplan.chart(plan, "inference"), "Cheapest size").unique().sort("inference_tokens")
    assert len(curve) == 11 and np.diff(np.log(curve["params"])).max() < 0.005


def test_a_forecast_is_on_its_chart():
    forecast = scaleplan.predict("example:simulated", params="700B", tokens="15T")
    chart = scaleplan.chart(forecast)
    assert numbers(chart, "This run").select("flops", "loss").row(0) == pytest.approx((6.3e25, forecast.loss.value))
    assert numbers(chart, "Forecast")["flops"].max() > 6.3e25


def test_the_report_of_runs_with_one_token_count_measures_reach_in_flops(data):
    where = {"in_notebook_fit": 1, "router_type": ["Dense", "S-Base"]}
    made = scaleplan.report(
        data / "clark_moe_routing.csv", where=where, assume={"tokens": "130B"}, compute=1e20, experts=8, draws=100
    )
    assert "far-extrapolation" not in [finding.code for finding in made.check.findings]
    assert "1e20 FLOPs" in str(made.check) and "Residuals" in made.html()


def test_a_report_checks_every_loss_of_its_plan():
    runs = scaleplan.simulate("preset:chinchilla-replication").table.drop("run")
    stalled = runs["loss"].clip(lower_bound=runs["loss"].median())
    made = scaleplan.report(runs.with_columns(loss_code=stalled), compute=1e22, losses="loss=1,loss_code=1", draws=200)
    assert made.checks["loss"].verdict == "trust" and made.check is made.checks["loss_code"]
    assert made.to_dict()["verdict"] != "trust" and "For loss_code:" in made.html()


def test_a_report_leads_with_time_and_money():
    made = scaleplan.report("preset:chinchilla", compute=989e12 * 3600 * 0.4 * 24_000, devices=100, price=2)
    head = made.html().partition("</header>")[0]
    assert "<dt>Training days</dt><dd><b>10</b>" in head and "<dt>Training money</dt><dd><b>48K</b>" in head


def test_a_report_reads_the_losses_that_its_plan_names():
    runs = grid()
    table = {
        "params": runs["params"],
        "tokens": runs["tokens"],
        "loss_web": runs["loss"],
        "loss_code": 0.6 * runs["loss"],
    }
    question = {"compute": 1e22, "losses": "loss_code=1,loss_web=0", "draws": 0}
    made = scaleplan.report(table, **question)
    assert made.plan.loss == scaleplan.plan(table, **question).loss and made.runs.origins["loss"] == "loss_code"
