from dataclasses import replace
from xml.etree.ElementTree import fromstring

import pytest

from tests.reports.examples import ALL, CRASHED, FAILED, OVERLAP, WINDOW, saying


def suite_of(report):
    return fromstring(report.render("junit").encode()).find("testsuite")


def outcomes(report):
    return {
        case.get("name"): [part.tag for part in case] for case in suite_of(report).iter("testcase")
    }


@pytest.mark.parametrize("report", ALL.values(), ids=ALL)
def test_the_suite_is_green_only_for_a_pass(report):
    suite = suite_of(report)
    assert int(suite.get("tests")) > 0
    assert (suite.get("failures") == suite.get("errors") == "0") == (report.verdict == "pass")


def test_each_rule_is_a_case():
    assert outcomes(FAILED) == {
        "duplicate-rows": [],
        "group-overlap": ["failure"],
        "future-window": ["system-out"],
        "target-encoding": ["system-out"],
        "time-overlap": ["skipped"],
    }
    counts = {"tests": "5", "failures": "1", "errors": "0", "skipped": "1"}
    assert counts.items() <= suite_of(FAILED).attrib.items()
    assert outcomes(CRASHED)["duplicate-rows"] == ["error"]


def test_a_warning_fails_when_asked_to():
    assert outcomes(replace(FAILED, fail_on="warning"))["future-window"] == ["failure"]


def test_a_rule_fails_even_if_its_finding_or_run_is_not_listed():
    findings = (*[OVERLAP] * 1_001, replace(WINDOW, severity="error"))
    assert outcomes(replace(FAILED, findings=findings, rules=()))["future-window"] == ["failure"]


def test_names_survive_as_text():
    failure = suite_of(saying('größe <a b="c">&]]>\x00')).find("testcase/failure")
    assert failure.get("message") == r'größe <a b="c">&]]>\x00'
