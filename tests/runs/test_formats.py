"""One table, saved in every way that people save it."""

import bz2
import csv
import gzip
import io
import json
import lzma

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xlsxwriter import Workbook

from runs.tables import assert_holds, curve, found, ladder, read_text, refusal, write_csv
from scaleplan.errors import InputError
from scaleplan.runs.reading import read_runs

ROWS = [row | {"run": f"modèle {row['run']} à l'été"} for row in ladder()]
LINES = [",".join(ROWS[0]), *(",".join(map(str, row.values())) for row in ROWS)]
CLEAN = "\n".join(LINES) + "\n"

FORMS = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "pipes": CLEAN.replace(",", "|"),
    "padded": CLEAN.replace(",", " , "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "quoted": "\n".join('"' + line.replace(",", '","') + '"' for line in LINES),
    "title": "Loss against params, tokens\nSeptember; draft\n\n" + CLEAN,
    "padded title": "Scaling runs,,,\n,,,\n" + CLEAN,
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": "# ladder, second try\n" + CLEAN + "# end\n",
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators in rows": LINES[0] + "\n" + ",\n".join(LINES[1:]) + ",\n",
    "empty first column": "".join(f",{line}\n" for line in LINES),
    "totals": CLEAN + "Total,5475000000,200750000000,38.1\n",
    "json lines with a comment": "// ladder\r" + "\r".join(map(json.dumps, ROWS)),
    "header again": "\n".join([*LINES[:5], LINES[0], *LINES[5:]]),
    "markdown": "\n".join(f"| {line.replace(',', ' | ')} |" for line in [LINES[0], "---,---:,---,---", *LINES[1:]]),
    "header case": "\n".join([" Run Name ,PARAMS,Tokens ,  Final  Loss", *LINES[1:]]),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252")},
    **{packer.__name__: packer.compress(CLEAN.encode()) for packer in (gzip, bz2, lzma)},
    "json": json.dumps(ROWS, indent=1),
    "json with a mark": json.dumps(ROWS).encode("utf-8-sig"),
    "json under a key": json.dumps({"study": "ladder", "runs": ROWS}),
    "json columns": json.dumps({name: [row[name] for row in ROWS] for name in ROWS[0]}),
    "json by name": json.dumps({row["run"]: {key: row[key] for key in list(row)[1:]} for row in ROWS}),
    "json lines": "\r\n\r\n".join(map(json.dumps, ROWS)),
    "nested json lines": "\n".join(
        json.dumps({"name": run, "config": {"n_params": str(params)}, "summary": {"tokens": tokens, "eval/loss": loss}})
        for run, params, tokens, loss in map(dict.values, ROWS)
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(tmp_path, form):
    runs = read_text(tmp_path, FORMS[form], "runs.txt")
    assert_holds(runs, ROWS)
    assert all(finding.code == "remark" for finding in runs.findings)


def test_columns_aligned_with_spaces(tmp_path):
    text = "\n".join("".join(f"{cell:>16}" for cell in row) for row in [ladder()[0], *map(dict.values, ladder())])
    assert_holds(read_text(tmp_path, text), ladder())


@pytest.mark.parametrize("form", ["title", "empty rows", "crlf", "cr", "json lines"])
def test_rows_are_numbered_as_an_editor_shows_them(tmp_path, form):
    lines = FORMS[form].splitlines()
    runs = read_text(tmp_path, FORMS[form])
    assert all(str(row["tokens"]) in lines[number - 1] for number, row in zip(runs.rows, ROWS, strict=True))


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(FORMS["utf-16"])))
    assert_holds(read_runs(["-"]), ROWS)


def test_an_odd_cell_far_down_a_long_file_is_understood(tmp_path):
    lines = [f"r{index},{1e6 + index:.0f},2e9,3.{index:05}" for index in range(5000)]
    runs = read_text(tmp_path, "\n".join([LINES[0], *lines, "déjà vu à l'été,1.5M,2B,3.5"]).encode("cp1252"))
    assert (len(runs), runs["params"][-1], runs["tokens"][-1]) == (5001, 1.5e6, 2e9)


def test_a_path_is_never_a_pattern(tmp_path):
    write_csv(tmp_path / "runs1.csv", ladder()[:3])
    assert_holds(read_text(tmp_path, CLEAN, "runs[1].csv"), ROWS)


def write_workbook(path, **pages):
    with Workbook(path) as book:
        for title, rows in pages.items():
            page = book.add_worksheet(title)
            for number, row in enumerate(rows, start=2):
                page.write_row(number, 1, row)
    return path


def test_a_workbook_with_a_title_a_gap_and_typed_sizes(tmp_path):
    cells = [list(row.values()) for row in ROWS]
    cells[0][1] = "50M"
    page = [["Ladder"], [], list(ROWS[0]), *cells[:4], [], *cells[4:]]
    runs = read_runs(write_workbook(tmp_path / "runs.xlsx", notes=[["to do", "by"], ["rerun", "May"]], runs=page))
    assert_holds(runs, ROWS)
    assert runs.rows.tolist() == [6, 7, 8, 9, *range(11, 19)]


def test_a_workbook_with_two_sheets_of_runs_asks(tmp_path):
    page = [list(ROWS[0]), *(list(row.values()) for row in ROWS)]
    path = write_workbook(tmp_path / "runs.xlsx", old=page[:5], new=page)
    assert "--sheet old" in refusal(path)
    assert "Did you mean new" in refusal(path, sheet="neww")
    assert_holds(read_runs(path, sheet="new"), ROWS)


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
def test_json_as_pandas_writes_it(tmp_path, orient):
    frame = pytest.importorskip("pandas").DataFrame(ROWS)
    assert_holds(read_text(tmp_path, frame.to_json(orient=orient)), ROWS)


def test_frames_and_dicts():
    pandas, arrow = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    columns = {name: [row[name] for row in ROWS] for name in ROWS[0]}
    arrays = {name: np.array(cells) for name, cells in columns.items()}
    for array in arrays.values():
        array.flags.writeable = False
    frame = pandas.DataFrame(ROWS)
    mixed = frame.astype({"params": object, "run": "category"}).set_index("run")
    mixed.iloc[0, 0] = "50M"
    frames = [frame, mixed, frame.convert_dtypes(), frame.to_records(index=False), dict(frame.items())]
    for source in (columns, arrays, *frames, pl.DataFrame(ROWS), pl.LazyFrame(ROWS), arrow.table(columns)):
        assert_holds(read_runs(source), ROWS)


def test_counts_past_the_integers_do_not_overflow():
    runs = read_runs({"params": np.array([2**31 - 1], np.int32), "flops": [6 * (2**31 - 1) * 2**45], "loss": [2.0]})
    assert runs["tokens"][0] == pytest.approx(2**45)
    runs = read_runs({"step": np.array([2**20], np.int32), "batch_size": np.array([2**22], np.int32), "loss": 2.0})
    assert runs["tokens"][0] == 2**42


def test_several_files_with_their_own_headers(tmp_path):
    first = write_csv(tmp_path / "a.csv", ladder(Dataset="c4")[:6])
    later = [
        {"name": run, "N (M)": size / 1e6, "D": tokens, "ppl": np.exp(loss)}
        for run, size, tokens, loss in map(dict.values, ladder()[6:])
    ]
    second = tmp_path / "b.json"
    second.write_text(json.dumps([*later, later[0]]))
    for source in ([first, str(second)], tmp_path):
        runs = read_runs(source)
        assert_holds(runs, ladder(), ["run", "params", "tokens"])
        assert runs["loss"] == pytest.approx([row["loss"] for row in ladder()])
        assert "b.json row 7" in runs.findings[0].message
    third = write_csv(tmp_path / "c.csv", ladder(dataset="pile"))
    assert "corpora" in refusal([first, third])
    assert len(read_runs([first, third], where={"dataset": "pile"})) == 12


def test_one_history_in_each_file(tmp_path):
    for run in ladder():
        points = [{"_step": row["step"], "tokens": row["tokens"], "loss": row["loss"]} for row in curve(run, 10)]
        write_csv(tmp_path / f"{run['run']}.csv", points)
    sizes = {f"n{size:.0f}-*:params": f"{size}M" for size in (50, 125, 350, 1300)}
    runs = read_runs([tmp_path / f"{run['run']}.csv" for run in ladder()], assume=sizes)
    assert_holds(runs, ladder())


def test_a_chart_export(tmp_path):
    series = ["a - b - eval/loss", "a - b - eval/loss__MIN", "a - b - _step", "c - eval/loss"]
    runs = read_text(tmp_path, f"Step,{','.join(series)}\n10,3.5,1,1,\n20,3.1,1,2,3.2", assume={"batch_size": 1000})
    assert runs.table.select("run", "tokens", "loss").rows() == [
        ("a - b", 1e4, 3.5),
        ("a - b", 2e4, 3.1),
        ("c", 2e4, 3.2),
    ]
    assert runs.rows.tolist() == [2, 3, 3]


def test_a_long_export_with_one_metric_to_a_row():
    rows = [
        {"run": row["run"], "key": key, "value": float(row[key]), "step": 9, "timestamp": index}
        for row in ladder()
        for index, key in enumerate(["params", "tokens", "loss"])
    ]
    assert_holds(read_runs(rows), ladder())


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"params,tokens,loss\n", "has no rows"),
        (b"1e6,2e7,3.5\n2e6,4e7,3.2\n", "no column of losses"),
        (b"params,tokens,loss\n1e6,2e7,3.5\n2,000,000,4e7,3.2\n", "row 3: '2,000,000,4e7,3.2' has 5 cells"),
        (b'run,tokens,loss\n"a,2e7,3.5\nb,4e7,3.2\nc,8e7,3.1\n', "row 2.*quote"),
        (b"params,tokens,loss\n1e6,2e7,3.5\n2e6,many,3.2\n", "row 3: 'tokens' is 'many'"),
        (b"params,tokens,loss\n1e6,2e7,3.5\noops,4e7,3.2\n", "row 3: 'params' is 'oops'"),
        (b"params,loss,loss\n1e6,3.5,3.6\n", "several columns that could be the loss"),
        (b'{"params": 1e6, "loss": 3}\n{"params": 2e6, "lo', "line 2: not valid JSON"),
        (b'{"params": 1e6, "loss": 3}\n[1]', "row 2"),
        (b"[" * 100_000, "damaged"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "is not a table"),
        (b"PAR1 cut short", "damaged"),
        (b"PK\x03\x04 cut short", "damaged"),
        (gzip.compress(CLEAN.encode())[:-20], "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_by_name(tmp_path, content, words):
    with pytest.raises(InputError, match=f"runs.csv.*{words}"):
        read_text(tmp_path, content)


def test_other_bad_sources(tmp_path):
    assert "No such file" in refusal(tmp_path / "missing.csv")
    assert "holds no table" in refusal(tmp_path)
    assert "differ in length" in refusal({"params": [1, 2], "loss": [1, 2, 3]})
    assert "dict of columns" in refusal(42)
    assert "at least one file" in refusal([])
    assert "download" in refusal("s3://bucket/runs.csv")


def test_a_remark_is_named(tmp_path):
    assert found(read_text(tmp_path, "params,tokens,loss\n1e6,2e7,3.5\nsecond batch\n2e6,4e7,3.2")) == {"remark": [3]}


FORMULAS = ["=1+1", "+cmd|' /C calc'!A0", "-2+3", "@SUM(A1)", "'=quoted", "007", "1e3", "[red]x[/red]", 'a,"b"\nc']


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "jsonl", "parquet", "xlsx"])
@settings(max_examples=15, deadline=None, derandomize=True)
@given(data=st.data())
def test_a_saved_table_reads_back_the_same(tmp_path_factory, suffix, data):
    names = st.sampled_from(FORMULAS) | st.text("ab 9,;|'\"=é中", min_size=2).map(lambda text: f"x{text}x")
    numbers = st.floats(1e-3, 1e26).map(lambda number: float(f"{number:.15g}"))
    row = st.fixed_dictionaries({"run": names, "params": numbers, "tokens": numbers, "loss": numbers})
    rows = data.draw(st.lists(row, min_size=1, max_size=8))
    path = tmp_path_factory.mktemp("saved") / f"runs.{suffix}"
    read_runs(rows, all_rows=True).save(path)
    assert_holds(read_runs(path, all_rows=True), rows)


def test_no_formula_is_written(tmp_path):
    runs = read_runs({"run": FORMULAS, "tokens": range(1, 10), "loss": 2.0, "=header": -1.5}, all_rows=True)
    runs.save(tmp_path / "runs.csv")
    with (tmp_path / "runs.csv").open(newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert {cell for cell in cells if cell[0] in "=+-@"} == {"-1.5"}
    assert read_runs(tmp_path / "runs.csv", all_rows=True).table.columns == runs.table.columns
    runs.save(tmp_path / "runs.xlsx")
    page = pytest.importorskip("openpyxl").load_workbook(tmp_path / "runs.xlsx").active
    assert {cell.data_type for row in page for cell in row} == {"s", "n"}


@pytest.mark.parametrize("lines", [True, False])
@pytest.mark.parametrize("late", [{}, {"eval": {"acc": 0.5}}, {"tokens": "3B"}, {"width": 0.5}, {"loss": float("nan")}])
def test_large_json_is_read_as_small_json_is(tmp_path, monkeypatch, lines, late):
    rows = [
        {"config": {"params": 10**6 + index}, "tokens": 10**9, "width": 8, "loss": 3 + index / 1e5}
        for index in range(3000)
    ]
    rows[-1] |= late
    text = "\n".join([json.dumps(rows[0]), "", *map(json.dumps, rows[1:])]) if lines else json.dumps(rows)
    large = read_text(tmp_path, text)
    monkeypatch.setattr("scaleplan.runs.formats.records.LARGE", len(text))
    small = read_text(tmp_path, text)
    assert large.table.equals(small.table)
    assert (large.rows.tolist(), large.findings) == (small.rows.tolist(), small.findings)
