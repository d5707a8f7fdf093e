"""The path of a new user: init, scan fails, split, scan passes."""

import shutil
from pathlib import Path

import pytest

from tests.shell import leakaudit

SAMPLES = Path(__file__).parents[1] / "sample_data"


@pytest.mark.parametrize(
    ("name", "flags", "rule"),
    [
        ("patients.csv", "", "group-overlap"),
        ("patients_leaky.csv", "", "group-overlap"),
        ("panel.csv", "--horizon 7d", "time-overlap"),
    ],
)
def test_a_split_mends_what_the_scan_found(name, flags, rule, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLES / name, name)
    assert leakaudit(f"init {name} {flags}").code == 0
    failed = leakaudit("scan --format json")
    assert (failed.code, failed.json["findings"][0]["rule"]) == (1, rule)
    split = leakaudit("split --out fixed.csv")
    assert split.code == 0
    assert leakaudit("scan fixed.csv").code == 0
    assert leakaudit(split.err.rpartition("again: leakaudit ")[2]).code == 0
