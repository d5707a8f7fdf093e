"""The steps of future-window, where a whole table would be contrived."""

import numpy as np
import pandas as pd
import pytest

from leakaudit.checks.future_window.label import first_row_read
from leakaudit.checks.future_window.measures import ALONE
from leakaudit.checks.future_window.proof import Recipe, prove
from leakaudit.checks.future_window.signals import Signal
from leakaudit.checks.future_window.timeline import HOLE, Timeline
from leakaudit.checks.future_window.timelines import timelines
from leakaudit.checks.future_window.windows import lead_recipe, window_recipe
from leakaudit.commands.job import prepare
from tests.checks.test_future_window_guards import PRICE, ROWS, daily, draws, noise, undated

MEASURES = {measure.statistic: measure for measure in ALONE}


@pytest.fixture(autouse=True)
def quiet_floats():
    with np.errstate(all="ignore"):  # as in the engine
        yield


def dataset(table, **options):
    options |= {"time": "day"} if "day" in table else {}
    with prepare({"data": table, "target": "y"} | options).dataset() as data:
        return data


def timeline(table, *keys):
    return Timeline.of(dataset(table).ordered_sample, *keys)


def signals(table, *names):
    line = timeline(table)
    return [Signal.of(line, name) for name in names]


def at_times(times, **columns):
    return undated(a=noise(0, len(times))).assign(day=times, **columns)


def test_only_a_file_that_runs_backwards_has_its_ties_reversed():
    def order(times):
        return timeline(at_times(times)).positions.tolist()

    assert order([2, 2, 1, 1]) == [3, 2, 1, 0]
    assert order([2, 2, 1, 3]) == [2, 0, 1, 3]
    assert order([1, 1, 1, 1]) == [0, 1, 2, 3]


def test_a_missing_tick_becomes_a_hole():
    clock = timeline(at_times([0, 1, 3, 4])).on_the_clock()
    assert clock.positions.tolist() == [0, 1, HOLE, 2, 3]


@pytest.mark.parametrize(
    "times",
    [[0, 1, 2, 3], [0, 1, 2, 900], [0, 2, 5, 9], [0, 0, 1, 3], pd.bdate_range("2020", periods=30)],
    ids=["no holes", "mostly holes", "no grid", "ties", "weekends"],
)
def test_other_times_have_no_clock(times):
    line = timeline(at_times(times))
    with np.errstate(all="raise"):
        assert line.on_the_clock() is None


def test_series_of_one_row_have_no_clock():
    assert timeline(at_times([0, 1, 3], shop=list("abc")), "shop").on_the_clock() is None


ROW = np.arange(ROWS)
KEYS = {
    "a panel": (at_times(ROW // 5, k=ROW % 5), ["k"]),
    "times that do not repeat": (at_times(ROW, k=ROW % 5), []),
    "each value at few of the times": (at_times(ROW // 2, k=ROW % 75), []),
    "stacked": (undated(k=ROW // 30), ["k"]),
    "constant": (undated(k=np.ones(ROWS, int), a=noise(0)), []),
}


@pytest.mark.parametrize("name", KEYS)
def test_which_columns_name_the_series(name):
    table, keys = KEYS[name]
    assert [line.keys for line in timelines(dataset(table))] == [*zip(keys), ()]


def test_ids_do_not_crowd_out_the_series():
    table = undated(k=ROW // 30, id=ROW, code=ROW + 1000)
    assert [line.keys for line in timelines(dataset(table))] == [("k",), ()]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (undated(a=noise(0).sort_values().values), True),
        (daily(a=noise(0).abs().cumsum()), False),
        (daily(a=pd.Series(ROW).groupby((noise(0) > 1.3).cumsum()).cumcount()), True),
        (daily(a=PRICE), False),
    ],
    ids=["a sort key", "a running total", "a counter that restarts", "under a year of days"],
)
def test_whose_future_is_known(table, expected):
    assert signals(table, "a")[0].foreseeable == expected


def test_positive_amounts_are_not_the_changes_of_a_dropped_column():
    amount, change = signals(daily(a=noise(0).abs(), b=noise(0)), "a", "b")
    assert not list(amount.levels_behind())
    assert [each.phrase for each in change.levels_behind()] == ["the running total of b"]


@pytest.mark.parametrize(
    ("differenced", "statistic", "offsets", "shape"),
    [
        (False, "sum", [1, 2, 3], "forward"),
        (True, "maximum", [1, 2, 3], "forward"),
        (True, "sum", [1, 2, 3], "shift"),  # the difference of two values
        (False, "mean", [-1, 0], "shift"),
    ],
)
def test_the_shape_of_a_window(differenced, statistic, offsets, shape):
    (price,) = signals(daily(a=PRICE), "a")
    source = next(price.forms_of_a_level()) if differenced else price
    assert window_recipe(source, MEASURES[statistic], np.array(offsets)).shape == shape


def test_the_maximum_of_one_row_is_a_plain_lead():
    x, source = signals(daily(x=PRICE.shift(-2), a=PRICE), "x", "a")
    assert prove(x, window_recipe(source, MEASURES["maximum"], np.array([2])))


@pytest.mark.parametrize(
    ("source", "label", "expected"),
    [
        (PRICE, PRICE.shift(-4), 4),
        (PRICE.where(ROW < 52), PRICE.shift(-20), 0),
        (PRICE * 0, PRICE, 0),
    ],
    ids=["a lead", "few rows have the later value", "a constant"],
)
def test_the_row_that_the_label_reads(source, label, expected):
    assert first_row_read(*signals(daily(y=label, a=source), "y", "a"), False) == expected


def test_a_source_that_ends_before_the_labels_begin():
    table = daily(y=(PRICE.diff() > 0).astype(int).where(ROW >= 100), a=PRICE.where(ROW < 100))
    assert first_row_read(*signals(table, "y", "a"), True) == 0


LOAD = noise(0).round(3)
SPOILED = ROW % 5 == 0


def partly(made, otherwise=LOAD + 9):
    """As if a fifth of the windows had lost a row."""
    return made.mask(SPOILED, otherwise)


@pytest.mark.parametrize(
    ("table", "proven"),
    [
        (daily(x=partly(LOAD.shift(-2)), a=LOAD), True),
        (undated(x=partly(LOAD.shift(-2)), a=LOAD), False),
        (at_times(ROW // 2, x=partly(LOAD.shift(-2)), a=LOAD), False),
        (daily(x=(LOAD.shift(-2) + 0.003 * noise(1)).round(3), a=LOAD), False),
    ],
    ids=["dated", "in file order", "tied times", "near misses"],
)
def test_a_partial_match_counts_only_if_it_is_sharp_and_the_order_is_sure(table, proven):
    x, source = signals(table, "x", "a")
    assert bool(prove(x, lead_recipe(source, 2))) == proven


def test_a_maximum_often_matches_by_luck_so_part_of_the_rows_is_not_enough():
    x, source = signals(daily(x=partly(LOAD.rolling(3, center=True).max()), a=LOAD), "x", "a")
    assert not prove(x, window_recipe(source, MEASURES["maximum"], np.arange(-1, 2)))


def copy_of(source, *rivals):
    computes = tuple(lambda _, at, rival=rival: np.asarray(rival)[at] for rival in rivals)
    return Recipe(source, "", "shift", lambda values, at: values[at], computes, offsets=(1,))


STEPS = draws(np.linspace(0, 9, 9001).round(3), 5)


@pytest.mark.parametrize(
    ("wrong", "proven"),
    [(ROW < 0, True), (ROW % 10 == 0, False), (ROW % 5 == 3, False)],
    ids=["nowhere", "at half of the changes", "between the changes"],
)
def test_a_match_must_hold_at_the_changes_and_between_them(wrong, proven):
    x, source = signals(undated(x=STEPS.mask(wrong, LOAD), a=STEPS), "x", "a")
    assert bool(prove(x, copy_of(source))) == proven


def test_a_rare_flag_matches_any_other_by_chance():
    x, source = signals(undated(x=1 * (ROW == 99), a=1 * (ROW == 100)), "x", "a")
    assert not prove(x, lead_recipe(source, 1))


@pytest.mark.parametrize(
    ("name", "rows", "proven"), [("y", 40, True), ("y", 5, False), ("a", 40, False)]
)
def test_only_for_a_label_may_the_past_fail_just_between_changes(name, rows, proven):
    x, source = signals(undated(x=STEPS, **{name: STEPS}), "x", name)
    rival = STEPS.mask((ROW % 5 == 3) & (5 * rows > ROW), LOAD)
    assert bool(prove(x, copy_of(source, rival))) == proven
