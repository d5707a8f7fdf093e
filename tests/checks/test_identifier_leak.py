import numpy as np
import pandas as pd
import pytest

from tests.tables import SEEDS, TASKS, audit, loans, raised, with_split

RULE = "identifier-leak"
ERROR, WARNING = [("error", RULE, ("x",))], [("warning", RULE, ("x",))]


def verdict(table, **options):
    return raised(audit(table, RULE, "target-proxy", "target-formula", **options))


def serial(table, rng):
    return pd.Series(rng.permutation(len(table)))


def hexes(table, rng):
    return pd.Series([f"{n:012x}" for n in rng.integers(0, 16**12, len(table))])


LEAKY = {
    "ranges": lambda t, r: serial(t, r) + 70_000 * t.y,
    "numbered before shuffling": lambda t, r: t.y.rank(method="first"),
    "prefix": lambda t, r: t.y.map({0: "CTL-", 1: "CASE-"}) + serial(t, r).astype(str),
    "suffix": lambda t, r: serial(t, r).astype(str) + t.y.map({0: "_n", 1: "_p"}),
    "prefix of a hash": lambda t, r: t.y.map({0: "a/", 1: "b/"}) + hexes(t, r),
    "embedded": lambda t, r: t.branch + "-" + (serial(t, r) + 5000 * t.y).astype(str),
    "cases added later": lambda t, r: serial(t, r) + 9000 * t.y * (r.random(len(t)) < 0.4),
}
HONEST = {
    "serial": serial,
    "counter": lambda t, r: t.index,
    "text": lambda t, r: t.branch + "-" + serial(t, r).astype(str),
    "hash": hexes,
}


@pytest.mark.parametrize("name", LEAKY)
def test_telling_id(name):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        table = loans(rng)
        assert verdict(with_split(table.assign(x=LEAKY[name](table, rng)), rng)) == ERROR


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", HONEST)
def test_arbitrary_id(name, task):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        table = loans(rng, 400, task)
        assert verdict(table.assign(x=HONEST[name](table, rng))) == []


@pytest.mark.parametrize("task", ["multiclass", "numeric"])
def test_other_tasks(task):
    rng = np.random.default_rng(0)
    table = loans(rng, task=task)
    batch = pd.qcut(table.y, 4, labels=False) if task == "numeric" else table.y.factorize()[0]
    assert verdict(table.assign(x=serial(table, rng) + 10_000 * batch)) == ERROR


def test_a_file_sorted_by_class_passes_unless_a_feature_counts_its_rows():
    table = loans(np.random.default_rng(0)).sort_values("y").reset_index(drop=True)
    assert verdict(table) == []
    assert verdict(table.assign(x=table.index)) == ERROR
    assert verdict(table.assign(x="row" + table.index.astype(str))) == ERROR
    assert verdict(table.assign(x=table.index + 500_000 * table.y)) == ERROR


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("numeric", [False, True])
def test_a_counter_that_follows_time_is_a_clock(numeric, shuffled):
    rng = np.random.default_rng(0)
    trend = np.arange(600) + rng.normal(0, 40, 600)
    table = loans(rng, 600).assign(x=range(600), day=pd.date_range("2020-01-01", periods=600))
    table["y"] = trend if numeric else trend > 300
    assert verdict(table.sample(frac=1, random_state=0) if shuffled else table, time="day") == []


def test_a_measurement_that_never_repeats_is_no_id():
    rng = np.random.default_rng(0)
    table = loans(rng, 150)
    assert verdict(table.assign(x=(1e6 * (2 * table.y + rng.normal(size=150))).round())) == []


def test_impact_reads_the_number_within_a_text():
    rng = np.random.default_rng(0)
    table = loans(rng, 600)
    [finding] = audit(table.assign(x=LEAKY["embedded"](table, rng)), RULE, impact=True).findings
    assert finding.impact.leaky > 0.98 > 0.85 > finding.impact.honest
