import numpy as np
import pandas as pd
import pytest

from leakaudit import InputError
from leakaudit.dataset.horizon import Horizon, rows_spanned
from leakaudit.dataset.periods import follows_calendar, months_later


def seconds(dates):
    return ((pd.DatetimeIndex(dates) - pd.Timestamp(0)) / pd.Timedelta("1s")).to_numpy()


@pytest.mark.parametrize("months", [1, 3, 12, 25])
def test_months_follow_the_calendar(months):
    dates = pd.date_range("1968-11-27 09:30", periods=1500)
    expected = seconds(dates + pd.DateOffset(months=months))
    assert months_later(seconds(dates), months).tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("given", "kind", "expected"),
    [
        ("21bars", "date", ("bars", 21)),
        ("1 Bar", "number", ("bars", 1)),
        ("2y", "date", ("months", 24)),
        ("1.5 days", "date", ("span", 129_600)),
        (7, "number", ("span", 7)),
    ],
)
def test_spellings(given, kind, expected):
    assert Horizon.of(given, kind) == Horizon(*expected)


@pytest.mark.parametrize(
    ("given", "kind", "cause"),
    [("2.5bars", "date", "whole"), ("7", "date", "needs a unit"), ("7d", "number", "numbers")],
)
def test_refusals(given, kind, cause):
    with pytest.raises(InputError, match=cause):
        Horizon.of(given, kind)


def test_bars_are_counted_within_each_series_and_go_on_past_its_end():
    time, series = np.array([0, 1, 2, 7, 0, 3, 4, np.nan]), np.array([0, 0, 0, 0, 1, 1, 1, 1])
    ends = Horizon("bars", 2).ends(time, series)
    np.testing.assert_array_equal(ends, [2, 7, 8, 9, 4, 5, 6, np.nan])


@pytest.mark.parametrize("frequency", ["MS", "BMS", pd.offsets.MonthEnd()])
def test_three_months_span_three_monthly_rows(frequency):
    time = seconds(pd.date_range("2001", periods=90, freq=frequency))
    assert rows_spanned(time, np.zeros(90), Horizon.of("3mo", "date").ends(time)) == 3


def test_holidays_and_weekdays_follow_the_calendar_and_promotions_do_not():
    days = pd.date_range("2018", periods=1500)
    holiday = np.isin(days.strftime("%m%d"), ["0101", "0501", "1003", "1225"])
    promotion = np.random.default_rng(0).permutation(holiday)
    found = [
        follows_calendar(1.0 * np.asarray(c), seconds(days))
        for c in (holiday, days.day_of_week, promotion)
    ]
    assert found == [True, True, False]
