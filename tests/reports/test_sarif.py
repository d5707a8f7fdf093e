import json
from dataclasses import replace

import pytest

from tests.reports.examples import ALL, DATA, FAILED, OVERLAP, with_finding


def run_of(report):
    log = json.loads(report.render("sarif"))
    assert log["version"] == "2.1.0"
    assert "sarif" in log["$schema"]
    return log["runs"][0]


def location_of(result):
    return result["locations"][0]["physicalLocation"]


def test_it_has_what_code_scanning_requires():
    run = run_of(FAILED)
    rules = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}
    assert run["tool"]["driver"]["name"] == "leakaudit"
    for result in run["results"]:
        rule = rules[result["ruleId"]]
        assert rule["help"]["text"]
        assert 0 < len(rule["shortDescription"]["text"]) <= 1024
        assert 0 < len(rule["fullDescription"]["text"]) <= 1024
        assert location_of(result)["region"].keys() == {
            "startLine",
            "startColumn",
            "endLine",
            "endColumn",
        }
    first = run["results"][0]
    assert first["message"]["text"].startswith(OVERLAP.message)
    assert first["partialFingerprints"] == {"leakaudit/v1": OVERLAP.fingerprint}


def test_an_accepted_error_is_a_suppressed_note():
    results = run_of(FAILED)["results"]
    assert [result["level"] for result in results] == ["error", "warning", "note"]
    assert ["suppressions" in result for result in results] == [False, False, True]


@pytest.mark.parametrize("report", ALL.values(), ids=ALL)
def test_an_incomplete_audit_is_an_unsuccessful_run(report):
    (invocation,) = run_of(report)["invocations"]
    assert invocation["executionSuccessful"] == (report.verdict != "incomplete")


def test_the_location_is_a_uri_relative_to_the_working_folder(tmp_path, monkeypatch):
    def uri(source):
        report = replace(FAILED, data=replace(DATA, source=str(source)))
        return location_of(run_of(report)["results"][0])["artifactLocation"]["uri"]

    monkeypatch.chdir(tmp_path)
    assert uri("my data/a#1.csv") == "my%20data/a%231.csv"
    assert uri(tmp_path / "data" / "a.csv") == "data/a.csv"
    assert uri("conf/../data/a.csv") == "data/a.csv"
    assert uri("../a.csv") == (tmp_path.parent / "a.csv").as_uri()
    assert uri(tmp_path.parent / "a.csv") == (tmp_path.parent / "a.csv").as_uri()


def test_a_name_is_neither_a_link_nor_a_placeholder():
    result = run_of(with_finding(message="[a](https://example.com) {0}"))["results"][0]
    assert result["message"]["text"].startswith("[a] (https://example.com) {{0}}")
