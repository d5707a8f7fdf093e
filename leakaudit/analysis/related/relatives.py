"""Each row's likeliest relatives in a table of any columns, and how far they stand out.

A stranger can be alike in two ways: by chance in independent columns, which the odds allow for,
and because columns depend on each other, which shows in the odds of the next likeliest rows.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.related.space import MOST_DIMENSIONS, as_points
from leakaudit.analysis.screening import shortlist
from leakaudit.dataset import Dataset, Frame
from leakaudit.stats.linkage import Linkage
from leakaudit.stats.sampling import lowest

RING = 16  # the rank from which rows count as strangers, so a family may have about so many
RANKS = 4 * RING
_FEWEST_PROBES = 20
_BATCH = 256
_LEARNT_SHARE = 0.4
_BLOCK, _PASSES, _SMALLER = 6000, 3, 4  # rows are sorted by likeness first, so blocks can be small
# A screen compares about so many cells; ranking a pair costs as much as ten columns do.
_SCREEN_CELLS, _RANKING_CELLS, _SCREEN_ROWS = 5000, 10, 8000


@dataclass(frozen=True)
class Ranking:
    """For each of `rows`, the positions and log odds of its likeliest relatives, best first."""

    rows: np.ndarray
    positions: np.ndarray
    log_odds: np.ndarray
    compared: np.ndarray  # with how many rows

    def excess(self, log_odds: np.ndarray, ring: int = RING) -> np.ndarray:
        """Minus the log of how many strangers would reach these odds. One row for each row.

        Among strangers, the odds rise from rank `ring` to the top as they do up to that rank.
        """
        edge = self.log_odds[:, ring - 1, None]
        slope = (edge - self.log_odds[:, 4 * ring - 1, None]) / np.log(4)
        slope = np.maximum(slope, max(np.mean(slope), 1))
        locally = (log_odds - edge) / slope - np.log(ring - 1)
        return np.minimum(locally, log_odds - np.log(self.compared)[:, None])

    def best_excess(self, ring: int = RING) -> np.ndarray:
        return self.excess(self.log_odds[:, :1], ring)[:, 0]


class Links(NamedTuple):
    """Pairs of positions. Every array has a column for each rank."""

    first: np.ndarray
    second: np.ndarray
    excess: np.ndarray
    stranger: np.ndarray  # a row that is the next best thing to a relative of `first`


def compared_columns(data: Dataset) -> list[str]:
    """What a family shares goes with its label."""
    return shortlist(data, data.without_ids(data.features), MOST_DIMENSIONS, "to link rows")


class RelativeSearch:
    """Among the rows at these positions of the frame. It never sees the label."""

    def __init__(self, data: Dataset, frame: Frame, rows: np.ndarray, names: list[str]) -> None:
        self._split, self._side = data.split, frame.side[rows]
        columns = [frame[name] for name in names]
        points = as_points(np.array([column.values[rows] for column in columns])).T
        self.linkage = Linkage(
            [np.where(c.codes < c.distinct, c.codes, -1)[rows] for c in columns],
            [None if c.kind == "text" else each for c, each in zip(columns, points, strict=True)],
        )
        sizes, sides = np.bincount(self._side), np.arange(self._side.max() + 1)
        enough = data.split.separates(sides[:, None], sides) @ sizes > RANKS
        scored = np.flatnonzero(data.split.held_out(self._side) & enough[self._side])
        self.scored = scored if len(scored) >= _FEWEST_PROBES else scored[:0]
        affordable = (
            _SCREEN_CELLS / (len(names) + _RANKING_CELLS) * min(_SCREEN_ROWS / len(rows), 1)
        )
        self.screen_size = max(int(affordable), RANKS)

    def _ranked(self, rows: np.ndarray, others: np.ndarray, across: bool) -> Ranking:
        parts = []
        for batch in np.array_split(rows, -(-len(rows) // _BATCH)):
            odds, allowed = self.linkage.log_odds(batch, others), batch[:, None] != others
            if across:
                allowed &= self._split.separates(self._side[batch, None], self._side[others])
            np.putmask(odds, ~allowed, -np.inf)
            places = np.argpartition(odds, -RANKS)[:, -RANKS:]
            best = np.take_along_axis(odds, places, 1)
            order = np.argsort(-best)
            ranked = (np.take_along_axis(each, order, 1) for each in (others[places], best))
            parts.append((*ranked, np.count_nonzero(allowed, axis=1)))
        return Ranking(rows, *map(np.concatenate, zip(*parts, strict=True)))

    def across(self, rows: np.ndarray, every: int = 1) -> Ranking:
        """Compares some of the `scored` rows with all across the split, or with one in `every`."""
        reached = self._split.separates(np.unique(self._side[rows])[:, None], self._side)
        # Out of file order, which would decide between equal odds and may follow the label.
        others = np.random.default_rng(0).permutation(np.flatnonzero(reached.any(axis=0)))
        return self._ranked(rows, others[::every], across=True)

    def learn(self, ranking: Ranking) -> None:
        """Finds which columns relatives keep, from the pairs that stand out most."""
        lead = ranking.log_odds[:, 0] - ranking.log_odds[:, RING - 1]
        best = lowest(-lead, int(_LEARNT_SHARE * len(lead)))
        self.linkage.learn(ranking.rows[best], ranking.positions[best, 0])

    def links(self, rng: Generator) -> Links:
        """Each row with its likeliest relatives on any side. Many rows are compared in blocks."""
        rows, parts = len(self._side), []
        blocks = -(-rows // (_BLOCK if rows <= _BLOCK else _BLOCK // _SMALLER))
        for _ in range(_PASSES if blocks > 1 else 1):
            for block in np.array_split(self.linkage.sorted_rows(rng), blocks):
                ranking = self._ranked(block, rng.permutation(block), across=False)
                near, far = np.split(ranking.positions[:, : 2 * RING], 2, axis=1)
                excess = ranking.excess(ranking.log_odds[:, :RING])
                parts.append((np.broadcast_to(block[:, None], near.shape), near, excess, far))
        return Links(*map(np.concatenate, zip(*parts, strict=True)))
