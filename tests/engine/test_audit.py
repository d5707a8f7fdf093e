import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks import workloads
from leakaudit import scan
from leakaudit.checks import group_overlap
from leakaudit.results import catalog
from tests.tables import audit, loans, raised, with_split

ROOT = Path(__file__).parents[2]
HEADINGS = ["What it finds", "Why it matters", "The fix", "What it cannot see"]


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    return with_split(loans(rng), rng)


@pytest.mark.parametrize("rule", catalog.rules().values(), ids=lambda rule: rule.id)
def test_every_rule_is_documented_and_tested(rule):
    assert [line[3:] for line in rule.text.splitlines() if line.startswith("## ")] == HEADINGS
    tests = ROOT / "tests" / "checks" / f"test_{rule.id.replace('-', '_')}.py"
    assert "program" in rule.needs or tests.exists()
    row = f"| [`{rule.id}`](../rules/{rule.id}.md) | {', '.join(rule.type)} | {rule.title} |"
    assert row in (ROOT / "docs" / "rules.md").read_text(encoding="utf-8")


def test_a_crashed_rule_makes_the_audit_incomplete(table, monkeypatch):
    monkeypatch.setattr(group_overlap, "check", lambda *_: float("a cell"))
    report = scan(table, target="y", group="branch")
    assert (report.verdict, report.exit_code) == ("incomplete", 2)
    assert "group-overlap" in report.error
    assert "a cell" not in report.render("json")


def test_an_audit_in_which_nothing_ran_is_incomplete(table):
    assert scan(table, target="y", select=["group-overlap"]).verdict == "incomplete"


def test_one_leak_hides_no_other_and_none_is_reported_twice(table):
    table["status"] = table.y.map({0: "open", 1: "closed"})
    table.iloc[:30] = table[table.split == "train"].iloc[-30:].assign(split="test")
    table["code"] = table.groupby(table.index // 3).y.transform("mean")
    assert raised(audit(table)) == [
        ("error", "target-encoding", ("code",)),
        ("error", "target-proxy", ("status",)),
        ("error", "near-duplicates", ()),
    ]


def test_the_same_seed_gives_the_same_report(table):
    table["status"] = table.y * 3
    assert scan(table, target="y", seed=4) == scan(table, target="y", seed=4)


def test_the_command_line_imports_pandas_only_for_a_file_that_needs_it(tmp_path):
    table = with_split(loans(rng := np.random.default_rng(0), 60), rng)
    table.assign(copy=table.y).to_parquet(tmp_path / "plain")
    table.assign(at=pd.period_range("2020", periods=60, freq="M")).to_parquet(tmp_path / "periods")
    (tmp_path / "mixed").write_text(
        table.to_json(orient="records", lines=True) + '{"rate": "n/a", "split": "test"}'
    )
    script = """import sys, leakaudit.cli
code = leakaudit.cli.run(["scan", "--target", "y", "--ignore", "time-overlap", *sys.argv[1:]])
print(code, *{"pandas", "pydantic"} & sys.modules.keys())"""
    expected = {"plain": "1", "periods --time at --horizon 1mo": "0 pandas", "mixed": "0 pandas"}
    for words, printed in expected.items():
        command = [sys.executable, "-c", script, *words.split()]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        assert run.stdout.splitlines()[-1] == printed, run.stderr


@pytest.mark.parametrize("file", ["clean.csv", "clean.parquet"])
def test_a_clean_scan_imports_no_heavy_library(file, tmp_path):
    path = workloads.written(tmp_path / file, lambda: workloads.policies(2000))
    script = f"""import sys, leakaudit
leakaudit.scan({str(path)!r}, target="y", group="household", time="renewed_at").raise_for_leaks()
print(*{{"scipy.stats", "sklearn", "jinja2"}} & sys.modules.keys())"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stdout.split() == []
