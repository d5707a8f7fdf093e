import re
from dataclasses import replace

from leakaudit.reports import info_sheet
from leakaudit.results import catalog
from leakaudit.results.findings import RuleRun
from tests.reports.examples import FAILED, OVERLAP, PASSED, REFUSED, with_finding

TYPES = ["L1.1", "L1.2", "L1.3", "L1.4", "L2", "L3.1", "L3.2", "L3.3"]


def sections(report):
    parts = info_sheet(report).split("\n## ")[1:]
    return {part.split()[0]: part for part in parts if part.startswith("L")}


def standings(report):
    return dict(re.findall(r"^\| (L[\d.]+) .* \| (.*) \|$", info_sheet(report), re.MULTILINE))


def test_each_type_has_its_rules_and_questions():
    by_type = sections(FAILED)
    assert list(by_type) == TYPES
    assert all("?\n\n   *Answer:*" in section for section in by_type.values())
    for rule in catalog.rules().values():
        assert all(f"`{rule.id}`" in by_type[label] for label in rule.type)


def test_findings_and_skips_stand_under_their_type():
    by_type = sections(FAILED)
    assert [label for label in TYPES if OVERLAP.message in by_type[label]] == ["L3.2"]
    assert "could not check (no time column; needs --time)" in by_type["L3.1"]
    assert standings(FAILED)["L3.2"] == "**Found** (error)"
    assert standings(FAILED)["L1.2"] == "**Found** (accepted)"


def test_a_type_reads_as_clean_only_if_all_its_rules_ran():
    everything = tuple(RuleRun(rule, "passed") for rule in catalog.rules())
    assert set(standings(replace(PASSED, rules=everything)).values()) == {"Nothing found"}
    assert standings(PASSED)["L1.4"].startswith("Nothing found, but only 1 of")
    assert set(standings(REFUSED).values()) == {"Not checked"}


def test_context_is_not_called_a_leak():
    report = with_finding(severity="info")
    assert standings(report)["L3.2"].startswith("Context only")
