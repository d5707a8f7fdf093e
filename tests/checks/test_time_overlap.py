"""Training that reaches the test period fails; a clean cut, purged or not, passes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, TimeSeriesSplit

from tests.tables import SEEDS, audit, with_split

RULE = "time-overlap"


def days(count=200, series=1, cut=150, seed=0):
    rng = np.random.default_rng(seed)
    step = np.tile(np.arange(count), series)
    return pd.DataFrame(
        {
            "step": step,
            "day": pd.Timestamp("2023-01-01") + pd.to_timedelta(step, "D"),
            "unit": np.repeat(np.arange(series), count),
            "x": rng.normal(size=len(step)),
            "y": rng.normal(size=len(step)),
            "split": np.where(step >= cut, "test", "train"),
        }
    )


def found(table, **options):
    return audit(table, RULE, **{"time": "day"} | options).findings


def severities(table, **options):
    return [finding.severity for finding in found(table, **options)]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_shuffled_split_fails_and_a_cut_passes(seed):
    table = days(seed=seed)
    assert severities(with_split(table, np.random.default_rng(seed))) == ["error"]
    assert not found(table.sample(frac=1, random_state=seed))


def test_one_stray_row_is_found_beyond_the_sample():
    table = days(30_000, cut=20_000)
    table.loc[25_000, "split"] = "train"
    (finding,) = found(table, time="step")
    assert (finding.severity, finding.rows) == ("error", (25_000,))
    assert finding.evidence["test_rows_affected"] == 5000


@pytest.mark.parametrize(("time", "horizon"), [("day", "10d"), ("step", 10)])
def test_labels_that_reach_the_test_period(time, horizon):
    table = days()
    (finding,) = found(table, time=time, horizon=horizon)
    assert list(finding.offenders.rows) == list(range(141, 150))
    assert [name for name, *_ in finding.chart.points] == ["train", "test", "train labels"]
    for first_purged in (140, 141):
        purged = table.split.mask(table.step.between(first_purged, 149), "purged")
        assert not found(table.assign(split=purged), time=time, horizon=horizon)


def test_a_short_month_is_a_whole_month():
    table = days(30, cut=26).assign(day=pd.date_range("2021-01-01", periods=30, freq="MS"))
    assert not found(table, horizon="1mo")
    assert severities(table, horizon="2mo") == ["error"]


@pytest.mark.parametrize(("cut", "severity"), [(100, "info"), (190, "warning"), (199, "error")])
def test_a_shared_moment_counts_by_its_share_of_the_test(cut, severity):
    table = days(series=4, cut=cut)
    table.loc[(table.step == cut) & (table.unit == 0), "split"] = "train"
    assert severities(table) == [severity]


def test_series_with_their_own_cuts_are_a_warning_until_one_overlaps():
    table = days(series=4)
    table["split"] = np.where(table.step >= 120 + 10 * table.unit, "test", "train")
    assert severities(table, series="unit") == ["warning"]
    table.loc[190, "split"] = "train"
    (finding,) = found(table, series="unit")
    assert (finding.severity, finding.rows) == ("error", (190,))


def test_new_groups_over_the_same_years_are_a_warning():
    table = days(series=4)
    table["split"] = np.where(table.unit == 3, "test", "train")
    assert severities(table, group=["unit"]) == ["warning"]
    assert severities(table, group=["unit"], horizon="5d") == ["error"]
    assert severities(table, series="unit") == ["error"]


def test_every_pair_of_sides_and_every_fold_is_compared():
    table = days()
    mixed = table.split.mask((table.step >= 150) & (table.step % 2 == 0), "valid")
    assert found(table.assign(split=mixed))[0].sides == ("valid", "test")
    assert not found(table.assign(split=table.step // 50), split="split")
    assert severities(table.assign(split=table.step % 4), split="split") == ["error"]
    unsplit = table.drop(columns="split")
    assert not found(unsplit, cv=TimeSeriesSplit(3, gap=5), horizon="5d")
    assert severities(unsplit, cv=KFold(3)) == ["error"]


def test_a_planned_shuffle_fails_only_if_it_raises_the_score():
    table = days(600).drop(columns="split")
    assert severities(table.assign(y=table.x + table.y > 0)) == ["info"]
    assert severities(table.assign(y=table.y.cumsum())) == ["error"]


def test_what_cannot_be_checked_is_skipped():
    table = days()
    for report in (
        audit(table.drop(columns="split"), RULE, time="day", cv="time"),
        audit(table.assign(day=table.day.where(table.split == "train")), RULE, time="day"),
        audit(table.assign(step=1), RULE, time="step"),
    ):
        assert [run.status for run in report.rules if run.rule == RULE] == ["skipped"]


def test_a_short_year_is_a_whole_year():
    table = days(12, cut=10).assign(day=pd.date_range("2012", periods=12, freq="YS"))
    assert not found(table, horizon="1y")
    assert severities(table, horizon="2y") == ["error"]


@pytest.mark.parametrize("horizon", ["30d", "30days"])
def test_a_horizon_in_days_is_exact_to_the_hour(horizon):
    table = days(1000, cut=900).assign(day=pd.date_range("2023", periods=1000, freq="h"))
    (finding,) = found(table, horizon=horizon)
    assert finding.rows_affected == 30 * 24 - 1
    assert "--horizon" in finding.fix


def test_a_series_that_is_never_held_out_has_no_cut_of_its_own():
    table = days(series=3)
    assert severities(
        table.assign(split=table.split.mask(table.unit == 2, "train")), series="unit"
    ) == ["error"]


def test_series_with_their_own_cuts_are_counted_from_the_earliest():
    table = days(series=2)
    table["split"] = np.where(table.step >= 120 + 10 * table.unit, "test", "train")
    assert found(table, series="unit")[0].rows_affected == 10


@pytest.mark.parametrize(
    ("split", "words"),
    [
        (np.tile(["train", "test"], 100), "train rows are in or after the test period,"),
        (
            np.tile(["train", "valid", "test", "train"], 50),
            "training rows are in or after the held-out period,",
        ),
        (
            np.repeat([0, 2, 1, 2], [50, 1, 99, 50]),
            "training rows are in or after the held-out period in 1 fold,",
        ),
    ],
)
def test_sides_are_named_only_where_two_overlap(split, words):
    assert words in found(days().assign(split=split), split="split")[0].message


def test_folds_with_a_horizon_are_charted():
    table = days()
    (finding,) = found(table.assign(split=table.step // 70), split="split", horizon="5d")
    assert [name for name, *_ in finding.chart.points] == [
        "first training rows",
        "fold 1",
        "fold 2",
    ]
