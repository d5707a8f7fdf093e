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

from leakaudit.analysis.screening import probe_rows, shortlist
from leakaudit.checks.target_imputation.fills import Fill
from leakaudit.dataset import Dataset
from leakaudit.stats.association import label_columns, standardised, strongest_correlation
from leakaudit.stats.bands import is_scattered
from leakaudit.stats.mixture import Mixture, heavy_tailed_fit, tight_and_loose, weighted_fit
from leakaudit.stats.neighbours import exact_neighbours
from leakaudit.stats.precision import SIX_DIGITS

_PROBE_ROWS, _FEWEST_ROWS = 2000, 150
_ROWS_PER_TERM, _MOST_COLUMNS, _MOST_FITTED = 6, 60, 8
_ONE_HOT_LEVELS = 12
_COPY = 0.9  # a column that goes this closely with the label would stand in for it
_SIGMAS = 4
_PEAKED = 0.635  # the median residual, in standard deviations; a normal's is 0.674
_PILE = 0.03  # of the rows: one value lies on a plane by itself
_FEWEST_VALUES = 25  # on a plane, beyond its terms
_SHARES = 0.05, 0.85  # of the rows that may have been filled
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
    variance: float  # of that part


class Design:
    """Probe rows as standardised terms: numbers, codes and small categories, then the label."""

    def __init__(self, data: Dataset, rng: Generator) -> None:
        self.data, frame = data, data.labelled
        probe = np.sort(probe_rows(data, _PROBE_ROWS, rng))
        self.rows = rows = probe[frame.originals[probe]]
        most = min(_MOST_COLUMNS, len(rows) // _ROWS_PER_TERM)
        self.names = shortlist(data, data.features, most, "as an imputer's inputs")
        terms = [frame[name].values[rows] for name in self.names]
        for column in (frame[name] for name in self.names):
            if column.array.null_count:
                terms.append(column.present[rows])
            if column.kind == "text" and 2 < column.distinct <= _ONE_HOT_LEVELS:
                terms += [column.codes[rows] == code for code in range(2, column.distinct)]
        values = np.array(terms[: len(rows) // _ROWS_PER_TERM], float).T
        self.terms = standardised(values)
        self.terms[:, strongest_correlation(values, frame.y[rows], data.has_classes) > _COPY] = 0
        labels = label_columns(frame.y[rows], data.has_classes)
        self.labels = standardised(labels[:, int(data.has_classes) :])

    def suspects(self) -> list[int]:
        """Numbers that go with the label given all else, and have a peak or extra decimals."""
        frame, width = self.data.labelled, self.terms.shape[1]
        whole = np.hstack([self.terms, self.labels])
        inverse = np.linalg.inv(whole.T @ whole + 1e-3 * np.eye(whole.shape[1]))
        scale = np.sqrt(np.diag(inverse))
        partial = np.abs(inverse[:width, width:] / np.outer(scale[:width], scale[width:])).max(1)
        found = []
        for index in np.argsort(-partial[: len(self.names)]).tolist():
            column = frame[self.names[index]]
            if partial[index] * np.sqrt(len(whole)) < _SIGMAS:
                break
            if column.kind == "number" and column.distinct >= 2 * _FEWEST_VALUES:
                residuals = whole @ inverse[index]
                is_peaked = np.median(np.abs(residuals)) < _PEAKED * residuals.std()
                if is_peaked or _off_grid(column.values[self.rows]) is not None:
                    found.append(index)
        return self.data.coverage.first(found, _MOST_FITTED, "columns that a model may have filled")


def _off_grid(values: np.ndarray) -> np.ndarray | None:
    """The rows with more decimals than the rest, where far more than a tenth have few."""
    masks = (np.abs(values.round(d) - values) > SIX_DIGITS / 10 * np.abs(values) for d in range(4))
    mask = next((mask for mask in masks if mask.mean() < 0.7), None)
    return mask if mask is not None and mask.mean() > _SHARES[0] else None


class Regression:
    """One column on the other terms and the label."""

    def __init__(self, design: Design, index: int) -> None:
        frame, name = design.data.labelled, design.names[index]
        self.data, self.column = design.data, frame[name]
        codes = self.column.codes[design.rows]
        kept = (np.bincount(codes)[codes] <= _PILE * len(codes)) & (codes < self.column.distinct)
        self.rows, self.labels = design.rows[kept], design.labels[kept]
        self.values = self.column.values[self.rows]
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
            ties.append(Tie(explained, shared / label, error, label / weights.sum()))
        return ties

    def is_tied(self, filled: np.ndarray, others: np.ndarray) -> tuple[Tie, Tie] | None:
        """An imputer learns from the measured rows, so their slope on the label is about its own.

        It is far smaller if the label was computed from the column instead.
        """
        distinct = len(np.unique(self.values[filled > 0.5]))
        if distinct < self.whole.shape[1] + _FEWEST_VALUES or filled.mean() > _SHARES[1]:
            return None
        own, rest = self.ties(filled, others)
        if not own.variance > _VARIED * rest.variance:
            return None  # one class, or a label that the other columns fix, shows no slope
        gap = np.diff(np.arctanh(np.sqrt([rest.explained, own.explained]).clip(max=1 - 1e-9)))[0]
        noise = np.sqrt(sum(1 / max(w.sum() - others.shape[1], 1) for w in (filled, 1 - filled)))
        least = max(1 - _SIGMAS * np.hypot(rest.error, own.error), rest.error)
        is_learnt = least <= rest.slope <= 2
        is_closer = own.explained >= max(_TIED, 2 * rest.explained) or own.explained > _ALL
        is_closer &= rest.explained < _FORMULA
        return (own, rest) if is_learnt and is_closer and gap > _SIGMAS * noise else None

    def exact(self, fit: Mixture) -> Fill | None:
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
        seen = "are a linear function of the label and other columns, up to rounding"
        return self._fill(filled, f"{seen}, and the rest are not", "regression", proven=True)

    def _has_round_slope(self, filled: np.ndarray, error: float) -> bool:
        """As a rate, a total or an unchanged earlier value of a numeric label has, and no fit."""
        if self.data.has_classes:
            return False
        slope = weighted_fit(self.whole, self.values, filled * 1.0)[-1]
        slope *= self.labels.std() / self.data.labelled.y[self.rows].std()
        allowed = min(_ROUND, _SIGMAS * error + SIX_DIGITS)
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
            and abs(loose @ fit.residuals**2) < _SKEW * (1 - fit.tight).sum() * fit.spreads[1] ** 3
            and fit.log_likelihood > heavy_tailed_fit(fit.residuals) + _TWO_PARTS
            and self._are_anywhere(fit.tight)
        )

    def close(self, filled: np.ndarray, which: str) -> Fill | None:
        ties = self.is_tied(filled, self.others) and self.is_tied(filled, self.with_neighbours)
        if not ties:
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

    def fill(self) -> Fill | None:
        if len(self.rows) < _FEWEST_ROWS:
            return None
        fit = tight_and_loose(self.whole, self.values, self.floor, self.labels)
        if fill := self.exact(fit):
            return fill
        finer = _off_grid(self.values)
        if finer is not None and (fill := self.close(finer * 1.0, "have more decimals")):
            return fill
        if not self._has_two_parts(fit):
            return None
        return self.close(fit.tight, "lie close to one regression")


def modelled_fills(data: Dataset, known: set[str], rng: Generator) -> Iterator[Fill]:
    """In the columns that are not `known` to be filled."""
    if data.labelled.originals.sum() < _FEWEST_ROWS:
        return
    design = Design(data, rng)
    for index in design.suspects():
        if design.names[index] not in known and (fill := Regression(design, index).fill()):
            yield fill
