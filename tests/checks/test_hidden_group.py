import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng

from tests.checks.related import findings, searched, verdicts
from tests.tables import SEEDS, audit, loans, raised, with_split

HIDDEN = [("error", "hidden-group")]


def visits(rng, patients=80, each=6, numeric=False):
    """Noisy records of patients, whose label has nothing to do with the measurements."""
    patient = np.repeat(np.arange(patients), each)
    values = rng.normal(size=(patients, 12))[patient] + 0.3 * rng.normal(size=(len(patient), 12))
    y = rng.normal(size=patients) if numeric else rng.integers(2, size=patients)
    table = pd.DataFrame(values.round(4)).add_prefix("m")
    return table.assign(patient=[f"P{i}" for i in patient], y=y[patient])


@pytest.mark.parametrize("numeric", [False, True])
def test_an_undeclared_key_is_named(numeric):
    rng = default_rng(0)
    table = with_split(visits(rng, numeric=numeric), rng)
    (finding,) = findings(table)
    assert (finding.severity, finding.columns) == ("error", ("patient",))
    rows, counterparts = list(finding.offenders.rows), list(finding.offenders.counterparts)
    assert list(table.patient[rows]) == list(table.patient[counterparts])


@pytest.mark.parametrize("seed", SEEDS)
def test_clusters_without_a_key_fail_unless_they_are_apart(seed):
    rng = default_rng(seed)
    table = visits(rng).drop(columns="patient")
    assert verdicts(with_split(table, rng)) == HIDDEN
    assert verdicts(table.assign(split=np.where(table.index < 360, "train", "test"))) == []


def test_attributes_that_name_an_entity_together():
    rng = default_rng(0)
    person = rng.integers(200, size=1500)
    fixed = {name: rng.integers(60, size=200)[person] for name in ("age", "height", "weight")}
    table = loans(rng).assign(**fixed, y=rng.integers(2, size=200)[person])
    assert verdicts(with_split(table, rng)) == HIDDEN


def test_runs_of_a_recording_fail_unless_the_split_is_unbroken():
    rng = default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1200, 5)).cumsum(axis=0)).add_prefix("channel")
    table["y"] = np.repeat(rng.integers(2, size=60), 20)
    assert verdicts(with_split(table, rng)) == HIDDEN
    assert verdicts(table.assign(split=np.where(table.index < 900, "train", "test"))) == []


def test_a_planned_split_gets_a_warning():
    assert verdicts(visits(default_rng(0))) == [("warning", "hidden-group")]


def test_entities_may_recur_in_a_series_or_over_time():
    rng = default_rng(0)
    table = visits(rng).assign(visit=list(range(6)) * 80)
    assert verdicts(with_split(table, rng), series="patient") == []
    forward = table.assign(split=np.where(table.visit < 4, "train", "test"))
    assert verdicts(forward, time="visit") == []
    assert verdicts(forward) == []


@pytest.mark.parametrize("levels", [8, 50, 300])
def test_an_ordinary_category_passes(levels):
    rng = default_rng(levels)
    table, town = loans(rng, task="numeric"), rng.integers(levels, size=1500)
    table = table.assign(town=[f"t{i}" for i in town], y=table.y + rng.normal(0, 25, levels)[town])
    assert verdicts(with_split(table, rng)) == []


def test_sorted_files_and_natural_clusters_pass():
    rng = default_rng(0)
    assert verdicts(with_split(loans(rng).sort_values(["y", "rate"]), rng)) == []
    kind = rng.integers(8, size=600)
    blobs = pd.DataFrame(8 * rng.normal(size=(8, 5))[kind] + rng.normal(size=(600, 5)))
    assert verdicts(with_split(blobs.add_prefix("x").assign(y=kind % 2), rng)) == []


@pytest.mark.parametrize("seed", range(8))
def test_a_file_in_order_of_entities_that_are_kept_apart_has_no_leaking_runs(seed):
    rng = default_rng(seed)
    people = with_split(loans(rng, 120), rng)
    table = people.loc[people.index.repeat(6)].reset_index(drop=True)
    measures = ["amount", "rate", "balance"]
    table[measures] += rng.normal(0, 0.1, (len(table), 3)) * people[measures].std().to_numpy()
    assert raised(audit(table, "hidden-group")) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_a_key_for_part_of_each_entity_gives_way_to_the_whole(seed):
    rng = default_rng(seed)
    table = with_split(visits(rng, each=8), rng).assign(stay=[f"S{i // 4}" for i in range(640)])
    table["patient"] = rng.permutation(80).repeat(8)
    candidates, _ = searched(table, "hidden-group")
    assert candidates[0].finding.columns == ("patient",)
    assert ("stay",) not in [candidate.finding.columns for candidate in candidates]
