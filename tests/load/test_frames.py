from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.load.reading import load, refusal


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pd.Series([7, "7", "a", None, np.nan]), ["7", "7", "a", None, None]),
        (pd.Series([1, "2.5", None]), [1, 2.5, None]),
        (pd.Series([2**70, 1]), [str(2**70), "1"]),
        (pd.Series([True, np.nan]), [1, None]),
        (pd.Series([1, None], dtype="Int8"), [1, None]),
        (pd.Series(["b", None], dtype="category"), ["b", None]),
        (pd.Series([3, "b"], dtype="category"), ["3", "b"]),
        (pd.Series([0.0, 2.0], dtype="Sparse[float]"), [0, 2]),
        (pd.Series([0.5], dtype="float16"), [0.5]),
        (pd.cut(pd.Series([1, 9]), [0.5, 5.5]), ["(0.5, 5.5]", None]),
        (pd.Series(pd.PeriodIndex(["2024-02", None], freq="M")), [datetime(2024, 2, 1), None]),
        (pd.Series([pd.Timestamp("2024-01-01 09:00", tz="Asia/Tokyo")]), [datetime(2024, 1, 1)]),
    ],
    ids=lambda value: str(getattr(value, "dtype", "")),
)
def test_pandas_types(column, expected):
    frame = pd.DataFrame({"x": column})
    before = frame.copy()
    assert load(frame).columns == {"x": expected}
    pd.testing.assert_frame_equal(frame, before)


def test_labels_become_text():
    assert load(pd.DataFrame([[1, 2, 3]], columns=[0, 0, ("a", "b")])).columns == {
        "0": [1],
        "0.1": [2],
        "a_b": [3],
    }


def test_named_index_levels_can_take_roles():
    frame = pd.DataFrame({"day": pd.to_datetime(["2024-01-31"]), "store": [7], "x": [1]})
    loaded = load(frame.set_index(["day", "store"]), time="day", series=("store",))
    assert loaded.columns == {"x": [1], "day": [datetime(2024, 1, 31)], "store": ["7"]}
    assert loaded.source.saved_indexes == ["day", "store"]
    assert not load(frame.set_index("store", drop=False)).source.saved_indexes


def test_an_unnamed_index_counts_only_if_it_holds_times():
    assert load(pd.DataFrame({"x": [1]}, index=[5])).table.column_names == ["x"]
    dated = pd.DataFrame({"x": [1]}, index=pd.to_datetime(["2024-01-31"]))
    assert load(dated, time="index").columns["index"] == [datetime(2024, 1, 31)]


def test_a_one_off_stream_survives_a_restart(small_chunks):
    table = pa.table({"x": pa.array(["1"] * 99 + ["a"], pa.string_view())})
    loaded = load(table.to_reader(max_chunksize=7))
    assert (loaded.restarts, loaded.columns) == (1, table.to_pydict())


@pytest.mark.parametrize("data", [{"x": [1]}, None])
def test_other_objects_are_refused(data):
    assert "Pass a path, a data frame or an array" in refusal(data)


def test_a_frame_without_rows_is_refused():
    assert "no rows" in refusal(pd.DataFrame({"x": []}))
