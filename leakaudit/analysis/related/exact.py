"""Rows that are equal across sides, and which of them are too rare to be coincidences."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leakaudit.analysis.related.chance import JUDGED, ChanceModel, proven_pairs
from leakaudit.analysis.related.space import highest_cardinality
from leakaudit.dataset import Dataset, Frame
from leakaudit.dataset.collisions import KeyCollisions
from leakaudit.stats.coincidence import beyond_chance
from leakaudit.stats.grouping import dense_codes, representatives
from leakaudit.stats.sampling import lowest
from leakaudit.wording import counted

_MOST_COLUMNS = 200
_STOCK_SIZE, _STOCK_RATIO = 12, 6  # a row repeated this much more than others is a default


@dataclass(frozen=True)
class Matches:
    """Scored rows that equal a training row. Every array has one entry for each."""

    equal: KeyCollisions
    at: np.ndarray  # positions in `equal`
    counterparts: np.ndarray
    y: np.ndarray
    other_label: np.ndarray
    other_time: np.ndarray
    proven: np.ndarray
    expected: float  # how many of the proven ones chance would give


def _read(
    data: Dataset, names: Sequence[str], rows: np.ndarray, firsts: np.ndarray, model: ChanceModel
) -> tuple[np.ndarray, np.ndarray, np.ndarray, Frame]:
    """The labels and times of `rows`, the quick chances of `firsts`, and the rarest of those."""
    time = data.roles.time

    def work(frame: Frame) -> tuple[np.ndarray, np.ndarray, np.ndarray, Frame]:
        wanted, candidates = _among(frame, rows), frame.take(_among(frame, firsts))
        logs = model.quick(candidates)
        times = frame.time[wanted] if time else np.zeros(wanted.sum())
        return frame.y[wanted], times, logs, candidates.take(lowest(logs, JUDGED))

    parts = list(zip(*data.each_chunk([*names, *filter(None, [time])], work), strict=True))
    y, times, logs = map(np.concatenate, parts[:3])
    rarest = Frame.joined(parts[3])
    return y, times, logs, rarest.take(lowest(logs[np.searchsorted(firsts, rarest.rows)], JUDGED))


def _among(frame: Frame, rows: np.ndarray) -> np.ndarray:
    first, last = np.searchsorted(rows, [frame.rows.min(initial=0), frame.rows.max(initial=0) + 1])
    return np.isin(frame.rows, rows[first:last])


def exact_copies(data: Dataset, key: tuple[str, ...], alpha: float) -> Matches | None:
    """The matches in the columns `key`, unless chance explains them all."""
    equal, sample = data.copies[key], data.sample
    counterparts = equal.counterparts(data.split)
    if not (counterparts >= 0).any():
        return None  # which saves building the model
    sizes = np.bincount(equal.family)
    is_stock = (sizes > max(_STOCK_SIZE, _STOCK_RATIO * np.median(sizes)))[equal.family]
    if stock := int(is_stock.sum()):
        data.coverage.leave_out(f"Took {counted(stock, 'much-repeated row')} for defaults.")
    at = np.flatnonzero((counterparts >= 0) & ~is_stock)
    firsts = np.sort(equal.rows[representatives(equal.family)[np.unique(equal.family[at])]])
    names = highest_cardinality(data, key, _MOST_COLUMNS, "to tell copies from coincidences")
    ordinary = sample.take(np.sort(representatives(dense_codes(sample.hashed(names)))))
    model, pairs = ChanceModel(ordinary, names), data.split.pairs_across(data.moments.rows.values())
    if data.sampled and model.quick(ordinary).min() > np.log(len(at) / pairs):
        data.coverage.leave_out("Took all equal rows for commonplace, as the sampled ones are.")
        return None  # which saves reading the file again
    y, times, quick, rarest = _read(data, names, equal.rows, firsts, model)
    if not beyond_chance(quick, pairs, alpha)[0].any():
        return None  # the full model is slow, and seldom makes a match rarer
    judged = model.judged(rarest, lambda frame: frame.hashed(names))
    rare, expected = proven_pairs(quick, np.searchsorted(firsts, rarest.rows), judged, pairs, alpha)
    if not rare.any():
        return None
    proven = np.isin(equal.family[at], equal.family[np.searchsorted(equal.rows, firsts[rare])])
    twin = np.searchsorted(equal.rows, counterparts[at])
    other_label, other_time = (np.abs(values[at] - values[twin]) > 0 for values in (y, times))
    return Matches(equal, at, counterparts[at], y[at], other_label, other_time, proven, expected)
