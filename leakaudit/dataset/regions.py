"""An order of the rows in which neighbours stay together, so that its first rows hold pairs.

A uniform sample of n in N rows keeps a row's relative with chance n / N. Each cut of a column
halves the rows too, but parts few relatives. The rows within some cuts are a fair sample of that
region, so a test for related rows means there what it does in a whole table.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from leakaudit.dataset.frame import Frame
from leakaudit.stats.association import standardised
from leakaudit.stats.hashing import scramble, uniform

_CUTS = 16  # enough for a billion rows
_HEAD_ROWS, _MOST_TRIED = 1000, 64
_MOST_HALVINGS = 3  # of one column, where there are few
_LOPSIDED = 0.2
_TELLING = 0.5  # a correlation; a cut that follows the label or the side leaves nothing to compare


@dataclass(frozen=True)
class _Cut:
    name: str
    edges: Sequence[float]  # a number changes its half at each; text is halved by its hash

    def halves(self, frame: Frame) -> np.ndarray:
        column = frame[self.name]
        if column.kind == "text":
            return uniform(column.hashes) > 0.5
        return np.logical_xor.reduce([column.values > edge for edge in self.edges])


def _cuts(head: Frame, names: Sequence[str]) -> Iterator[_Cut]:
    labels = [head[head.roles.target].codes] if head.roles.target else []
    apart = standardised(np.column_stack([head.side, *labels]) * 1.0)
    for halvings in range(1, _MOST_HALVINGS + 1):
        usable = []
        for name in names:
            column = head[name]
            known = np.sort(column.values[~np.isnan(column.values)])
            if column.kind == "date" or len(known) < _LOPSIDED * len(head) or column.is_sorted:
                continue  # relatives differ in time, and the head shows only its start
            cut = _Cut(name, known[np.arange(1, 2**halvings) * len(known) >> halvings].tolist())
            halves = cut.halves(head)
            tie = np.abs(halves @ apart).max() / len(head) / halves.std()
            if _LOPSIDED < halves.mean() < 1 - _LOPSIDED and tie < _TELLING:
                usable += [name] * (column.kind == "number")
                yield cut
        names = usable


@dataclass(frozen=True)
class Regions:
    cuts: Sequence[_Cut]
    seed: int

    @classmethod
    def of(cls, head: Frame, names: Sequence[str], seed: int) -> "Regions":
        """The cuts are medians of the first rows, in columns that the seed picks."""
        head = head.take(np.arange(min(len(head), _HEAD_ROWS)))
        order = np.random.default_rng(seed).permutation(len(names))[:_MOST_TRIED]
        with np.errstate(all="ignore"):
            return cls([*islice(_cuts(head, [names[at] for at in order]), _CUTS)], seed)

    def priority(self, frame: Frame, corners: int = 2) -> np.ndarray:
        """Lowest in one corner of the space and, unless `corners` is 1, in the opposite one."""
        assert frame.content is not None
        flips = np.random.default_rng(self.seed).random(len(self.cuts)) < 0.5
        halves = [cut.halves(frame) ^ flip for cut, flip in zip(self.cuts, flips, strict=True)]
        if corners == 2:
            halves = [half ^ halves[0] for half in halves[1:]]
        cell = np.zeros(len(frame), np.uint16)
        for half in halves:
            cell += cell + half
        within = scramble(frame.content, self.seed) >> np.uint64(_CUTS)
        return cell.astype(np.uint64) << np.uint64(64 - _CUTS) | within
