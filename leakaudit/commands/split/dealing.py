"""Deal whole units out to sides, so that each side gets its share of the rows and of each class.

scikit-learn's StratifiedGroupKFold has the same aim, but offers no test size, and its loop over the
groups takes far longer than a scan.
"""

import numpy as np

from leakaudit.dataset import Frame
from leakaudit.stats.grouping import dense_codes, representatives
from leakaudit.stats.hashing import uniform
from leakaudit.stats.sampling import lowest

_BANDS = 5  # a numeric target is balanced in this many quantiles
_MOST_STRATA = 100
_TRADED_UNITS = 300
_MOST_TRADES = 200
_SMALLEST_GAIN = 1e-6


def strata_of(frame: Frame) -> np.ndarray:
    """Dense codes of the classes, or of bands of the label. Unlabelled rows have their own."""
    labelled = ~np.isnan(frame.y)
    strata = np.full(len(frame), -1)
    if frame.label and frame.label.task == "numeric":
        edges = np.quantile(frame.y[labelled], np.arange(1, _BANDS) / _BANDS)
        strata[labelled] = np.searchsorted(edges, frame.y[labelled])
    else:
        strata[labelled] = frame.y[labelled]
    return dense_codes(strata)


def deal(units: np.ndarray, strata: np.ndarray, shares: np.ndarray, seed: int) -> np.ndarray:
    """The side of each row, as a position in `shares`. There must be a unit for every side."""
    sizes = np.bincount(units)
    # Drawn from its first row, so that tying two units together leaves the others where they are.
    draw = uniform(representatives(units), seed)
    sides = _cut(_rarest_stratum(units, strata), sizes, draw, shares)
    _fill_empty(sides, sizes, len(shares))
    traded = np.flatnonzero(lowest(draw / sizes, _TRADED_UNITS))
    _trade(sides, traded, units, strata % _MOST_STRATA, shares)
    return sides[units]


def _rarest_stratum(units: np.ndarray, strata: np.ndarray) -> np.ndarray:
    rarity = np.argsort(np.argsort(np.bincount(strata), kind="stable"))
    rarest = np.full(units.max() + 1, len(rarity))
    np.minimum.at(rarest, units, rarity[strata])
    return rarest


def _cut(
    stratum: np.ndarray, sizes: np.ndarray, draw: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Line each stratum's units up at random, and cut the line by the shares."""
    order = np.argsort(stratum + draw)
    totals = np.bincount(stratum, sizes)
    starts = np.cumsum(totals) - totals
    # Each line starts at a random point within its first unit, so tiny classes favour no side.
    shift = np.zeros(len(totals))
    shift[stratum] = uniform(draw)
    ends = np.empty(len(sizes))
    ends[order] = np.cumsum(sizes[order])
    position = (ends - shift[stratum] * sizes - starts[stratum]) / totals[stratum]
    return np.searchsorted(np.cumsum(shares)[:-1], position)


def _fill_empty(sides: np.ndarray, sizes: np.ndarray, count: int) -> None:
    for empty in np.flatnonzero(np.bincount(sides, minlength=count) == 0):
        spare = np.flatnonzero(np.bincount(sides)[sides] > 1)
        sides[spare[sizes[spare].argmin()]] = empty


def _tallies(codes: np.ndarray, strata: np.ndarray, count: int, totals: np.ndarray) -> np.ndarray:
    """For each code, its rows in each stratum and in all, scaled as in a chi-square statistic."""
    cells = np.bincount(codes * len(totals) + strata, minlength=count * len(totals))
    by_stratum = cells.reshape(count, len(totals))
    in_all = by_stratum.sum(axis=1) / np.sqrt(totals.sum())
    return np.column_stack([by_stratum / np.sqrt(totals), in_all])


def _trade(
    sides: np.ndarray, traded: np.ndarray, units: np.ndarray, strata: np.ndarray, shares: np.ndarray
) -> None:
    """Swap or move units for as long as that brings the sides closer to their shares."""
    count, totals = len(shares), np.bincount(strata)
    held = _tallies(sides[units], strata, count, totals)
    excess = held - shares[:, None] * held.sum(axis=0)
    # After the traded units comes an empty one on each side: to swap with it is to move there.
    members = np.isin(units, traded)
    slots = np.searchsorted(traded, units[members])
    tallies = _tallies(slots, strata[members], len(traded) + count, totals)
    is_empty = np.arange(len(tallies)) >= len(traded)
    products = tallies @ tallies.T
    distances = products.diagonal()[:, None] + products.diagonal() - 2 * products
    occupants = np.bincount(sides)
    for _ in range(_MOST_TRADES):
        at = np.append(sides[traded], np.arange(count))
        # Entry (i, j): how the misfit of i's side changes when it gives up i and takes j.
        pull = excess[at] @ tallies.T
        change = (distances + 2 * (pull - pull.diagonal()[:, None])) / shares[at, None]
        change[np.ix_(occupants[at] == 1, is_empty)] = np.inf
        change = np.where(at[:, None] == at, np.inf, change + change.T)[: len(traded)]
        given, taken = np.unravel_index(change.argmin(), change.shape)
        if change[given, taken] > -_SMALLEST_GAIN:
            return
        source, goal = at[given], at[taken]
        excess[source] += tallies[taken] - tallies[given]
        excess[goal] += tallies[given] - tallies[taken]
        sides[traded[given]] = goal
        if is_empty[taken]:
            occupants[[source, goal]] += [-1, 1]
        else:
            sides[traded[taken]] = source
