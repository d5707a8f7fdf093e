"""What the steps of the search share, and what they return."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.candidate import Thresholds
from leakaudit.analysis.impact.repair import Values
from leakaudit.analysis.screening import (
    in_order,
    independent,
    natural_rows,
    probe_rows,
    probe_values,
    shortlist,
    strongest,
)
from leakaudit.dataset import Dataset, Frame
from leakaudit.dataset.column import Column, as_floats
from leakaudit.results.findings import Chart, Severity
from leakaudit.stats.association import label_columns
from leakaudit.stats.bands import balanced_error, changes, class_weights
from leakaudit.stats.linear import left_out_predictions

FEW_LEVELS = 30
AMPLE_ROWS = 100  # in a smaller table, a strong honest predictor is often perfect by luck
FEWEST_IN_CLASS = 10
STRAYS_IN_LEVEL = 0.05  # mistyped labels fall unevenly, so one level may hold this share
CROWDED = 2.5  # rows expected across a cut: suspicious if none is, though short of proof
EXPLAINED = 0.08  # of the label's variance; a region that explains less hardly moves a score
_MOST_COLUMNS = 300
_PROBE_ROWS = 1000
_MOST_RIVALS = 60
_DEFAULT_SHARE = 0.2  # a value this common may stand for "nothing happened"


class ProxyCandidate(NamedTuple):
    severity: Severity
    pattern: str  # candidates with the same pattern and severity become one finding
    columns: tuple[str, ...]
    message: str
    rows: np.ndarray  # the row numbers whose label is given away
    evidence: Mapping[str, Any] = {}
    chart: Chart | None = None
    exposed: Callable[[Frame], Values] | None = None
    values: tuple[str, ...] = ()


class Partition(NamedTuple):
    """A coarse binning of a column. For "missing" and "default", 1 marks the filled-in rows."""

    name: str
    by: Literal["levels", "missing", "default"]
    codes: np.ndarray
    states: tuple[str, str] = ("missing", "filled in")  # what 0 and 1 mean for "missing"

    @property
    def subject(self) -> str:
        return {
            "levels": self.name,
            "missing": f"Whether {self.name} is {self.states[1]}",
            "default": f"Whether {self.name} has its commonest value",
        }[self.by]


def _infinities(column: Column) -> Iterator[Partition]:
    """They are no values to rank or cut, but like missing ones they record an event."""
    if column.kind != "number" or not (column.present & np.isnan(column.values)).any():
        return
    values = as_floats(column.array)
    kinds = {"infinite": np.isinf(values)}
    if np.isposinf(values).any() and np.isneginf(values).any():
        kinds["infinite and positive"] = np.isposinf(values)
    for state, marked in kinds.items():
        yield Partition(column.name, "missing", marked.astype(int), (f"not {state}", state))


class ProxySearch:
    def __init__(
        self, data: Dataset, limits: Thresholds, rng: Generator, rivals: Sequence[str] | None = None
    ) -> None:
        """`rivals` are the columns that the features are compared with, if not each other."""
        self.rivals = data.features if rivals is None else rivals
        self.data, self.limits, self.frame = data, limits, data.labelled
        self.target = str(data.roles.target)
        self.names = shortlist(data, data.features, _MOST_COLUMNS)
        self.probe = probe_rows(data, _PROBE_ROWS, rng)
        self.probed = probe_values(self.frame, self.names, self.probe)
        self.classes = self.frame.y.astype(int) if data.has_classes else np.zeros(0, int)
        self.numbers = np.flatnonzero([self.frame[name].kind != "text" for name in self.names])
        self.ascending = np.argsort(np.nan_to_num(self.probed, nan=np.inf), axis=1)
        ordered = np.take_along_axis(self.probed, self.ascending, axis=1)
        self.levels_probed = 1 + (np.diff(ordered) > 0).sum(axis=1)
        self.partitions = [
            partition
            for name, ascending in zip(self.names, ordered, strict=True)
            for partition in self._partitions(name, ascending[~np.isnan(ascending)])
        ]

    def _partitions(self, name: str, ascending: np.ndarray) -> Iterator[Partition]:
        column = self.frame[name]
        if 0 < column.array.null_count < len(self.frame):
            yield Partition(name, "missing", column.present.astype(int))
        yield from _infinities(column)
        if not len(ascending):
            return
        # The probe is asked first, to save sorting every row of a measurement.
        if changes(ascending) < FEW_LEVELS and 1 < column.distinct <= FEW_LEVELS:
            yield Partition(name, "levels", column.codes)
        starts = np.flatnonzero(np.diff(ascending, prepend=-np.inf))
        counts = np.diff(starts, append=len(ascending))
        if counts.max() >= _DEFAULT_SHARE * len(ascending) and column.distinct > 2:
            filled = column.present & (column.values != ascending[starts[counts.argmax()]])
            yield Partition(name, "default", filled.astype(int))

    @cached_property
    def independent(self) -> np.ndarray:
        return independent(self.frame)

    @cached_property
    def natural(self) -> np.ndarray:
        return natural_rows(self.data)

    @cached_property
    def order(self) -> np.ndarray:
        return in_order(self.frame)

    def is_rare(self, chance: float) -> bool:
        """Whether luck is ruled out, given how many columns and classifiers were tried."""
        return chance * 3 * len(self.data.features) < self.limits["alpha"]

    def is_sharp(self, crossings: float) -> bool:
        """Whether so many rows should overlap that seeing none rules out honest classes."""
        return crossings * self.independent.mean() >= -np.log(self.limits["alpha"])

    def comes_in_spells(self, codes: np.ndarray) -> bool:
        """Whether each code holds for a stretch or two, as in a sorted file or along a trend."""
        return changes(codes[self.order]) <= 2 * len(np.unique(codes))

    def rival_guess(self, classes: np.ndarray, excluded: Collection[str]) -> np.ndarray | None:
        """Each probe row's class by a linear model of the other columns, if there are any."""
        rest = [name for name in self.rivals if name not in excluded]
        if not rest:
            return None
        terms = [t for name in strongest(self.data, rest, _MOST_RIVALS) for t in self._terms(name)]
        probed = classes[self.probe]
        indicators = label_columns(probed, classes=True)
        scores = left_out_predictions(np.array(terms).T, indicators, class_weights(probed))
        return probed[indicators.argmax(axis=0)][scores.argmax(axis=1)]

    def rival_error(self, classes: np.ndarray, excluded: Collection[str]) -> float:
        """The balanced error of that model; NaN without one."""
        guess = self.rival_guess(classes, excluded)
        return np.nan if guess is None else balanced_error(guess, classes[self.probe])

    def _terms(self, name: str) -> list[np.ndarray]:
        column = self.frame[name]
        if column.kind == "text" and column.distinct <= FEW_LEVELS:  # more would be slow
            return [column.codes[self.probe] == code for code in range(column.distinct + 1)]
        return [column.values[self.probe], column.ranks[self.probe], column.present[self.probe]]

    def counted(self, rows: int) -> str:
        """A number of rows, marked where they are not all that the table has."""
        noun = "sampled rows" if self.data.sampled else "rows"
        return f"{rows:,} {noun}{' that have a value' if rows < len(self.frame) else ''}"

    def rows(self, mask: np.ndarray) -> str:
        return f"{int(mask.sum()):,} {'sampled rows' if self.data.sampled else 'rows'}"

    def matches(self, right: np.ndarray) -> str:
        return f"{int(right.sum()):,} of {self.counted(len(right))}"
