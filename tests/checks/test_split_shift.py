import numpy as np
import pandas as pd
import pytest

from tests.tables import SEEDS, TASKS, audit, loans, raised, with_split

RULE = "split-shift"


def held_out(table, mask):
    return table.assign(split=np.where(mask, "test", "train"))


def patients(rng):
    """30 patients with 40 similar rows each, split by patient."""
    who = np.repeat(np.arange(30), 40)
    readings = rng.normal(size=(30, 8))[who] + rng.normal(0, 0.1, (len(who), 8))
    table = pd.DataFrame(readings).add_prefix("x").assign(who=who, y=rng.integers(0, 2, 30)[who])
    return held_out(table, np.isin(who, rng.choice(30, 8, replace=False)))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("task", TASKS)
def test_a_shuffled_split_passes(seed, task):
    rng = np.random.default_rng(seed)
    assert audit(with_split(loans(rng, task=task), rng), RULE).findings == ()


@pytest.mark.parametrize(
    ("column", "make"),
    [
        ("months", lambda t: held_out(t, t.months < 25)),
        ("purpose", lambda t: held_out(t, t.purpose == "car")),
        ("amount", lambda t: t.assign(amount=t.amount.where(t.split == "train", t.amount * 1.5))),
        ("amount", lambda t: t.assign(amount=t.amount.where(t.split == "train"))),
    ],
)
def test_the_column_that_differs_is_named(column, make):
    rng = np.random.default_rng(0)
    assert raised(audit(make(with_split(loans(rng), rng)), RULE)) == [("warning", RULE, (column,))]


@pytest.mark.parametrize("task", TASKS)
def test_a_file_sorted_by_label_and_cut_in_two_names_the_label(task):
    table = loans(np.random.default_rng(0), task=task).sort_values("y")
    (finding,) = audit(held_out(table, np.arange(1500) >= 1100), RULE).findings
    assert (finding.severity, finding.columns[0]) == ("warning", "y")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_split_by_group_passes_however_little_is_declared(seed):
    table = patients(np.random.default_rng(seed))
    mixed = table.sample(frac=1, random_state=seed)
    assert audit(mixed, RULE, group=["who"]).findings == ()
    for undeclared in (mixed, table.drop(columns="who"), mixed.drop(columns="who")):
        assert audit(undeclared, RULE).findings == ()


def test_ids_counters_and_missing_test_labels_are_no_shift():
    table = held_out(loans(np.random.default_rng(0)), np.arange(1500) >= 1000)
    table = table.assign(number=np.arange(1500), name=[f"n{i}" for i in range(1500)])
    table["y"] = table.y.where(table.split == "train")
    assert audit(table, RULE).findings == ()
    assert audit(table.sample(frac=1, random_state=0), RULE).findings == ()


def test_drift_under_a_time_split_is_context():
    table = held_out(loans(np.random.default_rng(0)), np.arange(1500) >= 1000)
    table["day"] = pd.date_range("2020-01-01", periods=1500)
    table["rate"] += 6 * (table.split == "test")
    for options in ({"time": "day"}, {}):
        (finding,) = audit(table, RULE, **options).findings
        assert finding.severity == "info"
        assert "rate" in finding.columns


def test_one_odd_fold_is_found():
    table = loans(np.random.default_rng(0)).assign(fold=np.arange(1500) % 5)
    assert audit(table, RULE, split="fold").findings == ()
    table["amount"] *= 1 + (table.fold == 3)
    assert raised(audit(table, RULE, split="fold")) == [("warning", RULE, ("amount",))]
