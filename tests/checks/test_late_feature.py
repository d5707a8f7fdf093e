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


def run_of(table, **options):
    report = audit(table, RULE, **{"time": "applied"} | options)
    return next(run for run in report.rules if run.rule == RULE)


@pytest.mark.parametrize(
    ("time", "reason"),
    [(None, "no time column"), ("months", "holds numbers"), ("applied", "no date features")],
)
def test_with_nothing_to_compare_it_is_skipped(time, reason):
    run = run_of(applications()[0], time=time)
    assert run.status == "skipped"
    assert reason in run.reason


def test_dates_that_a_declaration_leaves_uncompared_are_named():
    run = run_of(applications()[0], time="months", available={"rate": "after-outcome"})
    assert run.left_out == ("Passed over applied, with no date as the time.",)


def test_only_a_clean_look_at_undeclared_dates_rests_on_the_sample():
    table, wait = applications(rows=30_000)
    table = table[["applied", "rate", "y"]]
    early, later = (table.assign(seen=table.applied + each) for each in (-wait, wait))
    assert run_of(early).rows_examined < 30_000
    assert run_of(later).rows_examined == 30_000
    assert run_of(early, available={"seen": "seen"}).rows_examined == 30_000


def test_an_empty_stamp_is_never_late():
    assert not late(applications()[0].assign(checked=np.nan), available={"rate": "checked"})


def test_each_stamp_answers_for_its_own_columns():
    table, wait = applications()
    table = table.assign(rated=table.applied + wait, billed=table.applied + 2 * wait)
    found = late(table, available={"rate": "rated", "amount": "billed"})
    assert sorted(columns for *_, columns in found) == [("amount", "billed"), ("rate", "rated")]


def test_only_a_bare_date_lasts_all_day():
    table, wait = applications()
    noon = table.applied + pd.Timedelta(hours=12)
    assert late(table.assign(applied=noon, paid=noon + wait / 200)) == [
        ("warning", RULE, ("paid",))
    ]
    since_admission = table.assign(applied=0, hour=table.months)
    assert late(since_admission, available={"rate": "hour"}) == [("error", RULE, ("rate", "hour"))]


def month_end(table, later=0):
    return (table.applied.dt.to_period("M") + later).dt.end_time.dt.floor("D")


@pytest.mark.parametrize(
    "date",
    [
        pytest.param(
            lambda t: (t.applied + pd.Timedelta(days=30)).where(t.index % 4 == 0),
            id="a fixed term after an event",
        ),
        pytest.param(lambda t: month_end(t, t.months % 3), id="the end of some later month"),
        pytest.param(
            lambda t: t.applied.map(
                dict(zip(np.unique(t.applied), np.unique(t.applied)[1:], strict=False))
            ),
            id="the next day with a row",
        ),
    ],
)
def test_dates_that_only_resemble_a_rule_warn(date):
    table, _ = applications()
    assert late(table.assign(x=date(table))) == [("warning", RULE, ("x",))]


def test_two_dates_for_one_time_are_no_rule_in_any_row_order():
    table, _ = applications()
    table["applied"] = table.applied.dt.to_period("M").dt.start_time
    table = table.assign(x=month_end(table, table.y)).sort_values(["applied", "x"])
    assert late(table) == [("warning", RULE, ("x",))]


@pytest.mark.parametrize("seed", SEEDS)
def test_an_event_at_the_time_itself_is_in_both_the_features_and_the_label(seed):
    table, wait = applications(seed)
    rng = np.random.default_rng(seed)
    today = rng.random(len(table)) < 0.4
    table = table.assign(last=table.applied - wait * (1 - today))
    later = rng.gamma(2, 20, len(table)).round(2) * (rng.random(len(table)) < 0.6)
    assert late(table.assign(y=later + 50 * today)) == [("warning", RULE, ("last",))]
    assert not late(table.assign(y=later))
