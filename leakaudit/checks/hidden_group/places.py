"""Neighbours in space: the label comes in small patches on the plane of two columns.

The null hypothesis is that it is a smooth function of the two, or has a few sharp borders. Large
cells of the plane then explain most of what small ones do. Values cannot tell a map from any other
rough function, so this is never certain.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from leakaudit.analysis.advice import splitting, unused_name
from leakaudit.analysis.related.space import MOST_DIMENSIONS
from leakaudit.analysis.screening import shortlist, strongest
from leakaudit.checks.hidden_group.grouping import Grouping
from leakaudit.dataset import Dataset, Frame
from leakaudit.stats.association import label_columns, standardised
from leakaudit.stats.grouping import group_means, joint_codes, successive
from leakaudit.stats.sampling import thinned
from leakaudit.wording import as_code, listed

_FEWEST_ROWS, _MOST_ROWS = 300, 5000
_MOST_COLUMNS, _MOST_CLASSES, _MOST_PAIRS = 12, 3, 3
_FEWEST_LEVELS = 100
_LINE = 0.9  # columns that correlate more span no plane
_TREND_BINS = 10
_BLOCKS = 5  # along each column
_CELL_ROWS = 3
_SIGMAS = 5  # stricter than SURE, since every two columns are tried
_GAIN = 0.08  # of the label's variance


def _cells(ranks: np.ndarray, count: int) -> np.ndarray:
    first, second = (ranks * count).astype(int)
    return first * count + second


def _without_trends(labels: np.ndarray, ranks: np.ndarray, count: int) -> np.ndarray:
    """What a column does alone is no map."""
    for bins in (ranks * count).astype(int):
        labels = labels - np.array([group_means(bins, each)[bins] for each in labels])
    return labels


def _likeness(cells: np.ndarray, residuals: np.ndarray) -> tuple[float, float]:
    """The mean product of the residuals of two rows in one cell, and its standard error."""
    sizes = np.bincount(cells)
    products = sum(np.bincount(cells, r) ** 2 - np.bincount(cells, r * r) for r in residuals)
    # A crowded cell counts by its rows, not by its pairs.
    shares = products / np.maximum(sizes - 1, 1) / max(sizes[sizes > 1].sum() * len(residuals), 1)
    return float(shares.sum()), float(np.sqrt(shares @ shares))


def places(data: Dataset, rows: np.ndarray) -> Iterator[Grouping]:
    frame, rows = data.labelled, thinned(rows, _MOST_ROWS)
    if len(rows) < _FEWEST_ROWS:
        return
    names = strongest(data, data.without_ids(data.of_kind("number")), MOST_DIMENSIONS)
    names = [name for name in names if frame[name].distinct >= _FEWEST_LEVELS]
    names = shortlist(data, names, _MOST_COLUMNS, "that could be coordinates")
    if len(names) < 2:
        return
    ranks = np.nan_to_num([frame[name].ranks[rows] for name in names])
    y = frame.y if data.has_classes else frame[str(data.roles.target)].ranks
    labels = standardised(label_columns(y[rows], data.has_classes)[:, :_MOST_CLASSES]).T
    labels = _without_trends(labels[:1] if data.task == "binary" else labels, ranks, _TREND_BINS)
    count = int(np.sqrt(len(rows) / _CELL_ROWS))
    bins = (ranks * count).astype(int)
    is_line = np.abs(np.corrcoef(ranks)) > _LINE
    pairs = [[*pair] for pair in combinations(range(len(names)), 2) if not is_line[pair]]
    pairs.sort(key=lambda pair: -_likeness(bins[pair[0]] * count + bins[pair[1]], labels)[0])
    for pair in pairs[:_MOST_PAIRS]:
        residuals, small = _without_trends(labels, ranks[pair], count), _cells(ranks[pair], count)
        near, error = _likeness(small, residuals)
        far, _ = _likeness(_cells(ranks[pair], _BLOCKS), residuals)
        if near - far > max(far, _GAIN, _SIGMAS * error):
            first, second = (frame.side[rows[at]] for at in successive(small))
            # A split by region cuts only the cells on its border.
            straddling = data.split.separates(first, second).mean()
            if 2 * straddling > data.split.straddling_chance(frame.side):
                yield _grouping(data, [names[at] for at in pair], near)
            return


def _grouping(data: Dataset, names: list[str], likeness: float) -> Grouping:
    frame, area = data.labelled, unused_name(data, "area")
    cuts = [np.nanquantile(frame[name].values, np.arange(1, _BLOCKS) / _BLOCKS) for name in names]

    def areas(rows: Frame) -> np.ndarray:
        first, second = (rows[name].values for name in names)
        return joint_codes(np.searchsorted(cuts[0], first), np.searchsorted(cuts[1], second))

    bands = (f"pd.qcut(df[{name!r}], {_BLOCKS}, labels=False, duplicates='drop')" for name in names)
    code = as_code(f"df[{area!r}] = {_BLOCKS} * " + " + ".join(bands))
    return Grouping(
        frame,
        areas(frame),
        seen=f"Rows that are close in both {listed(names)} share their label in small patches, as "
        f"neighbours on a map do. Those columns cut the rows into {areas(frame).max() + 1} areas.",
        fix=f"If the model is meant for new areas, hold out whole ones: {code}, then "
        f"{splitting(data, [area])}.",
        phrase="when split by area",
        likeness=likeness,
        certain=False,
        together=areas,
    )
