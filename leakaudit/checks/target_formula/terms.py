"""The terms that a formula is built from, and how a formula is computed and written."""

from collections.abc import Callable, Collection, Sequence
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from leakaudit.analysis.screening import probe_values
from leakaudit.dataset import ColumnProfile, Frame
from leakaudit.dataset.column import DAY
from leakaudit.results.findings import Severity
from leakaudit.stats.precision import SINGLE_PRECISION

_FEW_VALUES = 20
_MOST_IN_TRIPLES = 6
_FORMS: dict[str, Callable[..., np.ndarray]] = {
    "{}": lambda x: x,
    "log({})": np.log,
    "log1p({})": np.log1p,
    "sqrt({})": np.sqrt,
    "{}.fillna(0)": np.nan_to_num,
    "{} * {}": np.multiply,
    "{} / {}": np.divide,
    "{0} / ({0} + {1})": lambda a, b: a / (a + b),
    "{} * {} * {}": lambda a, b, c: a * b * c,
}
PLAIN, LOG, LOG1P, ROOT, FILLED, PRODUCT, RATIO, SHARE, TRIPLE = _FORMS


def apply(form: str, *inputs: np.ndarray) -> np.ndarray:
    """NaN wherever the result is undefined."""
    result = _FORMS[form](*inputs)
    return result if form == PLAIN else np.where(np.isfinite(result), result, np.nan)


def _unit(column: ColumnProfile) -> int:
    return DAY if column.kind == "date" else 1


def _rounding(column: ColumnProfile, is_label: bool) -> np.ndarray | float:
    """Counts, years and settings fill a regular grid, and were never rounded. A label may be."""
    if column.kind == "date":
        return 0.0
    steps = np.diff(column.levels)
    if not is_label and (len(steps) < _FEW_VALUES or np.ptp(steps) < 1e-6 * steps[0]):
        return 0.0
    return column.step / 2 + SINGLE_PRECISION * np.abs(np.nan_to_num(column.values))


class Term(NamedTuple):
    form: str
    columns: tuple[str, ...]

    def __str__(self) -> str:
        return self.form.format(*self.columns)

    def _inputs(self, frame: Frame) -> list[np.ndarray]:
        return [frame[name].values / _unit(frame[name]) for name in self.columns]

    def values(self, frame: Frame) -> np.ndarray:
        return apply(self.form, *self._inputs(frame))

    def slack(self, frame: Frame, is_label: bool = False) -> np.ndarray:
        """How far the rounding of its columns can have moved the term, in each row."""
        inputs, total = self._inputs(frame), np.zeros(len(frame))
        for index, name in enumerate(self.columns):
            rounding = _rounding(frame[name], is_label)
            moves = [
                apply(self.form, *inputs[:index], inputs[index] + shift, *inputs[index + 1 :])
                for shift in (-rounding, rounding)
            ]
            total += np.fmax(*np.abs(moves - self.values(frame)))
        return total


class Sum(NamedTuple):
    """Terms with their slopes, the one that goes most with the label first."""

    terms: tuple[Term, ...]
    slopes: np.ndarray
    intercept: float = 0.0

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for term in self.terms for name in term.columns))

    def values(self, frame: Frame) -> np.ndarray:
        return self.slopes @ [term.values(frame) for term in self.terms] + self.intercept

    def __str__(self) -> str:
        parts = [*zip(self.slopes.tolist(), map(str, self.terms), strict=True)]
        parts.sort(key=lambda part: part[0] < 0)
        text = ""
        for slope, term in [*parts, *([(self.intercept, "")] if self.intercept else [])]:
            size = f"{abs(slope):.6g}"
            factors = [term] if size == "1" and term else filter(None, [size, term])
            text += f" {'-' if slope < 0 else '+'} {' * '.join(factors)}"
        return text[3:] if text[1] == "+" else f"-{text[3:]}"

    def as_product(self) -> str:
        """A sum of logs, written as the product that it is the log of."""
        scale = f"{np.exp(self.intercept):.4g}"
        text = "" if scale == "1" else f" * {scale}"
        for slope, term in sorted(zip(self.slopes, self.terms, strict=True), key=lambda p: -p[0]):
            size = f"{abs(slope):.4g}"
            power = "" if size == "1" else f"**{size}"
            text += f" {'/' if slope < 0 else '*'} {term.columns[0]}{power}"
        return text[3:] if text[1] == "*" else f"1{text}"


class Formula(NamedTuple):
    severity: Severity
    columns: tuple[str, ...]
    text: str
    message: str
    rows: np.ndarray  # the row numbers on which it holds
    result: Callable[[Frame], np.ndarray]


class Pool(NamedTuple):
    """The columns that may be terms, with their values in the probe rows."""

    names: list[str]
    probe: np.ndarray
    values: np.ndarray  # columns by rows; dates in days

    @classmethod
    def of(cls, frame: Frame, names: list[str], probe: np.ndarray) -> "Pool":
        units = np.array([_unit(frame[name]) for name in names], float)
        return cls(names, probe, probe_values(frame, names, probe) / units[:, None])

    def only(self, names: Collection[str]) -> "Pool":
        wanted = set(names)
        kept = [index for index, name in enumerate(self.names) if name in wanted]
        return Pool([self.names[index] for index in kept], self.probe, self.values[kept])

    def without(self, names: Collection[str]) -> "Pool":
        return self.only(set(self.names) - set(names))

    def terms(self, form: str) -> tuple[list[Term], np.ndarray]:
        """Each column in this form, where that is mostly defined, and the values by rows."""
        values = apply(form, self.values)
        defined = np.isfinite(values).sum(axis=1)
        usable = np.flatnonzero(defined > 0.7 * np.isfinite(self.values).sum(axis=1))
        return [Term(form, (self.names[index],)) for index in usable], values[usable].T

    def interactions(self) -> tuple[list[Term], np.ndarray]:
        """The columns themselves, with their products, ratios and shares."""
        indices = range(len(self.names))
        recipes: list[tuple[str, Sequence[int]]] = [(PLAIN, [index]) for index in indices]
        recipes += [(form, pair) for form in (PRODUCT, SHARE) for pair in combinations(indices, 2)]
        recipes += [(RATIO, pair) for pair in permutations(indices, 2)]
        if len(indices) <= _MOST_IN_TRIPLES:
            recipes += [(TRIPLE, three) for three in combinations(indices, 3)]
        terms = [Term(form, tuple(self.names[i] for i in used)) for form, used in recipes]
        return terms, np.array([apply(form, *self.values[list(used)]) for form, used in recipes]).T
