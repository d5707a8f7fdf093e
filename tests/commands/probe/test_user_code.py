"""Code that prints, fails, changes its input or is random."""

import os
import random
import sys

import numpy as np
import pytest

from leakaudit.commands.probe import UserCodeError, load_function
from leakaudit.errors import InputError
from tests.commands.probe.recipes import MEASURES, bars, probed, rules, survey


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_a_file_can_import_its_siblings(folder):
    (folder / "code").mkdir()
    (folder / "code/probed_sibling.py").write_text("FACTOR = 3")
    source = "def build(x):\n    from probed_sibling import FACTOR\n    return FACTOR * x"
    (folder / "code/types.py").write_text(source)
    assert load_function("code/types.py:build")(2) == 6
    assert hasattr(sys.modules["types"], "SimpleNamespace")


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("steps.py", "FILE.py:FUNCTION"),
        ("gone.py:build", "no such file"),
        ("steps.py:biuld", "Did you mean 'build'"),
        ("steps.py:LIMIT", "not a function"),
    ],
)
def test_a_bad_reference_is_explained(folder, reference, message):
    (folder / "steps.py").write_text("LIMIT = 1\ndef build(x): ...")
    with pytest.raises(InputError, match=message):
        load_function(reference)


@pytest.mark.parametrize("source", ["1 / 0", "def broken(:", "raise SystemExit(0)"])
def test_a_failed_import_shows_the_users_frames_only(folder, source):
    (folder / "steps.py").write_text(source)
    with pytest.raises(UserCodeError) as raised:
        load_function("steps.py:build")
    assert raised.value.traceback.count('File "') == 1
    assert 'steps.py", line 1' in raised.value.traceback


def test_a_failed_call_shows_the_users_frames_only():
    with pytest.raises(UserCodeError, match="ZeroDivisionError") as raised:
        probed(lambda table: 1 / 0, survey())
    assert raised.value.traceback.count('File "') == 1
    assert __file__ in raised.value.traceback


def test_a_failure_on_altered_copies_does_not_pass():
    table = survey()

    def build(rows):
        assert rows.m0.equals(table.m0)
        return rows

    with pytest.raises(UserCodeError, match="on a copy with only the held-out features changed"):
        probed(build, table)


def test_code_that_checks_ranges_gets_milder_copies_and_the_report_says_so():
    def build(rows):
        assert rows.m0.abs().max() < 5
        return rows.m0 - rows.m0.mean()

    report = probed(build, survey())
    assert rules(report) == [("warning", "fitted-on-all-rows")]
    assert any("AssertionError" in note for note in report.notes)


def test_nothing_reaches_standard_output(capfd):
    def build(rows):
        print("from Python")
        os.write(1, b"from below")
        return rows

    probed(build, survey())
    out, err = capfd.readouterr()
    assert out == ""
    assert "from Python" in err
    assert "from below" in err


def test_changing_the_input_harms_neither_the_verdict_nor_the_data():
    def build(rows):
        rows["m0"] += 1
        del rows["town"]
        return rows

    table = survey()
    assert probed(build, table).findings == ()
    assert table.equals(survey())


def test_global_randomness_is_seeded_away_and_put_back():
    state = random.getstate()
    report = probed(lambda rows: rows[MEASURES] + random.random(), survey())
    assert report.findings == ()
    assert not any("andom" in note for note in report.notes)
    assert random.getstate() == state


def test_other_randomness_is_reported_and_hides_no_leak():
    rng = np.random.default_rng(0)

    def build(rows):
        code = rows.groupby("town").y.transform("mean") + rng.normal(0, 0.001, len(rows))
        return rows.assign(noise=rng.random(len(rows)), code=code)

    report = probed(build, survey())
    assert [finding.columns for finding in report.findings] == [("code",)]
    assert any("not checked: noise" in note for note in report.notes)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rows, rng: rows.sample(frac=0.8, random_state=rng),
        lambda rows, rng: rows[MEASURES].sample(6, axis=1, random_state=rng),
    ],
)
def test_a_random_choice_of_rows_or_columns_is_not_blamed(draw):
    rng = np.random.default_rng(0)
    report = probed(lambda rows: draw(rows, rng), survey())
    assert report.findings == ()
    assert any("is random from run to run" in note for note in report.notes)


def test_nothing_but_randomness_cannot_pass():
    rng = np.random.default_rng(0)
    with pytest.raises(InputError, match="Every feature is random"):
        probed(lambda rows: rng.random(len(rows)), survey())


def test_rounding_noise_is_no_change_but_a_new_gap_is():
    def rounded(rows):
        return rows.m0 + 1e-14 * np.sin(rows.m1.sum())

    def blanked(rows):
        return rows.m0.where(rows.m0 < rows.m0.mean())

    assert rules(probed(rounded, survey())) == []
    assert rules(probed(blanked, survey())) == [("warning", "fitted-on-all-rows")]


def test_the_function_runs_at_most_twenty_times():
    calls = []

    def build(rows):
        calls.append(len(rows))
        lags = [rows.y.shift(lag) for lag in range(1, 6)]
        return np.column_stack([*lags, rows.spread.ffill(), rows.close.diff() > 2])

    assert probed(build, bars(), time="at").findings == ()
    assert len(calls) <= 20
