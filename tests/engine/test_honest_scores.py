"""No honest score holds a leak that the same report names, and no arithmetic warns."""

import warnings

import numpy as np
import pandas as pd
import pytest

from leakaudit import scan
from tests.shell import visits
from tests.tables import SEEDS, audit, loans, with_split


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("declared", [True, False])
def test_a_column_is_scored_with_the_patients_kept_apart_too(seed, declared):
    rng = np.random.default_rng(seed)
    table = with_split(visits(rng, 150), rng).eval("treated = y")
    report = audit(table, impact=True, group="patient_id" if declared else None)
    column, rows = sorted(report.findings[:2], key=lambda f: f.rule != "target-proxy")
    assert column.impact.leaky > 0.99 and rows.impact.leaky > 0.9
    assert max(column.impact.honest, rows.impact.honest) < 0.7
    assert column.impact.repair == f"without it and {rows.impact.repair}"
    assert (column.impact.set_aside, rows.impact.set_aside) == ("", "treated")
    assert "as given apart from treated" in " ".join(report.render("terminal").split())


def test_an_accepted_group_stays_in_the_honest_score():
    rng = np.random.default_rng(0)
    table = with_split(visits(rng, 150), rng).eval("treated = y")
    accept = [{"rule": "group-overlap", "reason": "Known patients are scored."}]
    impact = audit(table, impact=True, group="patient_id", accept=accept).findings[0].impact
    assert (impact.repair, impact.honest > 0.9) == ("without it", True)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("task", ["binary", "numeric"])
@pytest.mark.parametrize(("copies", "severity"), [(10, "warning"), (150, "error")])
def test_near_copies_fail_only_if_they_are_enough_to_move_the_score(copies, severity, task, seed):
    rng = np.random.default_rng(seed)
    table = with_split(loans(rng, 4000, task), rng)
    again = table.query("split == 'train'")[:copies].assign(split="test")
    again["amount"] += 0.5
    report = audit(pd.concat([table, again]), "near-duplicates")
    assert [finding.severity for finding in report.findings] == [severity]


def test_numbers_that_overflow_raise_no_warning():
    rng = np.random.default_rng(0)
    table = with_split(loans(rng), rng).eval("rate = rate * 9e306")
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        report = scan(table.assign(y=table.y.where(table.split == "train")), target="y")
    assert (report.verdict, seen) == ("pass", [])
