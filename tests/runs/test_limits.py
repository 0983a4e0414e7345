"""Input past a limit is refused before it is laid out in memory."""

import gzip
import io

import polars as pl
import pytest
from xlsxwriter import Workbook

from runs.tables import ladder, refusal, write_csv
from scaleplan.runs import limits


def test_a_file_past_the_limit(tmp_path):
    with (tmp_path / "runs.csv").open("wb") as file:
        file.truncate(limits.MOST_BYTES + 1)
    assert "limit of 1 GB" in refusal(tmp_path / "runs.csv")


def test_a_small_packed_file_that_expands_past_the_limit(tmp_path):
    (tmp_path / "runs.csv.gz").write_bytes(gzip.compress(b"1,2,3\n" * 2_000_000) * 100)
    assert "limit of 1 GB" in refusal(tmp_path / "runs.csv.gz")


def test_standard_input_past_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MOST_BYTES", 1000)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"1,2,3\n" * 200)))
    assert "standard input holds more" in refusal("-")


def test_a_small_parquet_file_of_too_many_rows(tmp_path):
    pl.select(loss=pl.repeat(3, limits.MOST_ROWS + 1, dtype=pl.Int8)).write_parquet(tmp_path / "runs.parquet")
    assert "10,000,001 rows" in refusal(tmp_path / "runs.parquet")


@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
def test_a_small_file_of_too_much_text(tmp_path, monkeypatch, suffix):
    path = tmp_path / f"runs.{suffix}"
    table = pl.DataFrame([row | {"note": row["run"] * 2000} for row in ladder()])
    table.write_parquet(path) if suffix == "parquet" else table.write_excel(path)
    monkeypatch.setattr(limits, "MOST_BYTES", 100_000)
    assert path.stat().st_size < limits.MOST_BYTES
    assert "holds more than the limit" in refusal(path)


def test_a_workbook_with_a_stray_cell_far_away(tmp_path):
    with Workbook(tmp_path / "runs.xlsx") as book:
        page = book.add_worksheet()
        page.write("A1", "loss")
        page.write("XFD1048576", 1)
    assert "cells" in refusal(tmp_path / "runs.xlsx")


@pytest.mark.parametrize("separator", [",", " "])
def test_a_text_file_of_too_many_rows(tmp_path, monkeypatch, separator):
    monkeypatch.setattr(limits, "MOST_ROWS", 10)
    assert "the limit is 10" in refusal(write_csv(tmp_path / "runs.csv", ladder(), delimiter=separator))


def test_a_wide_header_over_many_short_rows(tmp_path):
    (tmp_path / "runs.csv").write_text("loss," + ",".join(f"c{index}" for index in range(5000)) + "\n1" * 1_000_000)
    assert "cells" in refusal(tmp_path / "runs.csv")


def test_a_workbook_that_shows_one_long_string_many_times(tmp_path):
    with Workbook(tmp_path / "runs.xlsx") as book:
        book.add_worksheet().write_column("A1", ["x" * 32_000] * 40_000)
    assert "limit of 1 GB" in refusal(tmp_path / "runs.xlsx")
