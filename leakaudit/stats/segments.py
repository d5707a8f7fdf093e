"""Rows that lie on the straight line between two others, as SMOTE places them."""

import numpy as np

from leakaudit.stats.neighbours import squared_distances

_FALSE_RATE = 2  # a loose bound for each row; callers measure the real rate on honest rows
_BATCH = 256
_LATTICE = 12  # grids and filled missing values put rows at halves, thirds and quarters of the way
_LATTICE_WIDTH = 0.01
_NOISE_FLOOR = 30  # tolerances; keeps coarse columns from steering the search


def _between(
    middle: np.ndarray, start: np.ndarray, end: np.ndarray, tolerance: np.ndarray, tried: int
) -> np.ndarray:
    """Whether each `middle` is on its segment more exactly than the best of `tried` would be."""
    span, leg = (end - start) / tolerance, (middle - start) / tolerance
    share = np.einsum("ij,ij->i", span, leg) / np.einsum("ij,ij->i", span, span)
    fits = (np.abs(leg - share[:, None] * span) <= 1).all(axis=1)
    shorter = np.abs(span) * np.minimum(share, 1 - share)[:, None]
    evidence = np.log(np.maximum(shorter, 1))
    # One column only fixes how far along the row is.
    exact = evidence.sum(axis=1) - evidence.max(axis=1) > np.log(tried / _FALSE_RATE)
    regular = np.abs(share * _LATTICE - np.rint(share * _LATTICE)) < _LATTICE_WIDTH
    return fits & exact & ~regular


def segment_ends(
    points: np.ndarray, tolerance: np.ndarray, probes: np.ndarray, tries: int
) -> np.ndarray:
    """For each probe, the positions of two points that it lies between, else -1.

    One end is sought among its `tries` nearest points, and the other straight opposite. They are
    nearest by turns in scaled and in raw units, since either may have been the sampler's.
    """
    centred = points - points.mean(axis=0)
    scaled = centred / np.maximum(centred.std(axis=0), _NOISE_FLOOR * tolerance)
    ends = np.full((len(probes), 2), -1)
    for first in range(0, len(probes), _BATCH):
        batch = probes[first : first + _BATCH]
        squared = [squared_distances(space[batch], space) for space in (scaled, centred)]
        for each in squared:
            each[np.arange(len(batch)), batch] = np.inf
        closeness = 1 / np.sqrt(np.maximum(squared[0], 1e-12))
        left = np.arange(len(batch))
        for attempt in range(tries):
            middle, start = batch[left], squared[attempt % 2].argmin(axis=1)[left]
            for each in squared:
                each[left, start] = np.inf
            away = scaled[middle] - scaled[start]
            along = away @ scaled.T - np.einsum("ij,ij->i", away, scaled[middle])[:, None]
            end = (along * closeness[left]).argmax(axis=1)
            hit = _between(points[middle], points[start], points[end], tolerance, len(points))
            ends[first + left[hit]] = np.column_stack([start, end])[hit]
            left = left[~hit]
    return ends
