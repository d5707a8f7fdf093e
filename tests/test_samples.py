from pathlib import Path
from shlex import quote

import pandas as pd
import pytest

from leakaudit import scan, split
from sample_data.make import write_all
from tests.shell import leakaudit

SAMPLES = Path(__file__).parent.parent / "sample_data"
RULES = {
    "patients": "group-overlap",
    "copies": "duplicate-rows",
    "encoding": "target-encoding",
    "window": "future-window",
    "selection": "noise-selection",
}


@pytest.mark.parametrize("name", RULES)
def test_each_leak_gives_one_scored_error_and_its_twin_nothing(name):
    leaky, honest = (scan(config=SAMPLES / f"{name}_{kind}.yaml") for kind in ("leaky", "honest"))
    (finding,) = (finding for finding in leaky.findings if finding.severity != "info")
    assert (finding.rule, finding.severity) == (RULES[name], "error")
    impact = finding.impact
    assert impact.noise_baseline > 0.6 if name == "selection" else impact.leaky > impact.honest
    assert {finding.severity for finding in honest.findings} <= {"info"}


def test_the_leaky_script_fails_at_its_selector_and_its_twin_passes():
    leaky, honest = (
        leakaudit(f"run {quote(str(SAMPLES))}/train_{kind}.py --format json --no-impact").json
        for kind in ("leaky", "honest")
    )
    assert [(f["rule"], f["location"]["line"]) for f in leaky["findings"]] == [
        ("noise-selection", 11)
    ]
    assert (honest["verdict"], honest["findings"]) == ("pass", [])


def test_the_script_makes_the_committed_tables(tmp_path):
    pytest.importorskip("sklearn", "1.9")  # for a TargetEncoder that takes a splitter
    write_all(tmp_path)
    made = sorted(tmp_path.glob("*.csv"))
    assert [path.name for path in made] == sorted(path.name for path in SAMPLES.glob("*.csv"))
    for path in made:
        pd.testing.assert_frame_equal(pd.read_csv(path), pd.read_csv(SAMPLES / path.name))


def test_the_chart_shows_the_kernel_of_a_centered_gap():
    (finding,) = scan(config=SAMPLES / "window_leaky.yaml", impact=False).findings
    assert [weight for _, weight in finding.chart.points] == [-0.2, -0.2, 0.8, -0.2, -0.2]


def test_a_header_in_capitals_gives_the_same_finding(tmp_path):
    table = pd.read_csv(SAMPLES / "patients_leaky.csv").rename(columns=str.upper)
    table.to_csv(tmp_path / "upper.csv", index=False)
    report = scan(tmp_path / "upper.csv", config=SAMPLES / "patients_leaky.yaml", impact=False)
    assert [(f.rule, f.columns) for f in report.findings] == [("group-overlap", ("PATIENT_ID",))]
    assert split(tmp_path / "upper.csv", target="y", group="patient_id").report.verdict == "pass"
