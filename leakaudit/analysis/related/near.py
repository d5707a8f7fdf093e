"""Pairs of unequal rows that are more alike than chance allows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.related.chance import JUDGED, ChanceModel, proven_pairs
from leakaudit.analysis.related.space import as_points, comparable, entity_keys, is_free_text
from leakaudit.dataset import Dataset, Frame
from leakaudit.stats.coincidence import beyond_chance
from leakaudit.stats.grouping import components, successive
from leakaudit.stats.hashing import scramble
from leakaudit.stats.neighbours import exact_neighbours, neighbour_graph
from leakaudit.stats.sampling import lowest, spaced, thinned

_LEAF, _THOROUGH_LEAF, _THOROUGH_TREES = 48, 256, 3
_RING = 8  # a twin is set against the neighbour of this rank
_ISOLATION = 0.35
_BLOCKS = 8
_HALVED_WIDTHS = range(5, 25)
_REDRAWN = 10
_PROBES = 100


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


class _Pairs(NamedTuple):
    first: np.ndarray
    second: np.ndarray
    ratio: np.ndarray


def _close_pairs(points: np.ndarray, leaf: int, rng: Generator) -> _Pairs:
    """Rows whose nearest neighbour is far nearer than the next few."""
    rows, positions, distances = neighbour_graph(points, _RING, leaf, rng)
    # The graph's shortest distances are lost in rounding, so they are taken again.
    ratio = np.linalg.norm(points[rows] - points[positions[:, 0]], axis=1) / distances[:, -1]
    close = ratio < _ISOLATION
    return _Pairs(rows[close], positions[close, 0], ratio[close])


def _close_in_half(points: np.ndarray, leaf: int, rng: Generator) -> Iterator[_Pairs]:
    """Among few columns, one that each copy got anew would hide it. One half lacks that column."""
    for start in (0, 1) if points.shape[1] in _HALVED_WIDTHS else ():
        first, second, _ = _close_pairs(np.ascontiguousarray(points[:, start::2]), leaf, rng)
        yield _Pairs(first, second, np.full(len(first), _ISOLATION))


def _redrawn_column(differences: np.ndarray) -> int | None:
    """The one column, if any, in which jittered pairs differ far more than in the others."""
    typical = np.median(np.abs(differences), axis=0)
    jitter = np.sort(typical[typical > 0])
    return int(typical.argmax()) if len(jitter) > 2 and jitter[-1] > _REDRAWN * jitter[-2] else None


def _edited_pairs(columns: np.ndarray) -> list[_Pairs]:
    """Rows that are equal once one block of columns is left out."""
    blocks = np.zeros((min(_BLOCKS, len(columns)), columns.shape[1]), np.uint64)
    for index, values in enumerate(columns):
        blocks[index % _BLOCKS] += scramble(values, index)
    keys = blocks.sum(axis=0) - blocks if len(blocks) > 1 else blocks
    ordered = np.sort(keys, axis=1)
    pairs = map(successive, keys[(ordered[:, 1:] == ordered[:, :-1]).any(axis=1)])
    return [_Pairs(first, second, np.ones(len(first))) for first, second in pairs]


class TwinSearch:
    """Looks for twins in these columns of a frame that holds no exact repeats."""

    def __init__(self, data: Dataset, frame: Frame, names: list[str], alpha: float) -> None:
        self._data, self._frame, self._names, self._alpha = data, frame, names, alpha
        self._columns = np.array([comparable(frame[name]) for name in names])
        self._points = as_points(self._columns[[not is_free_text(frame[n]) for n in names]])

    @cached_property
    def _model(self) -> ChanceModel:
        """A numeric label that agrees is evidence too."""
        label = [str(self._data.roles.target)] if self._data.task == "numeric" else []
        return ChanceModel(self._frame, [*self._names, *label])

    def twins(self, rng: Generator) -> Twins | None:
        """A quick search, and a thorough one if that proves any pair."""
        points = self._points
        found = [_close_pairs(points, _LEAF, rng), *_edited_pairs(self._columns)]
        found += _close_in_half(points, _LEAF, rng)
        if not self._proven(found):
            return None
        closer = [_close_pairs(points, _THOROUGH_LEAF, rng) for _ in range(_THOROUGH_TREES)]
        return self._proven([*closer, *found, *_close_in_half(points, _THOROUGH_LEAF, rng)])

    def _distinct(self, found: list[_Pairs]) -> _Pairs:
        """Each pair once, less exact matches and those of one declared entity or of two times."""
        frame = self._frame
        one, other, ratio = map(np.concatenate, zip(*found, strict=True))
        first, second = np.minimum(one, other), np.maximum(one, other)
        once = np.unique(first * len(frame) + second, return_index=True)[1]
        first, second, ratio = first[once], second[once], ratio[once]
        keep = frame.copy_codes[first] != frame.copy_codes[second]
        for name in entity_keys(self._data) if len(once) else ():
            keep &= frame[name].values[first] != frame[name].values[second]
        if frame.roles.time:
            keep &= ~(np.abs(frame.time[first] - frame.time[second]) > 0)
        return _Pairs(first[keep], second[keep], ratio[keep])

    def _proven(self, found: list[_Pairs]) -> Twins | None:
        frame, split = self._frame, self._data.split
        first, second, ratio = self._distinct(found)
        across = np.flatnonzero(split.separates(frame.side[first], frame.side[second]))
        if not len(across):
            return None  # which saves building the model
        model, pairs = self._model, split.pairs_across(np.bincount(frame.side))
        slack = model.slack(first, second)
        quick = model.quick(frame.take(first), slack)
        likely, _ = beyond_chance(quick[across], pairs, self._alpha)
        if not likely.any():
            return None
        linked = quick <= quick[across][likely].max()
        family = components(len(frame), first[linked], second[linked])
        rarest = np.flatnonzero(lowest(quick[across], JUDGED))
        judged = model.judged(
            frame.take(first[across[rarest]]),
            lambda some: family[np.searchsorted(frame.rows, some.rows)],
            slack[across[rarest]],
        )
        proven, expected = proven_pairs(quick[across], rarest, judged, pairs, self._alpha)
        if not proven.any():
            return None
        # Pairs within a side are kept on the same terms, to show how many straddle the split.
        keep = linked & (quick <= quick[across][proven].max())
        keep[across] = proven
        edited = np.union1d(first[ratio == 1], second[ratio == 1])
        differs = slack[keep, : len(self._names)] > 0
        return self._twins(
            _Pairs(first[keep], second[keep], ratio[keep]), differs, edited, expected
        )

    def _twins(
        self, pairs: _Pairs, differs: np.ndarray, edited: np.ndarray, expected: float
    ) -> Twins:
        points, rows = self._points, thinned(pairs.first, _PROBES)
        if (redrawn := _redrawn_column(points[pairs.first] - points[pairs.second])) is not None:
            points = np.delete(points, redrawn, axis=1)
        _, neighbours, distances = exact_neighbours(points, rows, _RING)
        apart = np.linalg.norm(points[pairs.first] - points[pairs.second], axis=1)
        if redrawn is not None:
            pairs = pairs._replace(ratio=apart / np.median(distances[:, -1]))
        if np.median(differs.sum(axis=1)) > 1:
            typical = np.median(exact_neighbours(points, spaced(len(points), _PROBES), 1).distances)
            usual = bool(np.median(apart) > typical / 2)
        else:  # in a grid, most rows are one edit away from another
            usual = 2 * len(edited) > len(points)
        differing = dict(zip(self._names, differs.mean(axis=0).tolist(), strict=True))
        return Twins(
            *pairs, np.column_stack([rows, neighbours[:, 1:-1]]), usual, expected, differing
        )
