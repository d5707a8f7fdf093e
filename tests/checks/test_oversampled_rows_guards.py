"""Rows that line up or repeat for other reasons, and tables that give the search too little."""

from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE
from numpy.random import default_rng

from tests.checks.related import searched, with_copies
from tests.tables import SEEDS, audit, loans, with_split

RULE = "oversampled-rows"


def readings(rng, rows=600, columns=5):
    table = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    return table.assign(y=(rng.random(rows) < 0.2).astype(int))


def smoted(table, rng):
    features, y = SMOTE(random_state=0).fit_resample(table.drop(columns="y"), table.y)
    return with_split(features.assign(y=y), rng)


def test_a_table_without_labelled_classes_is_skipped():
    rng = default_rng(0)
    table = with_split(loans(rng, 200), rng)
    purged = table.assign(
        y=table.y.where(table.index < 50), split=table.split.where(table.index >= 50, "purged")
    )
    for each in (table.assign(y=table.rate), purged):
        assert searched(each, RULE)[1].status == "skipped"


@pytest.mark.parametrize("columns", [0, 1])
def test_too_few_measurements_are_reported(columns):
    rng = default_rng(0)
    table = readings(rng, columns=columns).assign(kind=rng.choice([*"abc"], 600))
    _, run = searched(with_split(table, rng), RULE)
    assert run.left_out == ("Had too few measurements to look for synthetic rows.",)


def test_the_cap_on_measurements_is_reported():
    rng = default_rng(0)
    (_,), run = searched(smoted(readings(rng, columns=30), rng), RULE)
    assert run.left_out == ("Examined 24 of 30 measurements for SMOTE.",)


@pytest.mark.parametrize("cap", [None, "class", "sample"])
def test_no_honest_score_is_promised_if_only_some_synthetic_rows_were_traced(monkeypatch, cap):
    if cap == "class":
        monkeypatch.setattr(
            import_module("leakaudit.checks.oversampled_rows.interpolated"), "_MOST_ROWS", 300
        )
    if cap == "sample":
        monkeypatch.setattr("leakaudit.dataset.summary.sample_size", lambda columns: 700)
    rng = default_rng(0)
    (candidate,), run = searched(smoted(readings(rng), rng), RULE)
    assert (candidate.repair is None, bool(run.left_out)) == (bool(cap), bool(cap))


def with_rows_in_line(table, label, count):
    """Further rows of a class, each midway between one of its rows and the nearest other."""
    rows = table[table.y == label].drop(columns="y").to_numpy()
    nearest = np.linalg.norm(rows[:count, None] - rows, axis=2).argsort(axis=1)[:, 1]
    between = pd.DataFrame(0.6 * rows[:count] + 0.4 * rows[nearest]).add_prefix("x")
    return pd.concat([table, between.assign(y=label)], ignore_index=True)


@pytest.mark.parametrize(
    ("rows", "in_line"),
    [
        pytest.param(150, (0, 7), id="a handful"),
        pytest.param(260, (24, 130), id="many in each class"),
    ],
)
def test_rows_in_line_must_be_beyond_chance_and_far_commoner_in_one_class(rows, in_line):
    rng = default_rng(0)
    table = readings(rng, 2 * rows).assign(y=np.arange(2 * rows) % 2)
    for label, count in enumerate(in_line):
        table = with_rows_in_line(table, label, count)
    sides = np.where(table.index < 2 * rows, "train", "test")
    assert searched(table.assign(split=sides), RULE)[0] == []


def test_a_copy_elsewhere_does_not_prove_that_a_class_of_commonplace_rows_was_repeated():
    rng = default_rng(0)
    table = with_split(readings(rng), rng)
    idle = table.y == 1
    table.loc[idle, "x0":"x4"] = rng.integers(2, size=(idle.sum(), 5))
    table = pd.concat([with_copies(table[~idle], rng, 3), table[idle]])
    assert searched(table, RULE)[0] == []


@pytest.mark.parametrize(
    ("made", "values", "side", "found"),
    [
        pytest.param(400, (1, 48), "test", True, id="between the values of its class"),
        pytest.param(400, (1, 48), "train", False, id="only in training"),
        pytest.param(400, (1, 70), "test", False, id="beyond them"),
        pytest.param(400, (np.pi, np.pi), "test", False, id="one fill"),
        pytest.param(200, (1, 48), "test", False, id="the class stays small"),
    ],
)
@pytest.mark.parametrize("decimals", [2, 12])
def test_one_unrounded_measurement_must_fill_its_class_up(made, values, side, found, decimals):
    rng = default_rng(0)
    table = pd.DataFrame({"age": np.arange(800) % 50, "y": np.arange(800) < 200})
    ages = rng.uniform(*values, made).round(decimals)
    more = pd.DataFrame({"age": ages, "y": True, "split": side})
    candidates, _ = searched(pd.concat([with_split(table, rng), more]), RULE)
    assert [each.finding.rows_affected for each in candidates] == [(ages % 1 > 0).sum()] * found


SHAPES = {
    "a rounded subspace": lambda z, rng: z[:, :4] @ rng.normal(size=(4, 12)),
    "tight": lambda z, rng: z / 5,
    "heavy tails": lambda z, rng: z * rng.lognormal(size=(len(z), 1)),
    "mostly zeros": lambda z, rng: z * (rng.random(z.shape) < 0.15),
    "mostly missing": lambda z, rng: np.where(rng.random(z.shape) < 0.5, np.nan, z),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_class_of_another_shape_passes(shape):
    rng = default_rng(0)
    z, y = rng.normal(size=(2000, 12)), rng.integers(2, size=2000)
    table = pd.DataFrame(np.where(y[:, None], SHAPES[shape](z, rng), z).round(1)).add_prefix("x")
    assert searched(with_split(table.assign(y=y), rng), RULE)[0] == []


@pytest.mark.parametrize("seed", SEEDS)
def test_columns_that_are_equal_in_part_of_a_class_make_no_knots(seed):
    """A time to relapse is the time of follow-up, unless there was a relapse."""
    rng = default_rng(seed)
    y, followed = rng.integers(2, size=2400), rng.exponential(1500, 2400)
    is_censored = rng.random((4, 2400)) < np.where(y, 0.6, 0.05)
    times = np.where(is_censored, followed, rng.exponential(1500, (4, 2400))).round()
    table = pd.DataFrame(times.T).add_prefix("t").assign(kind=rng.integers(3, size=2400), y=y)
    assert searched(with_split(table, rng), RULE)[0] == []


def test_the_yearly_records_of_a_few_firms_are_no_knots():
    rng = np.random.default_rng(0)
    firm = np.repeat(np.arange(72), 9)
    values = rng.normal(rng.normal(size=(72, 3))[firm], np.where(firm < 12, 0.1, 1)[:, None])
    table = pd.DataFrame(values.round(2)).add_prefix("m")
    table = table.assign(firm=rng.permutation(72)[firm], y=firm // 12)
    assert audit(table, "oversampled-rows").findings == ()


@pytest.mark.parametrize("seed", range(3))
def test_a_class_that_was_shifted_after_rounding_is_still_rounded(seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(600) % 2
    table = pd.DataFrame(rng.normal(size=(600, 20)).round(3) + 0.3 * y[:, None]).add_prefix("m")
    assert audit(table.assign(y=y), "oversampled-rows").findings == ()
