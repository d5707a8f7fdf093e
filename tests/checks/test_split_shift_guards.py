"""Which differences split-shift excuses, and which rows it counts as one draw."""

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng

from leakaudit.checks.split_shift.distances import differences
from tests.checks.related import dataset
from tests.tables import audit, loans

RULE = "split-shift"
ROWS = 1200
AT = np.arange(ROWS)
LAST_THIRD = AT >= 800
DAYS = pd.Series(pd.date_range("2020-01-01", periods=ROWS))


@pytest.fixture
def rng():
    return default_rng(0)


def found(table, is_test=LAST_THIRD, **options):
    table = table if "split" in table else table.assign(split=np.where(is_test, "test", "train"))
    findings = audit(table, RULE, split="split", **options).findings
    return [(finding.severity, *finding.columns) for finding in findings]


def shifted(rng, rows=LAST_THIRD):
    table = loans(rng, ROWS)
    return table.assign(rate=table.rate + 6 * rows)


def test_small_sides_are_skipped(rng):
    table = loans(rng, 100).assign(split=["train"] * 95 + ["test"] * 5)
    (run,) = (run for run in audit(table, RULE).rules if run.rule == RULE)
    assert (run.status, run.reason) == ("skipped", "fewer than 10 rows on a side")


@pytest.mark.parametrize(("share", "expected"), [(0.63, []), (0.7, [("warning", "plan")])])
def test_a_sure_difference_must_also_be_large(rng, share, expected):
    is_test = np.arange(3000) % 2 == 1
    plan = np.where(np.arange(3000) < 3000 * np.where(is_test, share, 0.5), "basic", "full")
    table = loans(rng, 3000).assign(plan=plan, split=np.where(is_test, "test", "train"))
    assert found(table.sample(frac=1, random_state=0)) == expected


@pytest.mark.parametrize(("missing", "expected"), [(0.08, []), (0.02, [("warning", "code")])])
def test_a_cross_fitted_code_is_missing_a_little_more_often_in_training(rng, missing, expected):
    place = np.where(LAST_THIRD, (AT - 800) / 400, AT / 800)
    is_missing = place < np.where(LAST_THIRD, missing, 0.215)
    table = loans(rng, ROWS).assign(code=np.where(is_missing, np.nan, rng.random(ROWS)))
    table["split"] = np.where(LAST_THIRD, "test", "train")
    assert found(table.sample(frac=1, random_state=0)) == expected


def test_a_level_that_is_rare_overall_may_fill_a_small_side(rng):
    is_test = AT % 20 == 0
    shop = np.where(is_test & (rng.random(ROWS) < 0.25), 99, rng.integers(40, size=ROWS))
    table = loans(rng, ROWS).assign(shop=[f"shop {i}" for i in shop])
    assert found(table, is_test) == [("warning", "shop")]


@pytest.mark.parametrize(
    ("split", "dates", "severity"),
    [
        pytest.param(AT // 400, DAYS, "info", id="folds of unbroken periods"),
        pytest.param(AT // 400, DAYS[AT * 7 % 100].to_numpy(), "warning", id="folds of any time"),
        pytest.param(AT // 400 == 1, DAYS, "warning", id="holdout from the middle"),
        pytest.param(AT // 400 == 1, DAYS.where(AT // 400 == 1), "warning", id="undated training"),
    ],
)
def test_dates_excuse_drift_only_if_the_split_follows_them(rng, split, dates, severity):
    table = shifted(rng, AT // 400 == 1).assign(day=dates, split=split)
    ((found_severity, *columns),) = found(table)
    assert found_severity == severity
    assert "rate" in columns


@pytest.mark.parametrize(("test_period", "severity"), [(5, "info"), (2, "warning")])
def test_equal_training_classes_excuse_a_shift_unless_the_test_classes_are_equal_too(
    rng, test_period, severity
):
    y = AT % np.where(LAST_THIRD, test_period, 2) == 0
    assert found(shifted(rng).assign(y=y))[0][0] == severity


def test_each_column_is_compared_in_one_way_and_absent_labels_in_none(rng):
    table = shifted(rng)[["rate"]].assign(split=np.where(LAST_THIRD, "test", "train"))
    y = pd.Series(rng.random(ROWS) < np.where(LAST_THIRD, 0.8, 0.2)).astype(float)
    for labels, expected in ((y, [("rate", 0), ("y", 2)]), (y.mask(LAST_THIRD), [("rate", 0)])):
        with dataset(table.assign(y=labels)) as data, np.errstate(all="ignore"):
            (each,) = differences(data.sample, ["rate", "y"], data.split.pairs)
        assert [(difference.name, difference.levels) for difference in each] == expected


def test_a_file_cut_in_the_middle_of_a_region_was_not_split_by_region(rng):
    table = shifted(rng).assign(region=[f"r{i:02}" for i in (AT + 20) // 105])
    ((severity, *columns),) = found(table)
    assert severity == "warning"
    assert "rate" in columns


def test_a_file_in_blocks_of_a_category_and_cut_in_two_is_a_shift(rng):
    region = np.repeat(["south", "east", "west", "centre", "north"], ROWS // 5)
    assert found(loans(rng, ROWS).assign(region=region)) == [("warning", "region")]


@pytest.mark.parametrize("levels", [None, 2])
def test_a_slow_series_cut_in_two_differs_by_chance(rng, levels):
    slow = np.sin(AT / 17) + 0.7 * LAST_THIRD
    table = loans(rng, ROWS).assign(weather=slow > 0 if levels else slow)
    assert found(table) == []


def test_ties_in_one_measurement_are_no_clusters(rng):
    table = pd.DataFrame({"age": rng.integers(20, 40, ROWS) + 5 * LAST_THIRD, "y": AT % 3 == 0})
    assert found(table) == [("warning", "age")]
