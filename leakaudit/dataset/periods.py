"""Calendar arithmetic on seconds since 1970."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from leakaudit.dataset.column import DAY
from leakaudit.stats.grouping import dense_codes, determines

_HOUR = 3600
WEEK = 7 * DAY
MONTH = 365.25 / 12 * DAY
_MONDAY, _SUNDAY = 3, 4  # days from the start of the week to the first day of 1970
_YEAR_LATER = np.array([364, 365, 366, 371])
# By chance, a quarter of such rare days recur at most.
_RARE_DAYS, _FEWEST_HOLIDAYS, _MOST_HOLIDAYS = 0.07, 4, 0.7


def _counted_in(seconds: np.ndarray, unit: str) -> np.ndarray:
    return seconds.astype("datetime64[s]").astype(f"datetime64[{unit}]")


def months_later(seconds: np.ndarray, months: float) -> np.ndarray:
    """The same day and time, or the month's last day if it has no such day."""
    known = np.nan_to_num(seconds)
    month, day = _counted_in(np.floor(known), "M"), _counted_in(np.floor(known), "D")
    first, last = ((month + int(months) + more).astype("datetime64[D]") - more for more in (0, 1))
    later = np.minimum(first + (day - month), last)
    return seconds + (later - day).astype(float) * DAY + months % 1 * MONTH


def calendar_periods(seconds: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """The name of each kind of period, and the number of the one that each time is in."""
    days, months = seconds // DAY, _counted_in(seconds, "M").astype(int)
    yield from {"minute": seconds // 60, "hour": seconds // _HOUR, "day": days}.items()
    yield from (("week", (days + start) // 7) for start in (_MONDAY, _SUNDAY))
    yield from {"month": months, "quarter": months // 3, "year": months // 12}.items()


def calendar_fields(seconds: np.ndarray) -> Iterator[np.ndarray]:
    """The time of the week, the day of the month, and the day of the year in both its senses."""
    days, months = _counted_in(seconds, "D"), _counted_in(seconds, "M")
    day_of_month = (days - months).astype(int)
    yield seconds % WEEK
    yield day_of_month
    yield 31 * (months.astype(int) % 12) + day_of_month
    yield (days - _counted_in(seconds, "Y")).astype(int)


@lru_cache(4)
def _recurring_fields(packed: bytes) -> tuple[np.ndarray, list[np.ndarray]]:
    """Codes of the times and of each field that repeats. Most columns ask about the same times."""
    moments = dense_codes(seconds := np.frombuffer(packed))
    fields = map(dense_codes, calendar_fields(seconds))
    return moments, [field for field in fields if 1.5 * field.max() <= moments.max()]


def follows_calendar(values: np.ndarray, seconds: np.ndarray) -> bool:
    """Whether the values are a calendar field, or mark holidays. Neither may hold NaN."""
    if not len(values):
        return False
    moments, fields = _recurring_fields(seconds.tobytes())
    if not determines(moments, values):
        return False
    if any(determines(field, values) for field in fields):
        return True
    if np.ptp(seconds) < _YEAR_LATER[-1] * DAY:
        return False
    codes = dense_codes(values)
    is_marked = codes != np.bincount(codes).argmax()
    return 0 < is_marked.mean() < _RARE_DAYS and _recurs_yearly(
        np.unique(seconds[is_marked] // DAY)
    )


def _recurs_yearly(days: np.ndarray) -> bool:
    """On the same date, or on the same weekday in the same week. Easter and the like do not."""
    due = days[days + _YEAR_LATER[-1] <= days.max()]
    again = np.isin(due[:, None] + _YEAR_LATER, days).any(axis=1)
    return len(due) >= _FEWEST_HOLIDAYS and bool(again.mean() >= _MOST_HOLIDAYS)
