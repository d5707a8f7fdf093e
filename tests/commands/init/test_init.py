import ntpath
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from leakaudit.config.merge import build_spec
from leakaudit.config.spec import Spec
from tests.shell import leakaudit, panel, visits
from tests.tables import loans, with_split


@pytest.fixture
def rng(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return np.random.default_rng(0)


def drafted(table, flags=""):
    table.to_csv("table.csv", index=False)
    run = leakaudit(f"init table.csv {flags}")
    assert run.code == 0, run.err
    return build_spec({}, Path("leakaudit.yaml"))


def described(**roles):
    return Spec(data="table.csv", **roles)


def test_visits_get_their_group_time_split_and_id(rng):
    table = visits(rng).rename(columns={"y": "diagnosis", "patient_id": "PatientID"})
    seen = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 300), "D")
    table = table.assign(
        birth_date=seen - pd.Timedelta("9000D"),
        left=seen + pd.Timedelta("3D"),
        seen=seen,
        visit_id=rng.permutation(300) + 5000,
        patient_age=rng.integers(20, 90, 300),
        fold=rng.integers(0, 5, 300),
    )
    assert drafted(table) == described(
        target="diagnosis", group=("PatientID",), time="seen", split="fold", exclude=("visit_id",)
    )
    assert "P00" not in Path("leakaudit.yaml").read_text()


def test_the_key_of_a_panel_is_a_series_rather_than_a_group(rng):
    spec = drafted(panel(rng).rename(columns={"store": "store_id"}), "--horizon 7d")
    assert spec == described(target="y", time="date", series=("store_id",), horizon="7d")


def test_categories_and_durations_get_no_role(rng):
    table = with_split(loans(rng), rng).rename(columns={"months": "time", "y": "repaid"})
    assert drafted(table) == described(target="repaid", split="split")


def test_options_are_written_instead_of_guesses(rng):
    spec = drafted(visits(rng), "--target x0 --series patient_id --exclude 'x[12]' --task numeric")
    assert spec == described(
        target="x0", series=("patient_id",), exclude=("x[12]",), task="numeric"
    )


@pytest.mark.parametrize(
    "name", ["null", "no", "a: b, #c", "*", "two\nlines", "é\x1b[0m", "x" * 200]
)
def test_any_name_reads_back_as_itself(rng, name):
    assert drafted(loans(rng, 50).rename(columns={"y": name})).target == name


def test_ambiguous_dates_are_left_for_the_user_to_settle(rng):
    table = loans(rng, 60).assign(
        when=[f"{1 + n % 12:02}/{1 + n // 12:02}/2024" for n in range(60)]
    )
    assert drafted(table).time is None
    assert "# time: when\n# date_order:" in Path("leakaudit.yaml").read_text()


def test_the_data_is_named_relative_to_the_file(rng):
    Path("audit").mkdir()
    loans(rng, 50).to_csv("table.csv", index=False)
    assert "scan --config audit/a.yaml" in leakaudit("init table.csv --config audit/a.yaml").out
    assert "\ndata: ../table.csv\n" in Path("audit/a.yaml").read_text()


def test_a_file_is_never_overwritten(rng):
    loans(rng, 50).to_csv("table.csv", index=False)
    Path("leakaudit.yaml").write_text("mine: [")
    run = leakaudit("init table.csv")
    assert (run.code, "already exists" in run.err) == (2, True)
    assert Path("leakaudit.yaml").read_text() == "mine: ["


def test_data_on_another_drive_gets_its_whole_path(rng, monkeypatch):
    monkeypatch.setattr(os.path, "relpath", ntpath_across_drives)
    assert drafted(visits(rng)).data == str(Path("table.csv").absolute())


def ntpath_across_drives(*_):
    return ntpath.relpath("C:/table.csv", "D:/")
