"""From the relatives that an audit found in a sample, to those in the whole table.

The sample's families show in which columns relatives agree, and how closely. Any two rows that are
as close are then tied. Tying strangers by mistake does no harm, as long as the units stay small.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.related.space import as_points, comparable
from leakaudit.dataset import Frame, RelatedRows
from leakaudit.stats.grouping import components, successive
from leakaudit.stats.neighbours import neighbour_graph
from leakaudit.stats.sampling import thinned

_MOST_PAIRS, _MOST_COLUMNS = 5000, 24
_TYPICAL, _REACHED = 0.75, 0.95  # shares of the known pairs
_SHARPEST = 30  # times a stranger's difference, so that single precision keeps the sums exact
_LEAF, _MOST_TREES, _LINKS = 48, 16, 2
_ENOUGH = 0.995  # of the known pairs that are closest
_MARGIN = 1.05  # for rounding, where all relatives differ alike
_BATCHES, _LARGEST_UNIT = 30, 100


def _space(whole: Frame, names: Sequence[str], first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The rows as points, with each column weighted by how much better relatives agree in it."""
    known = whole.take(np.concatenate([first, second]))
    one, other = np.split(as_points(np.array([comparable(known[name]) for name in names])), 2)
    strangers = np.roll(other, len(other) // 2, axis=0)
    near, far = (np.quantile(np.abs(one - each), _TYPICAL, axis=0) for each in (other, strangers))
    weights = np.nan_to_num(far / np.maximum(near, far / _SHARPEST)).clip(1) - 1
    kept = np.argsort(-weights, kind="stable")[:_MOST_COLUMNS]
    points = as_points(np.array([comparable(whole[names[at]]) for at in kept]))
    return points * weights[kept].astype(np.float32)


def alike_rows(
    whole: Frame, names: Sequence[str], found: RelatedRows, rng: Generator
) -> np.ndarray:
    """A code for each row of the table. The known families get no favour, so they test it."""
    first, second = (thinned(found.rows[at], _MOST_PAIRS) for at in successive(found.family))
    points = _space(whole, names, first, second)
    apart = np.linalg.norm(points[first] - points[second], axis=1)
    typical, reach = np.quantile(apart, [0.5, _REACHED]) * _MARGIN
    first, second = first[apart <= typical], second[apart <= typical]
    links, close = [], np.arange(len(whole))
    for _ in range(_MOST_TREES):
        rows, positions, _ = neighbour_graph(points, _LINKS, _LEAF, rng)
        distances = np.linalg.norm(points[rows, None] - points[positions], axis=2)
        at = np.nonzero(distances <= reach)
        links.append((rows[at[0]].astype(np.int32), positions[at].astype(np.int32), distances[at]))
        close = _joined(close, *(each[distances[at] <= typical] for each in links[-1][:2]))[close]
        # One more pair counts as missed, because a few that are all found prove little.
        if np.count_nonzero(close[first] == close[second]) >= _ENOUGH * (len(first) + 1):
            break
    return _nearest_first(len(whole), *map(np.concatenate, zip(*links, strict=True)))


def _joined(codes: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The new code for each old one."""
    return components(codes.max() + 1, codes[first], codes[second])


def _nearest_first(
    count: int, first: np.ndarray, second: np.ndarray, distances: np.ndarray
) -> np.ndarray:
    """Follows the links in batches, except where they would chain many rows into one unit."""
    codes = np.arange(count)
    for batch in np.array_split(np.argsort(distances), _BATCHES):
        joined = _joined(codes, first[batch], second[batch])[codes]
        kept = batch[np.bincount(joined)[joined[first[batch]]] <= _LARGEST_UNIT]
        codes = _joined(codes, first[kept], second[kept])[codes]
    return codes
