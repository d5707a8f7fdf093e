"""Steps shared by the rules that compare columns with the label."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.candidate import Skip
from leakaudit.dataset import Dataset, Frame
from leakaudit.dataset.label import MISTYPED_SHARE
from leakaudit.stats.association import strongest_correlation
from leakaudit.stats.grouping import joint_codes, representatives
from leakaudit.stats.monotone import is_sorted
from leakaudit.stats.sampling import stratified

_FEWEST_ROWS = 8
_FEWEST_ORIGINALS = 0.1  # with fewer, the table is coarse and its rows are equal by chance
_FEWEST_DISSENTING = 10
_BORDERLAND = 0.05  # of the rows
_REBALANCED = 4  # standard errors
_LONG_TREND = 300  # rows; real series seldom rise for so long without a dip


def labelled_rows(data: Dataset) -> Frame:
    if len(data.labelled) < _FEWEST_ROWS or np.ptp(data.labelled.y) == 0:
        raise Skip("too few labelled rows")
    return data.labelled


def features_of_kind(data: Dataset, *kinds: str) -> list[str]:
    """The features that a rule can examine. With none, it is skipped."""
    if not (names := data.of_kind(*kinds)):
        raise Skip(f"no {' or '.join(kinds)} features")
    return names


def strongest(data: Dataset, names: Sequence[str], most: int) -> list[str]:
    """At most `most` of the columns, in their order: those that go most with the label."""
    if len(names) <= most or not len(data.labelled):
        return list(names[:most])
    ranked = np.argsort(-data.labelled.strengths(names), kind="stable")
    return [names[i] for i in np.sort(ranked[:most])]


def shortlist(data: Dataset, names: Sequence[str], most: int, purpose: str = "") -> list[str]:
    """The `strongest` columns, for a search that is too slow for a wide table."""
    what = " ".join(filter(None, ["columns", purpose]))
    order = "those that go most with the label" if len(data.labelled) else "the first"
    data.coverage.first(names, most, f"{what}, {order}")
    return strongest(data, names, most)


def probe_rows(data: Dataset, size: int, rng: Generator) -> np.ndarray:
    """About `size` shuffled positions in the labelled sample, with rare classes kept."""
    frame = data.labelled
    strata = [frame.y.astype(int)] if data.has_classes else []
    return rng.permutation(np.flatnonzero(stratified(rng.random(len(frame)), size, strata, size)))


def probe_values(frame: Frame, names: Sequence[str], probe: np.ndarray) -> np.ndarray:
    """The probe's values, as columns by rows."""
    return np.array([frame[name].values[probe] for name in names]).reshape(len(names), len(probe))


def independent(frame: Frame) -> np.ndarray:
    """A mask of the rows that count as evidence: no copies, and a like-minded group's label once.

    Where the label varies within a group, as in a hospital, the group does not explain it.
    """
    keep = frame.originals
    if keep.mean() < _FEWEST_ORIGINALS:
        keep = np.ones(len(frame), bool)
    if not (frame.roles.groups and frame.label):
        return keep
    groups = frame.group_codes(frame.roles.groups[0])
    cells = joint_codes(groups, frame[frame.label.name].codes)
    majority = np.zeros(groups.max() + 1, int)
    np.maximum.at(majority, groups, np.bincount(cells)[cells])
    is_mixed = (np.bincount(groups) - majority >= _FEWEST_DISSENTING)[groups]
    return (keep & is_mixed) | (representatives(cells)[cells] == np.arange(len(frame)))


def natural_rows(data: Dataset) -> np.ndarray:
    """Not the training rows if their classes were rebalanced: made-up rows have sharp shapes."""
    scored = data.split.held_out(data.labelled.side)
    if not (data.has_classes and data.split.has_holdout and 0 < scored.mean() < 1):
        return np.ones(len(scored), bool)
    tie = strongest_correlation(scored[:, None] * 1.0, data.labelled.y, True)[0]
    return scored | (tie * np.sqrt(len(scored)) < _REBALANCED)


def in_order(frame: Frame) -> np.ndarray:
    """Positions by series, then time. Content breaks ties, so that row order does not matter."""
    if frame.roles.order is None:
        return np.argsort(frame.series, kind="stable")
    return np.lexsort((frame.copy_codes, frame.time, frame.series))


def miss_against_drift(data: Dataset, miss: Callable[[Frame], tuple[np.ndarray, ...]]) -> float:
    """How much a fit's misses jitter from row to row, against how much the label does.

    `miss` gives the misses and the label. Series that trend together, and lags, fit the label's
    level well, but score about 1 or more here.
    """
    errors, label = (part[in_order(data.ordered_sample)] for part in miss(data.ordered_sample))
    if not data.is_timed and len(label) >= _LONG_TREND and is_sorted(label):
        return 0.0  # the file was sorted by the label
    steps = np.abs(np.diff([errors, label], 2))
    steps = steps[:, np.isfinite(steps).all(axis=0) & (steps[1] > 0)]
    return float(np.median(steps[0]) / np.median(steps[1])) if steps.size else np.inf


def rows_affected(data: Dataset, rows: np.ndarray) -> int | None:
    """A count from a sample is not given as the table's, or an accepted ceiling could hide it."""
    return None if data.sampled else len(rows)


def mistyped(wrong: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """Of the rows on the wrong side of a boundary, a few that lie too far out for mere overlap.

    Honest classes that overlap do so at the boundary first.
    """
    far = wrong & (margin > np.quantile(margin, _BORDERLAND))
    return far & (far.sum() <= MISTYPED_SHARE * len(wrong))
