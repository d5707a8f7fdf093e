"""Values that a few rows share exactly, and only if they share their label.

Rows that draw on the same donors, leaves or cell get the same fill. An honest imputer picks them by
the other columns, so such rows differ in their label as often as any rows that are as alike.
"""

import numpy as np

from leakaudit.analysis.screening import independent, strongest
from leakaudit.checks.target_imputation.fills import Fill
from leakaudit.dataset import Dataset
from leakaudit.stats.bands import changes
from leakaudit.stats.grouping import representatives, successive
from leakaudit.stats.hashing import uniform
from leakaudit.stats.sampling import thinned

_FEWEST_VALUES = 10  # that are shared
_MEASURED = 0.15  # of the rows hold a value of their own; in a key or a code hardly any do
_AGREEING = 0.2  # how much two such rows may differ in label, against two others
_SIGMAS = 3  # with no miss among the pairs, that is 10 expected and a chance of 5e-5
_SMOOTH = 0.3  # rows with neighbouring values that agree so well show a plain predictor
_MOST_PAIRS, _MOST_ROWS, _MOST_COLUMNS = 300, 4000, 60
_USUAL = 0.9  # of the pairs; the others may share their value by chance
_LEAST_SPREAD = 1e-6  # or a column that the pairs always share would have no finite weight


def _differences(data: Dataset, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    if data.has_classes:
        return (data.labelled.y[first] != data.labelled.y[second]) * 1.0
    ranks = data.labelled[str(data.roles.target)].ranks
    return (ranks[first] - ranks[second]) ** 2


def _nearest(data: Dataset, name: str, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each of `first`, the most alike row, by the columns in which the pairs are alike."""
    frame = data.labelled
    rows = np.union1d(thinned(np.flatnonzero(frame.originals), _MOST_ROWS), second)
    distances = np.where(first[:, None] == rows, np.float32(np.inf), np.float32(0))
    for other in strongest(data, [n for n in data.features if n != name], _MOST_COLUMNS):
        values = np.nan_to_num(frame[other].ranks, nan=-0.5).astype(np.float32)
        gaps = values[first] - values[second], values[first, None] - values[rows]
        own, to_all = (gap != 0 if frame[other].kind == "text" else gap**2 for gap in gaps)
        usual = np.sort(own)[: int(_USUAL * len(own))].mean()
        distances += to_all * np.float32(1 / (usual + _LEAST_SPREAD * to_all.mean() + 1e-12))
    # Of equally near rows, the first in the file would do if it were not sorted by label.
    shuffled = np.argsort(frame.copy_codes[rows])
    return rows[shuffled[distances[:, shuffled].argmin(axis=1)]]


def _ties_agree(data: Dataset, name: str) -> bool:
    """Whether equal values mean like labels, although neighbouring values do not."""
    frame, column = data.labelled, data.labelled[name]
    if data.sampled and column.is_whole:
        return False  # in a sample, most rows of a key hold a value of their own too
    counts, codes = column.counts[:-1], column.codes
    if (counts > 1).sum() < _FEWEST_VALUES or (counts == 1).sum() < _MEASURED * len(frame):
        return False
    first = representatives(codes)
    is_repeat = first[codes] != np.arange(len(frame))
    rows = np.flatnonzero(is_repeat & frame.originals & (codes < column.distinct))
    tied, apart = (
        _differences(data, rows, first[codes[rows]]),
        _differences(data, first[:-1], first[1:]),
    )
    if not len(rows) or tied.mean() >= _AGREEING * apart.mean():
        return False
    among_all, among_tied = (
        _differences(data, each, each[uniform(each).argsort()]).mean() for each in (first, rows)
    )
    # Ties in one class only come from its rounding, or from copies of its rows.
    return bool(apart.mean() >= _SMOOTH * among_all and among_tied >= among_all / 2)


def shared_fill(data: Dataset, name: str) -> Fill | None:
    if not _ties_agree(data, name):
        return None
    frame, column = data.labelled, data.labelled[name]
    rows = np.flatnonzero(~np.isnan(column.values) & independent(frame))
    rows = rows[np.argsort(frame.copy_codes[rows])]  # whatever the order of the file
    first, second = (rows[at] for at in successive(column.codes[rows]))
    if len(np.unique(column.codes[first])) < _FEWEST_VALUES:
        return None
    shared = np.zeros(len(frame), bool)
    shared[first] = shared[second] = True
    if changes(column.codes[shared]) < shared.sum() - len(first) / 2:
        return None  # they lie together, as the rows of an entity do
    some = thinned(np.arange(len(first)), _MOST_PAIRS)
    seen = _differences(data, first[some], second[some])
    expected = _differences(data, first[some], _nearest(data, name, first[some], second[some]))
    gap = expected - seen
    if seen.sum() > _AGREEING * expected.sum() or gap.sum() <= _SIGMAS * np.sqrt(gap @ gap):
        return None
    filled = np.flatnonzero(shared)
    account = (
        f"{len(filled):,} of {len(rows):,} examined rows share their exact value with another. "
        f"Their labels differ {seen.sum() / expected.sum():.0%} as much as those of the rows that "
        "are most alike in the other columns"
    )
    return Fill.modelled(name, filled, account, "donors", proven=False)
