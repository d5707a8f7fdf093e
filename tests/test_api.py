from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.model_selection import GroupKFold, KFold

import leakaudit
from tests.shell import panel, visits
from tests.tables import with_split

OPTIONS = {"target": "y", "group": "patient_id", "select": "group-overlap", "impact": False}


class OneOffStream:
    """Has only the Arrow stream interface, and gives its rows once."""

    def __init__(self, frame):
        self._reader = pa.table(frame).to_reader()

    def __arrow_c_stream__(self, requested_schema=None):
        return self._reader.__arrow_c_stream__(requested_schema)


@pytest.fixture
def table():
    return visits(np.random.default_rng(0))


def test_every_export_resolves():
    assert all(callable(getattr(leakaudit, name)) for name in leakaudit.__all__)
    assert not hasattr(leakaudit, "absent")


@pytest.mark.parametrize("form", [pa.table, OneOffStream])
def test_arrow_data_gives_what_a_frame_gives(table, form):
    leaky = with_split(table, np.random.default_rng(1))
    expected = leakaudit.scan(leaky, **OPTIONS).findings
    assert len(expected) == 1
    assert leakaudit.scan(form(leaky), **OPTIONS).findings == expected
    result = leakaudit.split(form(table), **OPTIONS)
    assert result.to_arrow().to_pandas().equals(leakaudit.split(table, **OPTIONS).table)


def test_a_frame_is_never_changed_and_keeps_its_index(table):
    table = table.astype({"patient_id": "category"}).set_axis(table.index[::-1] // 2)
    before = table.copy()
    leakaudit.scan(table, **OPTIONS, cv=GroupKFold(3))
    result = leakaudit.split(table, **OPTIONS)
    pd.testing.assert_frame_equal(table, before)
    table.iloc[:, 1] = 0.0
    pd.testing.assert_frame_equal(result.table.drop(columns="split"), before)


@pytest.mark.parametrize(
    ("cv", "verdict"),
    [
        (KFold(3, shuffle=True, random_state=0), "fail"),
        (GroupKFold(3), "pass"),
        ([(np.arange(200), np.arange(200, 300))], "pass"),
        (iter([(range(201), range(201, 300))]), "fail"),
    ],
)
def test_a_splitter_or_index_pairs_are_audited(table, cv, verdict):
    assert leakaudit.scan(table, **OPTIONS, cv=cv).verdict == verdict


def test_raise_for_leaks_names_the_leak(table):
    leakaudit.scan(table[:200], test=table[200:], **OPTIONS).raise_for_leaks()
    with pytest.raises(leakaudit.LeakError, match="group-overlap"):
        leakaudit.scan(table[:201], test=table[201:], **OPTIONS).raise_for_leaks()


def test_a_yaml_file_is_read_only_if_it_is_named(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = tmp_path / "leakaudit.yaml"
    config.write_text("data: absent.csv\naccept: {rule: group-overlap, reason: meant}")
    assert leakaudit.scan(table[:201], test=table[201:], **OPTIONS).verdict == "fail"
    assert leakaudit.scan(table[:201], test=table[201:], config=config, **OPTIONS).verdict == "pass"


def test_keywords_take_the_values_that_python_users_have(table):
    numbered = table.set_axis(range(8), axis=1)
    report = leakaudit.scan(
        numbered, target=7, exclude=numbered.columns[:2], seed=np.int64(1), select="duplicate-rows"
    )
    assert report.data.target == "7"
    stores = panel(np.random.default_rng(0))
    result = leakaudit.split(stores, time="date", horizon=timedelta(2), select="duplicate-rows")
    assert result.report.data.sides["purged"] == 2 * 5


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"groups": "patient_id"}, "Did you mean 'group'"),
        ({"cv": 0.5}, "cv does not give"),
        ({"test": 12}, "Pass a path"),
    ],
)
def test_a_bad_keyword_is_an_input_error(table, options, expected):
    with pytest.raises(leakaudit.InputError, match=expected):
        leakaudit.scan(table, **options)


def test_probe_hands_separate_sides_over_as_one_table(table):
    seen = []

    def build(raw):
        seen.append(raw.copy())
        return raw[["x0"]]

    report = leakaudit.probe(build, table[:200], test=table[200:], target="y")
    assert report.verdict == "pass"
    expected = table.assign(split=["train"] * 200 + ["test"] * 100)
    pd.testing.assert_frame_equal(seen[0], expected)
