"""Dense codes, and the sums and selections that are made by code."""

from collections.abc import Iterable

import numpy as np

_SORTED_QUICKLY = 500


def dense_codes(keys: np.ndarray) -> np.ndarray:
    """Codes 0, 1, ... in the order of the keys' values."""
    if keys.dtype.kind == "i" and keys.ndim == 1 and len(keys) > _SORTED_QUICKLY:
        low = keys.min()
        if int(keys.max()) - int(low) < 4 * len(keys):  # counting is far quicker than sorting
            above = keys.astype(np.int64) - low
            return (np.cumsum(np.bincount(above) > 0) - 1)[above]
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


def successive(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions of each row, and of the next one that has the same code."""
    order = np.argsort(codes, kind="stable")
    tied = np.flatnonzero(codes[order[1:]] == codes[order[:-1]])
    return order[tied], order[tied + 1]


def components(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Dense codes for `count` rows, shared by those that the links connect."""
    if not len(first):
        return np.arange(count)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def merged_codes(groupings: Iterable[np.ndarray], count: int) -> np.ndarray:
    """Dense codes that rows share if a chain of equal codes in any groupings links them."""
    links = [successive(codes) for codes in groupings] or [(np.zeros(0, int),) * 2]
    return components(count, *map(np.concatenate, zip(*links, strict=True)))
