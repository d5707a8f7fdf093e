"""Where `fitted-on-all-rows` draws its lines: chance look-alikes, and leaks that resemble them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

from leakaudit.checks.fitted_on_all_rows.evidence import beyond_chance
from leakaudit.checks.fitted_on_all_rows.fills import _is_spike
from leakaudit.checks.fitted_on_all_rows.powers import _looks_transformed
from leakaudit.dataset import ColumnProfile, Dataset
from leakaudit.stats.sampling import spaced
from tests.tables import audit

RULE = "fitted-on-all-rows"
ROWS = 1000
TEST = np.arange(ROWS) >= 700

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def steps_found(columns, split=True, **options):
    table = pd.DataFrame(columns if isinstance(columns, dict) else {"x": columns})
    table["y"] = np.arange(len(table)) % 2
    if split:
        table["split"] = np.where(TEST, "test", "train")
    return [step for f in audit(table, RULE, **options).findings for step in f.evidence["steps"]]


def mean_filled(values, decimals=12):
    return np.nan_to_num(values, nan=np.nanmean(values).round(decimals))


def with_missing(values):
    return np.where(np.arange(len(values)) % 5, values, np.nan)


def robust(values):
    return (values - np.median(values)) / stats.iqr(values)


def min_max(values):
    return (values - values.min()) / np.ptp(values)


def each_side(step, values):
    return np.r_[step(values[~TEST]), step(values[TEST])]


def around(centre, offsets, *heaps):
    """Values in pairs on either side of a centre, and heaps of (value, rows)."""
    return np.r_[centre - offsets, centre + offsets, *(np.full(n, value) for value, n in heaps)]


def box_cox_without_test_values(rng):
    days = rng.gamma(4, 25, 700).round() + 1
    return np.r_[stats.boxcox(days)[0], np.full(300, np.nan)]


def tied_quartiles(_):
    ages = np.resize(np.r_[20:26, [30] * 12, 31:39, [43] * 9, 44:48, [60] * 12, 70:76], ROWS)
    ages = np.r_[ages[:-1], 99]
    return (ages - np.median(ages[~TEST])) / stats.iqr(ages[~TEST])


def median_of_each_side(rng):
    values = with_missing(rng.gamma(2, 50, ROWS))
    return each_side(lambda side: np.nan_to_num(side - np.nanmedian(side)) + 80, values)


def shares_beside_one_that_stops_short(rng):
    totals = (rng.integers(20, most, ROWS) for most in (40, 60, 90))
    shares = {f"share{i}": rng.integers(0, n + 1) / n for i, n in enumerate(totals)}
    shares["share0"][~TEST] *= 0.9
    return shares | {"rate": rng.uniform(0.2, 0.8, ROWS)}


def clipped_scores(rng, tied):
    values = rng.uniform(0.01, 0.99, ROWS)
    values[-3:] = tied, tied, 1 - tied
    return values


HONEST = {
    "standardised on each side": lambda r: each_side(stats.zscore, r.gamma(2, 5, ROWS)),
    "quartiles that the training rows share": tied_quartiles,
    "median of the training rows too": median_of_each_side,
    "mean that the training rows share": lambda r: mean_filled(
        with_missing(each_side(stats.zscore, r.normal(size=ROWS)) * 90 + 501).round(), 0
    ),
    "Box-Cox of a column that only training rows have": box_cox_without_test_values,
    "scores cut off at 0": lambda r: clipped_scores(r, 0),
    "scores cut off at 1": lambda r: clipped_scores(r, 1),
    "a share known in four rows": lambda r: np.r_[np.full(ROWS - 4, np.nan), 0, 0.3, 0.4, 1],
    "shares beside one that stops short": shares_beside_one_that_stops_short,
}
HONEST_BEFORE_A_SPLIT = {
    "years of school": lambda r: around(12, r.integers(1, 7, 300), (12, 400)),
    "heaps at round amounts": lambda r: around(
        50, r.uniform(0, 40, 400).round(2), (30, 60), (50, 60), (85, 60)
    ),
    "nearly centred": lambda r: stats.zscore(r.gamma(2, 5, ROWS)) + 1e-4,
    "nearly robustly scaled": lambda r: 1.05 * robust(r.gamma(2, 5, ROWS)),
    "one share from 0 to 1": lambda r: np.r_[0, 1, r.integers(1, 1000, 40) / 1000],
}


@pytest.mark.parametrize("name", HONEST)
def test_honest_column_passes(name):
    assert steps_found(HONEST[name](np.random.default_rng(0))) == []


@pytest.mark.parametrize("name", HONEST_BEFORE_A_SPLIT)
def test_honest_column_passes_with_no_training_rows_to_contrast(name):
    assert steps_found(HONEST_BEFORE_A_SPLIT[name](np.random.default_rng(0)), split=False) == []


def test_returns_that_are_often_zero_are_no_median_fill():
    sizes = np.arange(1, 401) / 100
    returns = np.r_[sizes + 0.01 * (np.arange(400) > 300), -sizes, np.zeros(200)]
    assert steps_found(returns.round(2), split=False) == []


def test_mean_fill_among_heaps_at_round_amounts():
    rng = np.random.default_rng(0)
    amounts = np.where(rng.random(ROWS) < 0.4, 20, rng.gamma(4, 12, ROWS).round(2))
    assert steps_found(mean_filled(with_missing(amounts), 2)) == ["a mean fill"]


def test_mean_fill_of_a_column_that_no_training_row_had():
    values = np.where(TEST, np.random.default_rng(0).gamma(2, 50, ROWS), np.nan)
    assert steps_found(mean_filled(values)) == ["a mean fill"]


@pytest.mark.parametrize("days", [1, 50])
def test_a_time_column_does_not_excuse_scaling_on_all_rows(days):
    x = stats.zscore(np.random.default_rng(0).gamma(2, 5, ROWS))
    columns = {"x": x, "day": np.arange(ROWS) * days // ROWS}
    assert steps_found(columns, time="day") == ["standard scaling"]


def test_centring_within_groups_passes_in_a_table_larger_than_the_sample():
    shop = np.arange(60_000) // 20
    x = pd.Series(np.random.default_rng(0).gamma(2, 5, len(shop)))
    columns = {"x": x - x.groupby(shop).transform("mean"), "shop": shop}
    assert steps_found(columns, split=False, group="shop") == []


def test_a_column_whose_few_values_the_screen_misses_passes():
    values = np.full(15_000, np.nan)
    values[np.setdiff1d(range(9), spaced(15_000, 3000))[:2]] = -1, 3
    assert steps_found(values, split=False) == []


def test_ordinary_columns_cost_no_second_pass(monkeypatch):
    rng = np.random.default_rng(0)
    usual = np.arange(ROWS) % 5 == 0
    columns = {
        "change": np.where(usual, 0, rng.normal(0, 9, ROWS).round(2)),
        "fee": np.where(usual, 20, rng.gamma(4, 12, ROWS).round(2)),
    }
    monkeypatch.delattr(Dataset, "fetch")
    assert steps_found(columns) == []


def test_too_few_rows_are_skipped():
    table = pd.DataFrame({"x": np.arange(19.0) ** 2, "y": np.arange(19) % 2})
    runs = {run.rule: run for run in audit(table, RULE, "target-formula", "no-holdout").rules}
    assert (runs[RULE].status, runs[RULE].reason) == ("skipped", "fewer than 20 rows")


@pytest.mark.parametrize(
    ("chances", "named"),
    [({"a": 0.01}, []), ({"a": 1e-5, "b": 0.5}, ["a"]), ({"a": 1e-3, "b": 1e-3}, ["a", "b"])],
)
def test_columns_must_beat_chance_alone_or_together(chances, named):
    assert beyond_chance(chances, tried=10, alpha=0.001) == named


@pytest.mark.parametrize(
    ("beside", "count", "mean", "expected"),
    [(100, 150, 3.5, False), (1, 4, 3.5, False), (1, 4, 4, True), (1, 9, 3.5, True)],
)
def test_a_spike_is_twice_its_neighbours_and_exact_or_beyond_chance(beside, count, mean, expected):
    values = np.repeat(np.arange(9.0), [beside] * 4 + [count] + [beside] * 4)
    column = ColumnProfile("x", pa.array(values), np.zeros(len(values), int), None)
    assert _is_spike(column, 4, mean) == expected


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        pytest.param(np.cbrt, True, id="a power of counts"),
        pytest.param(lambda days: np.cbrt(days).round(4), False, id="rounded"),
        pytest.param(lambda days: np.cbrt(np.unique(days)), False, id="no ties"),
        pytest.param(lambda days: np.cbrt(days // 40 + 1), False, id="few values"),
        pytest.param(lambda days: np.sqrt(400 * days).round() / 3, False, id="evenly spaced"),
        pytest.param(lambda days: days**1.5, False, id="skewed"),
    ],
)
def test_which_columns_could_be_box_cox(make, expected):
    assert _looks_transformed(make(np.random.default_rng(0).gamma(4, 25, ROWS).round())) == expected
