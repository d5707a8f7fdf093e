"""When each row's label is settled: after a span, calendar months or bars, or as a column says."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from leakaudit.dataset.column import DAY, Kind
from leakaudit.dataset.periods import MONTH, months_later
from leakaudit.errors import InputError

_SECONDS = {
    "s sec second": 1,
    "min minute": 60,
    "h hr hour": 3600,
    "d day": DAY,
    "w wk week": 7 * DAY,
}
_MONTHS = {"mo month": 1, "y yr year": 12}
_UNITS: dict[str, tuple["Unit", float]] = {
    **{name: ("span", size) for names, size in _SECONDS.items() for name in names.split()},
    **{name: ("months", size) for names, size in _MONTHS.items() for name in names.split()},
    "bar": ("bars", 1),
}
_SLACK = 0.1  # of the horizon: a month's first trading day may be its fourth

Unit = Literal["span", "months", "bars", "column"]


@dataclass(frozen=True)
class Horizon:
    unit: Unit
    length: float = 0  # a span is in the units of the time column's `values`
    column: str | None = None

    @classmethod
    def of(cls, given: str | float, time_kind: Kind) -> "Horizon":
        match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([a-z]*)", str(given).strip().lower())
        number, name = (float(match[1]), match[2]) if match else (0.0, "?")
        unit, size = _UNITS.get(name) or _UNITS.get(name.removesuffix("s"), ("span", 0))
        if unit == "bars":
            if not number.is_integer():
                raise InputError(f"--horizon '{given}' must be a whole number of bars.")
            return cls(unit, number)
        if time_kind == "number":
            if name:
                raise InputError(
                    f"The time column holds numbers, so --horizon '{given}' must be one, or bars."
                )
            return cls("span", number)
        if not size:
            raise InputError(
                f"The time column holds dates, so --horizon '{given}' needs a unit, as in 20d. "
                "The units are s, min, h, d, w, mo, y and bars."
            )
        return cls(unit, number * size)

    def __bool__(self) -> bool:
        return bool(self.length or self.column)

    def ends(
        self, time: np.ndarray, series: np.ndarray | None = None, stated: np.ndarray | None = None
    ) -> np.ndarray:
        """For each row. Bars are counted within `series`, and `stated` is the column's values."""
        if self.unit == "column":
            assert stated is not None
            return np.fmax(stated, time) + 0 * time
        if self.unit == "bars":
            return _bars_later(time, np.zeros(len(time)) if series is None else series, self.length)
        if self.unit == "months":
            return months_later(time, self.length) - _slack(time, self.length * MONTH)
        return time + self.length

    def slack(self, time: np.ndarray) -> float:
        """By how much a lag may fall short of a span, as where the clocks have changed."""
        return _slack(time, self.length) if self.unit == "span" else 0


def _usual_step(time: np.ndarray) -> float:
    steps = np.diff(np.unique(time[~np.isnan(time)]))
    return float(np.median(steps)) if len(steps) else 0


def _slack(time: np.ndarray, span: float) -> float:
    return min(_usual_step(time) / 2, _SLACK * span)


def _in_order(time: np.ndarray, series: np.ndarray) -> np.ndarray:
    """Keys that sort by series and then by time, as complex numbers do by the real part first."""
    return series + 1j * time


def _bars_later(time: np.ndarray, series: np.ndarray, count: float) -> np.ndarray:
    """Past the end of a series, its bars are taken to go on at the usual pace."""
    known, ends = ~np.isnan(time), np.full(len(time), np.nan)
    bars, own = np.unique(_in_order(time[known], series[known]), return_inverse=True)
    last = np.searchsorted(bars.real, bars.real, "right") - 1
    wanted = np.arange(len(bars)) + count
    reached = np.minimum(wanted, last).astype(int)
    ends[known] = (bars.imag[reached] + (wanted - reached) * _usual_step(time))[own]
    return ends


def rows_spanned(time: np.ndarray, series: np.ndarray, ends: np.ndarray) -> int:
    """The shortest shift within a series that always reaches a settled label. At least 1."""
    known = ~np.isnan(time + ends)
    keys, until = (_in_order(each[known], series[known]) for each in (time, ends))
    order = np.argsort(keys, kind="stable")
    while_open = np.searchsorted(keys[order], until[order]) - np.arange(len(order))
    return int(while_open.max(initial=1))
