"""Precedence, severity under a planned split, and the guard around each rule."""

import numpy as np
import pandas as pd
import pytest

from leakaudit import probe, scan
from leakaudit.engine import severity
from tests.engine.leaks import patients
from tests.tables import SEEDS, audit, loans, raised, with_split


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def accepted(*rules):
    return [{"rule": rule, "reason": "Intended."} for rule in rules]


def statuses(report):
    return {run.rule: run.status for run in report.rules}


@pytest.mark.parametrize("seed", SEEDS)
def test_copies_and_a_hidden_group_hide_neither_the_other(seed):
    once = patients(np.random.default_rng(seed), 480).drop(columns="split")
    assert raised(audit(pd.concat([once, once]))) == [
        ("error", "duplicate-rows", ()),
        ("warning", "hidden-group", ("patient",)),
    ]


def test_a_declared_group_is_weighed_although_a_wider_one_masks_it(rng):
    table = patients(rng, 960).drop(columns="split").assign(visit=np.arange(960) // 3)
    report = audit(table, "group-overlap", group=["visit", "patient"])
    assert [(f.severity, f.columns) for f in report.findings] == [
        ("error", ("visit",)),
        ("error", ("patient",)),
    ]


def test_a_harmless_group_is_not_blamed_for_another_leak(rng):
    table = patients(rng, 480).drop(columns="split").assign(nurse=rng.integers(40, size=480))
    assert raised(audit(table, group=["patient", "nurse"])) == [
        ("error", "group-overlap", ("patient",))
    ]


def test_a_key_its_attributes_and_its_clusters_are_one_finding(rng):
    table = patients(rng, 600)
    table["weight"] = table.groupby("patient").m0.transform("first")
    assert raised(audit(table)) == [("error", "hidden-group", ("patient",))]
    assert (
        audit(table, accept=[{**accepted("hidden-group")[0], "columns": "patient"}]).verdict
        == "pass"
    )


@pytest.mark.parametrize(
    "waiver",
    [{"accept": accepted("group-overlap")}, {"rules": {"group-overlap": {"severity": "info"}}}],
)
def test_a_waived_group_no_longer_covers_the_copies_within_it(rng, waiver):
    table = loans(rng).assign(person=range(1500), split="train")
    table = pd.concat([table, table[:40].assign(split="test")])
    assert raised(audit(table, group="person")) == [("error", "group-overlap", ("person",))]
    assert raised(audit(table, group="person", **waiver)) == [("error", "duplicate-rows", ())]


def test_an_accepted_group_is_not_found_again_as_a_hidden_one(rng):
    report = audit(patients(rng, 480), group="patient", accept=accepted("group-overlap"))
    assert (report.verdict, report.findings) == ("pass", ())


def test_an_accepted_column_is_not_blamed_by_the_next_rule(rng):
    table = with_split(loans(rng), rng)
    table["home"] = [f"h{k}" for k in rng.integers(1000, size=1500)]
    table["code"] = table.groupby("home").y.transform("mean")
    report = audit(table, accept=accepted("target-encoding"))
    assert (report.findings, len(report.accepted)) == ((), 1)


def test_a_column_gets_one_warning(rng):
    table = loans(rng).assign(day=pd.date_range("2020", periods=1500))
    later = table.day + pd.to_timedelta(rng.integers(1, 90, 1500), "D")
    table["closed"] = later.where((table.y == 1) & (rng.random(1500) < 0.3))
    options = {"time": "day", "cv": "time"}
    assert raised(audit(table, "target-proxy", **options)) == [
        ("warning", "target-proxy", ("closed",))
    ]
    assert raised(audit(table, **options)) == [("warning", "late-feature", ("closed",))]


def test_doubtful_copies_are_a_warning_only_across_a_real_split(rng):
    table = with_split(loans(rng), rng)
    table = pd.concat([table, table[:8].assign(y=1 - table.y[:8], split="test")])
    assert raised(audit(table)) == [("warning", "duplicate-rows", ())]
    assert audit(table.drop(columns="split")).findings == ()


def test_a_promised_split_skips_the_rules_that_it_answers(rng):
    table = patients(rng, 480).drop(columns="split").assign(day=range(480))
    skipped = statuses(audit(table, time="day", cv="time"))
    assert (skipped["time-overlap"], skipped["hidden-group"]) == ("skipped", "skipped")


@pytest.mark.parametrize("command", ["scan", "probe"])
def test_a_crash_while_scoring_keeps_the_finding_and_is_no_pass(rng, monkeypatch, command):
    monkeypatch.setattr(severity.Scale, "impact", lambda *_: float("a cell"))
    table = with_split(loans(rng, 300), rng)
    if command == "scan":
        report = scan(table.assign(told=table.y), target="y")
    else:
        report = probe(lambda rows: rows.assign(told=rows.y), table, target="y")
    assert (report.verdict, [f.columns for f in report.findings]) == ("incomplete", [("told",)])
    assert "a cell" not in report.render("json")


def test_a_leak_is_weighed_however_many_classes_there_are(rng):
    table = patients(rng, 1320).drop(columns="split")
    report = audit(table.assign(y="of " + table.patient), "group-overlap", group="patient")
    assert raised(report) == [("error", "group-overlap", ("patient",))]


def test_two_hidden_groups_are_two_findings(rng):
    table = pd.concat(
        [patients(rng, 480), patients(rng, 480).rename(columns={"patient": "device"})]
    )
    report = audit(
        table, "hidden-group", accept=[{**accepted("hidden-group")[0], "columns": "patient"}]
    )
    assert ("error", "hidden-group", ("device",)) in raised(report)


def test_a_hidden_group_that_cannot_raise_the_score_is_no_finding(rng):
    table = patients(rng, 480)
    assert raised(audit(table.assign(told=table.y), "hidden-group")) == []


def test_a_planned_split_leaves_the_severity_of_a_column_alone(rng):
    table = loans(rng, 300).assign(closed=rng.random(300))
    report = audit(table, available={"closed": "after-outcome"})
    assert raised(report) == [("error", "late-feature", ("closed",))]


def test_a_planned_shuffle_over_time_is_measured_and_names_the_plan_that_avoids_it(rng):
    walk = rng.normal(size=600).cumsum()
    table = pd.DataFrame({"day": range(600), "x": np.arange(600) / 7, "y": walk})
    (finding,) = audit(table, "time-overlap", time="day").findings
    assert (finding.severity, finding.fix[-10:]) == ("error", "--cv time.")
