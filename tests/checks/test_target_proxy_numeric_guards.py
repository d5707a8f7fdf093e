"""Tables on either side of each line that target-proxy draws for a numeric label."""

import numpy as np
import pandas as pd
import pytest

from tests.tables import audit, raised

RULE = "target-proxy"
ERROR, WARNING = ["error"], ["warning"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def severities(x, y, timed=False):
    table = pd.DataFrame({"x": x, "y": y, "other": np.random.default_rng(1).random(len(y))})
    options = {"time": "day"} if timed else {}
    table = table.assign(day=range(len(y))) if timed else table
    return [severity for severity, *_ in raised(audit(table, RULE, task="numeric", **options))]


def growth(rng, rows=200, moving=1.0):
    """A running total, which stands still in some rows."""
    return 5 + (rng.gamma(2, 1, rows) * (rng.random(rows) < moving)).cumsum()


@pytest.mark.parametrize(("wrong", "expected"), [(1, ERROR), (3, [])])
def test_one_label_in_a_hundred_may_be_off_its_band(rng, wrong, expected):
    y = rng.random(2000)
    top = y > np.sort(y)[-101]
    y[np.flatnonzero(top)[:wrong]] = 0.5
    assert severities(top, y) == expected


@pytest.mark.parametrize("groups", [2, 8])
def test_groups_that_lie_far_apart_are_no_bands(rng, groups):
    group = rng.integers(groups, size=200)
    assert severities(group, rng.normal(12 * group)) == []


def test_a_response_that_tells_a_few_doses_apart_is_no_map(rng):
    dose = rng.integers(4, size=80)
    assert severities(rng.normal(12 * dose), dose) == []


def test_bands_of_a_label_that_wanders(rng):
    y = np.sin(np.arange(600) / 15) + rng.normal(0, 0.05, 600)
    assert severities(y > 0.2, y, timed=True) == ERROR


def test_bands_of_a_file_that_is_sorted_by_them(rng):
    y = rng.random(600)
    y = y[np.argsort(y > 0.5, kind="stable")]
    assert severities(y > 0.5, y) == ERROR


def test_twenty_points_keep_their_order_by_nature(rng):
    x = rng.permutation(1.25 ** np.arange(20))
    assert severities(x, x * rng.lognormal(0, 0.03, 20)) == []


@pytest.mark.parametrize(
    ("column", "timed", "expected"),
    [
        pytest.param(lambda r, y: growth(r), True, [], id="another total, in time"),
        pytest.param(lambda r, y: growth(r), False, WARNING, id="another total"),
        pytest.param(lambda r, y: 1 + np.arange(200), False, WARNING, id="a rank"),
        pytest.param(lambda r, y: 1800 + np.arange(200), False, [], id="a year"),
    ],
)
def test_columns_that_rise_through_the_file_with_the_label(rng, column, timed, expected):
    y = growth(rng)
    assert severities(column(rng, y), y, timed) == expected


def test_trends_that_pause_together_are_a_map(rng):
    y = growth(rng, 400, moving=0.4)
    assert severities(np.log(y), y, timed=True) == ERROR
    assert severities(growth(rng, 400, moving=0.4), y, timed=True) == []


def test_a_serial_number_in_the_order_of_the_label_of_a_shuffled_file(rng):
    y = pd.Series(rng.random(200))
    assert severities(1800 + y.rank(), y) == ERROR


@pytest.mark.parametrize(
    ("rows", "noise", "expected"), [(300, 0.08, WARNING), (80, 0.08, []), (300, 0.17, [])]
)
def test_a_noisy_copy_needs_many_rows_and_little_noise(rng, rows, noise, expected):
    y = rng.normal(size=rows)
    assert severities(rng.normal(y, noise), y) == expected


def test_a_noisy_copy_in_a_file_sorted_by_the_label(rng):
    y = np.sort(rng.normal(size=400))
    assert severities(rng.normal(y, 0.08), y) == WARNING


def test_a_few_subjects_with_many_rows_make_no_noisy_copy(rng):
    weight, subject = rng.normal(size=35), rng.integers(35, size=300)
    assert severities(weight[subject], rng.normal(weight, 0.08)[subject]) == []


def test_a_few_huge_rows_make_no_noisy_copy(rng):
    y = np.append(rng.normal(size=297), [200, 400, 900])
    assert severities(rng.normal(y, 0.3), y) == []
