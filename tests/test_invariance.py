"""The verdict follows the values: not their order, their names or the format that holds them."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from leakaudit import scan

SAMPLES = Path(__file__).parent.parent / "sample_data"
NAMES = sorted(path.stem for path in SAMPLES.glob("*.yaml"))


def outcome(data, options, names=None):
    report = scan(data, impact=False, **options)
    original = (names or {}).get
    return report.verdict, sorted(
        (f.rule, f.severity, sorted(original(name, name) for name in f.columns))
        for f in report.findings
        if f.severity != "info"
    )


@cache
def sample(name):
    options = yaml.safe_load((SAMPLES / f"{name}.yaml").read_text())
    path = SAMPLES / options.pop("data")
    return pd.read_csv(path), options, outcome(path, options)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("seed", [0, 1])
def test_column_order_and_feature_names(name, seed):
    table, options, expected = sample(name)
    order = np.random.default_rng(seed).permutation(table.columns)
    roles = {"y", "split", options.get("time"), *options.get("group", ())}
    aliases = {column: f"c{i}" for i, column in enumerate(order) if column not in roles}
    originals = {alias: column for column, alias in aliases.items()}
    assert outcome(table[order].rename(columns=aliases), options, originals) == expected


@pytest.mark.parametrize("name", NAMES)
def test_parquet(name, tmp_path):
    table, options, expected = sample(name)
    table.to_parquet(tmp_path / "table.parquet")
    assert outcome(tmp_path / "table.parquet", options) == expected


@pytest.mark.parametrize("name", NAMES)
def test_two_files(name, tmp_path):
    table, options, expected = sample(name)
    train, test = (table[table.split == side].drop(columns="split") for side in ("train", "test"))
    train.to_csv(tmp_path / "train.csv", index=False)
    test[test.columns[::-1]].to_parquet(tmp_path / "test.parquet")
    files = options | {"split": None, "test": tmp_path / "test.parquet"}
    assert outcome(tmp_path / "train.csv", files) == expected


@pytest.mark.parametrize("name", [name for name in NAMES if name.startswith("window")])
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_row_order_given_a_time_column(name, seed):
    table, options, expected = sample(name)
    assert outcome(table.sample(frac=1, random_state=seed), options) == expected
