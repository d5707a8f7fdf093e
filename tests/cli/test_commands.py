import json
import sys
from pathlib import Path

import pandas as pd
import pytest

from leakaudit import __version__
from leakaudit.results import catalog
from tests.shell import leakaudit

QUICK = "--select group-overlap --no-impact"
LEAKY = f"scan visits.csv --target y --group patient_id {QUICK}"


def test_a_leak_exits_1_and_a_pass_exits_0():
    failed = leakaudit(LEAKY)
    assert (failed.code, failed.out[:4], failed.err) == (1, "FAIL", "")
    assert leakaudit("scan visits.csv --target y --select duplicate-rows").code == 0


def test_an_audit_in_which_no_rule_runs_exits_2():
    run = leakaudit(f"scan visits.csv --target y {QUICK} --format json")
    assert (run.code, run.json["verdict"]) == (2, "incomplete")


def test_a_bare_scan_reads_the_yaml_and_flags_override_it():
    Path("leakaudit.yaml").write_text(
        "data: visits.csv\ngroup: patient_id\nselect: group-overlap\nformat: json\n"
        "show_values: yes\nrules: {group-overlap: {severity: warning}}\n"
    )
    described = leakaudit("scan")
    assert (described.code, "P00" in described.out) == (0, True)
    flagged = leakaudit("scan --fail-on warning --no-show-values")
    assert (flagged.code, "P00" in flagged.out) == (1, False)


def test_sides_may_be_separate_files():
    table = pd.read_csv("visits.csv").drop(columns="split")
    table[:200].to_csv("train.csv", index=False)
    table[200:].to_parquet("test.parquet")
    run = leakaudit(f"scan train.csv --test test.parquet --group patient_id {QUICK} --format json")
    assert (run.code, run.json["data"]["sides"]) == (0, {"train": 200, "test": 100})


def test_every_output_is_written_in_its_own_format(folder):
    run = leakaudit(f"{LEAKY} --output r.json --output r.html --rows-out r.csv --info-sheet r.md")
    (finding,) = json.loads(Path("r.json").read_text())["findings"]
    assert run.code == 1
    assert len(pd.read_csv("r.csv")) == finding["rows_affected"]
    assert "<html" in Path("r.html").read_text()
    assert "L3.2" in Path("r.md").read_text()
    assert len(list(folder.iterdir())) == 5


def test_explain_lists_every_rule_and_shows_one():
    listing = leakaudit("explain").out
    assert all(rule in listing for rule in catalog.rules())
    assert "GroupKFold" in leakaudit("explain group-overlap").out


def test_version():
    assert leakaudit("--version")[:2] == (0, f"leakaudit {__version__}\n")


@pytest.fixture
def features(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("front_features.py").write_text(
        "def encoded(table):\n"
        "    return table[['x0']].assign(code=table.groupby('patient_id').y.transform('mean'))\n"
        "def broken(table):\n"
        "    return table['absent']\n"
    )
    yield "front_features.py"
    sys.modules.pop("front_features", None)


def test_probe_reports_as_scan_does(features):
    run = leakaudit(f"probe {features}:encoded visits.csv --target y --format json --no-impact")
    assert run.code == 1
    assert [(f["rule"], f["columns"]) for f in run.json["findings"]] == [
        ("target-encoding", ["code"])
    ]


def test_probe_shows_the_traceback_of_the_users_code(features):
    run = leakaudit(f"probe {features}:broken visits.csv --target y --format json")
    assert (run.code, run.json["verdict"]) == (2, "incomplete")
    assert "line 4, in broken" in run.err


def test_probe_never_writes_over_the_code(features):
    run = leakaudit(f"probe {features}:encoded visits.csv --target y --rows-out {features}")
    assert (run.code, "is an input" in run.err) == (2, True)
