"""A report never looks clean by silence."""

import json

import numpy as np
import pandas as pd
import pytest

from leakaudit import scan
from tests.engine.leaks import patients
from tests.tables import audit, loans, with_split


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def left_out(report):
    return {run.rule: " ".join(run.left_out) for run in report.rules if run.left_out}


def test_a_plain_table_has_nothing_left_out(rng):
    assert left_out(audit(with_split(loans(rng), rng))) == {}


def test_a_cap_on_columns_is_in_the_json_and_on_the_closing_line(rng):
    table = pd.DataFrame(rng.normal(size=(800, 340))).add_prefix("x")
    report = audit(table.assign(y=rng.integers(2, size=800)))
    assert {"future-window", "target-encoding", "target-formula", "near-duplicates"} < left_out(
        report
    ).keys()
    (proxy,) = (
        r for r in json.loads(report.render("json"))["rules"] if r["rule"] == "target-proxy"
    )
    assert proxy["left_out"] == ["Examined 300 of 340 columns, those that go most with the label."]
    assert "target-proxy examined 300 of 340 columns" in " ".join(report.render().split())


def test_rows_without_a_group_or_a_time_are_counted(rng):
    table = with_split(loans(rng), rng).assign(home=range(1500), day=range(1500))
    table.loc[:9, "home"] = table.loc[:4, "day"] = np.nan
    said = left_out(audit(table, group="home", time="day"))
    assert said["group-overlap"] == "Passed over 10 rows with no home."
    assert said["time-overlap"] == "Passed over 5 rows with no time."


def test_a_column_that_excuses_recurring_entities_is_named(rng):
    table = patients(rng, 480).assign(visit=np.arange(480) % 6)
    report = audit(table.assign(split=np.where(table.visit < 4, "train", "test")))
    assert report.verdict == "pass"
    assert "follows visit" in left_out(report)["hidden-group"]


def test_a_rule_with_nothing_to_examine_is_skipped(rng):
    table = with_split(loans(rng), rng)[["purpose", "branch", "y", "split"]]
    report = audit(table.assign(day=pd.Timestamp("2024"), home=None), time="day", group="home")
    skipped = {run.rule for run in report.rules if run.status == "skipped"}
    numeric = {"target-encoding", "target-formula", "noise-selection", "fitted-on-all-rows"}
    assert {*numeric, "late-feature", "group-overlap"} <= skipped
    assert all(run.rows_examined for run in report.rules if run.status == "passed")


@pytest.mark.parametrize("unreadable", [[["a", "b"]] * 200, np.nan])
def test_a_scan_without_a_readable_feature_is_incomplete(rng, unreadable):
    table = with_split(loans(rng, 200)[["y"]], rng).assign(vector=unreadable)
    for given in (table, table.assign(name=[f"r{k}" for k in range(200)])):
        report = scan(given, target="y")
        assert (report.verdict, report.error.split()[-1]) == ("incomplete", "vector.")
    assert scan(table, target="y", exclude="vector").verdict == "pass"
    assert scan(table.assign(x=rng.random(200)), target="y").verdict == "pass"
