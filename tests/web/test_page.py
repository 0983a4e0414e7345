"""The page in a real browser."""

import hashlib
import re
import shlex

import pytest
from synthetic import grid, write_csv

import scaleplan

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)


def figures(page, part):
    return page.locator(f"#{part} .tiles b")


def enter(page, selector, text):
    page.fill(selector, text)
    page.press(selector, "Enter")
    page.locator(selector).blur()


def open_with(page, address, path):
    page.goto(address)
    expect(page.locator("#title")).to_contain_text("Train")
    page.set_input_files("#file", path)


def agrees_with_its_command(page, command):
    code, text, error = command(*shlex.split(page.inner_text("#command"))[1:])
    assert code == 0, error
    assert page.inner_text("#title") == text.splitlines()[0]
    for tile in page.locator("#summary .tiles > div").all():
        name, value, interval = (tile.locator(tag).inner_text() for tag in ("dt", "b", "span"))
        interval = interval.removeprefix("90%: ").removeprefix("interval ")
        assert re.search(rf"{name} +{re.escape(value)} +{re.escape(interval)}\n", text), (name, text)


def test_the_budget_explorer_and_its_sliders(page, address, command):
    page.goto(address)
    expect(figures(page, "glance")).to_contain_text(["238B", "34", "0.79x"])
    expect(page.locator("#size-least")).to_have_text("100M")
    expect(page.locator("#size-most")).to_have_text("70B")
    expect(page.locator("#curve")).to_contain_text("20 tokens per parameter")

    page.fill("#size-slider", "9")
    expect(figures(page, "glance")).to_contain_text(["1.67T", "1700", "5.6x"])
    page.fill("#compute-slider", "25")
    expect(page.locator("#command")).to_contain_text("--compute 1e25")
    expect(page.locator("#size-most")).not_to_have_text("70B")
    agrees_with_its_command(page, command)


def test_the_whole_question_by_keyboard_and_in_the_link(page, address, command):
    page.goto(address + "#source=example:simulated&compute=1e22")
    expect(page.locator("#summary")).to_contain_text("90%")
    page.focus("#compute-slider")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#compute")).to_have_value("1.1e22")
    page.focus("summary:has-text('Model size')")
    for key in ("Enter", "Tab", "Tab", "Tab", "3", "B", "Tab"):
        page.keyboard.press(key)
    expect(page.locator("#summary")).to_contain_text("max params")
    expect(page.locator("#summary")).to_contain_text("x the compute")
    agrees_with_its_command(page, command)
    page.focus("[data-tab=forecast]")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#charts")).to_contain_text("Frontier: time per output token")

    page.wait_for_url(re.compile("max_params=3B.*tab=tradeoffs"))
    title = page.inner_text("#title")
    page.reload()
    expect(page.locator("#title")).to_have_text(title)
    expect(page.locator("#ask-max_params")).to_be_visible()


def asks(page, question):
    expect(page.locator("#command")).to_have_text(f"scaleplan plan {question}")


def test_back_and_forward_step_through_changes_and_a_drag_is_one(page, address):
    page.goto(address + "#source=preset:kaplan&compute=1e22")
    asks(page, "preset:kaplan --compute 1e22")
    entries = page.evaluate("history.length")
    enter(page, "#compute", "1e20")
    page.select_option("#source", "preset:busbridge")
    asks(page, "preset:busbridge --compute 1e20")
    box = page.locator("#compute-slider").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, middle := box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] + 20, middle, steps=10)
    page.mouse.up()
    page.wait_for_url(re.compile("compute=1e27"))
    assert page.evaluate("history.length") == entries + 3

    page.go_back()
    asks(page, "preset:busbridge --compute 1e20")
    expect(page.locator("#compute-slider")).to_have_value("20")
    page.go_back()
    asks(page, "preset:kaplan --compute 1e20")
    expect(page.locator("#source")).to_have_value("preset:kaplan")
    page.go_back()
    asks(page, "preset:kaplan --compute 1e22")
    expect(page.locator("#compute")).to_have_value("1e22")
    for question in ("kaplan --compute 1e20", "busbridge --compute 1e20", "busbridge --compute 1e27"):
        page.go_forward()
        asks(page, f"preset:{question}")


def test_back_leaves_a_page_that_was_only_opened(page, address):
    page.goto(address + "#source=example:simulated")
    asks(page, "example:simulated --compute 1e22")
    page.go_back()
    assert page.url == "about:blank"


def test_the_opening_reserve_of_data_stays_an_example_after_back_or_a_reload(page, address):
    page.goto(address)
    expect(page.locator("#title")).to_contain_text("Train")
    enter(page, "#compute", "1e20")
    page.go_back()
    page.reload()
    asks(page, "preset:chinchilla-replication --compute 1e22 --unique-tokens 300B")
    page.select_option("#source", "example:simulated")
    asks(page, "example:simulated --compute 1e22")


def test_every_option_of_a_plan_is_on_the_page(page, address):
    page.goto(address)
    expect(page.locator("#title")).to_contain_text("Train")
    assert set(page.locator("#question [name]").evaluate_all("all => all.map(each => each.name)")) == set(
        scaleplan.planning.question.OPTIONS
    )


def test_a_stale_answer_never_overwrites_a_newer_one(page, address):
    page.goto(address + "#source=preset:kaplan&compute=1e22")
    expect(page.locator("#command")).to_contain_text("kaplan")
    held = []
    page.route(
        "**/api/plan", lambda route: held.append(route) if "kaplan" in route.request.post_data else route.continue_()
    )
    enter(page, "#compute", "1e20")
    page.select_option("#source", "preset:busbridge")
    expect(page.locator("#command")).to_contain_text("busbridge --compute 1e20")
    with page.expect_response("**/api/plan") as late:
        held[0].continue_()
    assert "kaplan" in late.value.json()["command"]
    page.wait_for_timeout(200)
    expect(page.locator("#command")).to_contain_text("busbridge", timeout=1)


def test_an_upload_is_corrected_fitted_and_trimmed(page, address, command, tmp_path, monkeypatch):
    runs, attack = grid(), "<img src=x onerror=alert(1)>"
    table = {
        "run": [f"{attack}{n}" for n in range(35)],
        "params": runs["params"],
        "tokens": runs["tokens"],
        "score": runs["loss"],
    }
    monkeypatch.chdir(tmp_path)
    open_with(page, address, write_csv(tmp_path / "my <b> runs.csv", table))
    expect(page.locator("#reading-problem")).to_contain_text("my <b> runs.csv has no column of losses")
    expect(page.locator("#command")).to_contain_text("preset:")

    page.select_option("#corrections [name=loss]", "score")
    expect(page.locator("#reading-title")).to_have_text("35 usable runs in my <b> runs.csv")
    expect(page.locator("#command")).to_contain_text("--column loss=score")
    expect(page.locator("#charts")).to_contain_text("largest run")
    agrees_with_its_command(page, command)

    page.locator("#charts figure").first.locator(".mark-symbol path").nth(30).click(force=True)
    expect(page.locator("#run-cells")).to_contain_text(attack)
    page.click("#leave-out")
    expect(page.locator("#reading-title")).to_contain_text("34 usable runs")
    expect(page.locator("#command")).to_contain_text("--leave-out")
    agrees_with_its_command(page, command)
    page.click("#left-out button")
    expect(page.locator("#reading-title")).to_contain_text("35 usable runs")


def test_a_dropped_file_is_read(page, address, tmp_path):
    page.goto(address)
    expect(page.locator("#title")).to_contain_text("Train")
    script = (
        "text => { const data = new DataTransfer(); data.items.add(new File([text], 'dropped.csv')); return data; }"
    )
    page.dispatch_event(
        "body",
        "drop",
        {"dataTransfer": page.evaluate_handle(script, write_csv(tmp_path / "a.csv", grid()).read_text())},
    )
    expect(page.locator("#command")).to_have_text("scaleplan plan dropped.csv --compute 1e22")


def test_a_bad_upload_or_question_shows_its_cause_and_keeps_the_page(page, address, tmp_path):
    (tmp_path / "empty.csv").write_text("")
    open_with(page, address, tmp_path / "empty.csv")
    expect(page.locator("#reading-problem")).to_contain_text(re.compile(r"^empty\.csv"))
    expect(page.locator("#title")).to_have_text("Train 9.06B parameters on 184B tokens")
    expect(page.locator("#source")).to_have_value("preset:chinchilla-replication")
    enter(page, "#compute", "lots")
    expect(page.locator("#problem")).to_contain_text("'lots'")
    for part in ("plan", "explorer"):
        expect(page.locator(f"#{part}")).to_have_class(re.compile("outdated"))
    enter(page, "#compute", "1e21")
    expect(page.locator("#problem")).to_be_hidden()


def test_scenarios_are_pinned_side_by_side(page, address):
    page.goto(address)
    for compute in ("1e21", "1e23"):
        enter(page, "#compute", compute)
        expect(page.locator("#command")).to_contain_text(compute)
        page.click("#pin")
    sizes = [
        scaleplan.plan("preset:chinchilla-replication", compute=each, unique_tokens=3e11).params
        for each in (1e21, 1e23)
    ]
    expect(page.locator("#pinned tr:has(th:text-is('Parameters')) td")).to_contain_text(
        [str(size).split()[0] for size in sizes]
    )
    page.locator("#pinned button:text('Open')").first.click()
    expect(page.locator("#compute")).to_have_value("1e21")


def test_the_downloaded_report_opens_with_no_network(page, serving, tmp_path):
    runs = write_csv(tmp_path / "runs.csv", grid())
    with serving(runs, "--seed", 3) as address:
        page.goto(address)
        expect(page.locator("#command")).to_contain_text("--seed 3")
        title = page.inner_text("#title")
        with page.expect_download() as download:
            page.click("#report")
        download.value.save_as(tmp_path / "report.html")
        page.goto("about:blank")
    page.context.set_offline(True)
    page.goto((tmp_path / "report.html").as_uri())
    assert page.inner_text("h1") == title
    assert page.locator("section h2").count() == 6 and page.locator("figure svg").count() == 10
    assert hashlib.sha256(runs.read_bytes()).hexdigest() in page.inner_text("footer")


def test_dark_and_at_a_phones_width(page, address):
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    page.goto(address + "#source=example:simulated&compute=1e22&tab=trust")
    expect(page.locator("#charts svg")).to_have_count(4)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    def ink():
        fill = page.locator("#charts svg text").first.evaluate("text => getComputedStyle(text).fill")
        return int(re.search(r"\d+", fill)[0])

    assert ink() > 200
    page.click("#theme")
    assert ink() < 60
