"""The Fixes of the rules about rows, applied as they are printed."""

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng

from tests.checks.related import RULES, with_copies
from tests.fixes.pasting import held_out_score, pasted, snippets
from tests.tables import audit, loans, raised, with_split


def repaired(table, rule, **options):
    """The table after its one finding's Fix, on which the rule then passes."""
    (finding,) = audit(table, rule, **options).findings
    fixed = pasted(finding, table)
    assert raised(audit(fixed, rule, **options)) == []
    return fixed


def visits(rng, patients=150, each=4):
    """Records of patients, whose label has nothing to do with the measurements."""
    patient = np.repeat(np.arange(patients), each)
    values = rng.normal(size=(patients, 10))[patient] + 0.2 * rng.normal(size=(len(patient), 10))
    table = pd.DataFrame(values).add_prefix("m").assign(y=rng.integers(2, size=patients)[patient])
    return with_split(table.assign(**{"the patient": [f"P{i}" for i in patient]}), rng)


def recording(rng, rows=1200):
    table = pd.DataFrame(rng.normal(size=(rows, 5)).cumsum(axis=0)).add_prefix("channel")
    return with_split(table.assign(y=np.repeat(rng.integers(2, size=rows // 20), 20)), rng)


@pytest.mark.parametrize(("rule", "factor"), [("duplicate-rows", 1), ("near-duplicates", 1.0001)])
def test_copies_end_on_one_side(rule, factor):
    rng = default_rng(0)
    honest = with_split(loans(rng, 700), rng, 0.15)
    leaky = with_copies(honest, rng, 250, lambda rows: rows.assign(amount=rows.amount * factor))
    assert held_out_score(leaky) > 0.9
    assert held_out_score(repaired(leaky, rule)) < held_out_score(honest) + 0.1


@pytest.mark.parametrize(
    ("rule", "dropped", "options"),
    [
        ("group-overlap", [], {"group": "the patient"}),
        ("hidden-group", [], {}),
        ("hidden-group", ["the patient"], {}),
    ],
)
def test_a_group_ends_on_one_side(rule, dropped, options):
    leaky = visits(default_rng(0)).drop(columns=dropped)
    assert held_out_score(leaky) > 0.95
    assert held_out_score(repaired(leaky, rule, **options)) < 0.7


def test_attributes_become_the_id_of_the_whole_entity():
    rng = default_rng(0)
    person = rng.integers(200, size=1000)
    fixed = {name: rng.integers(60, size=200)[person] for name in ("age", "a", "b", "c")}
    fixed["age"] += rng.random(1000) < 0.15
    leaky = with_split(loans(rng, 1000).assign(**fixed, y=rng.integers(2, size=200)[person]), rng)
    table = repaired(leaky, "hidden-group")
    assert table.split.groupby(person).nunique().max() == 1
    assert held_out_score(table, ["entity"]) < 0.7 < 0.9 < held_out_score(leaky)


def test_a_recording_is_cut_into_blocks():
    leaky = recording(default_rng(0))
    table = repaired(leaky, "hidden-group")
    assert (table.split != table.split.shift()).sum() <= 3
    assert held_out_score(table, ["block"]) < 0.7 < 0.9 < held_out_score(leaky)


@pytest.mark.parametrize("options", [{}, {"horizon": "5d", "series": "shop"}])
def test_a_split_by_time_keeps_the_series_and_the_horizon(options):
    leaky = recording(default_rng(0)).assign(day=pd.date_range("2020", periods=1200), shop="a")
    table = repaired(leaky, "time-overlap", time="day", **options)
    gap = table.day[table.split == "test"].min() - table.day[table.split == "train"].max()
    assert gap.days > (5 if options else 0)
    assert held_out_score(table) < 0.7 < 0.9 < held_out_score(leaky)


@pytest.mark.parametrize("held_out", ["index < 0", "index < 3", "index < 60 and y == 1"])
def test_usable_rows_are_held_out(held_out):
    table = loans(default_rng(0), 200)
    table["part"] = np.where(table.eval(held_out), "test", "train")
    assert repaired(table, "no-holdout", split="part").part.nunique() > 1


@pytest.mark.parametrize("dated", [False, True])
def test_copies_do_not_turn_a_split_by_time_into_a_shuffle(dated):
    table = loans(default_rng(0), 400)
    table = pd.concat([table, table[:150]], ignore_index=True)
    if dated:
        table["day"] = pd.date_range("2020", periods=550)
        table["split"] = np.where(table.index < 400, "train", "test")
    folds = None if dated else [(range(300), range(300, 400)), (range(400), range(400, 550))]
    (finding,) = audit(table, *RULES, cv=folds).findings
    assert "--time" in snippets(finding)[-1]
    fixed = pasted(finding, table)
    assert fixed.index[fixed.split == "train"].max() < fixed.index[fixed.split == "test"].min()
