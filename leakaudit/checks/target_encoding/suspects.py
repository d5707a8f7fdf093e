"""The columns that follow the label, and what the other features leave of them and of it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leakaudit.analysis.screening import shortlist
from leakaudit.checks.target_encoding.tally import Outcomes
from leakaudit.dataset import ColumnProfile, Dataset, Frame
from leakaudit.dataset.label import MISTYPED_SHARE
from leakaudit.results.findings import Severity
from leakaudit.stats.association import standardised
from leakaudit.stats.grouping import group_means

_MOST_COLUMNS = 200
_LEAST_CORRELATION, _LEAST_Z = 0.1, 4  # a weaker column cannot move a score
_SLIGHT = 0.02  # of a column's variance; in a long table, even less than this is beyond chance
_COPY = 0.97  # a feature that follows the label so closely would leave nothing of it to test
_MOST_SLOPES, _ROWS_PER_SLOPE = 40, 10
_MOST_LEVELS, _BINS, _ROWS_PER_TERM = 200, 8, 3
_SAME_MEAN, _LEAST_SLOPE = 0.15, 0.7  # in standard deviations of the label; 1 if calibrated


@dataclass(frozen=True)
class Dependence:
    """Evidence that a column saw the scored labels, where no formula of a key rebuilds it."""

    column: str
    severity: Severity
    account: str
    recipe: str
    key: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Suspect:
    name: str
    form: Outcomes  # the form of the label that it follows best
    values: np.ndarray  # standardised
    unexplained: np.ndarray  # what the other columns leave of it, standardised
    strength: float  # the size of its correlation with the label
    partial: float  # and with what the other columns leave of the label
    explained: float  # their share of its variance, less 2 standard errors above chance; at least 0
    prediction: np.ndarray | None  # the column in the label's units, if it is calibrated


def tamed(values: np.ndarray) -> np.ndarray:
    """Standardised, with the few wildest values drawn in, since they would swamp a product."""
    scaled = standardised(values)
    low, high = np.quantile(scaled, [MISTYPED_SHARE, 1 - MISTYPED_SHARE], axis=0)
    return standardised(np.where(low < high, scaled.clip(low, high), scaled))


def _as_prediction(column: ColumnProfile, form: Outcomes, is_modelled: bool) -> np.ndarray | None:
    """A share may be given in percent, or by a model as log-odds."""
    values = column.values
    known = ~np.isnan(values)
    y, scales = form.values[known], [values]
    if form.is_indicator:
        scales.append(values / 100)
        if is_modelled and not column.is_whole:
            scales.append(0.5 + 0.5 * np.tanh(values / 2))
    for scale in scales:
        centred = scale[known] - (mean := scale[known].mean())
        is_near = abs(mean - y.mean()) < _SAME_MEAN * y.std()
        if is_near and centred @ y > _LEAST_SLOPE * centred @ centred and centred.any():
            return np.where(known, scale, mean)
    return None


@dataclass(frozen=True)
class Table:
    """The labelled sample, without the columns that a formula has explained."""

    data: Dataset
    forms: Sequence[Outcomes]
    explained: Collection[str]

    @property
    def frame(self) -> Frame:
        return self.data.labelled

    @cached_property
    def features(self) -> list[str]:
        return [name for name in self.data.features if name not in self.explained]

    @cached_property
    def names(self) -> list[str]:
        return shortlist(self.data, self.features, _MOST_COLUMNS)

    @cached_property
    def suspects(self) -> list[Suspect]:
        """Those that add most to the other columns come first."""
        scaled, rows = standardised(self.frame.matrix(self.names)), len(self.frame)
        labels = tamed(np.column_stack([form.values for form in self.forms]))
        marginal = scaled.T @ labels / rows
        # Column j of the inverse gives the residual of column j on the others.
        gram = scaled.T @ scaled / rows
        inverse = np.linalg.inv(gram + 1e-6 * np.eye(len(gram)))
        slopes, precision = inverse @ marginal, np.diag(inverse)
        gain = slopes**2 / precision[:, None]
        left = (1 - (slopes * marginal).sum(axis=0)).clip(0)
        partial = np.sqrt(gain / (gain + left + 1e-12))
        by_chance = (len(gram) + 2 * np.sqrt(2 * len(gram))) / rows + _SLIGHT
        found = []
        for j, name in enumerate(self.names):
            strength = np.maximum(np.abs(marginal[j]), partial[j] * (2 * len(gram) < rows))
            is_strong = strength.max() > max(_LEAST_CORRELATION, _LEAST_Z / np.sqrt(rows))
            if not is_strong or self.frame[name].kind != "number":
                continue
            explained = max(1 - 1 / precision[j] - by_chance, 0)
            # Of two classes, the one that rises with the column comes first.
            forms = [self.forms[k] for k in np.argsort(-strength - 1e-6 * marginal[j])[:2]]
            scales = [
                (form, _as_prediction(self.frame[name], form, explained > 0)) for form in forms
            ]
            form, prediction = next((s for s in scales if s[1] is not None), scales[0])
            unexplained = standardised(scaled @ inverse[:, [j]])[:, 0]
            ties = np.abs(marginal[j]).max(), partial[j].max()
            found.append(
                Suspect(name, form, scaled[:, j], unexplained, *ties, explained, prediction)
            )
        return sorted(found, key=lambda suspect: -suspect.partial)


def orthonormal(matrix: np.ndarray) -> np.ndarray:
    """A basis of the columns' span."""
    sizes, directions = np.linalg.eigh(matrix.T @ matrix)
    kept = sizes > 1e-9 * sizes.max(initial=0)
    return matrix @ (directions[:, kept] / np.sqrt(sizes[kept]))


def residual(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return values - basis @ (basis.T @ values)


def _levels(frame: Frame, name: str) -> np.ndarray:
    column = frame[name]
    if column.distinct <= min(_MOST_LEVELS, len(frame) // _ROWS_PER_TERM):
        return column.codes
    return np.nan_to_num(column.ranks * _BINS, nan=_BINS).astype(int)


def additive_model(
    frame: Frame,
    names: Sequence[str],
    label: np.ndarray,
    column: np.ndarray,
    groupings: Sequence[np.ndarray] = (),
) -> tuple[np.ndarray, np.ndarray]:
    """A basis for the features' effects on the label and the column, and the features with slopes.

    Levels get effects of their own where they matter, as the units and periods of a panel do.
    """
    rows, scaled = len(frame), standardised(frame.matrix(names))
    ties = np.abs(scaled.T @ standardised(np.column_stack([label, column]))) / rows
    usable = np.flatnonzero(ties[:, 0] < _COPY)
    most = min(_MOST_SLOPES, rows // _ROWS_PER_SLOPE)
    sloped = scaled[:, usable[np.argsort(-ties[usable].max(axis=1), kind="stable")[:most]]]
    terms = [np.ones((rows, 1)), sloped]
    left = residual(label, orthonormal(np.hstack(terms)))
    for codes in [*groupings, *(_levels(frame, names[j]) for j in usable.tolist())]:
        levels, effects = np.flatnonzero(np.bincount(codes) > 1), group_means(codes, left)[codes]
        count = np.count_nonzero(np.bincount(codes))
        matters = effects @ effects / left.var() > count + _LEAST_Z * np.sqrt(2 * count)
        room = rows / _ROWS_PER_TERM - sum(each.shape[1] for each in terms)
        is_copy = abs(np.corrcoef(codes, label)[0, 1]) > _COPY
        if matters and not is_copy and len(levels) <= min(room, _MOST_LEVELS):
            terms.append(codes[:, None] == levels)
            left = left - effects
    return orthonormal(np.hstack(terms)), sloped
