"""What the traces share: the rows that an honest fit would use, and the bar for chance."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from leakaudit.dataset import Dataset, Frame
from leakaudit.dataset.moments import Moments
from leakaudit.stats.sampling import thinned

_PROBE_ROWS = 3000
_SMALLEST = 1e-300


def _honest_sides(data: Dataset) -> set[tuple[int, ...]]:
    """With folds, no one fit is honest for all of them, except one on rows that none scores."""
    if not data.split.has_folds:
        return {pair.train for pair in data.split.fits} | _final_fit(data)
    never_scored = set.intersection(*(set(pair.train) for pair in data.split.fits))
    return {tuple(never_scored)} - {()}


def _final_fit(data: Dataset) -> set[tuple[int, ...]]:
    """Train and valid together, which leaves the test score honest."""
    if len(data.split.pairs) < 3:
        return set()
    first = data.split.pairs[0]
    return {first.train + first.test}


def training_moments(data: Dataset, names: Sequence[str]) -> list[Moments]:
    """The moments of each set of rows that an honest fit may have used."""
    return [data.moments.over(names, sides) for sides in _honest_sides(data)]


def training_values(data: Dataset, frame: Frame, name: str) -> list[np.ndarray]:
    """The known values in each set of rows that an honest fit may have used."""
    values = frame[name].values
    parts = (known(values[np.isin(frame.side, sides)]) for sides in _honest_sides(data))
    return [part for part in parts if len(part)]


def known(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values)]


def probe_values(data: Dataset, name: str) -> np.ndarray:
    """A few thousand of a column's known values, for screening."""
    return known(thinned(data.sample[name].values, _PROBE_ROWS))


def beyond_chance(chances: Mapping[str, float], tried: int, alpha: float) -> list[str]:
    """These columns, if some of them together fit better than luck among `tried` allows."""
    logs = np.cumsum(np.log(np.sort([*chances.values()]).clip(_SMALLEST, 1)))
    counts = np.arange(1, len(logs) + 1)
    together = logs + np.cumsum(np.log((tried - counts + 1) / counts))  # any of the choices
    if min(together, default=0) >= math.log(alpha):
        return []
    return [name for name, chance in chances.items() if chance * tried < 1]
