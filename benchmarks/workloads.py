"""The tables that the speed benchmark reads. Files are made once and kept in the given folder."""

from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

BATCH, _PART_ROWS = 500_000, 10_000
Batches = Iterator[pd.DataFrame]


def policies(rows: int, leaky: bool = False) -> Batches:
    """30 columns of insurance renewals, four to a household, with the last fifth held out."""
    for start in range(0, rows, BATCH):
        rng, row = np.random.default_rng(start), np.arange(start, min(start + BATCH, rows))
        size, wealth = len(row), rng.normal(size=len(row))
        columns: dict[str, object] = {"household": row // 4}
        columns["renewed_at"] = np.datetime64("2015-01-01T00:00:00") + row * np.timedelta64(20, "s")
        for i in range(8):
            columns[f"amount{i}"] = rng.lognormal(5 + 0.1 * i * wealth, 0.6).round(2)
        for i in range(6):
            score = rng.normal(0.3 * wealth, 1 + i).round(3)
            columns[f"score{i}"] = np.where(rng.random(size) < 0.02 * i, np.nan, score)
        for i, mean in enumerate((0.2, 1, 3, 12, 45, 800)):
            columns[f"count{i}"] = rng.poisson(mean, size)
        for i, levels in enumerate((2, 4, 12, 60, 300, 5000)):
            names = np.array([f"type-{level}" for level in range(levels)])
            columns[f"kind{i}"] = names[(levels * rng.random(size) ** 2).astype(int)]
        table = pd.DataFrame(columns)
        table["y"] = (wealth + 0.2 * table.count1 + rng.logistic(size=size) > 1.5).astype(int)
        if leaky:
            table["score0"] = table.groupby("household").y.transform("mean")
        yield table.assign(split=np.where(row // 4 < rows // 5, "train", "test"))


def _labelled(table: pd.DataFrame, signal: np.ndarray) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    y = (signal + rng.logistic(size=len(table)) > 0).astype(int)
    return table.assign(y=y, split=np.where(rng.random(len(table)) < 0.2, "test", "train"))


def wide(rows: int, columns: int) -> Batches:
    values = np.random.default_rng(0).normal(size=(rows, columns)).round(3)
    yield _labelled(pd.DataFrame(values).add_prefix("v"), values[:, :5].sum(axis=1))


def panel(series: int, days: int) -> Batches:
    rng = np.random.default_rng(0)
    sales = pd.DataFrame(100 + rng.normal(size=(days, series)).cumsum(axis=0)).round(2)
    made = {"sales": sales, "last_week": sales.shift(7), "week_mean": sales.rolling(7).mean()}
    made |= {"change": sales.diff(), "y": sales.shift(-1)}
    table = pd.DataFrame({name: part.to_numpy().ravel().round(4) for name, part in made.items()})
    day = np.repeat(np.arange(days), series)
    table["day"] = np.datetime64("2020-01-01T00:00:00") + day * np.timedelta64(1, "D")
    table["shop"] = np.tile(np.arange(series), days)
    table["price"] = rng.uniform(1, 9, len(table)).round(2)
    yield table.assign(split=np.where(day < 0.8 * days, "train", "test"))


def _through_time(table: pd.DataFrame) -> pd.DataFrame:
    row = np.arange(len(table))
    return table.round(4).assign(
        day=np.datetime64("2021-03-01T00:00:00") + row * np.timedelta64(5, "m"),
        y=np.random.default_rng(1).integers(2, size=len(table)),
        split=np.where(row < 0.8 * len(row), "train", "test"),
    )


def indicators(rows: int) -> Batches:
    """15 prices, each with 20 trailing statistics."""
    rng = np.random.default_rng(0)
    prices = pd.DataFrame(40 * np.exp(rng.normal(0, 0.004, (rows, 15)).cumsum(axis=0)))
    parts = {"price": prices}
    for width, statistic in product((4, 12, 24, 48, 96), ("mean", "std", "min", "max")):
        parts[f"{statistic}{width}"] = prices.rolling(width, min_periods=2).agg(statistic)
    table = pd.concat([part.add_prefix(f"{name}_") for name, part in parts.items()], axis=1)
    yield _through_time(table[1:].copy())


def gauges(rows: int, columns: int) -> Batches:
    """Readings that all follow a few slow causes."""
    rng = np.random.default_rng(0)
    causes = pd.DataFrame(rng.normal(size=(rows, 5))).ewm(span=80).mean().ewm(span=20).mean()
    drift = pd.DataFrame(rng.normal(0, 0.02, (rows, columns))).ewm(span=15).mean()
    yield _through_time((causes @ rng.normal(size=(5, columns)) + drift).add_prefix("gauge"))


def lab_tests(rows: int, columns: int) -> Batches:
    """Each test is run for one row in twenty."""
    rng = np.random.default_rng(0)
    results = np.full((rows, columns), np.nan)
    is_run = rng.random(results.shape) < 0.05
    results[is_run] = rng.lognormal(1, 0.4, is_run.sum())
    yield _through_time(pd.DataFrame(results).add_prefix("test"))


def embeddings(rows: int, width: int) -> Batches:
    vectors = np.random.default_rng(0).normal(size=(rows, width)).astype(np.float32)
    yield _labelled(pd.DataFrame({"vector": [*vectors]}), vectors[:, 0])


def reviews(rows: int, words: int) -> Batches:
    rng = np.random.default_rng(0)
    vocabulary = np.array(["".join(rng.choice([*"abcdefghiklmnoprstu"], 6)) for _ in range(30_000)])
    table = pd.DataFrame({"stars": rng.integers(1, 6, rows), "price": rng.gamma(2, 20, rows)})
    for name in ("review", "reply"):
        picks = (len(vocabulary) * rng.random((rows, words)) ** 4).astype(int)
        table[name] = [" ".join(vocabulary[row]) for row in picks]
    yield _labelled(table, table.stars.to_numpy() - 3)


def _write_parts(table: pd.DataFrame, folder: Path) -> None:
    folder.mkdir()
    for start in range(0, len(table), _PART_ROWS):
        table[start : start + _PART_ROWS].to_csv(folder / f"part-{start}.csv", index=False)


_WRITERS: dict[str, Callable[[pd.DataFrame, Path], object]] = {
    ".jsonl": lambda table, path: table.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
    ".feather": pd.DataFrame.to_feather,
    ".xlsx": lambda table, path: table.to_excel(path, index=False),
    ".zip": lambda table, path: table.to_csv(path, index=False),
    ".parts": _write_parts,
}


def written(path: Path, make: Callable[[], Batches]) -> Path:
    if not path.exists() and path.suffix in _WRITERS:
        _WRITERS[path.suffix](pd.concat(make(), ignore_index=True), path)
    elif not path.exists():
        tables = (pa.Table.from_pandas(batch, preserve_index=False) for batch in make())
        first, partial = next(tables), path.with_suffix(".partial")
        if path.suffix == ".csv":
            unquoted = pyarrow.csv.WriteOptions(quoting_style="none")
            writer = pyarrow.csv.CSVWriter(partial, first.schema, write_options=unquoted)
        else:
            writer = pyarrow.parquet.ParquetWriter(partial, first.schema)
        with writer:
            writer.write_table(first)
            for table in tables:
                writer.write_table(table)
        partial.rename(path)
    return path
