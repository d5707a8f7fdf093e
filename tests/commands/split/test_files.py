import csv
import gzip
import json
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from leakaudit import InputError, scan, split

OPTIONS = {"target": "y", "select": "duplicate-rows"}
HEADER = ["code", "big", "price", "note", "y"]


def cells(note="plain", price="{}.50"):
    return [
        [
            f"{n:03}",
            str(10**18 + n),
            price.format(n),
            note if n % 3 else "",
            "NA" if n == 4 else str(n % 2),
        ]
        for n in range(40)
    ]


def saved(path, rows, delimiter=","):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([HEADER, *rows])
    return path


@pytest.mark.parametrize(
    ("rows", "delimiter", "name", "written_with"),
    [
        (cells(), ",", "new.csv", ","),
        (cells('é, "so"\nshe said'), ",", "new.csv.gz", ","),
        (cells(price="{},50"), ";", "new.csv", ";"),
        (cells(), ",", "new.tsv", "\t"),
    ],
)
def test_text_keeps_every_cell_as_it_was_spelt(tmp_path, rows, delimiter, name, written_with):
    out = tmp_path / name
    result = split(saved(tmp_path / "old.csv", rows, delimiter), out=out, **OPTIONS)
    opener = gzip.open if name.endswith(".gz") else open
    with opener(out, "rt", newline="", encoding="utf-8") as file:
        header, *written = csv.reader(file, delimiter=written_with)
    assert header == [*HEADER, "split"]
    assert written == [[*row, side] for row, side in zip(rows, result.table.split, strict=True)]
    assert scan(out, **OPTIONS).data == result.report.data


def test_text_becomes_typed_parquet_without_losing_a_value(tmp_path):
    rows = cells()
    for number, row in enumerate(rows):
        row[3] = "refused" if number == 7 else f"{number}.25"
    split(saved(tmp_path / "old.csv", rows), out=tmp_path / "new.parquet", **OPTIONS)
    table = pd.read_parquet(tmp_path / "new.parquet")
    assert (table.code[7], int(table.big[7]), table.price[7]) == ("007", 10**18 + 7, 7.5)
    assert table.note[7] == "refused"


@pytest.fixture
def parquet(tmp_path):
    table = pd.DataFrame(
        {
            "when": pd.date_range("2024-01-01", periods=40, tz="Europe/Oslo"),
            "price": [Decimal(n) / 4 for n in range(40)],
            "count": pd.array([None, *range(39)], "Int64"),
            "tags": [[n] for n in range(40)],
            "y": pd.Categorical(["a", "b"] * 20),
        },
        index=pd.Index(range(100, 140), name="record").astype(str),
    )
    table.to_parquet(tmp_path / "old.parquet")
    return tmp_path / "old.parquet"


def test_parquet_keeps_its_types_and_its_index(parquet):
    out = parquet.with_name("new.parquet")
    split(parquet, out=out, folds=4, **OPTIONS)
    table = pd.read_parquet(out)
    assert table.pop("split").value_counts().to_dict() == dict.fromkeys(range(4), 10)
    pd.testing.assert_frame_equal(table, pd.read_parquet(parquet))


@pytest.mark.parametrize(("name", "expected"), [("new.csv", "be text"), ("new.xlsx", "End it in")])
def test_a_format_that_cannot_hold_the_table_is_refused(parquet, name, expected):
    with pytest.raises(InputError, match=expected):
        split(parquet, out=parquet.with_name(name), **OPTIONS)
    assert list(parquet.parent.iterdir()) == [parquet]


def test_periods_are_written_as_periods(tmp_path):
    months = pd.period_range("1990-01", periods=40, freq="M")
    pd.DataFrame({"month": months, "y": [0, 1] * 20}).to_parquet(tmp_path / "old.parquet")
    for name in ("new.csv", "new.parquet"):
        split(tmp_path / "old.parquet", out=tmp_path / name, time="month", target="y")
    assert pd.read_csv(tmp_path / "new.csv").month[0] == "1990-01"
    assert pd.read_parquet(tmp_path / "new.parquet").month.tolist() == months.tolist()


@pytest.mark.parametrize("described", [["x", "y"], ["y"]])
def test_spark_is_told_of_the_new_column_or_of_none(tmp_path, described):
    key = b"org.apache.spark.sql.parquet.row.metadata"
    fields = [{"name": name, "type": "as it was"} for name in described]
    metadata = {key: json.dumps({"fields": fields}), "parquet.avro.schema": "{}", "owner": "a team"}
    table = pa.table({"x": [n / 7 for n in range(40)], "y": [0, 1] * 20}, metadata=metadata)
    pq.write_table(table, tmp_path / "old.parquet")
    split(tmp_path / "old.parquet", out=tmp_path / "new.parquet", **OPTIONS)
    written = pq.read_schema(tmp_path / "new.parquet").metadata
    if "x" in described:
        *old, new = json.loads(written.pop(key))["fields"]
        assert (old, new["name"], new["type"]) == (fields, "split", "string")
    assert written == {b"owner": b"a team"}


@pytest.mark.parametrize("first_id", [1, 2**64 - 99])
def test_json_lines_keep_their_dates_and_digits(tmp_path, first_id):
    rows = [{"id": first_id + n, "at": "2024-01-31T09:00:00+01:00", "y": n % 2} for n in range(40)]
    (tmp_path / "old.jsonl").write_text("\n".join(map(json.dumps, rows)))
    split(tmp_path / "old.jsonl", out=tmp_path / "new.csv", **OPTIONS)
    written = (tmp_path / "new.csv").read_text().splitlines()
    assert written[2].startswith(f"{first_id + 1},2024-01-31T09:00:00+01:00,1,")
