"""Groups that no key or gap marks: small families, places on a map, and batches."""

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng

from tests.checks.related import customers, searched
from tests.fixes.pasting import held_out_score, pasted
from tests.tables import SEEDS, TASKS, audit, raised, with_split

RULE = "hidden-group"
FAMILIES, AREAS = "with similar rows on one side", "when split by area"


def proposed(table, **options):
    candidates, _ = searched(table, RULE, **options)
    return {each.repair.phrase: each.finding.severity for each in candidates}


def joined(table, rng):
    more = table.loc[table.index.repeat(np.where(rng.random(len(table)) < 0.3, 3, 1))]
    return more.assign(item=rng.integers(40, size=len(more)), paid=rng.gamma(2, 9, len(more)))


def entered_twice(table, rng):
    again = table.drop(columns="y")
    return pd.concat([table, again.mask(rng.random(again.shape) < 0.15).assign(y=table.y)])


def two_visits(table, rng):
    later = table[["age", "months"]] + rng.integers(-2, 3, (len(table), 2))
    return pd.concat([table, table.assign(**later, c0=rng.permutation(table.c0))])


def beside_new_columns(table, rng):
    both = pd.concat([table, table], ignore_index=True)
    return both.join(pd.DataFrame(rng.normal(size=(len(both), 6))).add_prefix("w"))


@pytest.mark.parametrize("grow", [joined, entered_twice, two_visits, beside_new_columns])
@pytest.mark.parametrize(("seed", "task"), list(zip(SEEDS, TASKS, strict=True)))
def test_related_rows_fail_unless_they_are_made_after_the_split(grow, seed, task):
    rng = default_rng(seed)
    table = customers(rng, task=task)
    assert proposed(with_split(grow(table, rng), rng))[FAMILIES] == "error"
    train, test = grow(table[:600], rng), grow(table[600:], rng)
    assert proposed(pd.concat([train.assign(split="train"), test.assign(split="test")])) == {}


def test_the_fix_keeps_families_whole():
    rng = default_rng(0)
    leaky = with_split(two_visits(customers(rng, 500), rng), rng).reset_index(drop=True)
    (finding,) = audit(leaky, RULE).findings
    assert finding.severity == "error"
    assert held_out_score(pasted(finding, leaky)) < 0.62 < 0.7 < held_out_score(leaky)


def test_many_rows_are_linked_in_blocks(monkeypatch):
    monkeypatch.setattr("leakaudit.analysis.related.relatives._BLOCK", 500)
    rng = default_rng(0)
    table = two_visits(customers(rng), rng)
    (candidate,), _ = searched(table, RULE)
    first, second = candidate.related.codes(np.arange(len(table))).reshape(2, -1)
    assert np.mean(first == second) > 0.8


@pytest.mark.parametrize("seed", SEEDS)
def test_a_rough_function_of_independent_rows_is_no_error(seed):
    rng = default_rng(seed)
    bits = pd.DataFrame(rng.integers(2, size=(1500, 11))).add_prefix("b")
    table = with_split(bits.assign(y=bits.iloc[:, :8].sum(axis=1) % 2), rng)
    assert proposed(table) == {FAMILIES: "warning"}
    assert proposed(table.assign(day=table.index), time="day") == {}


@pytest.mark.parametrize("seed", SEEDS)
def test_siblings_with_their_own_labels_pass(seed):
    rng = default_rng(seed)
    table = two_visits(customers(rng), rng)
    assert proposed(with_split(table.assign(y=rng.permutation(table.y)), rng)) == {}


def sites_on_a_map(rng, rows=1500):
    place = rng.uniform(0, 10, (rows, 2))
    field = np.cos(place @ rng.normal(0, 2, (2, 60)) + rng.uniform(0, 6.3, 60)).sum(axis=1)
    table = pd.DataFrame(rng.normal(size=(rows, 3))).add_prefix("x")
    return table.assign(north=place[:, 0], east=place[:, 1], y=(field > 0).astype(int))


@pytest.mark.parametrize("seed", SEEDS)
def test_patches_on_a_map_are_a_warning_unless_a_region_is_held_out(seed):
    rng = default_rng(seed)
    table = sites_on_a_map(rng)
    assert proposed(with_split(table, rng))[AREAS] == "warning"
    assert proposed(table.assign(split=np.where(table.east > 7, "test", "train"))) == {}


@pytest.mark.parametrize(
    "label",
    ["x0 * x1 > 0", "x0**2 + x1**2 < 1", "sin(9 * x0) > 0", "x2 > x0"],
    ids=["interaction", "circle", "rough in one column", "two columns in line"],
)
def test_other_functions_of_two_columns_are_no_map(label):
    rng = default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1500, 2))).add_prefix("x")
    table["x2"] = table.x0 + rng.normal(0, 0.05, 1500)
    assert AREAS not in proposed(with_split(table.assign(y=table.eval(label)), rng))


def batches(rng, shift=0.8, confounded=True, count=6, rows=360):
    batch = rng.integers(count, size=rows)
    values = rng.normal(size=(rows, 16)) + shift * rng.normal(size=(count, 16))[batch]
    rates = np.linspace(0.05, 0.95, count)[batch] if confounded else 0.5
    table = pd.DataFrame(values).add_prefix("gene")
    return table.assign(lab=[f"L{i}" for i in batch], y=(rng.random(rows) < rates).astype(int))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_batch_must_go_with_the_label_and_mark_the_measurements(seed):
    rng = default_rng(seed)
    assert proposed(with_split(batches(rng), rng)) == {"when split by lab": "warning"}
    assert proposed(with_split(batches(rng, shift=0), rng)) == {}
    assert proposed(with_split(batches(rng, confounded=False), rng)) == {}


def test_the_rare_values_of_a_count_are_no_batches():
    rng = default_rng(0)
    count = np.where(np.arange(300) < 30, rng.integers(1, 40, 300), 0)
    table = pd.DataFrame(rng.normal(size=(300, 9)) + 4 * (count > 0)[:, None]).add_prefix("x")
    table = table.assign(count=count, y=rng.normal(size=300) + 3 * (count > 0))
    assert proposed(with_split(table, rng)) == {}


@pytest.mark.parametrize(("make", "groups"), [(sites_on_a_map, "area"), (batches, "lab")])
def test_the_fix_holds_out_whole_areas_or_batches(make, groups):
    rng = default_rng(0)
    leaky = with_split(make(rng), rng)
    (finding,) = audit(leaky, RULE).findings
    fixed = pasted(finding, leaky)
    assert fixed.groupby(groups).split.nunique().max() == 1
    assert raised(audit(fixed, RULE, group=groups)) == []
