import numpy as np
import pandas as pd
import pytest

from tests.tables import SEEDS, audit, loans, raised, with_split

RULE = "target-imputation"
ERROR, WARNING = [("error", RULE, ("x",))], [("warning", RULE, ("x",))]


def gappy(seed, task="binary", share=0.25, rows=1500, decimals=2):
    rng = np.random.default_rng(seed)
    table = with_split(loans(rng, rows, task), rng)
    x = (rng.gamma(6, 5, rows) + 2 * table.rate).round(decimals)
    return table.assign(x=x.where(rng.random(rows) > share))


def from_train(table, statistic):
    return table.y.map(table[table.split == "train"].groupby("y").x.agg(statistic))


def verdict(table, fill):
    return raised(audit(table.assign(x=table.x.fillna(fill)), RULE))


BY_CLASS = {
    "mean": lambda t: t.groupby("y").x.transform("mean"),
    "median": lambda t: t.groupby("y").x.transform("median"),
    "rounded": lambda t: t.groupby("y").x.transform("mean").round(),
    "training mean": lambda t: from_train(t, "mean"),
    "training median": lambda t: from_train(t, "median"),
    "mean within a category": lambda t: t.groupby(["y", "purpose"]).x.transform("mean"),
    "median within a category": lambda t: t.groupby(["y", "purpose"]).x.transform("median"),
}
HONEST = {
    "mean": lambda t: t.x.mean(),
    "median": lambda t: t.x.median(),
    "by category": lambda t: t.groupby("purpose").x.transform("median"),
    "by a predictor": lambda t: t.groupby(t.rate > 11).x.transform("mean"),
    "zero": lambda t: 0,
    "zero or cap by class": lambda t: 200 * (t.y == t.y[0]),
    "heaped": lambda t: (4 * t.rate / 10).round() * 10,
}


@pytest.mark.parametrize("task", ["binary", "multiclass"])
@pytest.mark.parametrize("name", [*BY_CLASS])
def test_fill_by_class(name, task):
    for seed in SEEDS:
        table = gappy(seed, task)
        assert verdict(table, BY_CLASS[name](table)) == ERROR


@pytest.mark.parametrize("task", ["binary", "multiclass", "numeric"])
@pytest.mark.parametrize("name", [*HONEST])
def test_honest_spike(name, task):
    for seed in SEEDS:
        table = gappy(seed, task)
        assert verdict(table, HONEST[name](table)) == []


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("shape", [{"share": 0.03}, {"rows": 150}, {"decimals": 0, "share": 0.12}])
def test_few_gaps_few_rows_and_whole_numbers(seed, shape):
    table = gappy(seed, **shape)
    assert verdict(table, BY_CLASS["median"](table)) == ERROR


@pytest.mark.parametrize("seed", SEEDS)
def test_fill_by_band_of_a_numeric_label(seed):
    table = gappy(seed, "numeric")
    assert verdict(table, table.x.groupby(pd.qcut(table.y, 4, False)).transform("mean")) == ERROR


@pytest.mark.parametrize("seed", SEEDS)
def test_fill_of_training_rows_only_is_a_warning(seed):
    table = gappy(seed)
    fill = from_train(table, "mean").where(table.split == "train", table.x.mean())
    assert verdict(table, fill) == WARNING


@pytest.mark.parametrize("seed", SEEDS)
def test_modes_by_class_are_a_warning(seed):
    table = gappy(seed)
    table["x"] = table.branch.where(table.x.notna())
    assert verdict(table, table.y.map({0: "b2", 1: "b5"})) == WARNING
    assert verdict(table, "b2") == []


def test_oversampled_rows_are_no_fills():
    table = gappy(0, share=0)
    central = (table.x - BY_CLASS["median"](table)).abs().groupby(table.y).idxmin()
    assert verdict(pd.concat([table, table.loc[central.repeat(60)]]), 0) == []


def test_rows_and_impact():
    table = gappy(0, share=0.5, rows=800)
    filled = table.assign(x=table.x.fillna(BY_CLASS["mean"](table)))
    [finding] = audit(filled, RULE, impact=True).findings
    assert list(finding.offenders.rows) == list(np.flatnonzero(table.x.isna()))
    assert finding.evidence["statistic"] == "mean"
    assert finding.impact.leaky > finding.impact.honest + 0.08


def test_prices_with_a_usual_and_a_sale_value_are_no_fills():
    rng = np.random.default_rng(0)
    table = loans(rng, 2000)
    usual = np.where(table.y, 7.5, 8.5)
    offers = rng.choice(
        [6.0, 10.0, *np.arange(5.1, 11, 0.2).round(1)], 2000, p=[0.2] * 2 + [0.02] * 30
    )
    assert verdict(table.assign(x=np.where(rng.random(2000) < 0.4, usual, offers)), 0) == []


def test_a_round_amount_that_happens_to_be_the_mean():
    rng = np.random.default_rng(0)
    table = loans(rng, 200).assign(x=rng.choice(np.arange(1, 400) * 100.0, 200, replace=False))
    cases = table.index[table.y == 1]
    table.loc[cases, "x"] += 20_050 - table.x[cases[3:]].mean()
    table.loc[cases[:3], "x"] = 20_050
    assert verdict(table, 0) == []
