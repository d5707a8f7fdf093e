"""`split` as a whole, judged on its result."""

import numpy as np
import pandas as pd
import pytest

from leakaudit import InputError, split
from tests.shell import panel, visits
from tests.tables import SEEDS, TASKS, loans, with_split


def quickly(table, **options):
    """The split table, audited by one cheap rule."""
    return split(table, **{"target": "y", "select": "duplicate-rows"} | options)


def straddling(table, key):
    return int((table[table.split != "purged"].groupby(key).split.nunique() > 1).sum())


@pytest.fixture(params=SEEDS)
def rng(request):
    return np.random.default_rng(request.param)


@pytest.mark.parametrize("task", TASKS)
def test_sizes_and_labels_are_balanced(task):
    table = quickly(loans(np.random.default_rng(0), task=task), test_size=0.3).table
    strata = pd.qcut(table.y, 5) if task == "numeric" else table.y
    shares = (table.split == "test").groupby(strata, observed=True).mean()
    assert (table.split == "test").sum() == 450
    assert np.allclose(shares, 0.3, atol=0.005)


def test_uneven_groups_stay_whole_and_a_rare_class_reaches_every_fold(rng):
    table = loans(rng).assign(site=rng.zipf(1.2, 1500) % 90)
    table["y"] = table.site.isin(rng.choice(np.arange(10, 60), 6, replace=False)).astype(int)
    table = quickly(table, group="site", folds=4).table
    assert straddling(table, "site") == 0
    assert table.groupby("split").y.max().to_dict() == {0: 1, 1: 1, 2: 1, 3: 1}
    assert table.split.value_counts().between(330, 420).all()


def test_a_chain_of_two_groups_and_a_copy_stays_on_one_side(rng):
    table = visits(rng)
    table["family"] = table.index // 10
    copies = table[:100:10].assign(patient_id=table.patient_id[100:200:10].values, family=None)
    table = pd.concat([table, copies], ignore_index=True)
    table = quickly(table, group=["patient_id", "family"], test_size=0.5).table
    assert [straddling(table, key) for key in ("patient_id", "family", ["x0", "x1"])] == [0, 0, 0]


def test_copies_under_new_ids_stay_together_and_rows_without_a_group_do_not(rng):
    table = loans(rng, 600)
    table = pd.concat([table, table[:200]], ignore_index=True).assign(id=range(800), home=None)
    table.loc[:3, "home"] = "h"
    table = quickly(table, group="home").table
    assert straddling(table, ["amount", "balance"]) == 0
    assert (table.split == "test").sum() == pytest.approx(160, abs=1)


def test_rows_that_are_equal_by_chance_glue_nothing(rng):
    table = pd.DataFrame(rng.integers(0, 2, (1000, 5)), columns=[*"abcd", "y"])
    result = quickly(table.assign(person=table.index // 4), group="person")
    assert result.report.data.sides == {"train": 800, "test": 200}
    assert straddling(result.table, [*"abcd"]) == 16


def test_near_duplicates_that_the_audit_finds_stay_together():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 10))).add_prefix("x")
    table = pd.concat([table, table + rng.normal(0, 1e-3, table.shape)])
    table = table.assign(y=np.tile(rng.integers(0, 2, 400), 2), origin=table.index)
    result = quickly(table, exclude="origin", select="near-duplicates")
    assert (straddling(result.table, "origin"), result.report.findings) == (0, ())


def test_an_undeclared_group_that_the_audit_finds_stays_together():
    result = split(visits(np.random.default_rng(0), 100, 8), target="y")
    assert (straddling(result.table, "patient_id"), result.report.verdict) == (0, "pass")
    assert "as the audit found them" in result.report.notes[0]


def test_time_runs_forward_and_exactly_the_horizon_is_purged(rng):
    table = panel(rng).sample(frac=1, random_state=0)
    table.loc[0, "date"] = None
    table = quickly(table, time="date", series="store", horizon="7d").table
    start = table.date[table.split == "test"].min()
    early = table.date < start - pd.Timedelta("7D")
    assert (
        table.split == np.select([table.date >= start, early], ["test", "train"], "purged")
    ).all()
    assert (table.split == "test").sum() / (table.split != "purged").sum() == pytest.approx(
        0.2, abs=0.01
    )


def test_folds_follow_one_another_with_a_gap(rng):
    table = quickly(panel(rng), time="date", horizon="3d", folds=4).table
    spans = table[table.split != "purged"].groupby("split").date.agg(["min", "max"])
    assert (spans["min"] - spans["max"].shift()).dt.days.tolist()[1:] == [4, 4, 4]


@pytest.mark.parametrize(("stay", "most_purged"), [(20, 0.03), (1000, 0.5)])
def test_groups_that_span_the_cut_lose_their_rows_on_one_side(rng, stay, most_purged):
    table = visits(rng, 200)
    table["day"] = np.repeat(rng.integers(0, 500, 200), 5) + rng.integers(0, stay, 1000)
    result = quickly(table, group="patient_id", time="day")
    days, sides = result.table.groupby("split").day, result.report.data.sides
    assert days.max()["train"] < days.min()["test"]
    assert straddling(result.table, "patient_id") == 0
    assert sides.get("purged", 0) <= most_purged * 1000
    assert sides["test"] / (sides["train"] + sides["test"]) == pytest.approx(0.2, abs=0.025)


def test_the_seed_decides_the_split():
    table = loans(np.random.default_rng(0), 200)
    first, again, other = (quickly(table, seed=seed).table.split for seed in (1, 1, 2))
    assert (first.equals(again), first.equals(other)) == (True, False)


@pytest.mark.parametrize("name", ["split", "part"])
def test_an_old_split_is_replaced_in_its_column_unless_another_is_named(name):
    rng = np.random.default_rng(0)
    old = with_split(visits(rng), rng).rename(columns={"split": name})
    replaced = quickly(old, group="patient_id").table
    assert list(replaced) == list(old)
    assert straddling(replaced.rename(columns={name: "split"}), "patient_id") == 0
    assert quickly(old, split="new").table.drop(columns="new").equals(old)


def test_a_leak_that_no_split_mends_still_fails():
    table = loans(np.random.default_rng(0), 500)
    report = quickly(table.assign(told=1 - table.y), select="target-proxy").report
    assert (report.verdict, report.findings[0].impact.leaky) == ("fail", 1)
    assert report.notes[0].startswith("No split was found that passes.")


def test_a_compromise_is_stated():
    table = loans(np.random.default_rng(0), 100).assign(site=[0] * 60 + [1] * 40)
    table.loc[0, "y"] = 2
    notes = quickly(table, group="site", task="multiclass").report.notes
    assert "40% of the rows rather than 20%" in notes[0]
    assert notes[1] == "Not on every side: 1 class."


@pytest.mark.parametrize(
    ("column", "options", "expected"),
    [
        (0, {"group": "k"}, "No such split exists: the rows form 1 set"),
        (np.arange(100) % 3, {"group": "k", "folds": 4}, "too few for 4 sides"),
        (np.arange(100) // 99, {"group": "k"}, "99 of the 100 rows must stay together"),
        (5, {"time": "k"}, "No such split exists: time must run forward"),
        (5, {"time": "k", "folds": 3}, "No such split exists: time must run forward"),
        (np.arange(100), {"time": "k", "horizon": 200}, "within the horizon"),
        (0, {"test_size": 20}, "between 0 and 1"),
        (0, {"folds": 2}, "from 3 to"),
        (0, {"folds": 3, "test_size": 0.1}, "not both"),
    ],
)
def test_what_cannot_be_done_is_refused_and_nothing_is_written(column, options, expected, tmp_path):
    table = loans(np.random.default_rng(0), 100).assign(k=column)
    with pytest.raises(InputError, match=expected):
        quickly(table, out=tmp_path / "new.csv", **options)
    assert not list(tmp_path.iterdir())


def test_an_ordinary_column_called_split_is_not_overwritten():
    with pytest.raises(InputError, match="already has a column 'split'"):
        quickly(loans(np.random.default_rng(0), 100).assign(split=1.5))
