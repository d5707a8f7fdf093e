"""Dates and times as people write them, read as microseconds since 1970 in UTC."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from leakaudit.load.values import strings
from leakaudit.load.values.forms import Form

TIMESTAMP = pa.timestamp("us")

_SECOND = 1_000_000
_MINUTE, _HOUR, _DAY = 60 * _SECOND, 3_600 * _SECOND, 86_400 * _SECOND
_CENTURY_PIVOT = 69  # as in POSIX: 69 is 1969 and 68 is 2068
_LIKELY_YEARS = 1800, 2200  # without a day, any other number is more likely part of a code
_PROBE_CELLS = 16
_MONTHS = (
    *(b"jan", b"feb", b"mar", b"apr", b"may", b"jun"),
    *(b"jul", b"aug", b"sep", b"oct", b"nov", b"dec"),
)
_ZONE_HOURS = {b"z": 0, b"utc": 0, b"gmt": 0, b"cet": 1, b"cest": 2, b"eet": 2, b"eest": 3}
_ZONE_HOURS |= {b"est": -5, b"edt": -4, b"cst": -6, b"cdt": -5, b"mst": -7, b"mdt": -6}
_ZONE_HOURS |= {b"pst": -8, b"pdt": -7, b"bst": 1, b"jst": 9}

_NAME = rb"(?P<name>%s)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?" % b"|".join(_MONTHS)
_DAY_OF_MONTH = rb"(?P<day>99?)(?:st|nd|rd|th)?"
_LAYOUTS = (
    rb"(?P<year>9999)(?P<mark>[-/.])(?P<month>99?)(?P=mark)(?P<day>99?)",
    rb"(?P<first>99?)(?P<mark>[-/.])(?P<last>99?)(?P=mark)(?P<year>9999|(?<!\.9\.)99)",
    rb"%s[-. /]*%s[-., /]*(?P<year>9999|99)" % (_DAY_OF_MONTH, _NAME),
    rb"%s[-. /]+%s[-, /]+(?P<year>9999|99)" % (_NAME, _DAY_OF_MONTH),
    rb"(?P<year>9999)[- /]%s(?:[- /]%s)?" % (_NAME, _DAY_OF_MONTH),
    rb"%s[-., /]+(?P<year>9999)" % _NAME,
    rb"(?P<year>9999)[-/](?P<month>99)",
    rb"(?P<month>99?)/(?P<year>9999)",
    rb"(?P<year>9999)[- ]?q(?P<quarter>9)",
)
_WEEKDAY = rb"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = (
    rb"(?:(?:t|,? +|:)(?P<hour>99?)[:.](?P<minute>99)"
    rb"(?:[:.](?P<second>99)(?:[.,](?P<fraction>9{1,6})9*)?)? ?(?:(?P<half>[ap])\.?m\.?)?"
    rb" ?(?P<zone>%s)? ?(?:(?P<sign>[-+])(?P<zone_hour>99?)(?::?(?P<zone_minute>99))?)?"
    rb"(?:\[[^]]*\])?)?" % b"|".join(_ZONE_HOURS)
)
# Spares most columns of text the time to compile and try all the layouts.
_COULD_BE_DATE = re.compile(rb"9[-/.]9|9[- ]?q9|(?:%s).*99|9999.[a-z]{3}" % b"|".join(_MONTHS))


class Dates(NamedTuple):
    """For each cell its time and form; the form is 0 if it is no date."""

    values: np.ndarray
    forms: np.ndarray


class _Fields(NamedTuple):
    """The cells of one shape."""

    shape: re.Match[bytes]
    text: np.ndarray

    def has(self, name: str) -> bool:
        return name in self.shape.re.groupindex and self.shape[name] is not None

    def number(self, name: str, default: int = 0) -> np.ndarray:
        if not self.has(name):
            return np.full(len(self.text), default)
        digits = self.text[:, slice(*self.shape.span(name))] - ord("0")
        return digits @ 10 ** np.arange(digits.shape[1])[::-1]


def iso_dates(cells: pa.Array) -> tuple[pa.Array, Form] | None:
    """The cells as timestamps, if all are in ISO 8601 and all or none name a time zone."""
    for kind, form in (TIMESTAMP, Form.LOCAL), (pa.timestamp("us", "UTC"), Form.ZONED):
        try:
            cells.slice(0, _PROBE_CELLS).cast(kind)  # Arrow is slow to fail on many
            return cells.cast(kind).cast(TIMESTAMP), Form.DATE | form
        except pa.ArrowInvalid:
            continue
    return None


def parse_dates(cells: pa.Array, day_first: bool) -> Dates:
    """Read each cell that is a date. `day_first` matters only for the likes of 01/02/2024."""
    values, forms = np.zeros(len(cells), np.int64), np.zeros(len(cells), np.int32)
    for shape, rows, text in strings.shapes(cells, _recognise):
        fields = _Fields(shape, text)
        days, day_forms = _calendar(fields, day_first)
        clock, is_time = _clock(fields)
        zone = Form.ZONED if fields.has("zone") or fields.has("sign") else Form.LOCAL
        values[rows] = days * _DAY + clock - _zone_offset(fields)
        forms[rows] = np.where(is_time & (day_forms > 0), day_forms | int(zone), 0)
    return Dates(values, forms)


@cache
def _patterns() -> list[re.Pattern[bytes]]:
    return [re.compile(_WEEKDAY + layout + _CLOCK) for layout in _LAYOUTS]


@lru_cache(4096)
def _recognise(shape: bytes) -> re.Match[bytes] | None:
    if not _COULD_BE_DATE.search(shape := shape.lower()):
        return None
    return next(filter(None, (pattern.fullmatch(shape) for pattern in _patterns())), None)


def _calendar(fields: _Fields, day_first: bool) -> tuple[np.ndarray, np.ndarray]:
    """Days since 1970, and each cell's form, which is 0 where there is no such day."""
    year = fields.number("year")
    if fields.shape["year"] == b"99":
        year += np.where(year < _CENTURY_PIVOT, 2000, 1900)
    if fields.has("first"):
        return _either_order(year, fields.number("first"), fields.number("last"), day_first)
    days, exists = _days(year, _month(fields), fields.number("day", 1))
    if not fields.has("day"):
        exists &= (_LIKELY_YEARS[0] <= year) & (year <= _LIKELY_YEARS[1])
    return days, exists * int(Form.DATE)


def _month(fields: _Fields) -> np.ndarray:
    if fields.has("quarter"):
        return 3 * fields.number("quarter") - 2
    return fields.number(
        "month", _MONTHS.index(fields.shape["name"]) + 1 if fields.has("name") else 0
    )


def _either_order(
    year: np.ndarray, first: np.ndarray, last: np.ndarray, day_first: bool
) -> tuple[np.ndarray, np.ndarray]:
    as_day_first, fits_day = _days(year, last, first)
    as_month_first, fits_month = _days(year, first, last)
    orders = [Form.NONE, Form.EITHER_ORDER, Form.DAY_FIRST, Form.MONTH_FIRST]
    forms = np.select(
        [fits_day & (first == last), fits_day & fits_month, fits_day, fits_month],
        [int(Form.DATE | order) for order in orders],
    )
    return np.where(fits_day & (day_first | ~fits_month), as_day_first, as_month_first), forms


def _days(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Days since 1970, and whether the calendar has such a day."""
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    bounds = months, months + np.timedelta64(1, "M")
    start, end = (bound.astype("datetime64[D]").astype(np.int64) for bound in bounds)
    exists = (year >= 1) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
    return start + day - 1, exists


def _clock(fields: _Fields) -> tuple[np.ndarray, np.ndarray]:
    """Microseconds since midnight, and whether a clock can show that time."""
    hour, minute, second = map(fields.number, ("hour", "minute", "second"))
    exists = (hour <= 24) & (minute < 60) & (second <= 60)
    if fields.has("half"):
        hour = hour % 12 + 12 * (fields.shape["half"] == b"p")
    fraction = fields.number("fraction") * _SECOND // 10 ** len(fields.shape["fraction"] or b"")
    return hour * _HOUR + minute * _MINUTE + second * _SECOND + fraction, exists


def _zone_offset(fields: _Fields) -> np.ndarray:
    offset = fields.number("zone_hour") * _HOUR + fields.number("zone_minute") * _MINUTE
    sign = -1 if fields.shape["sign"] == b"-" else 1
    return sign * offset + _ZONE_HOURS.get(fields.shape["zone"], 0) * _HOUR
