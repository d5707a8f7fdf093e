"""Where `noise-selection` draws its lines, and what it says when it cannot look."""

import numpy as np
import pandas as pd
import pytest

from leakaudit.checks import noise_selection
from leakaudit.checks.noise_selection.bunching import _chosen
from tests.tables import audit, raised

RULE = "noise-selection"


def genes(rows, columns, classes=2, effect=0.0):
    y = np.arange(rows) % classes
    values = np.random.default_rng(0).normal(size=(rows, columns)) + effect * y[:, None]
    return pd.DataFrame(values).add_prefix("g").assign(y=y)


def run_of(table, **options):
    report = audit(table, RULE, "duplicate-rows", "target-proxy", **options)
    return next(run for run in report.rules if run.rule == RULE)


@pytest.mark.parametrize(
    ("shape", "reason"),
    [
        ((200, 4), "fewer than 5 number features"),
        ((35, 6, 10), "too few rows for each class"),
        ((306, 6, 51), "more than 50 classes"),
    ],
)
def test_tables_that_cannot_show_a_cut_off_are_skipped(shape, reason):
    run = run_of(genes(*shape), task="multiclass" if shape[2:] else "binary")
    assert (run.status, run.reason) == ("skipped", reason)


@pytest.mark.parametrize(("effect", "skipped"), [(0, False), (0.03, True), (0.5, False)])
def test_a_huge_table_is_skipped_only_if_its_columns_could_be_chosen_noise(
    effect, skipped, monkeypatch
):
    monkeypatch.setattr(noise_selection, "_MOST_CELLS", 1000)
    assert (run_of(genes(30_000, 15, effect=effect)).status == "skipped") == skipped


def test_the_best_of_many_strong_real_effects_pass():
    table = genes(400, 600, effect=1)
    best = table.drop(columns="y").corrwith(table.y).nlargest(25).index
    assert raised(audit(table[[*best, "y"]], RULE)) == []


def test_scores_that_start_near_zero_have_no_cut_off():
    assert _chosen(np.linspace(0.2, 2, 20)) is None
    assert _chosen(np.linspace(1.6, 2, 20)).tolist() == list(range(20))


def test_a_wide_table_that_cannot_be_scored_says_so():
    table = genes(40, 60) * np.eye(40, 61)[:, [0] * 61]  # only the first row has any signal
    run = run_of(table.assign(y=np.random.default_rng(0).normal(size=40)))
    assert run.left_out == ("Passed over selection still to come, which could not be scored.",)
