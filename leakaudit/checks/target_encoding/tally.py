"""The label statistics of each category, beside the code that the category was given."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from leakaudit.dataset import Frame
from leakaudit.dataset.coverage import Coverage
from leakaudit.stats.grouping import group_means, representatives

_MOST_CLASSES = 12
_TINY_CATEGORY = 4
_BALANCED_SHARE = 0.75
_SQRT_TWO_PI = 2.5066
_LOGGED = "log1p of the label"


@dataclass(frozen=True)
class Outcomes:
    """The label in one of the numeric forms that an encoder averages."""

    values: np.ndarray
    step: float  # the grid that the values lie on; 0 if none
    is_indicator: bool = False
    form: str = "label"
    code: int = 0  # of the class that is indicated

    def of(self, frame: Frame) -> np.ndarray:
        """The same form of the label, for other rows."""
        if self.is_indicator:
            return (frame.y == self.code).astype(float)
        return np.log1p(frame.y.clip(0)) if self.form == _LOGGED else frame.y


class Overall(NamedTuple):
    """The label over all the rows that an encoder was fitted on, which is what it shrinks to."""

    mean: float
    variance: float
    rows: int


def label_forms(frame: Frame, coverage: Coverage) -> list[Outcomes]:
    assert frame.label is not None
    column, forms = frame[frame.label.name], []
    if frame.label.task == "numeric":
        forms.append(Outcomes(frame.y, column.step))
        if frame.y.min() >= 0:
            forms.append(Outcomes(np.log1p(frame.y), 0, form=_LOGGED))
        return forms
    counts = np.bincount(frame.y.astype(int))
    commonest = coverage.first(np.argsort(-counts).tolist(), _MOST_CLASSES, "classes")
    for code in sorted(commonest, reverse=True):
        form = "label" if frame.label.task == "binary" else "share of one class"
        forms.append(Outcomes((frame.y == code).astype(float), 1, True, form, code))
    if not np.array_equal(column.values, forms[0].values):
        forms.append(Outcomes(column.values, column.step))
    return forms


@dataclass(frozen=True)
class Tally:
    """Categories of the rows that an encoder may have been fitted on."""

    category: np.ndarray  # of each row
    row_codes: np.ndarray
    outcomes: Outcomes
    overall: Overall
    scored_rows: np.ndarray  # a mask of the rows whose labels the code must not know
    keyed: bool  # False where categories are told apart only by their codes, and so may be pooled

    @cached_property
    def code(self) -> np.ndarray:
        return self.row_codes[representatives(self.category)]

    @cached_property
    def size(self) -> np.ndarray:
        return np.bincount(self.category)

    @cached_property
    def scored(self) -> np.ndarray:
        return np.bincount(self.category, self.scored_rows)

    @cached_property
    def mean(self) -> np.ndarray:
        return group_means(self.category, self.outcomes.values)

    @cached_property
    def median(self) -> np.ndarray:
        ordered = self.outcomes.values[np.lexsort((self.outcomes.values, self.category))]
        start = np.cumsum(self.size) - self.size
        return (ordered[start + (self.size - 1) // 2] + ordered[start + self.size // 2]) / 2

    @cached_property
    def variance(self) -> np.ndarray:
        distance = self.outcomes.values - self.mean[self.category]
        variance = group_means(self.category, distance**2)
        return np.where(variance > (1e-12 * self.mean) ** 2, variance, 0)

    @cached_property
    def noise(self) -> np.ndarray:
        """How far each mean would move if the scored rows drew their labels again."""
        return np.sqrt(self.variance * self.scored) / self.size

    @property
    def is_balanced(self) -> bool:
        """Whether most categories have the same size."""
        return bool(np.bincount(self.size).max() > _BALANCED_SHARE * len(self.size))

    def chance_within(self, width: np.ndarray) -> np.ndarray:
        """An upper bound on the chance that each redrawn mean lands in a range this wide."""
        return np.fmin(1, width / (_SQRT_TWO_PI * self.noise))

    def unpooled_size(self) -> np.ndarray:
        """The size of the true categories, as far as the tally shows it.

        Categories that share a code share a rate, so the rate's lowest terms give their size.
        """
        if self.keyed or not self.outcomes.is_indicator:
            return self.size
        lowest_terms = self.size // np.gcd(self.size, np.rint(self.mean * self.size).astype(int))
        mixed = self.variance > 0
        # A pure code is one large category or many tiny ones; the mixed codes tell which.
        tiny = mixed.any() and lowest_terms[mixed].min() <= _TINY_CATEGORY
        return np.where(mixed | tiny, lowest_terms, self.size)


@dataclass(frozen=True)
class Match:
    """How a column was made from the labels."""

    recipe: str  # completes "x is ... of its category"
    neg_log_p: float  # minus the log of the chance that an honest column does as well
    reproduced: np.ndarray  # a mask over the tally's rows
    category_sizes: np.ndarray  # for each of those rows
    leaves_own_label_out: bool = False
    row_by_row: bool = True  # False where only the column as a whole was tested
