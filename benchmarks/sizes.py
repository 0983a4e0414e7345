"""Every law, call, command and action of the page on simulated tables of several sizes, in seconds.

python benchmarks/sizes.py [laws] [calls] [commands] [page]

Nothing was tuned on these tables. A usual one has 30 to 300 rows.
"""

import http.client
import json
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from studies import show

import scaleplan
from scaleplan.api.commands import command_line

SIZES = (30, 300, 3_000, 30_000)
SCALEPLAN = [sys.executable, "-m", "scaleplan"]
TIMER = """import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(time.perf_counter() - started, usage.ru_maxrss, file=sys.stderr)
sys.exit(bool(status))"""


@scaleplan.law(E=(0, 20), A=(0, np.inf), B=(0, np.inf), alpha=(0, 2), beta=(0, 2))
def users_law(params, tokens, E, A, B, alpha, beta):
    return E + A / params**alpha + B / tokens**beta


def simulated(count):
    """Busbridge's law with 1% noise and a ripple, so that no law here is exact."""
    random = np.random.default_rng(count)
    params = np.exp(random.uniform(17, 22, count)).round()
    tokens = (params * np.exp(random.uniform(1, 5, count))).round()
    loss = scaleplan.preset("busbridge").predict(params=params, tokens=tokens).value
    loss *= np.exp(0.01 * (random.standard_normal(count) + np.sin(np.log(params))))
    return {"params": params, "tokens": tokens, "loss": loss, "group": np.arange(count) % 2}


def with_tasks(count):
    runs, random = simulated(count), np.random.default_rng(1)
    rises = (0.6 / (1 + np.exp(3 * (runs["loss"] - middle))) for middle in (2.4, 2.7, 3.0))
    return runs | {f"acc_{n}": 0.25 + rise + random.normal(0, 0.01, count) for n, rise in enumerate(rises)}


def swept(count):
    """Five rates at each size and token count."""
    runs = {name: np.repeat(values, 5) for name, values in simulated(count // 5).items()}
    off = np.tile(np.linspace(-2, 2, 5), count // 5)
    loss = runs["loss"] * (1 + 0.005 * (off - 0.3) ** 2)
    return runs | {"lr": runs["params"] ** -0.3 * np.exp(off), "batch_size": np.full(count, 2**20), "loss": loss}


def outcomes(count):
    random = np.random.default_rng(count)
    correct = random.binomial(200, random.beta(0.3, 4, count))
    return {"problem": np.arange(count), "samples": np.full(count, 200), "correct": correct}


LIMITS = {"total_compute": 1e23, "unique_tokens": "300B", "inference_tokens": "2T"}
JOBS = (
    ("runs", simulated, {}),
    ("fit", simulated, {}),
    ("predict", simulated, {"params": "7B", "tokens": "1T"}),
    ("plan", simulated, {"compute": 1e23}),
    ("plan", simulated, LIMITS),
    ("plan", with_tasks, {"target_accuracy": "acc_0=0.7,acc_1=0.78"}),
    ("frontier", simulated, {"compute": 1e23}),
    ("isoflop", simulated, {}),
    ("tasks", with_tasks, {"compute": 1e23}),
    ("hparams", swept, {"params": "7B", "tokens": "1T"}),
    ("sampling", outcomes, {"k": 1000}),
    ("design", simulated, {"target": 1e24}),
    ("compare", with_tasks, {"by": "group"}),
    ("check", simulated, {}),
    ("report", simulated, {"compute": 1e23}),
)


def timed(work):
    started = time.perf_counter()
    work()
    return f"{time.perf_counter() - started:.3f}"


def label(name, keywords):
    return " ".join([name, *list(keywords)[:1]])


def laws():
    tables = [simulated(count) for count in SIZES]
    for law in ("coupled", "chinchilla", "tied", "kaplan", "power-floor", "power", "broken", users_law):
        for method, draws in (("bayes", 2000), ("huber", 200)):
            fit = partial(scaleplan.fit, law=law, method=method, draws=draws)
            show(
                f"fit {getattr(law, 'name', law)}, {method}, {draws:,} draws", *(timed(partial(fit, t)) for t in tables)
            )


def shown(name, keywords, table):
    """A call, and its result as a user sees it."""
    call = getattr(scaleplan, "read_runs" if name == "runs" else name)
    result = call(runs=table, **keywords) if name == "design" else call(table, **keywords)
    return result.html() if name == "report" else str(result)


def calls():
    for name, make, keywords in JOBS:
        shown(name, keywords, make(SIZES[0]))  # its imports
        show(label(name, keywords), *(timed(partial(shown, name, keywords, make(count))) for count in SIZES))
    plans = (scaleplan.plan(simulated(count), compute=1e23) for count in SIZES)
    show("verify", *(timed(partial(scaleplan.verify, plan, loss=plan.loss.value)) for plan in plans))


@contextmanager
def files():
    with tempfile.TemporaryDirectory() as folder:

        def written(make, count):
            pl.DataFrame(make(count)).write_csv(path := Path(folder) / f"{make.__name__}-{count}.csv")
            return str(path)

        yield written


def process(name, keywords, path):
    """Seconds and peak megabytes."""
    keywords = keywords | {"output": f"{path}.html"} if name == "report" else keywords
    line = (
        command_line(name, [], {"runs": [path], **keywords})
        if name == "design"
        else command_line(name, [path], keywords)
    )
    # A child counts its parent's memory, so a small process of its own starts it.
    timer = [sys.executable, "-S", "-c", TIMER, *SCALEPLAN, *line.split()[1:]]
    seconds, kilobytes = map(float, subprocess.run(timer, check=True, capture_output=True).stderr.split()[-2:])
    return f"{seconds:.2f} {kilobytes / 1000:4.0f}M"


def commands():
    with files() as written:
        for name, make, keywords in JOBS:
            show(label(name, keywords), *(process(name, keywords, written(make, count)) for count in SIZES))


@contextmanager
def serving(*words):
    command = [*SCALEPLAN, "serve", "--no-browser", "--port", "0", *words]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield http.client.HTTPConnection(re.search(r"http://([^/]+)", server.stderr.readline())[1])
        finally:
            server.send_signal(signal.SIGINT)


def post(connection, path, body):
    connection.request("POST", f"/api/{path}", body if isinstance(body, bytes) else json.dumps(body))
    response = connection.getresponse()
    answer = json.loads(response.read())
    assert response.status == 200, answer
    return answer


def page():
    """In the order of a visit, so that each action finds what the earlier ones left."""
    actions = [
        *((with_tasks, path, about) for path, about in (("reading", ""), ("plan", ""), ("slide", "7B"))),
        *((with_tasks, "evidence", tab) for tab in ("forecast", "tradeoffs", "trust")),
        *((with_tasks, "tool", tool) for tool in ("tasks", "design", "compare")),
        (with_tasks, "report", ""),
        (swept, "tool", "hparams"),
        (outcomes, "tool", "sampling"),
    ]
    with files() as written, serving() as connection:
        for make, path, about in actions:
            times = []
            for count in SIZES:
                source = post(connection, "upload?name=runs.csv", Path(written(make, count)).read_bytes())["source"]
                asked = {"selection": {"source": source}, "question": [["compute", "1e23"]], "about": about}
                options = {"options": [["by", "group"]]} if about == "compare" else {}
                times.append(timed(partial(post, connection, path, asked | options)))
            show(f"{path} {about}", *times)


if __name__ == "__main__":
    scaleplan.plan(simulated(30), compute=1e23)
    for part in sys.argv[1:] or ("laws", "calls", "commands", "page"):
        show(f"{part.capitalize()}, by rows", *SIZES)
        {"laws": laws, "calls": calls, "commands": commands, "page": page}[part]()
