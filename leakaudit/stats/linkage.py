"""Record linkage: the log odds that two rows describe one thing, for columns of any kind.

In each column, a relative keeps a row's value, moves it a little, or has a value of its own. The
odds are how much likelier that makes the pair than two strangers (Fellegi and Sunter), so a rare
value counts for more than a common one, and a missing one for nothing.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

_BINS = 64  # the last is for missing values
_WIDTHS = np.array([0.004, 0.04, 0.15, 0.5], np.float32)  # of a move, in standard units
_PRIOR = np.array([0.3, 0.1, 0.1, 0.2, 0.3], np.float32)  # of each width, and of an own value
_PRIOR_PAIRS = 3  # so that no disagreement is ever impossible
_TIED = 0.03  # of the rows; fewer ties are not worth the time that comparing values takes
_STEPS = 8
_SORT_KEYS = 6


class Linkage:
    """Takes, for each column, dense codes in the order of the values with -1 where missing, and
    the values in standard units, or None for a category."""

    def __init__(self, codes: Sequence[np.ndarray], points: Sequence[np.ndarray | None]) -> None:
        self.size = len(codes[0])
        self._bins = np.empty((len(codes), self.size), np.uint8)
        self._exact: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        counts, centres = np.zeros((2, len(codes), _BINS), np.float32)
        for at, (column, values) in enumerate(zip(codes, points, strict=True)):
            bins = self._bins[at] = self._binned(at, column)
            counts[at] = np.bincount(bins, minlength=_BINS)
            if values is None:
                centres[at] = _BINS * np.arange(_BINS)
            else:
                centres[at] = np.bincount(bins, values, _BINS) / np.maximum(counts[at], 1)
        self._frequencies = counts / self.size
        counts[:, -1] = 0
        moves = np.abs(centres[:, :, None] - centres[:, None, :])[:, None] / -_WIDTHS[:, None, None]
        # Clipped, since arithmetic on numbers too small for single precision is slow.
        np.exp(np.maximum(moves, -30, out=moves), out=moves)
        others = np.maximum(moves @ counts[:, None, :, None] - 1, 0.5)
        moves *= counts.sum(axis=1)[:, None, None, None] / others
        moves[:, :, -1] = moves[:, :, :, -1] = 1
        self._moves = moves  # by column, width, the row's bin and the other's
        self._weigh(np.tile(_PRIOR, (len(codes), 1)))

    def _binned(self, at: int, codes: np.ndarray) -> np.ndarray:
        """Where values share a bin, notes how much more an equal value says than an equal bin."""
        counts = np.bincount(codes + 1)[1:]
        if len(counts) < _BINS:
            return codes % _BINS
        bins = (np.cumsum(counts) - counts) * (_BINS - 1) // counts.sum()
        if np.count_nonzero(counts) < (1 - _TIED) * counts.sum():
            rarer = (np.bincount(bins, counts)[bins] - counts) / np.maximum(counts - 1, 1)
            rarer = np.append(np.where(counts > 1, rarer, 0), 0).astype(np.float32)
            self._exact[at] = codes.astype(np.int32), rarer[codes]
        return np.append(bins, _BINS - 1)[codes]

    def _weigh(self, shares: np.ndarray) -> None:
        self._shares = shares
        moved = np.einsum("cw,cwab->cab", shares[:, :-1], self._moves)
        self._tables = np.log(moved + shares[:, -1, None, None])

    def _bonus(self, at: int, rows: np.ndarray) -> np.ndarray:
        return np.log1p(self._shares[at, 0] * self._exact[at][1][rows])

    def learn(self, first: np.ndarray, second: np.ndarray) -> None:
        """Fits how each column behaves to these pairs, by expectation-maximisation."""
        columns = np.arange(len(self._bins))[:, None]
        moves = self._moves[columns, :, self._bins[:, first], self._bins[:, second]]
        odds = np.concatenate([moves, np.ones_like(moves[..., :1])], axis=2)
        shares = np.tile(_PRIOR, (len(odds), 1))
        for _ in range(_STEPS):
            joint = odds * shares[:, None]
            counts = (joint / joint.sum(axis=2, keepdims=True)).sum(axis=1)
            shares = (counts + _PRIOR_PAIRS * _PRIOR) / (len(first) + _PRIOR_PAIRS)
        self._weigh(shares)

    def log_odds(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """For each of `rows`, that each of `others` is its relative."""
        total = np.zeros((len(others), len(rows)), np.float32)
        for table, bins in zip(self._tables, self._bins, strict=True):
            total += np.ascontiguousarray(table[bins[rows]].T).take(bins[others], axis=0)
        for at, (codes, _) in self._exact.items():
            total += (codes[others, None] == codes[rows]) * self._bonus(at, rows)
        return np.ascontiguousarray(total.T)

    def expected_log_odds(self, rows: np.ndarray) -> np.ndarray:
        """What a relative of each row would get on average, which is more for a rare row."""
        chances = np.exp(self._tables) * self._frequencies[:, None]
        means = (chances * self._tables).sum(axis=2) / np.maximum(chances.sum(axis=2), 1e-9)
        total = np.take_along_axis(means, self._bins[:, rows], axis=1).sum(axis=0)
        return total + sum(self._shares[at, 0] * self._bonus(at, rows) for at in self._exact)

    def sorted_rows(self, rng: Generator) -> np.ndarray:
        """An order in which relatives tend to be close: by a few columns that they mostly keep."""
        changed = self._shares[:, -1] * rng.uniform(0.2, 1, len(self._shares))
        return np.lexsort(self._bins[np.argsort(changed)[:_SORT_KEYS][::-1]])
