"""Rows that are equal across sides, and which of them are too rare to be coincidences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from leakaudit import arrays
from leakaudit.analysis.related.space import finest, spaced
from leakaudit.dataset import Dataset, Frame
from leakaudit.dataset.column import Column
from leakaudit.dataset.links import Links
from leakaudit.stats.coincidence import (
    BACKGROUND_ROWS,
    GAP,
    Background,
    beyond_chance,
    unseen_count,
)
from leakaudit.stats.grouping import dense_codes, lowest, representatives
from leakaudit.stats.hashing import uniform

JUDGED = 120  # the matches that the full model judges; the rest are scaled from them
_MOST_COLUMNS = 200
_STOCK_SIZE, _STOCK_RATIO = 12, 6  # a row repeated this much more than others is a default
_PROSE_BYTES = 40
_LOG_PROSE_CHANCE = -14.0


@dataclass(frozen=True)
class Matches:
    """Held-out rows that equal a training row. Every array has one entry for each."""

    links: Links
    at: np.ndarray  # positions in `links`
    counterparts: np.ndarray
    y: np.ndarray
    other_label: np.ndarray
    other_time: np.ndarray
    proven: np.ndarray
    expected: float  # how many of the proven ones chance would give

    @property
    def rows(self) -> np.ndarray:
        return self.links.rows[self.at]


def compared_pairs(data: Dataset, rows_by_side: Iterable[int]) -> float:
    """How many pairs of rows could match across the split."""
    counts = np.array([*rows_by_side], float)
    return float(counts.sum() ** 2 - (0 if data.split.plan else counts @ counts)) / 2


class _Frequencies:
    """The chance of a row if its columns were independent: quick, and usually too small."""

    def __init__(self, frame: Frame, names: Sequence[str]) -> None:
        self._texts = free_texts(frame, names)
        self._tables = {}
        distinct = representatives(dense_codes(frame.hashed(names)))
        for name in names:
            words, counts = np.unique(frame[name].hashes[distinct], return_counts=True)
            others = np.append(counts - 1, 0) + unseen_count(counts)
            self._tables[name] = words, np.log(others / len(distinct))

    def log_chances(self, frame: Frame) -> np.ndarray:
        total = prose_evidence(frame, self._texts)
        for name, (words, logs) in self._tables.items():
            hashes = frame[name].hashes
            at = np.minimum(np.searchsorted(words, hashes), len(words) - 1)
            total += logs[np.where(words[at] == hashes, at, -1)]
        return total


def free_texts(sample: Frame, names: Sequence[str]) -> list[str]:
    return [n for n in names if sample[n].kind == "text" and 2 * sample[n].distinct > len(sample)]


def prose_evidence(frame: Frame, texts: Sequence[str]) -> np.ndarray:
    """Nobody writes the same long text twice by chance, however few rows there are to show it."""
    prose = np.zeros(len(frame), bool)
    for name in texts:
        prose |= arrays.to_floats(pc.binary_length(frame[name].array)) >= _PROSE_BYTES
    return prose * _LOG_PROSE_CHANCE


def _judged(sample: Frame, suspects: Frame, names: Sequence[str]) -> np.ndarray:
    """The log chance of each suspect, with dependence between the columns allowed for."""
    ordinary = sample.take(spaced(len(sample), BACKGROUND_ROWS))
    values = np.array([np.append(_numbers(ordinary[n]), _numbers(suspects[n])) for n in names]).T
    family = np.concatenate([ordinary.hashed(names), suspects.hashed(names)])
    count, slack = len(ordinary), np.zeros(len(names))
    background = Background(values[:count], family[:count])
    logs = [background.log_chance(values[i], slack, family[i]) for i in range(count, len(values))]
    return np.array(logs) + prose_evidence(suspects, free_texts(sample, names))


def _numbers(column: Column) -> np.ndarray:
    """A column's values, with the same number for the same text in every frame."""
    values = uniform(column.hashes) if column.kind == "text" else column.values
    return np.where(column.present & ~np.isnan(values), values, GAP)


def _read(
    data: Dataset, names: Sequence[str], links: Links, firsts: np.ndarray, quick: _Frequencies
) -> tuple[np.ndarray, np.ndarray, np.ndarray, Frame]:
    """The linked rows' labels and times, the quick chances of `firsts`, and the rarest of those."""
    time = data.roles.time

    def work(frame: Frame) -> tuple[np.ndarray, np.ndarray, np.ndarray, Frame]:
        linked, suspects = _among(frame, links.rows), frame.take(_among(frame, firsts))
        logs = quick.log_chances(suspects)
        times = frame.time[linked] if time else np.zeros(linked.sum())
        return frame.y[linked], times, logs, suspects.take(lowest(logs, JUDGED))

    parts = list(zip(*data.each_chunk([*names, *filter(None, [time])], work), strict=True))
    y, times, logs = map(np.concatenate, parts[:3])
    rarest = Frame.joined(parts[3])
    return y, times, logs, rarest.take(lowest(logs[np.searchsorted(firsts, rarest.rows)], JUDGED))


def _among(frame: Frame, rows: np.ndarray) -> np.ndarray:
    first, last = np.searchsorted(rows, [frame.rows.min(initial=0), frame.rows.max(initial=0) + 1])
    return np.isin(frame.rows, rows[first:last])


def extended(quick: np.ndarray, judged_at: np.ndarray, judged: np.ndarray) -> np.ndarray:
    """Log chances for all: the quick ones, raised by as much as the judged ones had to be."""
    raised = quick + max(float(np.median(judged - quick[judged_at])), 0)
    logs = np.maximum(raised, np.median(judged))
    logs[judged_at] = judged
    return logs


def rare_matches(data: Dataset, key: tuple[str, ...], level: float) -> Matches | None:
    """The matches in the columns `key`, unless chance explains them all."""
    links, sample, pairs = (
        data.copies[key],
        data.sample,
        compared_pairs(data, data.profile.rows.values()),
    )
    counterparts, _ = links.crossings(data.split)
    at = np.flatnonzero(counterparts >= 0)
    if not len(at):
        return None
    sizes = np.bincount(links.cluster)
    stock = sizes > max(_STOCK_SIZE, _STOCK_RATIO * np.median(sizes))
    at = at[~stock[links.cluster[at]]]
    clusters = np.unique(links.cluster[at])
    firsts = np.sort(links.rows[representatives(links.cluster)[clusters]])
    names = finest(sample, key, _MOST_COLUMNS)
    frequencies = _Frequencies(sample, names)
    if data.sampled and frequencies.log_chances(sample).min() > np.log(len(at) / pairs):
        return None  # every row is commonplace, so the file need not be read again

    y, times, quick, rarest = _read(data, names, links, firsts, frequencies)
    if not beyond_chance(quick, pairs, level)[0].any():
        return None
    logs = extended(quick, np.searchsorted(firsts, rarest.rows), _judged(sample, rarest, names))
    rare, expected = beyond_chance(logs, pairs, level)
    if not rare.any():
        return None
    proven = np.isin(links.cluster[at], links.cluster[np.searchsorted(links.rows, firsts[rare])])
    twin = np.searchsorted(links.rows, counterparts[at])
    other_label, other_time = (np.abs(values[at] - values[twin]) > 0 for values in (y, times))
    return Matches(links, at, counterparts[at], y[at], other_label, other_time, proven, expected)
