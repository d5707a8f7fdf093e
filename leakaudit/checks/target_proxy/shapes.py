"""The shape of classes that one column separates.

Null hypothesis: the column is a measurement, so each class thins out towards the next. A pile of
one value, or an edge where a tail should be, rejects that. So do classes that are pressed against
both ends of the scale, as a fitted probability is, or that are mere specks beside their gap.
"""

from itertools import pairwise

import numpy as np

from leakaudit.stats.tails import normal_tail, poisson_tail

_PILE = 0.5  # of a class
_TAIL = 1.8, 3.0  # standard deviations; a flat class ends at 1.73, and mistyped labels lie anywhere
_THINNEST = 0.2  # of a normal tail, which leaves room for skewed classes
_PRESSED = 3  # how many times wider the inner flank is than the outer
_WIDEST_GAP = 40  # standard deviations of the wider class
_STANDARD_ERRORS = 4


def _upper_spread(values: np.ndarray) -> float:
    """The standard deviation of a bell with the same upper half."""
    return float(np.sqrt(2 * np.mean((values - np.median(values)).clip(0) ** 2)))


def _has_tail(values: np.ndarray, right: np.ndarray, alpha: float) -> bool:
    """Whether a class thins out upwards. `right` marks the rows on their own side of the cut."""
    own = values[right]
    middle = np.median(own)
    if np.mean(own == middle) >= _PILE or own.max() == middle:
        return False
    start, end = middle + _upper_spread(own) * np.array(_TAIL)
    seen = int(((values > start) & (right | (values < end))).sum())
    expected = len(own) * normal_tail(_TAIL[0])
    return seen > _THINNEST * expected or 1 - poisson_tail(seen + 1, expected) > alpha


def are_bells(values: np.ndarray, classes: np.ndarray, right: np.ndarray, alpha: float) -> bool:
    """Whether every class has a tail on each side where it faces another."""
    members = [classes == each for each in np.unique(classes[right])]
    members.sort(key=lambda rows: np.median(values[rows & right]))
    ends = values[members[0] & right], -values[members[-1] & right]
    if all(_upper_spread(end) > _PRESSED * _upper_spread(-end) for end in ends):
        return False
    parts = pairwise(values[rows & right] for rows in members)
    if all(b.mean() - a.mean() > _WIDEST_GAP * max(a.std(), b.std()) for a, b in parts):
        return False
    return all(
        _has_tail(sign * values[rows], right[rows], alpha)
        for lower, upper in pairwise(members)
        for sign, rows in ((1, lower), (-1, upper))
    )


def centres_are_labels(values: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the classes' means are the label's values, in any order: the label plus noise."""
    levels = np.unique(labels)
    parts = sorted((values[labels == level] for level in levels), key=np.mean)
    return all(
        abs(part.mean() - level) <= _STANDARD_ERRORS * part.std() / np.sqrt(len(part))
        for part, level in zip(parts, levels, strict=True)
    )
