"""The page's further questions, in a real browser."""

import re
import shlex
import shutil

import pytest

from scaleplan.api.sources import EXAMPLES

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)


def agrees_with_its_command(page, command):
    code, text, error = command(*shlex.split(page.inner_text("#tool-command"))[1:])
    assert code == 0, error
    assert " ".join(text.split()).startswith(page.inner_text("#tool-title"))
    for cell in page.locator("#tool-html .figures td").all_inner_texts():
        assert cell in text


def test_corpora_are_compared_and_the_next_runs_chosen(page, address, command, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page.goto(address + "#compute=1e23")
    expect(page.locator("#title")).to_contain_text("Train")
    page.set_input_files("#file", shutil.copy(data / "gadre_overtraining.csv", tmp_path))
    page.click("#groups .primary")
    expect(page.locator("#tool-title")).to_contain_text("c4_original wins at 1e23")
    expect(page.locator("#tool-html")).to_contain_text(re.compile(r"mean of \d+ tasks"))
    expect(page.locator("#tool-charts")).to_contain_text("Recipes compared")

    page.click("#tool-actions >> text=Plan for rpj")
    expect(page.locator("#command")).to_contain_text("--where dataset=rpj")
    page.click("#tool-tabs [data-tab=design]")
    page.click("#tool-options summary")
    page.fill("#tool-count", "3")
    page.press("#tool-count", "Tab")
    expect(page.locator("#tool-title")).to_contain_text("Train 3 runs")
    agrees_with_its_command(page, command)
    with page.expect_download() as download:
        page.click("#tool-actions button")
    assert download.value.path().read_bytes() == (tmp_path / "design.csv").read_bytes()

    page.wait_for_url(re.compile(r"design\.count=3"))
    page.reload()
    expect(page.locator("#tool-title")).to_contain_text("Train 3 runs")


@pytest.mark.parametrize(
    ("source", "tool"), [("example:tasks", "tasks"), ("example:sweep", "hparams"), ("preset:chinchilla", "hparams")]
)
def test_a_question_is_about_the_planned_run(page, address, command, source, tool):
    page.goto(f"{address}#source={source}&compute=1e22&tool={tool}")
    expect(page.locator("#tool-charts svg").first).to_be_visible()
    agrees_with_its_command(page, command)
    params, tokens = re.search(r"--params (\S+) --tokens (\S+)", page.inner_text("#tool-command")).groups()
    assert 6 * number(params) * number(tokens) == pytest.approx(1e22, rel=0.01)


def number(written):
    return float(written[:-1]) * {"M": 1e6, "B": 1e9, "T": 1e12}[written[-1]]


def test_dropped_outcomes_go_to_sampling_and_into_the_report(page, address, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page.goto(address)
    expect(page.locator("#title")).to_contain_text("Train")
    page.set_input_files("#file", shutil.copy(EXAMPLES / "outcomes" / "simulated.csv", tmp_path / "mine.csv"))
    expect(page.locator("#tool-command")).to_have_text("scaleplan sampling mine.csv")
    expect(page.locator("#command")).to_contain_text("preset:")
    agrees_with_its_command(page, command)
    with page.expect_download() as download:
        page.click("#report")
    report = download.value.path().read_text()
    assert page.inner_text("#tool-title") in report and "--outcomes mine.csv" in report


def test_a_question_that_the_table_cannot_answer_says_why(page, address):
    page.goto(address + "#source=example:simulated&compute=1e22&tool=tasks")
    expect(page.locator("#tool-problem")).to_contain_text("named like an accuracy")
    expect(page.locator("#title")).to_contain_text("Train")
