import io
import sys

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from leakaudit.config.spec import Spec
from leakaudit.load import delimiter_of, read_pandas, read_verbatim, rereadable
from tests.load.reading import load

MESSY = "Title\nid;x;day;ok;smoker\n7; 1,50;31.01.2024;True;yes\n;;;;\n8;NA;;False;no\n"


def test_verbatim_text_keeps_its_cells_and_delimiter(saved):
    table = read_verbatim(saved(MESSY), Spec())
    assert table.select(["x", "day"]).to_pydict() == {
        "x": [" 1,50", "NA"],
        "day": ["31.01.2024", None],
    }
    assert table.column_names == load(saved(MESSY)).table.column_names
    assert delimiter_of(table) == ";"


def test_verbatim_parquet_keeps_its_types_and_nested_columns(tmp_path):
    table = pa.table({"x": pa.array([1], pa.int8()), "tags": [["a"]]})
    pq.write_table(table, path := tmp_path / "table.parquet")
    verbatim = read_verbatim(path, Spec())
    assert verbatim == table
    assert delimiter_of(verbatim) is None


def test_text_becomes_the_frame_that_pandas_users_expect(saved):
    expected = pd.DataFrame(
        {
            "id": [7, 8],
            "x": [1.5, None],
            "day": pd.to_datetime(["2024-01-31", None]).as_unit("us"),
            "ok": [True, False],
            "smoker": ["yes", "no"],
        }
    )
    pd.testing.assert_frame_equal(read_pandas(saved(MESSY), Spec(group=("id",))), expected)


def test_partitions_are_typed_and_stored_strings_are_not(tmp_path):
    (tmp_path / "year=2024").mkdir()
    pq.write_table(pa.table({"zip": ["12345"]}), tmp_path / "year=2024/0.parquet")
    assert read_pandas(tmp_path, Spec()).to_dict("list") == {"zip": ["12345"], "year": [2024]}


def test_a_frame_is_copied():
    frame = pd.DataFrame({"x": [1]}, index=[5])
    copy = read_pandas(frame, Spec())
    pd.testing.assert_frame_equal(copy, frame)
    copy.iloc[0, 0] = 2
    assert frame.iloc[0, 0] == 1


def test_standard_input_can_be_made_rereadable(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(MESSY.encode())))
    data = rereadable("-")
    assert len(read_verbatim(data, Spec())) == len(load(data).table) == 2
