"""The columns in which rows can be seen to lie in line."""

import numpy as np

from leakaudit.analysis.related.space import highest_cardinality
from leakaudit.dataset import Dataset
from leakaudit.stats.association import standardised
from leakaudit.stats.coincidence import unexplained_columns
from leakaudit.stats.precision import SIX_DIGITS
from leakaudit.stats.sampling import lowest, spaced, thinned

_MOST_COLUMNS, _ENOUGH_COLUMNS = 24, 4
_FEWEST_LEVELS, _FINE_LEVELS = 5, 40  # fewer may be the codes of a category, which are not mixed
_LEVEL_ROWS = 2000
_OWN_VARIANCE = 1e-4
_MOST_ROUNDING = 0.01  # of a variance; coarse columns would otherwise all seem to follow each other
_TRIMMED_ROWS, _TRIMS, _FLAT_SHARE = 400, 4, 0.6


def independent(values: np.ndarray, chosen: np.ndarray, floor: float = _OWN_VARIANCE) -> np.ndarray:
    """Without the columns that follow from the others in all rows, or just in most."""
    chosen = unexplained_columns(values, chosen, floor)
    values = thinned(values, _TRIMMED_ROWS)
    while len(chosen) > 1:
        points, flat = standardised(values[:, chosen]), np.ones(len(values), bool)
        for _ in range(_TRIMS):
            across = points @ np.linalg.eigh(np.cov(points[flat].T))[1][:, 0]
            flat = lowest(np.abs(across - np.median(across)), int(_FLAT_SHARE * len(points)))
        fewer = unexplained_columns(values[flat], chosen, floor)
        if len(fewer) == len(chosen):
            break
        chosen = fewer
    return chosen


def mixed_columns(data: Dataset) -> tuple[list[str], np.ndarray]:
    """The columns that a sampler would mix, and how far rounding can have moved their values."""
    frame = data.labelled
    names = data.without_ids(data.of_kind("number"))
    names = highest_cardinality(data, names, 2 * _MOST_COLUMNS, "for synthetic rows")
    probe = spaced(len(frame), _LEVEL_ROWS)
    columns = np.reshape([frame[name].values[probe] for name in names], (-1, len(probe)))
    ordered = np.sort(columns, axis=1)
    steps = np.diff(ordered, axis=1)
    levels = (steps > 0).sum(axis=1) * ~np.isnan(ordered[:, -1])
    fine = levels >= _FINE_LEVELS
    usable = fine if fine.sum() >= _ENOUGH_COLUMNS else levels >= _FEWEST_LEVELS
    ranked = np.argsort(-levels, kind="stable")[: usable.sum()].tolist()
    chosen = np.array(data.coverage.first(ranked, _MOST_COLUMNS, "measurements for SMOTE"), int)
    # Columns that are in proportion to each other line up in any rows.
    chosen = independent(columns.T, chosen)
    # The smallest step is the rounding, also where the column was scaled afterwards.
    rounding = np.where(steps > 0, steps, np.inf)[chosen].min(axis=1, initial=np.inf)
    values = ordered[chosen]
    rounded = np.array([frame[names[i]].step > 0 for i in chosen], bool)
    shortened = rounded | (values.astype(np.float32) == values).all(axis=1)
    precision = np.where(shortened, 2 * SIX_DIGITS, 0) * np.abs(values).max(axis=1)
    return [names[i] for i in chosen], 1.1 * rounding + precision


def free_columns(values: np.ndarray, tolerance: np.ndarray) -> np.ndarray:
    """Positions of the columns that span the subspace in which most of these rows lie."""
    varied = (values == np.median(values, axis=0)).mean(axis=0) < _FLAT_SHARE
    # Rounding moves rows off their subspace, but no further than it moves them off a line.
    rounding = (tolerance**2 / values.var(axis=0))[varied].max(initial=_OWN_VARIANCE)
    return independent(values, np.flatnonzero(varied), min(rounding, _MOST_ROUNDING))
