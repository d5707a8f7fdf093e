"""Dates and times as people write them, read as timestamps in UTC."""

import re
from datetime import MAXYEAR, MINYEAR
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leakaudit.load.values.forms import Form
from leakaudit.load.values.strings import Shape, shapes

TIMESTAMP = pa.timestamp("us")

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
_DATE_PATTERNS = (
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
# Spares most columns of text the time to compile and try all the patterns.
_COULD_BE_DATE = re.compile(rb"9[-/.]9|9[- ]?q9|(?:%s).*99|9999.[a-z]{3}" % b"|".join(_MONTHS))


class Dates(NamedTuple):
    """For each cell its time and form, NaT and 0 if it is no date."""

    values: np.ndarray
    forms: np.ndarray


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
    values, forms = np.full(len(cells), "NaT", "datetime64[us]"), np.zeros(len(cells), np.int32)
    for shape in shapes(cells, _recognise):
        days, order = _either_order(shape, day_first) if shape.has("first") else _one_order(shape)
        times = days + _time_of_day(shape) - _utc_offset(shape)
        zone = Form.ZONED if shape.has("zone") or shape.has("sign") else Form.LOCAL
        values[shape.rows] = times
        forms[shape.rows] = np.where(np.isnat(times), 0, order | int(Form.DATE | zone))
    return Dates(values, forms)


@cache
def _patterns() -> list[re.Pattern[bytes]]:
    return [re.compile(_WEEKDAY + date + _CLOCK) for date in _DATE_PATTERNS]


@lru_cache(4096)
def _recognise(shape: bytes) -> re.Match[bytes] | None:
    if not _COULD_BE_DATE.search(shape := shape.lower()):
        return None
    return next(filter(None, (pattern.fullmatch(shape) for pattern in _patterns())), None)


def _one_order(shape: Shape) -> tuple[np.ndarray, np.ndarray | int]:
    if shape.has("quarter"):
        month = pa.array(3 * _integers(shape, "quarter") - 2).cast(pa.string())
    elif shape.has("name"):
        month = str(_MONTHS.index(shape.match["name"]) + 1)  # %b would depend on the locale
    else:
        month = shape.field("month")
    return _days(shape, month, "day"), 0


def _either_order(shape: Shape, day_first: bool) -> tuple[np.ndarray, np.ndarray | int]:
    """The days of the likes of 01/02/2024, and the order that each one shows."""
    as_day_first = _days(shape, shape.field("last"), "first")
    as_month_first = _days(shape, shape.field("first"), "last")
    fits_day, fits_month = ~np.isnat(as_day_first), ~np.isnat(as_month_first)
    order = np.select(
        [as_day_first == as_month_first, fits_day & fits_month, fits_day, fits_month],
        [Form.NONE, Form.EITHER_ORDER, Form.DAY_FIRST, Form.MONTH_FIRST],
    )
    return np.where(fits_day & (day_first | ~fits_month), as_day_first, as_month_first), order


def _days(shape: Shape, month: pa.Array | str, day_field: str) -> np.ndarray:
    """Midnight of each day, or NaT where the calendar has no such day."""
    day = shape.field(day_field) if shape.has(day_field) else "1"
    text = pc.binary_join_element_wise(shape.field("year"), month, day, "-").dictionary_encode()
    year = "%y" if shape.match["year"] == b"99" else "%Y"
    days = pc.strptime(text.dictionary, f"{year}-%m-%d", "us", error_is_null=True)
    first, last = _LIKELY_YEARS if isinstance(day, str) else (MINYEAR, MAXYEAR)
    years = pc.year(days).to_numpy(zero_copy_only=False)
    exists = ((first <= years) & (years <= last))[text.indices]
    if shape.has(day_field):  # older versions of pyarrow read February 30 as a day in March
        read = pc.day(days).to_numpy(zero_copy_only=False)
        exists &= read[text.indices] == _integers(shape, day_field)
    return pc.if_else(exists, days.take(text.indices), None).to_numpy(zero_copy_only=False)


def _time_of_day(shape: Shape) -> np.ndarray:
    """Summed, since `strptime` reads neither fractions nor 24:00. NaT where no clock shows it."""
    hour, minute, second = (_integers(shape, name) for name in ("hour", "minute", "second"))
    exists = (hour <= 24) & (minute < 60) & (second <= 60)
    if shape.has("half"):
        hour = hour % 12 + 12 * (shape.match["half"] == b"p")
    micros = _integers(shape, "fraction") * 10 ** (6 - len(shape.match["fraction"] or b""))
    time = hour.astype("m8[h]") + minute.astype("m8[m]") + second.astype("m8[s]")
    return np.where(exists, time + micros.astype("m8[us]"), np.timedelta64("NaT", "us"))


def _utc_offset(shape: Shape) -> np.ndarray:
    minutes = 60 * _integers(shape, "zone_hour") + _integers(shape, "zone_minute")
    sign = -1 if shape.match["sign"] == b"-" else 1
    return (sign * minutes + 60 * _ZONE_HOURS.get(shape.match["zone"], 0)).astype("m8[m]")


def _integers(shape: Shape, name: str) -> np.ndarray:
    """A field's value in each cell, or a single 0 if the shape lacks it."""
    return shape.field(name).cast(pa.int64()).to_numpy() if shape.has(name) else np.zeros(1, int)
