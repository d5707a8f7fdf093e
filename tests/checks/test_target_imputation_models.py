"""Fills that differ from row to row, by imputers with and without the label."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import BayesianRidge
from sklearn.neighbors import KNeighborsRegressor

from tests.tables import SEEDS, audit, loans, raised, with_split

RULE, ROWS = "target-imputation", 1500
ERROR, WARNING = [("error", RULE, ("x",))], [("warning", RULE, ("x",))]


def measured(seed, task="binary"):
    """A table, its label as a standard score, and a measurement `x` that goes with it."""
    rng = np.random.default_rng(seed)
    table = loans(rng, ROWS, task)
    label = table.y.map({"low": 0, "mid": 1, "high": 2}) if task == "multiclass" else table.y
    label = (label - label.mean()) / label.std()
    return rng, table.assign(x=rng.normal(0.55 * label + table.months / 60)), label


def imputed(table, model, missing, label=None):
    inputs = table[["amount", "rate", "months", "balance"]]
    inputs = (inputs - inputs.mean()) / inputs.std()
    inputs = inputs if label is None else inputs.assign(label=label)
    fills = model.fit(inputs[~missing], table.x[~missing]).predict(inputs)
    return table.assign(x=table.x.mask(missing, fills))


def verdict(table):
    return raised(audit(table, RULE))


@pytest.mark.parametrize("task", ["binary", "multiclass", "numeric"])
@pytest.mark.parametrize(("share", "decimals"), [(0.5, 12), (0.2, 12), (0.4, 2)])
def test_a_regression_on_the_label_is_reconstructed(task, share, decimals):
    for seed in SEEDS[:2]:
        rng, table, label = measured(seed, task)
        table, missing = with_split(table, rng) if seed else table, rng.random(ROWS) < share
        leak, twin = (imputed(table, BayesianRidge(), missing, y) for y in (label, None))
        assert verdict(leak.round({"x": decimals})) == ERROR
        assert verdict(twin.round({"x": decimals})) == []


def test_a_regression_for_each_class():
    rng, table, _ = measured(0)
    parts = [part for _, part in table.groupby("y")]
    parts = [imputed(part, BayesianRidge(), rng.random(len(part)) < 0.4) for part in parts]
    assert verdict(pd.concat(parts).sort_index()) == ERROR


def test_a_class_that_is_written_with_fewer_decimals_is_no_fill():
    _, table, _ = measured(0)
    x = np.exp(5 + table.x)
    assert verdict(table.assign(x=np.where(table.y, x.round(), x.round(2)))) == []


def test_the_filled_rows_are_named_whatever_else_leaks():
    rng, table, label = measured(0)
    missing = rng.random(ROWS) < 0.4
    table = imputed(table, BayesianRidge(), missing, label)
    table = table.assign(copy=table.y, y=table.y ^ (table.index < 5))
    [finding] = audit(table, RULE).findings
    assert finding.severity == "error"
    assert len(set(finding.offenders.rows) ^ set(np.flatnonzero(missing))) <= 5


def test_a_regression_fill_of_training_rows_only_is_a_warning():
    rng, table, label = measured(0)
    table = with_split(table, rng)
    missing = (rng.random(ROWS) < 0.5) & (table.split == "train")
    assert verdict(imputed(table, BayesianRidge(), missing, label)) == WARNING


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("model", "decimals"),
    [
        pytest.param(KNeighborsRegressor(5), 12, id="neighbours"),
        pytest.param(KNeighborsRegressor(1), 12, id="hot deck"),
        pytest.param(KNeighborsRegressor(5, weights="distance"), 1, id="extra decimals"),
        pytest.param(
            RandomForestRegressor(10, min_samples_leaf=8, random_state=0), 12, id="forest"
        ),
    ],
)
def test_other_imputers_are_a_warning(seed, model, decimals):
    rng, table, label = measured(seed)
    table, missing = table.round({"x": decimals}), rng.random(ROWS) < 0.5
    assert verdict(imputed(table, model, missing, label)) == WARNING
    assert verdict(imputed(table, model, missing)) == []


def test_medians_by_class_and_a_key_of_many_values():
    rng, table, _ = measured(0)
    table = table.assign(x=table.x.mask(rng.random(ROWS) < 0.4), key=rng.integers(60, size=ROWS))
    for keys, expected in ((["y", "key"], WARNING), (["key"], [])):
        fills = table.groupby(keys).x.transform("median")
        assert verdict(table.assign(x=table.x.fillna(fills))) == expected


@pytest.mark.parametrize("task", ["binary", "numeric"])
@pytest.mark.parametrize(
    "column",
    [
        pytest.param(lambda r, t, y: y + r.standard_t(3, ROWS), id="heavy tails"),
        pytest.param(lambda r, t, y: y + r.laplace(size=ROWS), id="a peak"),
        pytest.param(lambda r, t, y: np.exp(t.x), id="skew"),
        pytest.param(lambda r, t, y: r.normal(y, 0.3 + (t.purpose == "car")), id="uneven errors"),
        pytest.param(
            lambda r, t, y: np.where(r.random(ROWS) < 0.5, t.x.round(1), t.x), id="two scales"
        ),
    ],
)
def test_honest_measurements(task, column):
    rng, table, label = measured(0, task)
    assert verdict(table.assign(x=column(rng, table, label))) == []


@pytest.mark.parametrize("rate", [1, 0.2, 6])
def test_a_label_that_is_often_a_rate_of_a_column(rate):
    rng, table, _ = measured(0, "numeric")
    y = rate * table.x + rng.normal(0, 0.7 * rate, ROWS) * (rng.random(ROWS) < 0.6)
    assert "error" not in [severity for severity, *_ in verdict(table.assign(y=y))]


def test_a_label_that_was_itself_filled_from_the_column():
    rng, table, _ = measured(0, "numeric")
    table = table.rename(columns={"x": "y", "y": "x"})
    filled = imputed(table.assign(x=table.y), BayesianRidge(), rng.random(ROWS) < 0.4, table.x)
    assert verdict(table.assign(y=filled.x)) == []


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_values_that_belong_to_entities_are_no_fills(is_shuffled):
    rng, table, _ = measured(0)
    person = np.arange(ROWS).repeat(rng.integers(1, 3, ROWS))[:ROWS]
    shared = ["x", "y", *["amount", "rate"] * is_shuffled]
    table[shared] = table[shared].iloc[person].reset_index(drop=True)
    assert verdict(table.sample(frac=1, random_state=0) if is_shuffled else table) == []
