"""Pairs of rows that are more alike than chance allows."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from numpy.random import Generator

from leakaudit.analysis.related.matches import (
    JUDGED,
    compared_pairs,
    extended,
    free_texts,
    prose_evidence,
)
from leakaudit.analysis.related.space import as_points, declared_keys, finest, spaced, without_ids
from leakaudit.dataset import Dataset, Frame
from leakaudit.dataset.column import Column
from leakaudit.stats.coincidence import BACKGROUND_ROWS, GAP, Background, beyond_chance
from leakaudit.stats.grouping import lowest
from leakaudit.stats.hashing import scramble, uniform
from leakaudit.stats.neighbours import components, leaves, squared_distances, successive

_MOST_COLUMNS = 48
_LEAF = 48
_THOROUGH_LEAF, _THOROUGH_TREES = 256, 3
_RING = 7  # a twin is set against the neighbour of this rank
_ISOLATION = 0.35
_BLOCKS = 8
_PROBES = 100
_FREE_TEXT = 0.5  # text with more values for each row has no bearing on distance


@dataclass(frozen=True)
class Twins:
    """Every array has one entry for each pair."""

    first: np.ndarray  # positions in the frame
    second: np.ndarray
    ratio: np.ndarray  # their distance over that to other neighbours; 1 if found as an edit
    around: np.ndarray  # for some of the pairs: the first row, then its wider neighbours
    usual: bool  # most rows have a neighbour about as near, as the records of entities do
    expected: float  # how many of the pairs across sides chance would give
    differing: dict[str, float]  # for each column, the share of pairs that differ in it


def _folded(column: Column) -> np.ndarray:
    """The column as numbers. Text that differs only in case or padding gets the same one."""
    if column.kind != "text":
        return column.values
    plain = Column(column.name, pc.utf8_lower(pc.utf8_trim_whitespace(column.texts)))
    return np.append(uniform(plain.hashes), np.nan)[column.codes]


def _close_pairs(points: np.ndarray, leaf: int, rng: Generator) -> tuple[np.ndarray, ...]:
    """Rows whose nearest neighbour is far nearer than the next few; those neighbours; the ratio."""
    members, squared = leaves(points, leaf, rng)
    nearest = squared.argmin(axis=2)
    gap = np.take_along_axis(squared, nearest[..., None], axis=2)[..., 0]
    some = squared[:, :, : 2 * _RING + 2]  # the ring is nearer than the farthest of these
    at = np.nonzero(gap < _ISOLATION**2 * np.where(np.isinf(some), 0, some).max(axis=2))
    first, second = members[at], members[at[0], nearest[at]]
    ring = np.sort(squared[at], axis=1)[:, min(_RING, members.shape[1] - 2)]
    ratio = np.linalg.norm(points[first] - points[second], axis=1) / np.sqrt(ring)
    return tuple(part[ratio < _ISOLATION] for part in (first, second, ratio))


def _edited_pairs(columns: np.ndarray) -> list[tuple[np.ndarray, ...]]:
    """Rows that are equal once one block of columns is left out."""
    blocks = np.zeros((min(_BLOCKS, len(columns)), columns.shape[1]), np.uint64)
    for index, values in enumerate(columns):
        blocks[index % _BLOCKS] += scramble(values, index)
    total = blocks.sum(axis=0)
    keys = total - blocks if len(blocks) > 1 else blocks
    ordered = np.sort(keys, axis=1)
    pairs = map(successive, keys[(ordered[:, 1:] == ordered[:, :-1]).any(axis=1)])
    return [(first, second, np.ones(len(first))) for first, second in pairs]


def _quick_chances(ordinary: np.ndarray, rows: np.ndarray, slack: np.ndarray) -> np.ndarray:
    """The log chance of so close a row, if the columns were independent."""
    total = np.zeros(len(rows))
    for column, value, room in zip(np.sort(ordinary.T, axis=1), rows.T, slack.T, strict=True):
        within = np.searchsorted(column, value + room, "right") - np.searchsorted(
            column, value - room
        )
        total += np.log(np.maximum(within - 1, 0.5) / len(column))
    return total


def _usual(points: np.ndarray, first: np.ndarray, second: np.ndarray) -> bool:
    """Whether the pairs are hardly nearer than most rows are to their nearest neighbour."""
    squared = squared_distances(points[spaced(len(points), _PROBES)], points)
    typical = np.median(np.partition(squared, 1)[:, 1])
    return bool(np.median(((points[first] - points[second]) ** 2).sum(axis=1)) > typical / 4)


def _around(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Some of the rows, each with its neighbours beyond the twin."""
    rows = rows[spaced(len(rows), _PROBES)]
    nearest = np.argsort(squared_distances(points[rows], points), axis=1)[:, 2 : _RING + 1]
    return np.column_stack([rows, nearest])


class Search:
    """Looks for twins among some rows of a frame."""

    def __init__(self, data: Dataset, frame: Frame, usable: np.ndarray, level: float) -> None:
        self._data, self._frame, self._level = data, frame, level
        self._at = np.flatnonzero(usable)
        self._names = finest(frame, without_ids(data, data.features), _MOST_COLUMNS)
        columns = np.array([_folded(frame[name]) for name in self._names]).reshape(-1, len(frame))
        self._columns = columns if usable.all() else columns[:, usable]
        self._text = np.array([frame[name].kind == "text" for name in self._names], bool)
        free = self._text.copy()
        free[free] = [
            frame[self._names[i]].distinct > _FREE_TEXT * len(frame) for i in np.flatnonzero(free)
        ]
        self._points = as_points(self._columns[~free] if free.any() else self._columns)

    def twins(self, rng: Generator) -> Twins | None:
        if not self._names:
            return None
        points = self._points
        found = [_close_pairs(points, _LEAF, rng), *_edited_pairs(self._columns)]
        if not self._proven(found):
            return None
        closer = [_close_pairs(points, _THOROUGH_LEAF, rng) for _ in range(_THOROUGH_TREES)]
        return self._proven(closer + found)

    def _candidates(self, found: list[tuple[np.ndarray, ...]]) -> tuple[np.ndarray, ...]:
        """Each pair once, less exact matches and those of one declared entity or of two times."""
        frame, time = self._frame, self._data.roles.time
        one, other, ratio = map(np.concatenate, zip(*found, strict=True))
        first, second = np.minimum(one, other), np.maximum(one, other)
        once = np.unique(first * len(frame) + second, return_index=True)[1]
        a, b = self._at[first[once]], self._at[second[once]]
        keep = frame.copy_codes[a] != frame.copy_codes[b]
        for name in declared_keys(self._data) if len(once) else ():
            keep &= frame[name].values[a] != frame[name].values[b]
        if time:
            keep &= ~(np.abs(frame.time[a] - frame.time[b]) > 0)
        return tuple(part[once[keep]] for part in (first, second, ratio))

    def _compared(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows' values, with a numeric label last, and how far apart each pair is in them."""
        label = [self._frame.y[self._at]] if self._data.task == "numeric" else []
        values = np.nan_to_num(np.column_stack([*self._columns, *label]), nan=GAP)
        slack = np.abs(values[first] - values[second])
        texts = np.flatnonzero(self._text)
        slack[:, texts] = np.where(slack[:, texts] > 0, np.inf, 0)
        return values, slack

    def _proven(self, found: list[tuple[np.ndarray, ...]]) -> Twins | None:
        first, second, ratio = self._candidates(found)
        side = self._frame.side[self._at]
        across = (side[first] != side[second]) | bool(self._data.split.plan)
        if not across.any():
            return None
        values, slack = self._compared(first, second)
        ordinary = spaced(len(values), BACKGROUND_ROWS)
        prose = self._prose(first, slack)
        quick = _quick_chances(values[ordinary], values[first], slack) + prose
        pairs = compared_pairs(self._data, np.bincount(side))
        likely, _ = beyond_chance(quick[across], pairs, self._level)
        if not likely.any():
            return None

        linked = quick <= quick[across][likely].max()
        family = components(len(values), first[linked], second[linked])
        background = Background(values[ordinary], family[ordinary])
        at = np.flatnonzero(lowest(np.where(across, quick, np.inf), JUDGED) & across)
        judged = [background.log_chance(values[first[i]], slack[i], family[first[i]]) for i in at]
        logs = extended(quick, at, judged + prose[at])
        proven, expected = beyond_chance(logs[across], pairs, self._level)
        if not proven.any():
            return None
        # Pairs within a side are kept on the same terms, to show how many straddle the split.
        keep = linked & (quick <= quick[across][proven].max())
        keep[across] = proven
        differs = slack[keep, : len(self._names)] > 0
        if np.median(differs.sum(axis=1)) > 1:
            usual = _usual(self._points, first[keep], second[keep])
        else:  # in a grid, most rows are one edit away from another
            usual = 2 * len(np.union1d(first[ratio == 1], second[ratio == 1])) > len(values)
        differing = dict(zip(self._names, differs.mean(axis=0).tolist(), strict=True))
        one, other = self._at[first[keep]], self._at[second[keep]]
        around = self._at[_around(self._points, first[keep])]
        return Twins(one, other, ratio[keep], around, usual, expected, differing)

    def _prose(self, first: np.ndarray, slack: np.ndarray) -> np.ndarray:
        evidence = np.zeros(len(first))
        for name, room in zip(self._names, slack.T, strict=False):
            shared = prose_evidence(self._frame, free_texts(self._frame, [name]))[
                self._at[first]
            ] * (room == 0)
            evidence = np.minimum(evidence, shared)
        return evidence
