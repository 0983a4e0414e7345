"""The explorer's requests against a trivial one to the same server (an asset that is not there), and the report.

python benchmarks/page.py
"""

import json
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from sizes import serving, simulated
from studies import DATA, show

import scaleplan


def milliseconds(connection, path, bodies, status=200):
    times = []
    for body in bodies:
        started = time.perf_counter()
        connection.request("POST" if body else "GET", path, body and json.dumps(body))
        response = connection.getresponse()
        response.read()
        times.append(time.perf_counter() - started)
        assert response.status == status
    return 1000 * float(np.median(times))


def requests(label, source):
    with serving(source) as connection:

        def asks(count, about=""):
            """Each has its own budget, so none is answered from a cache."""
            questions = (
                {"compute": str(compute), "unique_tokens": "300B"} for compute in np.geomspace(1e21, 1e23, count)
            )
            return [
                {"selection": {"source": "given"}, "question": list(each.items()), "about": about} for each in questions
            ]

        trivial = milliseconds(connection, "/assets/nothing", [None] * 300, 404)
        slide = milliseconds(connection, "/api/slide", asks(300, "7B"))
        plan, charts = (
            milliseconds(connection, "/api/plan", asks(21)),
            milliseconds(connection, "/api/evidence", asks(5, "forecast")),
        )
        show(label, trivial, slide, f"{slide / trivial:.1f}x", plan, charts)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        large = Path(folder) / "large.csv"
        pl.DataFrame(simulated(100_000)).write_csv(large)
        show("Milliseconds", "trivial", "slider", "ratio", "whole plan", "four charts")
        for label, source in (
            ("A preset", "preset:chinchilla"),
            ("Chinchilla's runs", DATA / "chinchilla.csv"),
            ("100,000 simulated rows", large),
        ):
            requests(label, source)
        show("The report", "seconds", "MB")
        for label, source in (("Chinchilla's runs", DATA / "chinchilla.csv"), ("100,000 simulated rows", large)):
            started = time.perf_counter()
            size = len(scaleplan.report(source, compute=1e23).html().encode())
            show(label, time.perf_counter() - started, size / 1e6)
