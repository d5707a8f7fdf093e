"""Columns that saw the labels by any statistic or model, and honest columns that resemble them."""

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

from leakaudit.checks.target_encoding import keyed
from leakaudit.dataset.runners import no_progress
from leakaudit.engine.checks import table_checks
from leakaudit.engine.search import Search
from tests.checks.related import dataset
from tests.tables import SEEDS, audit, loans, raised, with_split

RULE = "target-encoding"
ERROR, WARNING = [("error", RULE, ("v",))], [("warning", RULE, ("v",))]
NUMBERS = ["amount", "rate", "months", "balance"]


def found(table, **options):
    return raised(audit(table, RULE, **options))


def shops(seed, task="binary", count=300, rows=1200):
    rng = default_rng(seed)
    table = with_split(loans(rng, rows, task), rng)
    return table.assign(shop=[f"k{i}" for i in rng.integers(0, count, rows)])


def with_shop_effects(seed, count):
    table = shops(seed, "numeric", count)
    effects = default_rng(seed).normal(0, 20, count)
    return table.assign(y=table.y + effects[table.shop.str[1:].astype(int)])


def on_all_rows(table, step):
    return table.assign(v=step(table, table))


def on_training_rows(table, step):
    return table.assign(v=step(table[table.split == "train"], table))


def out_of_fold(table, step):
    fold = np.arange(len(table)) % 3
    values = np.choose(fold, [np.asarray(step(table[fold != k], table)) for k in range(3)])
    return table.assign(v=values).drop(columns="split")


def by_shop(how):
    return lambda fit, table: table.shop.map(fit.groupby("shop").y.agg(how))


def with_noise(fit, table):
    return by_shop("mean")(fit, table) + default_rng(9).normal(0, 0.1 * table.y.std(), len(table))


def predicted(model, inputs=NUMBERS):
    def step(fit, table):
        mean, spread = table[inputs].mean(), table[inputs].std()
        model.fit((fit[inputs] - mean) / spread, fit.y)
        return model.predict((table[inputs] - mean) / spread)

    return step


KEYED = {
    "highest": by_shop("max"),
    "noise": with_noise,
    "product": lambda fit, table: by_shop("mean")(fit, table) * table.rate,
    "sum": lambda fit, table: by_shop("mean")(fit, table) / table.y.std() + table.months / 30,
}


@pytest.mark.parametrize(("task", "seed"), [("binary", 0), ("binary", 1), ("numeric", 2)])
@pytest.mark.parametrize("name", KEYED)
def test_any_code_of_a_key_is_an_error_only_if_it_saw_scored_labels(name, task, seed):
    table = shops(seed, task)
    leaky = on_all_rows(table, KEYED[name])
    assert found(leaky) == found(leaky.drop(columns="split")) == ERROR
    assert audit(on_training_rows(table, KEYED[name]), RULE).verdict == "pass"
    assert found(out_of_fold(table, KEYED[name])) == []


@pytest.mark.parametrize("dropped", [[], ["shop"]])
def test_the_lowest_amount_is_named(dropped):
    table = on_all_rows(shops(0, "numeric"), by_shop("min")).drop(columns=dropped)
    (finding,) = audit(table, RULE).findings
    assert (finding.severity, finding.evidence["recipe"]) == ("error", "the lowest label")


def test_a_mixed_share_of_one_of_three_classes():
    table = shops(0, "multiclass")
    share = (table.y == "low").groupby(table.shop).transform("mean")
    assert found(table.assign(v=share * table.rate)) == ERROR


def test_noise_does_not_hide_a_mean_of_large_categories():
    table = shops(0, count=50)
    noise = default_rng(9).normal(0, 0.02, len(table))
    assert found(table.assign(v=by_shop("mean")(table, table) + noise)) == ERROR


def test_neither_mistyped_labels_nor_other_leaks_hide_a_code():
    table = on_all_rows(shops(0), KEYED["product"])
    table = table.assign(w=with_noise(table, table), copy=table.y)
    table.loc[:9, "y"] = 1 - table.y
    assert [(severity, set(columns)) for severity, _, columns in found(table)] == [
        ("error", {"v", "w"})
    ]


def test_a_long_table_is_tested_on_whole_categories(monkeypatch):
    monkeypatch.setattr(keyed, "_MOST_ROWS", 600)
    report = audit(on_all_rows(shops(0), KEYED["product"]), RULE)
    assert raised(report) == ERROR
    assert any("about 600 rows" in each for run in report.rules for each in run.left_out)


@pytest.mark.parametrize("count", [40, 300])
def test_codes_of_other_rows_pass_where_shops_truly_differ(count):
    table = with_shop_effects(0, count)
    assert found(out_of_fold(table, with_noise)) == []
    assert found(on_training_rows(table, with_noise)) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mean_of_earlier_labels_passes_in_any_row_order(seed):
    table = with_shop_effects(seed, 150).drop(columns="split")
    table["visit"] = table.groupby("shop").cumcount()
    table["v"] = table.groupby("shop").y.transform(lambda y: y.shift().expanding().mean())
    assert found(table.sample(frac=1, random_state=seed)) == []


def test_the_mean_of_a_feature_is_no_error_even_if_the_feature_was_dropped():
    table = shops(0, "numeric").drop(columns="split")
    table["y"] += 3 * table.rate
    table["v"] = table.groupby("shop").rate.transform("mean")
    assert found(table) == []
    assert found(table.drop(columns="rate")) == WARNING


@pytest.mark.parametrize("label", ["winner", "place"])
@pytest.mark.parametrize("column", ["runners", "entries", "odds"])
def test_labels_that_compete_pass(label, column):
    rng = default_rng(0)
    race = np.repeat(range(120), rng.integers(4, 14, 120))
    form = pd.Series(rng.exponential(size=len(race)))
    place = (rng.exponential(size=len(race)) / form).groupby(race).rank()
    columns = {
        "runners": np.bincount(race)[race],
        "entries": np.bincount(race)[race] + rng.integers(0, 2, 120)[race],
        "odds": form / form.groupby(race).transform("sum"),
    }
    y = place == 1 if label == "winner" else place
    assert found(pd.DataFrame({"race": race, "v": columns[column], "y": y})) == []


def test_a_capacity_that_is_often_reached_is_no_maximum():
    table = shops(0, "numeric")
    capacity = default_rng(9).normal(45, 5, 300).round(1)[table.shop.str[1:].astype(int)]
    assert found(table.assign(v=capacity, y=table.y.clip(upper=capacity))) == []


def test_a_time_that_ends_with_the_follow_up_at_the_latest_is_no_minimum():
    rng = default_rng(0)
    y, event = rng.exponential(900, 1500).round(), rng.exponential(20, 1500).round()
    v = np.where(rng.random(1500) < 0.5, np.minimum(event, y), y)
    assert found(pd.DataFrame({"v": v, "y": y})) == []


def test_a_label_that_a_key_determines_has_no_errors_to_cancel():
    stay = np.repeat(range(300), 2)
    y = default_rng(0).integers(1, 3, 300)[stay]
    assert found(pd.DataFrame({"stay": stay, "v": 2 * y + np.arange(600) % 2, "y": y})) == []


def test_a_trend_that_multiplies_the_units_of_a_panel_is_no_error():
    rng, month = default_rng(0), np.repeat(range(80), 8)
    index = np.exp(month / 60)
    growth = 1 + np.tile(rng.normal(0, 0.3, 8), 80) * np.sin(month / 9)
    y = np.tile(np.arange(1, 9), 80) * index * growth + rng.normal(0, 0.1, 640)
    table = pd.DataFrame({"month": month.astype(str), "v": index, "y": y})
    assert audit(table.assign(v=index + rng.normal(0, 0.05, 80)[month]), RULE).verdict == "pass"


def test_the_later_of_two_times_is_no_minimum():
    rng = default_rng(0)
    v = np.append(rng.integers(10, 60, 1200), rng.choice(np.arange(100, 5000), 300, replace=False))
    y = np.where(v < 100, np.maximum(v, rng.integers(0, 70, 1500)), v)
    assert found(pd.DataFrame({"v": v, "y": y})) == []


def test_a_baseline_is_no_minimum():
    table = shops(0, "numeric")
    table["y"] = table.groupby("shop").y.cumsum()
    assert found(on_all_rows(table, by_shop("first"))) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_a_count_of_positives_without_its_key(seed):
    table = shops(seed, count=400)
    assert found(on_all_rows(table, by_shop("sum")).drop(columns="shop")) == WARNING
    assert found(out_of_fold(table, by_shop("sum")).drop(columns="shop")) == []


@pytest.mark.parametrize(("task", "inputs"), [("binary", NUMBERS), ("numeric", ["lat", "lon"])])
def test_the_mean_of_the_nearest_labels(task, inputs):
    rng, step = default_rng(9), predicted(KNeighborsRegressor(4), inputs)
    table = shops(0, task).drop(columns="shop")
    if "lat" in inputs:
        table = table.assign(lat=rng.random(len(table)), lon=rng.random(len(table)))
    leaky = on_all_rows(table, step)
    (finding,) = audit(leaky, RULE).findings
    assert finding.severity == "error"
    assert "the mean label of the 4 nearest rows" in finding.message
    assert found(leaky.assign(v=leaky.v + rng.normal(0, 0.1 * leaky.v.std(), 1200))) == WARNING
    assert found(on_training_rows(table, step)) == found(out_of_fold(table, step)) == []


@pytest.mark.parametrize(("task", "seed"), [("binary", 0), ("numeric", 1)])
def test_a_forest_that_was_fitted_on_the_scored_rows(task, seed):
    step = predicted(RandomForestRegressor(10, min_samples_leaf=4, random_state=0))
    table = shops(seed, task, rows=800).drop(columns="shop")
    assert found(on_all_rows(table, step)) == WARNING
    assert found(on_training_rows(table, step)) == found(out_of_fold(table, step)) == []


@pytest.mark.parametrize("caution", [1, 0.6])
def test_a_forecast_that_knows_more_than_the_features_passes(caution):
    table = shops(0, "numeric")
    forecast = table.y - table.y.mean()
    table["y"] += default_rng(9).normal(0, 10, len(table))
    assert found(table.assign(v=table.y.mean() + caution * forecast)) == []


def test_a_suspicion_leaves_the_column_to_a_rule_that_can_prove_more():
    table = on_all_rows(shops(0, count=400), by_shop("sum")).drop(columns="shop")
    with dataset(table) as data:
        (candidate,) = Search(data, {RULE: table_checks()[RULE]}, no_progress).run()
    assert (candidate.finding.severity, candidate.explains) == ("warning", ())


@pytest.mark.parametrize(
    ("model", "columns", "expected"),
    [
        (PLSRegression(1), 300, ERROR),
        (LinearDiscriminantAnalysis(), 60, ERROR),
        (Ridge(10), 100, WARNING),
        (PCA(1), 60, []),
    ],
)
def test_supervised_components(model, columns, expected):
    rng = default_rng(0)
    x = pd.DataFrame(rng.normal(size=(250, columns)))
    table = with_split(x.add_prefix("x").assign(y=(x[0] + rng.normal(size=250) > 0) * 1), rng)
    apply = getattr(model, "transform", None) or model.predict
    for rows, verdict in ((table.index, expected), (table.split == "train", [])):
        model.fit(x.loc[rows], table.y[rows])
        assert found(table.assign(v=apply(x).ravel())) == verdict
