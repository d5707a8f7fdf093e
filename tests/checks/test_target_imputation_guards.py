"""Where `target-imputation` draws its lines: natural spikes, and fills that resemble them."""

import numpy as np
import pandas as pd
import pytest

from leakaudit.checks.target_imputation import _is_widespread
from leakaudit.checks.target_imputation.spikes import Spike, class_spikes, inflated_modes
from tests.tables import audit, loans, raised, with_split

RULE = "target-imputation"
ERROR, WARNING = [("error", RULE, ("x",))], [("warning", RULE, ("x",))]

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def with_missing(rng, task="binary", rows=1500):
    x = rng.gamma(6, 5, rows).round(2)
    return loans(rng, rows, task).assign(x=np.where(rng.random(rows) < 0.25, np.nan, x))


def left_out(report):
    return " ".join(sentence for run in report.rules for sentence in run.left_out)


def test_usual_values_far_from_the_centre_are_only_a_warning(rng):
    table = with_missing(rng)
    table["x"] = table.x.fillna(table.y.map({0: 15, 1: 50}))
    assert raised(audit(table, RULE)) == WARNING


def test_fill_within_a_category_that_holds_most_rows(rng):
    # Without the key, the large category's fills look like mere modes.
    table = with_missing(rng).assign(size=rng.choice(["small", "large"], 1500, p=[0.75, 0.25]))
    table["x"] += 100 * (table["size"] == "large") + 4 * table.y
    table["x"] = table.x.fillna(table.groupby(["y", "size"]).x.transform("median"))
    report = audit(table, RULE)
    assert raised(report) == ERROR
    assert report.findings[0].evidence["within"] == ["size"]
    assert left_out(report) == ""


def test_keys_with_too_many_cells_are_named_as_left_out(rng):
    table = with_missing(rng).assign(area=rng.integers(0, 18, 1500))
    table["x"] = table.x.fillna(table.y.map({0: 15, 1: 50}))
    assert "Passed over keys that give more than 200 cells." in left_out(audit(table, RULE))


def test_a_coarse_scale_that_rises_with_a_numeric_label_passes(rng):
    grade = rng.choice([10, 30], 1500)
    x = grade + rng.integers(-8, 9, 1500) * (rng.random(1500) < 0.6)
    assert raised(audit(pd.DataFrame({"x": x, "y": rng.normal(grade, 2)}), RULE)) == []


def test_usual_values_that_are_central_in_only_some_bands_pass(rng):
    band = rng.integers(0, 3, 1500)
    x = np.where(
        rng.random(1500) < 0.25, np.array([20, 40, 52])[band], rng.normal(20 + 20 * band, 5)
    )
    table = pd.DataFrame({"x": x.round(2), "y": rng.normal(10 * band, 1)})
    assert raised(audit(table, RULE)) == []


def test_a_round_amount_that_is_the_mean_of_widely_spread_ones_passes(rng):
    table = loans(rng, 200).assign(x=rng.choice(np.arange(1, 400) * 100.0, 200, replace=False))
    cases = table.index[table.y == 1]
    table.loc[cases, "x"] += 20_050 - table.x[cases[5:]].mean()
    table.loc[cases[:5], "x"] = 20_050
    assert raised(audit(table, RULE)) == []


def test_a_column_that_no_training_row_had(rng):
    table = with_split(with_missing(rng), rng)
    table["x"] = table.x.where((table.split == "test") & (table.index % 2 == 0))
    table["x"] = table.x.fillna(table.groupby("y").x.transform("median"))
    assert raised(audit(table, RULE)) == ERROR


@pytest.mark.parametrize(("ties", "spikes"), [(2, 0), (3, 1)])
def test_a_pair_of_values_at_the_mean_is_no_spike(ties, spikes, rng):
    own = rng.normal(size=30)
    values = np.r_[own, [own.mean()] * ties, rng.normal(size=90)]
    classes = (np.arange(len(values)) >= 30 + ties).astype(int)
    assert len([*class_spikes(values, classes, np.ones(len(values), bool))]) == spikes


@pytest.mark.parametrize(
    ("filled_cells", "cell_count", "keyed", "expected"),
    [
        pytest.param([0, 1, 2, 3], 6, True, True, id="most cells"),
        pytest.param([0, 1, 2, 3], 8, True, False, id="half of the rows"),
        pytest.param([0, 1, 2], 4, True, False, id="too few values for a search over keys"),
        pytest.param([0, 2, 4, 6], 7, True, False, id="one class"),
    ],
)
def test_median_fills_must_show_throughout_the_table(filled_cells, cell_count, keyed, expected):
    cells = np.r_[np.arange(cell_count), 0]
    spikes = [
        Spike(cell % 2, cell + 0.5, np.array([cell]), "median", False) for cell in filled_cells
    ]
    assert _is_widespread(spikes, cells, keyed) == expected


@pytest.mark.parametrize(
    ("first", "second", "modes"),
    [
        pytest.param([300, 100, 90, 80, 70], [100, 300, 90, 80, 70], [0, 1], id="filled"),
        pytest.param([300, 100, 90, 80], [100, 300, 90, 80], [], id="too few others to compare"),
        pytest.param([300, 100, 0, 0, 0], [100, 300, 90, 80, 70], [], id="others in one class"),
        pytest.param(
            [300, 20, 90, 80, 70], [20, 300, 90, 80, 70], [], id="rare but for the excess"
        ),
        pytest.param([900, 100, 90, 80, 70], [100, 180, 90, 80, 70], [], id="unequal excess"),
        pytest.param([300, 100, 120, 80, 40], [100, 300, 40, 80, 120], [], id="all differ"),
    ],
)
def test_modes_must_be_the_only_difference_between_classes(first, second, modes):
    codes = np.r_[*(np.repeat(range(len(counts)), counts) for counts in (first, second))]
    classes = np.repeat([0, 1], [sum(first), sum(second)])
    assert [spike.value for spike in inflated_modes(codes, classes)] == modes


def test_mode_fill_of_many_categories_beside_an_id(rng):
    table = with_missing(rng).assign(reference=[f"r{i}" for i in range(1500)])
    towns = pd.Series([f"t{i}" for i in rng.integers(0, 40, 1500)])
    towns[:150], towns[150:300] = "t1", "t2"
    table["x"] = towns.where(table.x.notna()).fillna(table.y.map({0: "t1", 1: "t2"}))
    assert raised(audit(table, RULE)) == WARNING


def test_a_numeric_label_below_zero_has_no_modes(rng):
    table = loans(rng, task="numeric")
    assert raised(audit(table.assign(y=table.y - 50), RULE)) == []
