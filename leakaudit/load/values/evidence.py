"""What a column's cells show about its type, in a small summary that merges."""

import re
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leakaudit.load.values import dates, numbers, strings
from leakaudit.load.values.forms import Form
from leakaudit.load.values.missing import MARKERS

FEW_WORDS = 5
FEW_VALUES = 20
_REGION_CODE = re.compile(r"[A-Z]{2}|EMEA|APAC|LATAM|AMER|ANZ|MEA|ROW")
_PROBE_CELLS = 64


@dataclass(frozen=True)
class Evidence:
    """The sets stop growing once they hold more than a few members."""

    forms: Form = Form.NONE
    values: frozenset[float] = frozenset()  # numbers and times
    words: frozenset[str] = frozenset()  # in lower case
    units: frozenset[str] = frozenset()
    markers: frozenset[str] = frozenset()

    def __or__(self, other: "Evidence") -> "Evidence":
        return Evidence(
            self.forms | other.forms,
            self.values if self.has_many_values else self.values | other.values,
            self.words if self.has_many_words else self.words | other.words,
            self.units if len(self.units) > 1 else self.units | other.units,
            self.markers | other.markers,
        )

    @property
    def has_many_values(self) -> bool:
        return len(self.values) > FEW_VALUES

    @property
    def has_many_words(self) -> bool:
        return len(self.words) > FEW_WORDS

    @property
    def is_settled(self) -> bool:
        """Whether the column is text, whatever else it holds."""
        return self.has_many_words and Form.PROSE in self.forms


def survey(cells: pa.Array) -> Evidence:
    """The evidence in an array of one of the simplified types."""
    if cells.null_count == len(cells):
        return Evidence()
    if cells.type != pa.string():
        return Evidence(typed_form(cells), _some_values(cells))
    if plain := _survey_plain(cells):
        return plain
    distinct = strings.normalize(pc.unique(cells))
    is_marker = strings.is_in(distinct, MARKERS)
    markers = distinct.filter(is_marker).to_pylist()
    rest = strings.masked(distinct, is_marker).drop_null()
    found = (_survey_plain(rest) or _survey_any(rest)) if len(rest) else Evidence()
    return found | Evidence(markers=frozenset(markers))


def typed_form(cells: pa.Array) -> Form:
    if cells.type == dates.TIMESTAMP:
        return Form.DATE
    if cells.type == pa.float64():
        return Form.NUMBER | Form.FRACTION
    return Form.NUMBER | Form.CODE if numbers.is_huge(cells) else Form.NUMBER


def _survey_plain(cells: pa.Array) -> Evidence | None:
    """The evidence where a quick cast reads every cell."""
    for decimal in numbers.DECIMAL_FORM:
        values = numbers.plain_numbers(cells, decimal)
        if values is not None:
            form = numbers.plain_form(cells, values, decimal)
            return None if form is None else Evidence(form, _some_values(values))
    iso = dates.iso_dates(cells)
    return None if iso is None else Evidence(iso[1], _some_values(iso[0]))


def _survey_any(cells: pa.Array) -> Evidence:
    read = numbers.parse_numbers(cells, ".")
    times = dates.parse_dates(strings.masked(cells, pa.array(read.forms > 0)), day_first=False)
    forms = read.forms | times.forms
    values = np.where(read.forms > 0, read.values, times.values.view(np.int64))[forms > 0]
    found = Evidence(
        Form(int(np.bitwise_or.reduce(forms))),
        _some_values(pa.array(values)),
        units=read.units,
    )
    if forms.all():
        return found
    words = cells.filter(pa.array(forms == 0))
    is_prose = not all(_REGION_CODE.fullmatch(word.as_py()) for word in words)
    some = islice(pc.unique(pc.utf8_lower(words)), FEW_WORDS + 1)
    return found | Evidence(
        Form.WORD | Form.PROSE if is_prose else Form.WORD,
        words=frozenset(word.as_py() for word in some),
    )


def _some_values(typed: pa.Array) -> frozenset[float]:
    """The distinct values, or enough of them to show that they are many."""
    distinct = set(_listed(typed.slice(0, _PROBE_CELLS)))
    if len(distinct) <= FEW_VALUES and len(typed) > _PROBE_CELLS:
        distinct = set(_listed(pc.unique(typed).slice(0, _PROBE_CELLS)))
    return frozenset(islice(distinct, FEW_VALUES + 1))


def _listed(typed: pa.Array) -> list[float]:
    numeric = typed.view(pa.int64()) if typed.type == dates.TIMESTAMP else typed
    return [value for value in numeric.to_pylist() if value is not None]
