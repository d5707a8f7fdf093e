"""Fills that differ from row to row, from a model that was given the label.

An honest imputer makes its rows a function of the other columns, so that the label adds nothing
there. One that had the label ties its rows to it more closely than the measured rows are tied. The
filled rows show by their extra decimals, or as the tight part of a regression.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.screening import natural_rows
from leakaudit.checks.target_imputation.design import (
    FEWEST_VALUES,
    ROWS_PER_TERM,
    SIGMAS,
    Design,
    off_grid,
)
from leakaudit.checks.target_imputation.fills import Fill
from leakaudit.dataset import Dataset
from leakaudit.stats.association import standardised
from leakaudit.stats.bands import is_scattered
from leakaudit.stats.grouping import representatives
from leakaudit.stats.mixture import Mixture, heavy_tailed_fit, tight_and_loose, weighted_fit
from leakaudit.stats.neighbours import exact_neighbours
from leakaudit.stats.precision import SIX_DIGITS

_FEWEST_ROWS = 150
_PILE = 0.03  # of the rows: one value lies on a plane by itself
_MOST_FILLED = 0.85  # of the rows; more is a formula
_OPEN = 0.25  # of the label's variance: where the other columns leave less, any fill goes with it
_EXACT = 0.003  # of the spread of the filled values
_ROUGHEST = 0.05  # of the column's spread: what rounding may hide in an exact fit
_AT_RANDOM = 0.05  # how much of being tight the other columns may explain
_SMALLEST_BELL, _SKEW = 0.15, 0.5
_TIGHT = 0.55  # of the spread of the rest
_TWO_PARTS = 1  # a log likelihood ratio
_TIED = 0.15  # of what the other columns leave of the filled values
_VARIED = 0.2  # of the label's variance in the rest
_FORMULA = 0.7  # a column that follows the label so well in the rest is a term of it
_ROUND = 5e-4  # a looser match to two digits is often luck
_ALL = 0.99
_NEIGHBOURS = 5


class Tie(NamedTuple):
    """How some rows follow the label, given the other columns."""

    explained: float
    slope: float  # on the label's part in the filled rows' fit
    error: float
    variance: float  # the share of that part's variance that the other columns leave


class Regression:
    """One column on the other terms and the label."""

    def __init__(self, design: Design, index: int) -> None:
        frame, name = design.data.labelled, design.names[index]
        self.data, self.column = design.data, frame[name]
        codes = self.column.codes[design.rows]
        kept = (np.bincount(codes)[codes] <= _PILE * len(codes)) & (codes < self.column.distinct)
        # A plane can pass through a few repeated fills, so unrounded values count once.
        values = self.column.values[design.rows]
        kept &= (representatives(codes)[codes] == np.arange(len(codes))) | (
            values.round(6) == values
        )
        self.rows, self.labels = design.rows[kept], design.labels[kept]
        self.values = values[kept]
        is_other = np.abs(design.terms[:, index] @ design.terms) < 0.98 * len(codes)  # no copy
        self.others = np.column_stack([design.terms[kept][:, is_other], np.ones(kept.sum())])
        self.whole = np.hstack([self.others, self.labels])
        # What rounding leaves of an exact fit.
        self.floor = max(self.column.tolerance / np.sqrt(3), SIX_DIGITS * self.values.std())

    @cached_property
    def with_neighbours(self) -> np.ndarray:
        """The neighbours' labels stand for what a flexible, honest imputer knows of the label."""
        near = exact_neighbours(
            self.others.astype(np.float32), np.arange(len(self.rows)), _NEIGHBOURS
        )
        return np.hstack([self.others, self.labels[near.positions].mean(axis=1)])

    def ties(self, filled: np.ndarray, others: np.ndarray) -> list[Tie]:
        """For the filled rows and for the rest. `filled` may hold probabilities."""
        slopes = weighted_fit(np.hstack([others, self.labels]), self.values, filled)
        pair = np.column_stack([self.values, self.labels @ slopes[others.shape[1] :]])
        ties = []
        for weights in (filled, 1 - filled):
            left = pair - others @ weighted_fit(others, pair, weights)
            (own, shared), (_, label) = (left.T * weights) @ left
            explained = shared**2 / label / (own + weights.sum() * self.floor**2)
            freedom = max(weights.sum() - others.shape[1], 1)
            error = np.sqrt(own * (1 - explained) / label / freedom)
            ties.append(
                Tie(explained, shared / label, error, label / weights.sum() / pair[:, 1].var())
            )
        return ties

    def is_tied(self, filled: np.ndarray, others: np.ndarray) -> tuple[Tie, Tie] | None:
        """An imputer learns from the measured rows, so their slope on the label is about its own.

        It is far smaller if the label was computed from the column instead.
        """
        distinct = len(np.unique(self.values[filled > 0.5]))
        if distinct < self.whole.shape[1] + FEWEST_VALUES or filled.mean() > _MOST_FILLED:
            return None
        own, rest = self.ties(filled, others)
        if not own.variance > _VARIED * max(rest.variance, _OPEN / 5):
            return None  # one class, or a label that the other columns fix, shows no slope
        gap = np.diff(np.arctanh(np.sqrt([rest.explained, own.explained]).clip(max=1 - 1e-9)))[0]
        noise = np.sqrt(sum(1 / max(w.sum() - others.shape[1], 1) for w in (filled, 1 - filled)))
        least = max(1 - SIGMAS * np.hypot(rest.error, own.error), rest.error)
        is_learnt = least <= rest.slope <= 2
        is_closer = own.explained >= max(_TIED, 2 * rest.explained) or own.explained > _ALL
        is_closer &= rest.explained < _FORMULA
        return (own, rest) if is_learnt and is_closer and gap > SIGMAS * noise else None

    def exact(self, fit: Mixture, of: str) -> Fill | None:
        filled = fit.tight > 0.5
        spread = self.values[filled].std() if filled.any() else 0
        if fit.spreads[0] > _ROUGHEST * min(spread, fit.spreads[1]):
            return None
        # Coarse values can keep to a plane for a while by nature, as years do with a trend.
        is_rounding = fit.spreads[0] <= 1.2 * self.floor and self._are_anywhere(fit.tight)
        if fit.spreads[0] > _EXACT * spread and not is_rounding:
            return None
        ties = self.is_tied(filled * 1.0, self.others)
        if not ties or self._has_round_slope(filled, ties[0].error):
            return None
        seen = f"are a linear function of {of}, up to rounding"
        return self._fill(filled, f"{seen}, and the rest are not", "regression", proven=True)

    def _has_round_slope(self, filled: np.ndarray, error: float) -> bool:
        """As a rate, a total or an unchanged earlier value of a numeric label has, and no fit."""
        if self.data.has_classes:
            return False
        slope = weighted_fit(self.whole, self.values, filled * 1.0)[-1]
        slope *= self.labels.std() / self.data.labelled.y[self.rows].std()
        allowed = min(_ROUND, SIGMAS * error + SIX_DIGITS)
        return any(abs(float(f"{x:.2g}") / x - 1) < allowed for x in (slope, 1 / slope))

    def _are_anywhere(self, filled: np.ndarray) -> bool:
        """Honest errors are tight where the values are small, or in one kind or spell of rows."""
        ones = np.ones(len(filled))
        fitted = standardised((self.whole @ weighted_fit(self.whole, self.values, ones))[:, None])
        terms = np.hstack([self.whole, np.abs(fitted)])
        left = filled - terms @ weighted_fit(terms, filled, ones)
        explained = 1 - left @ left / max(len(left) - terms.shape[1], 1) / filled.var()
        return explained < _AT_RANDOM and is_scattered(filled > np.median(filled))

    def _has_two_parts(self, fit: Mixture) -> bool:
        """A narrow bell in the middle of a wide one, which heavy tails or skew are not."""
        loose = fit.residuals * (1 - fit.tight)
        return bool(
            fit.spreads[0] < _TIGHT * fit.spreads[1]
            and fit.tight.mean() > _SMALLEST_BELL
            and fit.tight.sum() > ROWS_PER_TERM * self.whole.shape[1]
            and abs(loose @ fit.residuals**2) < _SKEW * (1 - fit.tight).sum() * fit.spreads[1] ** 3
            and fit.log_likelihood > heavy_tailed_fit(fit.residuals) + _TWO_PARTS
            and self._are_anywhere(fit.tight)
        )

    def close(self, filled: np.ndarray, which: str) -> Fill | None:
        ties = self.is_tied(filled, self.others) and self.is_tied(filled, self.with_neighbours)
        if not ties or ties[0].variance < _OPEN:
            return None
        seen = (
            f"{which}. Given the other columns, the label explains {ties[0].explained:.0%} of "
            f"their variance, and {ties[1].explained:.0%} in the rest"
        )
        return self._fill(filled > 0.5, seen, "model", proven=False)

    def _fill(self, filled: np.ndarray, seen: str, statistic: str, proven: bool) -> Fill:
        rows = f"{filled.sum():,} of {len(filled):,} examined rows"
        return Fill.modelled(
            self.column.name, self.rows[filled], f"{rows} {seen}", statistic, proven
        )

    def _by_class(self, fit: Mixture) -> Fill | None:
        """A regression for each class lies close to one for all of them."""
        terms = self.others.shape[1] * (1 + self.labels.shape[1])
        is_close = self.data.has_classes and fit.spreads[0] < _TIGHT * fit.spreads[1]
        if not is_close or terms * ROWS_PER_TERM > len(self.rows):
            return None
        crossed = np.hstack([self.others, *(self.others * each[:, None] for each in self.labels.T)])
        fit = tight_and_loose(crossed, self.values, self.floor, self.labels)
        if len(np.unique(self.values[fit.tight > 0.5])) < terms + FEWEST_VALUES:
            return None
        return self.exact(fit, "other columns within their class")

    def fill(self) -> Fill | None:
        if len(self.rows) < _FEWEST_ROWS:
            return None
        fit = tight_and_loose(self.whole, self.values, self.floor, self.labels)
        if fill := self.exact(fit, "the label and other columns") or self._by_class(fit):
            return fill
        finer = off_grid(self.values)
        if finer is not None and (fill := self.close(finer * 1.0, "have more decimals")):
            return fill
        if not self._has_two_parts(fit):
            return None
        return self.close(fit.tight, "lie close to one regression")


def modelled_fills(data: Dataset, known: set[str], rng: Generator) -> Iterator[Fill]:
    """In the columns that are not `known` to be filled."""
    if (data.labelled.originals & natural_rows(data)).sum() < _FEWEST_ROWS:
        return
    design = Design(data, rng)
    for index in design.suspects():
        if design.names[index] not in known and (fill := Regression(design, index).fill()):
            yield fill
