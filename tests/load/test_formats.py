"""Every container gives the table that its CSV would."""

import gzip
import io
import json
import math
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from tests.load.reading import load, refusal

TABLE = pd.DataFrame(
    {
        "code": ["007", "012", "x9", "007"],
        "count": [3, 40, 5, 6],
        "price": [0.1, None, 1234.5, -2],
        "town": ["Zürich", 'a "b", c', None, "Oslo"],
        "day": pd.to_datetime(["2024-01-31 00:00", "2024-02-01 09:30"] * 2),
        "y": [True, False, False, True],
    }
)
CSV = TABLE.to_csv(index=False).encode()
LINES = TABLE.to_json(orient="records", lines=True, date_format="iso").encode()


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def zipped(**members):
    def write(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name.replace("_", "."), content)

    return written(write)


def workbook(hidden=(), start=0, **sheets):
    def write(file):
        with pd.ExcelWriter(file, engine="openpyxl") as writer:
            for name, table in sheets.items():
                table.to_excel(writer, sheet_name=name, index=False, startrow=start, startcol=start)
                writer.sheets[name].sheet_state = "hidden" if name in hidden else "visible"
                if start:
                    writer.sheets[name]["C1"] = "Quarterly export"

    return written(write)


def arrow_stream(file):
    table = pa.Table.from_pandas(TABLE)
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write(table)


FORMS = {
    "json lines": lambda: LINES,
    "json lines, gzip": lambda: gzip.compress(LINES),
    "json lines, utf-16": lambda: LINES.decode().encode("utf-16"),
    "json lines, marked": lambda: LINES.decode().replace("\n", "\r\n\n").encode("utf-8-sig"),
    "feather": lambda: written(TABLE.to_feather),
    "arrow stream": lambda: written(arrow_stream),
    "zip": lambda: zipped(t_csv=CSV),
    "zip with a read-me": lambda: zipped(README_txt="About", t_csv=CSV, _t_csv=b"\0"),
    "zip of parquet": lambda: zipped(t_parquet=TABLE.to_parquet()),
    "zip of a workbook": lambda: zipped(t_xlsx=workbook(a=TABLE)),
    "workbook": lambda: workbook(a=TABLE),
    "workbook with a title": lambda: workbook(a=TABLE, start=2),
    "workbook with notes": lambda: workbook(about=TABLE[["town"]], a=TABLE),
    "workbook with a hidden sheet": lambda: workbook(a=TABLE, old=TABLE[:2], hidden=["old"]),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_content_decides_and_gives_the_same_table(saved, form):
    assert load(saved(FORMS[form](), ".data")).columns == load(saved(CSV)).columns


REFUSED = {
    "line 1: this is no JSON object": lambda: b"# secret\n" + LINES,
    "line 4: this is no JSON object": lambda: LINES[:-9],
    "Each line must be one object": lambda: TABLE.to_json(
        orient="records", date_format="iso"
    ).encode(),
    "one JSON document": lambda: TABLE.to_json(date_format="iso").encode(),
    "truncated or damaged": lambda: written(TABLE.to_feather)[:-30],
    "is truncated": lambda: zipped(t_csv=CSV)[:-30],
    "holds a.csv and b.csv": lambda: zipped(a_csv=CSV, b_csv=CSV),
    "holds none": zipped,
    "another zip": lambda: zipped(inner=zipped(t_csv=CSV)),
    "several sheets with a table: a and b": lambda: workbook(a=TABLE, b=TABLE),
    "no sheet with a table": lambda: written(openpyxl.Workbook().save),
    "has a password": lambda: b"\xd0\xcf\x11\xe0" + bytes(600),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_read_surely_is_refused(saved, cause):
    message = refusal(saved(REFUSED[cause]()))
    assert cause in message
    assert "secret" not in message


def test_json_as_python_writes_it(saved):
    rows = [{"id": 2**70 + n, "x": [math.nan, "n/a", 1.5, math.inf][n]} for n in range(4)]
    columns = load(saved("\n".join(map(json.dumps, rows)))).columns
    assert columns == {"id": [str(row["id"]) for row in rows], "x": [None, None, 1.5, math.inf]}


def folder(root, parts):
    for name, content in parts.items():
        Path(root, name).parent.mkdir(parents=True, exist_ok=True)
        Path(root, name).write_bytes(content)
    return root


def test_a_folder_of_csv_parts(tmp_path):
    parts = {
        "k=a/part-0.csv": b"",
        "k=a/part-1.csv": b"n,y\n",
        "k=a/part-10.csv.gz": gzip.compress(b"y,n\n1,2.5\n"),
        "k=a/part-2.csv": b"n,y\n1,0\n",
        "k=b/part-0.csv": b"n,y\n3,1",
        "k=b/.part-0.csv.crc": b"\0",
        "_SUCCESS": b"",
    }
    expected = {"n": [1, 2.5, 3], "y": [0, 1, 1], "k": [*"aab"]}
    assert load(folder(tmp_path, parts)).columns == expected


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"0.csv": CSV, "1.csv": b"n,y\n1,0\n"}, "1.csv has other columns"),
        ({"train.csv": CSV, "test.csv": CSV}, "sides of a split"),
        ({"0.csv": b"n,y\n"}, "no file with rows"),
    ],
)
def test_files_that_are_no_parts_of_one_table(tmp_path, parts, cause):
    assert cause in refusal(folder(tmp_path, parts))


@pytest.mark.parametrize("write", ["to_parquet", "to_feather"])
def test_periods_are_dates(saved, write):
    months = pd.DataFrame({"month": pd.PeriodIndex(["1990-01", None], freq="M"), "y": [0, 1]})
    loaded = load(saved(written(getattr(months, write))))
    assert loaded.columns["month"] == [pd.Timestamp("1990-01-01"), None]


def test_polars_text_and_wide_integers(saved):
    pl = pytest.importorskip("polars")
    notes = ["a text too long to lie within its view", None, "b"] * 2000
    frame = pl.DataFrame({"note": notes}).with_columns(kind=pl.col("note").cast(pl.Categorical))
    for data in (frame, pa.table(frame), saved(written(frame.write_ipc))):
        assert load(data).columns == {"note": notes, "kind": notes}
    wide = pl.DataFrame({"id": pl.Series([1], dtype=pl.Int128)})
    for data in (wide, saved(written(wide.write_parquet))):
        assert "Cast it to text or to a 64-bit number" in refusal(data)
