"""Dense codes, and the sums and selections that are made by code."""

import numpy as np


def dense_codes(keys: np.ndarray) -> np.ndarray:
    """Codes 0, 1, ... in the order of the keys' values."""
    return np.unique(keys, return_inverse=True)[1]


def joint_codes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Dense codes for the combinations of two non-negative codes."""
    return dense_codes(first.astype(np.int64) * (int(second.max(initial=0)) + 1) + second)


def group_means(codes: np.ndarray, values: np.ndarray, groups: int = 0) -> np.ndarray:
    """The mean of `values` for each code; NaN for a code with no rows."""
    counts = np.bincount(codes, minlength=groups)
    return np.bincount(codes, values, groups) / np.where(counts, counts, np.nan)


def representatives(codes: np.ndarray) -> np.ndarray:
    """The position of each code's first row; 0 for a code with no rows."""
    first = np.zeros(int(codes.max(initial=-1)) + 1, np.int64)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    return first


def determines(key: np.ndarray, codes: np.ndarray) -> bool:
    """Whether rows with the same key always have the same code."""
    return bool((codes[representatives(key)][key] == codes).all())


def lowest(priority: np.ndarray, count: int) -> np.ndarray:
    """A mask of the `count` lowest priorities; earlier rows win ties."""
    if len(priority) <= count:
        return np.ones(len(priority), bool)
    cut = np.partition(priority, count - 1)[count - 1]
    keep = priority < cut
    keep[np.flatnonzero(priority == cut)[: count - keep.sum()]] = True
    return keep


def top_up(keep: np.ndarray, priority: np.ndarray, strata: np.ndarray, quota: int) -> np.ndarray:
    """Widen a mask until each stratum has its `quota` lowest priorities."""
    sizes = np.bincount(strata)
    kept = np.bincount(strata[keep], minlength=len(sizes))
    keep = keep.copy()
    for stratum in np.flatnonzero(kept < np.minimum(sizes, quota)):
        members = np.flatnonzero(strata == stratum)
        keep[members[lowest(priority[members], quota)]] = True
    return keep
