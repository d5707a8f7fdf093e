"""Later dates warn, declared late columns fail, and what is known in advance passes."""

import numpy as np
import pandas as pd
import pytest

from leakaudit.errors import InputError
from tests.tables import SEEDS, audit, loans, raised

RULE = "late-feature"


def applications(seed=0, rows=400):
    """A table, and a random wait for each row."""
    rng = np.random.default_rng(seed)
    applied = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 700, rows), "D")
    wait = pd.to_timedelta(rng.integers(1, 60, rows), "D")
    return loans(rng, rows).assign(applied=applied), wait


def late(table, **options):
    return raised(audit(table, RULE, **{"time": "applied"} | options))


@pytest.mark.parametrize("seed", SEEDS)
def test_later_dates_are_one_warning(seed):
    table, wait = applications(seed)
    table = table.assign(
        paid=table.applied + wait,
        joined=table.applied - wait,
        closed=(table.applied + wait).where(table.y == 1),
    )
    assert late(table) == [("warning", RULE, ("paid", "closed"))]
    assert not late(table, available={"paid": "applied", "closed": "applied"})


def test_dates_that_follow_from_the_time_pass():
    table, wait = applications()
    table = table.assign(
        due=table.applied + pd.Timedelta(days=30),
        month_end=table.applied + pd.offsets.MonthEnd(0),
        logged=table.applied + wait / 100,
    )
    assert not late(table)


def test_a_declared_stamp_is_checked_on_every_row():
    table, wait = applications(rows=30_000)
    table["checked"] = table.applied - wait
    assert not late(table, available={"rate": "checked"})
    table.loc[[7, 29_000], "checked"] += pd.Timedelta(days=90)
    table.loc[7, "rate"] = np.nan
    (finding,) = audit(table, RULE, time="applied", available={"rate": "checked"}).findings
    assert (finding.severity, finding.columns) == ("error", ("rate", "checked"))
    assert finding.rows == (29_000,)


def test_after_outcome_needs_no_time_and_ends_with_exclusion():
    table, _ = applications()
    declared = {"time": None, "available": {"balance": "after-outcome"}}
    assert late(table, **declared) == [("error", RULE, ("balance",))]
    assert not late(table, exclude=["balance"], **declared)


@pytest.mark.parametrize("time", [None, "applied"])
def test_a_stamp_that_cannot_be_compared_is_refused(time):
    with pytest.raises(InputError, match="available"):
        late(applications()[0], time=time, available={"rate": "branch"})
