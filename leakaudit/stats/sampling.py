"""The one sampler: which rows to keep where there are too many to work on."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from leakaudit.stats.hashing import uniform


def lowest(priority: np.ndarray, count: int) -> np.ndarray:
    """A mask of the `count` lowest priorities; earlier rows win ties."""
    if len(priority) <= count:
        return np.ones(len(priority), bool)
    cut = np.partition(priority, count - 1)[count - 1]
    keep = priority < cut
    keep[np.flatnonzero(priority == cut)[: count - keep.sum()]] = True
    return keep


def stratified(
    priority: np.ndarray, size: int, strata: Iterable[np.ndarray], quota: int
) -> np.ndarray:
    """A mask of the `size` lowest priorities, widened until each stratum has its `quota` lowest.

    Rows that share a priority stay together. Each array of `strata` holds dense codes.
    """
    keep = lowest(priority, size)
    for codes in strata if not keep.all() else ():
        sizes = np.bincount(codes)
        due = max(1, min(quota, size // (2 * len(sizes))))
        kept = np.bincount(codes[keep], minlength=len(sizes))
        for stratum in np.flatnonzero(kept < np.minimum(sizes, due)):
            members = np.flatnonzero(codes == stratum)
            keep[members[lowest(priority[members], due)]] = True
    return keep


def spaced(count: int, most: int) -> np.ndarray:
    """At most `most` ascending positions: one from each of so many equal stretches.

    The place within each stretch varies, so that no season or class is always passed over.
    """
    if count <= most:
        return np.arange(count)
    return _spaced(count, most).copy()


def thinned(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of the rows, in their order and spread over all of them."""
    return rows if len(rows) <= most else rows[spaced(len(rows), most)]


@lru_cache(64)
def _spaced(count: int, most: int) -> np.ndarray:
    starts = np.arange(most + 1) * count // most
    return starts[:-1] + (uniform(np.arange(most)) * np.diff(starts)).astype(int)
