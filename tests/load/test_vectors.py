import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from leakaudit.load.readers import vectors
from tests.load.reading import cells, load, refusal
from tests.tables import audit, raised

ROWS = [[0.5, 0, 2], None, [0, 0, 0], [0, 4, 0]]
SPREAD = {"x[0]": [0.5, None, 0, 0], "x[1]": [0, None, 0, 4], "x[2]": [2, None, 0, 0]}


def dense(row):
    return row and {"type": 1, "size": None, "indices": None, "values": [*map(float, row)]}


def sparse(row):
    places = [place for place, value in enumerate(row) if value]
    return {"type": 0, "size": len(row), "indices": places, "values": [row[p] for p in places]}


FORMS = {
    "lists": pa.array(ROWS),
    "large lists": pa.array(ROWS, pa.large_list(pa.float32())),
    "lists of a fixed size": pa.array(ROWS, pa.list_(pa.float64(), 3)),
    "spark, dense": pa.array(map(dense, ROWS)),
    "spark, mixed": pa.array([dense(ROWS[0]), None, *map(sparse, ROWS[2:])]),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_element_is_a_column(form, small_chunks, monkeypatch):
    monkeypatch.setattr(vectors, "_MOST_CELLS", 3 * 7)
    loaded = load(pa.table({"x": pa.concat_arrays([FORMS[form]] * 25)}))
    assert loaded.columns == {name: values * 25 for name, values in SPREAD.items()}
    assert "x as the features x[0] to x[2]" in loaded.notes


@pytest.mark.parametrize("rows", [[[1], [1, 2]], [["a"], ["b"]], [sparse([1] + [0] * 3000)] * 2])
def test_other_nested_columns_are_skipped(rows):
    assert "Skipped nested columns: x" in load(pa.table({"x": rows, "y": [0, 1]})).notes


def test_a_late_change_of_length_is_refused(small_chunks):
    assert "differ in length" in refusal(cells(*[[1, 2]] * 99, [1]))


def test_a_vector_is_excluded_by_its_name():
    assert load(pa.table({"x": ROWS, "y": range(4)}), exclude=("x",)).table.column_names == ["y"]


def test_copied_embeddings_are_found(tmp_path):
    rng = np.random.default_rng(0)
    points, y = rng.normal(size=(300, 16)).astype(np.float32), rng.integers(2, size=300)
    table = pd.DataFrame({"e": [*points], "y": y, "split": ["train"] * 200 + ["test"] * 100})
    assert raised(audit(table)) == []
    table = pd.concat([table, table[:50].assign(split="test")], ignore_index=True)
    pq.write_table(pa.Table.from_pandas(table), tmp_path / "t.parquet")
    assert raised(audit(tmp_path / "t.parquet")) == [("error", "duplicate-rows", ())]
