"""How far apart two sides are in each column, from 0 (alike) to 1 (nothing in common)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from leakaudit.dataset import Frame, Pair
from leakaudit.stats.tails import normal_tail

_QUANTILES, _SLIGHT = np.linspace(0.1, 0.9, 33), 0.2
# A cross-fitted column differs about this much, since its training rows come from fewer labels.
_EXPECTED, _EXPECTED_MISSING = 0.05, 0.1
_SMALLEST_Z = 3  # no correction for the number of columns lets a smaller one through

Masks = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Difference:
    name: str
    distance: float
    z: float  # in standard errors, were the rows independent
    levels: int = 0  # how many shares were compared; 0 for a whole distribution
    expected: float = _EXPECTED  # the part of the distance that is no evidence

    def chance(self, rows_per_unit: float = 1) -> float:
        z = self.z * max(1 - self.expected / self.distance, 0) / math.sqrt(rows_per_unit)
        return 2 * self.levels * normal_tail(z) if self.levels else 2 * math.exp(-z * z / 2)


def _in_values(
    names: Sequence[str], matrix: np.ndarray, masks: list[Masks]
) -> Iterator[list[Difference]]:
    """Kolmogorov-Smirnov distances of all columns at once, for each pair. NaN is left out."""
    order = np.argsort(matrix, axis=1)
    ordered = np.take_along_axis(matrix, order, axis=1)
    known, steps = ~np.isnan(ordered), ordered[:, 1:] > ordered[:, :-1]
    for pair in masks:
        train, test = (np.cumsum(mask[order] & known, axis=1, dtype=np.float32) for mask in pair)
        first, second = train[:, -1:], test[:, -1:]
        apart = np.abs(train / first - test / second)[:, :-1]
        distance = (apart * steps).max(axis=1, initial=0)
        z = 2 * distance * np.sqrt(first * second / (first + second))[:, 0]
        large = np.flatnonzero(z > _SMALLEST_Z).tolist()
        yield [Difference(names[i], float(distance[i]), float(z[i])) for i in large]


def is_slight(values: np.ndarray, masks: Masks) -> bool:
    """Whether the quantiles all but agree, as when heaps of equal values were only nudged."""
    parts = [values[mask & ~np.isnan(values)] for mask in masks]
    quantiles = np.array([np.quantile(part, _QUANTILES) for part in parts])
    return bool(np.abs(quantiles[0] - quantiles[1]).mean() < _SLIGHT * quantiles.std())


def _in_shares(name: str, codes: np.ndarray, masks: Masks) -> list[Difference]:
    """The level whose share differs most, on the arcsine scale, which is fair to rare levels."""
    counts = np.array([np.bincount(codes[mask], minlength=codes.max() + 1) for mask in masks])
    sizes = counts.sum(axis=1)
    if not sizes.all():
        return []
    shares, pooled = counts / sizes[:, None], counts.sum(axis=0) / sizes.sum()
    angle = np.abs(np.subtract(*np.arcsin(np.sqrt(shares))))
    # Each form of the test is too bold somewhere: one at a share of 0, the other on a small side.
    by_variance = np.nan_to_num(np.abs(np.subtract(*shares)) / np.sqrt(pooled * (1 - pooled)))
    z = np.minimum(2 * angle, by_variance) * math.sqrt(sizes.prod() / sizes.sum())
    level = z.argmax()
    return [Difference(name, min(1.0, float(angle[level])), float(z[level]), len(z))]


def differences(
    frame: Frame, names: Sequence[str], pairs: Sequence[Pair]
) -> Iterator[list[Difference]]:
    """For each pair of sides, how the columns differ: in values, categories or missing values."""
    label = frame.label
    classes = label.name if label and label.task != "numeric" else None
    texts = [name for name in names if frame.roles.kinds[name] == "text" and name != classes]
    ordered = [name for name in names if frame.roles.kinds[name] != "text" and name != classes]
    matrix = frame.matrix(ordered).T
    codes = {name: frame[name].codes for name in texts}
    for i in np.flatnonzero(np.isnan(matrix).any(axis=1)):
        if ordered[i] != frame.roles.target:  # a test side may lack its labels
            codes[ordered[i]] = np.isnan(matrix[i]).astype(int)
    masks = [pair.masks(frame.side) for pair in pairs]
    for (train, test), found in zip(masks, _in_values(ordered, matrix, masks), strict=True):
        for name, levels in codes.items():
            shares = _in_shares(name, levels, (train, test))
            if shares and name not in texts and levels[train].mean() > levels[test].mean():
                shares = [replace(shares[0], expected=_EXPECTED_MISSING)]
            found += shares
        if classes:
            labelled = frame[classes].present
            found += _in_shares(classes, frame[classes].codes, (train & labelled, test & labelled))
        yield found
