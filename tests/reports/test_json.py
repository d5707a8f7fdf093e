import json
from importlib.resources import files

import pytest
from jsonschema import Draft202012Validator

from leakaudit.results.findings import Impact
from tests.reports.examples import ALL, FAILED, OVERLAP, saying, with_finding

SCHEMA = json.loads((files("leakaudit") / "schemas/report.schema.json").read_text())


def parsed(report):
    document = json.loads(report.render("json"), parse_constant=pytest.fail)
    Draft202012Validator(SCHEMA).validate(document)
    return document


@pytest.mark.parametrize("report", ALL.values(), ids=ALL)
def test_reports_follow_the_schema(report):
    assert parsed(report)["verdict"] == report.verdict


def test_the_schema_describes_every_field():
    Draft202012Validator.check_schema(SCHEMA)
    document = parsed(with_finding(values=("P-17",)))
    finding = document["findings"][0]
    parts = {
        "data": document["data"],
        "finding": finding,
        "impact": finding["impact"],
        "rule": document["rules"][0],
    }
    assert document.keys() == SCHEMA["properties"].keys()
    for name, part in parts.items():
        assert part.keys() == SCHEMA["$defs"][name]["properties"].keys()


def test_a_finding_holds_its_evidence_and_no_values():
    document = parsed(FAILED)
    overlap, window = document["findings"]
    assert overlap["columns"] == ["patient_id"]
    assert overlap["rows"] == [4, 9, 17]
    assert overlap["evidence"] == {"shared_groups": 97}
    assert overlap["fingerprint"] == OVERLAP.fingerprint
    assert overlap["impact"]["honest_interval"] == [0.4, 0.6]
    assert "values" not in overlap
    assert window["impact"] is None
    assert document["accepted"][0]["until"] == "2031-05-01"


def test_numbers_that_json_lacks_become_null():
    report = with_finding(
        evidence={"ratios": [float("inf"), 1.5]}, impact=Impact("r2", 0.9, float("nan"))
    )
    finding = parsed(report)["findings"][0]
    assert finding["evidence"] == {"ratios": [None, 1.5]}
    assert finding["impact"]["honest"] is None


def test_names_decode_to_exactly_what_they_were():
    name = "größe\x1b[0m\n::x ##[group] \\##[a]"
    assert parsed(saying(name))["findings"][0]["columns"] == [name]


def test_twenty_thousand_ordinary_columns_are_all_listed():
    names = [f"gene_{number}" for number in range(20_000)]
    assert parsed(with_finding(columns=tuple(names)))["findings"][0]["columns"] == names


def test_a_cut_list_of_columns_keeps_its_count_and_fingerprint():
    report = with_finding(columns=tuple(f"{'x' * 200}{number}" for number in range(20_000)))
    finding = parsed(report)["findings"][0]
    assert len(finding["columns"]) < finding["column_count"] == 20_000
    assert finding["fingerprint"] == report.findings[0].fingerprint
