"""Leave-one-out codes: within a category, the code falls exactly as the row's own label rises.

Leaving a label out of a total does not hide it, since the other rows reveal the total.
"""

import numpy as np

from leakaudit.checks.target_encoding.tally import Match, Tally
from leakaudit.stats.grouping import group_means

_RECIPE = "the leave-one-out mean {}"
_MATCHED_SHARE = 0.9
_RECOVERED_SHARE = 0.5
_SLOPE_SLACK = 0.15
_CLEAR_OF_ROUNDING = 10  # labels that differ by less would share any total
_NEIGHBOURS, _FIRST_SIZES, _MOST_SIZES = 12, 6, 200
_EVIDENCE_PER_ROW = 0.3  # an honest row falls on the line far less often than 3 times in 4


def _shrinks_with_size(slopes: np.ndarray, sizes: np.ndarray) -> bool:
    """One label moves a mean by one over the number of rows, plus any smoothing.

    Other slopes are other arithmetic on the label, or a second attribute of two subgroups.
    """
    others, expected = -1 / slopes, sizes - 1.0
    if len(np.unique(sizes)) > 2:
        scale, offset = np.polyfit(sizes, others, 1)
        if not scale * np.ptp(sizes) > _SLOPE_SLACK**2 * others.mean():
            return False
        expected = scale * sizes + offset
    return bool(np.mean(np.abs(others / expected - 1) < _SLOPE_SLACK) >= _MATCHED_SHARE)


def with_key(tally: Tally, tolerance: float) -> Match | None:
    """Fit a line within each category; any smoothing or rescaling keeps it exact."""
    category, labels = tally.category, tally.outcomes.values
    label_gap = labels - tally.mean[category]
    code_gap = tally.row_codes - group_means(category, tally.row_codes)[category]
    slope = group_means(category, label_gap * code_gap) / tally.variance
    off_line = np.abs(code_gap - np.nan_to_num(slope[category], posinf=0, neginf=0) * label_gap)
    straight = np.bincount(category, off_line > 2 * tolerance) == 0
    testable = (tally.variance > 0) & (tally.size > 2) & (tally.scored > 0)
    falling = straight & (slope * np.sqrt(tally.variance) < -tolerance / 4)
    if falling[testable].sum() <= _MATCHED_SHARE * testable.sum():
        return None
    if not _shrinks_with_size(slope[testable & falling], tally.size[testable & falling]):
        return None
    neg_log_p = (
        _EVIDENCE_PER_ROW * np.minimum(tally.scored, tally.size - 2)[testable & falling].sum()
    )
    reproduced = (falling | (straight & (tally.variance == 0)))[category]
    recipe = _RECIPE.format(tally.outcomes.form)
    return Match(recipe, float(neg_log_p), reproduced, tally.size[category], True)


def resembles_mean(codes: np.ndarray, labels: np.ndarray) -> bool:
    """Means of the label lie within its range, vary less, and have about its mean."""
    return bool(
        labels.min() <= codes.min()
        and codes.max() <= labels.max()
        and codes.std() < labels.std()
        and abs(codes.mean() - labels.mean()) < 5 * labels.std() / np.sqrt(len(labels))
    )


def _candidate_sizes(codes: np.ndarray, labels: np.ndarray, tolerance: float) -> np.ndarray:
    """Two rows of a category of n differ in their labels by -(n - 1) times their codes."""
    levels, first = np.unique(codes, return_index=True)
    found = []
    for lag in range(1, min(_NEIGHBOURS, len(levels) - 1) + 1):
        rise = levels[lag:] - levels[:-lag]
        others = (labels[first[:-lag]] - labels[first[lag:]]) / rise
        slack = np.minimum(2 * tolerance * others / rise, 0.2)
        found.append(np.rint(others[(others > 1.5) & (np.abs(others - np.rint(others)) <= slack)]))
    sizes, counts = np.unique(np.concatenate([[], *found]) + 1, return_counts=True)
    return sizes[np.argsort(-counts, kind="stable")[:_MOST_SIZES]]


def without_key(tally: Tally, tolerance: float) -> Match | None:
    """Rebuild the categories: in one of n rows, label + (n - 1) * code is always their total."""
    codes, outcomes, scored = tally.row_codes, tally.outcomes, tally.scored_rows
    if not resembles_mean(codes, outcomes.values):  # spares most columns the search
        return None
    cells, row_cell, weight = np.unique(
        codes + 1j * outcomes.values, return_inverse=True, return_counts=True
    )
    code, label = cells.real, cells.imag
    size_of_cell = np.zeros(len(cells))
    for tries, size in enumerate(_candidate_sizes(code, label, tolerance)):
        # The likeliest sizes come first, so the search must keep a pace that can reach the goal.
        recovered = weight[size_of_cell > 0].sum() / len(codes)
        if tries >= _FIRST_SIZES and recovered < _RECOVERED_SHARE * tries / _MOST_SIZES:
            break
        totals, slack = label + (size - 1) * code, 2 * size * tolerance
        order = np.argsort(totals)
        category = np.empty(len(cells), int)
        category[order] = np.cumsum(np.diff(totals[order], prepend=totals[order[0]]) > slack)
        rows = np.bincount(category, weight)
        mean = np.bincount(category, weight * label) / rows
        spread = np.sqrt(np.bincount(category, weight * (label - mean[category]) ** 2) / rows)
        whole = (rows % size == 0) & (spread > _CLEAR_OF_ROUNDING * slack)
        size_of_cell[whole[category] & (np.abs(size * mean[category] - totals) <= slack)] = size
    sizes = size_of_cell[row_cell]
    if (sizes > 0)[scored].mean() < _RECOVERED_SHARE:
        return None
    neg_log_p = _EVIDENCE_PER_ROW * (sizes > 0)[scored].sum()
    return Match(_RECIPE.format(outcomes.form), float(neg_log_p), sizes > 0, sizes, True)
