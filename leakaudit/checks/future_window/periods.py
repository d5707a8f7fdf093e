"""Calendar arithmetic on seconds since 1970."""

from collections.abc import Iterator

import numpy as np

from leakaudit.dataset.column import DAY

_HOUR = 3600
WEEK = 7 * DAY
_MONDAY, _SUNDAY = 3, 4  # days from the start of the week to the first day of 1970


def _counted_in(seconds: np.ndarray, unit: str) -> np.ndarray:
    return seconds.astype("datetime64[s]").astype(f"datetime64[{unit}]")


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
