"""What the server refuses, and that it keeps answering."""

import http.client
import json
import socket
import threading
from urllib.parse import urlsplit

import pytest
from synthetic import grid, write_csv

import scaleplan
from scaleplan.web import server

PRESET = {"source": "preset:chinchilla"}


def send(address, path, body=None, **headers):
    connection = http.client.HTTPConnection(urlsplit(address).netloc, timeout=60)
    content = json.dumps(body) if isinstance(body, dict) else body
    connection.request(
        "GET" if body is None else "POST", path, content, {k.replace("_", "-"): v for k, v in headers.items()}
    )
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def test_it_listens_on_loopback_only():
    with server._listener(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.org"},
        {"Host": "localhost.example.org"},
        {"Origin": "http://example.org"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
    ],
)
def test_a_foreign_host_or_origin_is_refused(address, headers):
    assert send(address, "/api/start")[0] == send(address, "/api/start", Origin=address.rstrip("/"))[0] == 200
    assert (
        send(address, "/api/start", **headers)[0] == send(address, "/api/upload?name=a.csv", b"x", **headers)[0] == 403
    )


@pytest.mark.parametrize("path", ["/assets/../server.py", "/assets/..%2fserver.py", "/assets/%2e%2e", "/server.py"])
def test_only_its_own_assets_are_served(address, path):
    assert send(address, "/assets/page.js")[0] == 200 and send(address, path)[0] == 404


def test_no_request_can_name_a_file(address, tmp_path):
    runs, code = write_csv(tmp_path / "runs.csv", grid()), tmp_path / "law.py"
    code.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "chips.toml").write_text("[mine]")
    budget, example = ["compute", "1e22"], {"source": "example:simulated"}
    for selection, option, said in [
        ({"source": str(runs)}, budget, "does not have"),
        ({**example, "law": f"{code}:mine"}, budget, "There is no law"),
        ({**example, "prior": str(runs)}, budget, "unknown field"),
        (PRESET, ["question", str(runs)], "no option"),
        (PRESET, ["accelerator", f"{tmp_path / 'chips.toml'}:mine"], "no accelerator"),
    ]:
        status, text = send(address, "/api/plan", {"selection": selection, "question": [budget, option]})
        assert status == 400 and said in text, text
    assert not (tmp_path / "ran").exists()


def test_an_upload_cannot_choose_its_folder(address, tmp_path):
    status, text = send(address, f"/api/upload?name=../../../..{tmp_path}/escaped.csv", b"a,b\n")
    assert status == 200 and "/" not in json.loads(text)["name"] and list(tmp_path.iterdir()) == []


def test_an_upload_past_the_limit_is_refused_before_it_is_read(address):
    status, text = send(address, "/api/upload?name=big.csv", b"", Content_Length=str(server.MOST_UPLOAD_BYTES + 1))
    assert status == 413 and "200 MB" in text


def test_a_running_fit_does_not_block_the_page(serving, tmp_path):
    """The law holds its fit until the test has had an answer to another question."""
    gate = tmp_path / "gate"
    (tmp_path / "law.py").write_text(
        "import pathlib, time, scaleplan\n"
        "@scaleplan.law(E=(0, 5), A=(1, 1e6), B=(1, 1e6))\n"
        "def gated(params, tokens, E, A, B):\n"
        f"    while pathlib.Path({str(gate)!r}).exists():\n"
        f"        pathlib.Path({str(tmp_path / 'seen')!r}).touch(); time.sleep(0.05)\n"
        "    return E + A / params**0.3 + B / tokens**0.3\n"
    )
    with serving("example:simulated", "--law", f"{tmp_path / 'law.py'}:gated", "--draws", 0) as address:
        gate.touch()
        fitting = threading.Thread(
            target=send, args=(address, "/api/reading", {"selection": {"source": "given", "leave_out": [2]}})
        )
        fitting.start()
        while not (tmp_path / "seen").exists():
            fitting.join(0.02)
            assert fitting.is_alive()
        status, _ = send(address, "/api/slide", {"selection": PRESET, "question": [["compute", "1e22"]], "about": "7B"})
        assert status == 200 and fitting.is_alive()
        gate.unlink()
        fitting.join()


def test_a_missing_source_and_a_taken_port_are_named(command):
    code, _, error = command("serve", "nowhere.csv", "--no-browser")
    assert code == 2 and "nowhere.csv" in error
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, _, error = command("serve", "--port", taken.getsockname()[1], "--no-browser")
    assert code == 2 and "--port" in error


def test_a_filter_on_the_page_replaces_the_one_that_it_started_with(serving, tmp_path):
    first, second = grid(), grid(sizes=[2e7, 1e8, 1e9])
    runs = {name: [*first[name], *second[name]] for name in first} | {"dataset": ["a"] * 35 + ["b"] * 15}
    with serving(write_csv(tmp_path / "runs.csv", runs), "--where", "dataset=a") as address:
        text = send(address, "/api/reading", {"selection": {"source": "given", "where": [["dataset", "b"]]}})[1]
    assert json.loads(text)["title"].startswith("15 usable runs")


@pytest.mark.parametrize(("tool", "option"), [("design", "pool"), ("hparams", "batches"), ("compare", "prior")])
def test_no_further_question_can_name_a_file(address, tmp_path, tool, option):
    asked = {"selection": {"source": "example:sweep"}, "about": tool, "options": [[option, str(tmp_path / "runs.csv")]]}
    status, text = send(address, "/api/tool", asked)
    assert status == 400 and "There is no option" in text


@pytest.mark.parametrize(
    "question",
    [
        {"compute": "1e22", "tasks": "acc_quiz", "accelerator": "a100", "price": "2", "max_latency": "20ms"},
        {"target_accuracy": "acc_quiz=0.55", "probability": "0.8", "losses": "loss=1"},
    ],
)
def test_the_frontiers_end_at_the_lowest_loss_for_the_plans_compute(address, question):
    asked = {"selection": {"source": "example:tasks"}, "question": list(question.items()), "about": "tradeoffs"}
    charts = json.loads(send(address, "/api/evidence", asked)[1])["charts"]
    frontiers = [chart["spec"]["layer"][-1]["data"]["values"] for chart in charts if "Frontier" in chart["above"]]
    plan = scaleplan.plan("example:tasks", **question)
    best = plan if "compute" in question else scaleplan.plan(plan.fit, compute=plan.costs["compute"])
    assert [rows[-1]["loss"] for rows in frontiers] == pytest.approx([best.loss.value] * 3, rel=1e-3)
