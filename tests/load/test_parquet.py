import pickle
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from math import inf, nan

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from leakaudit.config.spec import Spec
from leakaudit.load import open_source
from tests.load.reading import cells, load, refusal

NOON = datetime(2024, 1, 31, 12)


@pytest.fixture
def stored(tmp_path):
    def store(table, name="table.parquet", **options):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(table, tmp_path / name, **options)
        return tmp_path / name

    return store


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (pa.array(["a", None, ""]).dictionary_encode(), ["a", None, None]),
        (pa.array([Decimal("0.30"), None]), [0.3, None]),
        (pa.array([date(2024, 1, 31)]), [datetime(2024, 1, 31)]),
        (pa.array([NOON.replace(tzinfo=UTC)], pa.timestamp("ns", "Asia/Tokyo")), [NOON]),
        (pa.array([timedelta(minutes=1)]), [60]),
        (pa.array([time(9, 30)], pa.time32("ms")), ["09:30:00.000"]),
        (pa.nulls(2), [None, None]),
        (pa.array([True, None, False]), [1, None, 0]),
        (pa.array([nan, inf, 1]), [None, inf, 1]),
        (pa.array([0.1, None], pa.float32()), [0.1, None]),
        (pa.array([2**64 - 1, None], pa.uint64()), [str(2**64 - 1), None]),
        (pa.array([b"text"], pa.large_binary()), ["text"]),
        (pa.array([b"\xff"]), ["b'\\xff'"]),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_types(stored, array, expected):
    assert load(stored(pa.table({"x": array}))).columns["x"] == expected


@pytest.mark.skipif(not hasattr(pa, "uuid"), reason="needs pyarrow 18 to write a UUID")
def test_a_uuid_is_its_text(stored):
    array = pa.array([uuid.UUID(int=7).bytes], pa.uuid())
    assert load(stored(pa.table({"x": array}))).columns["x"] == [str(uuid.UUID(int=7))]


def test_float32_equals_its_text():
    rng = np.random.default_rng(0)
    values = (rng.normal(size=20_000) * 10.0 ** rng.integers(-12, 12, 20_000)).astype(np.float32)
    assert load(pa.table({"x": values})).columns["x"] == [float(str(value)) for value in values]


def test_nested_columns_are_skipped_unless_they_have_a_role(stored):
    path = stored(pa.table({"a.b": [1], "tags": [["a"]], "a": [{"b": 1}]}))
    loaded = load(path)
    assert loaded.columns == {"a.b": [1]}
    assert "nested columns: tags and a" in loaded.notes
    assert "lists or structures" in refusal(path, target="tags")


def test_repeated_and_padded_names(stored):
    path = stored(pa.Table.from_arrays([[1], [2], [3]], ["a", "a", " b"]))
    assert load(path).columns == {"a": [1], "a.1": [2], "b": [3]}
    assert next(open_source([path], Spec()).chunks(["a.1"])).read().to_pydict() == {"a.1": [2]}


def test_the_saved_index_is_marked(stored):
    frame = pd.DataFrame({"a": [1, 2, 3]}, index=pd.Index([9, 4, 7], name="row"))
    assert load(stored(pa.Table.from_pandas(frame))).source.saved_indexes == ["row"]


def test_a_folder_with_partitions(stored, tmp_path):
    stored(cells(3), "data/year=2024/site=a%2Fb/part.10.parquet")
    stored(cells(2.5), "data/year=2024/site=a%2Fb/part.2.parquet")
    stored(cells(1).slice(0, 0), "data/year=2023/site=c/empty.parquet")
    stored(pa.table({"x": [1], "new": ["a"]}), "data/year=2023/site=__HIVE_DEFAULT_PARTITION__/0")
    stored(cells(9), "data/_temporary/part.parquet")
    (tmp_path / "data/_SUCCESS").touch()
    (tmp_path / "data/README.md").write_text("About")
    assert load(tmp_path / "data").columns == {
        "x": [1, 2.5, 3],
        "new": ["a", None, None],
        "year": [2023, 2024, 2024],
        "site": [None, "a/b", "a/b"],
    }


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        (["k=007", "k=8"], {"k": ["007", "8"]}),
        (["k=__HIVE_DEFAULT_PARTITION__"], {"k": [None]}),
        (["k=", "k=1", "k=NA"], {"k": [None, 1, None]}),
        (["k=31%2F01%2F2024"], {"k": [datetime(2024, 1, 31)]}),
        (["_k=1", ".staging"], {"_k": [1]}),
        (["a%20b=1"], {"a b": [1]}),
    ],
)
def test_partition_values_are_typed_as_text_is(stored, tmp_path, folders, expected):
    for folder in folders:
        stored(cells(1), f"run=1/{folder}/0.parquet")
    assert load(tmp_path / "run=1").table.drop_columns("x").to_pydict() == expected


def test_a_link_to_a_folder_repeats_no_rows(stored, tmp_path):
    stored(cells(1), "data/k=1/0.parquet")
    (tmp_path / "data/latest").symlink_to("k=1")
    (tmp_path / "link").symlink_to("data")
    assert load(tmp_path / "link").columns == {"x": [1], "k": [1]}


def test_unusable_folders_and_files_are_refused(stored, tmp_path):
    assert "no Parquet or CSV files" in refusal(tmp_path)
    assert "no rows" in refusal(stored(cells(1).slice(0, 0)))
    (tmp_path / "broken.parquet").touch()
    assert "broken.parquet is truncated or damaged" in refusal(tmp_path)
    (tmp_path / "_delta_log").mkdir()
    assert "Delta table" in refusal(tmp_path)


@pytest.mark.parametrize("group_rows", [7, 70, 1000])
def test_chunks_can_be_read_in_any_order_and_process(stored, small_chunks, group_rows):
    path = stored(cells(*range(1000)), row_group_size=group_rows)
    chunks = list(open_source([path], Spec()).chunks())
    with ThreadPoolExecutor(2) as pool:
        parts = list(pool.map(lambda chunk: chunk.read(), chunks))
    assert pa.concat_tables(parts)["x"].to_pylist() == list(range(1000))
    assert max(map(len, parts)) <= 80
    assert [chunk.read() for chunk in chunks[::-1]] == parts[::-1]
    assert [pickle.loads(pickle.dumps(chunk.read))() for chunk in chunks] == parts


def test_a_pickled_chunk_carries_no_rows(stored):
    chunk = next(open_source([stored(cells(*range(300_000)))], Spec()).chunks())
    chunk.read()
    assert len(pickle.dumps(chunk.read)) < 4000


def test_files_are_read_without_slow_imports(stored, saved):
    paths = [
        stored(
            pa.table({"k": [1.0], "t": [NOON], "s": ["é"], "b": [True]}), "p=1/0.parquet"
        ).parents[1],
        saved("k;t;s;b;p\n1,0;31.01.2024;a b;ja;NA\n"),
    ]
    program = (
        "import sys; from leakaudit.load import open_source\n"
        "from leakaudit.config.spec import Spec\n"
        "[chunk.read() for chunk in open_source(sys.argv[1:], Spec(group=('k',))).chunks()]\n"
        "assert not {'scipy.stats', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, *paths], check=True)
