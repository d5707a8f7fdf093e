"""Bounded samples that merge: each keeps the rows with the lowest priority seen so far.

Priorities come from the rows alone, so a sample does not depend on how the table was batched.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pyarrow as pa

from leakaudit.dataset.frame import Frame
from leakaudit.dataset.label import MOST_NUMBERED_CLASSES
from leakaudit.stats.grouping import dense_codes
from leakaudit.stats.hashing import scramble
from leakaudit.stats.sampling import stratified

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 25_000, 4_000, 2_000_000
_MOST_STRATA = 2 * MOST_NUMBERED_CLASSES
_STRATUM_SHARE = 50  # a rare class or a small side gets at least 1 row in this many
_SLACK = 3
_TIME_BITS = np.uint64(48)


def sample_size(columns: int) -> int:
    return int(np.clip(_MOST_CELLS // max(columns, 1), _FEWEST_ROWS, _MOST_ROWS))


def order_priority(frame: Frame, seed: int) -> np.ndarray:
    """Orders rows by series, then time, so that the lowest are unbroken runs."""
    bits = np.where(np.isnan(frame.time), np.inf, frame.time).view(np.int64)
    ascending = (bits ^ ((bits >> 63) | np.int64(-(2**63)))).view(np.uint64)
    priority = ascending >> (np.uint64(64) - _TIME_BITS)
    if frame.roles.series:
        words = reduce(
            lambda total, more: scramble(total) + more,
            (frame[name].hashes for name in frame.roles.series),
        )
        priority |= scramble(words, seed) << _TIME_BITS
    return priority


def _few_codes(words: np.ndarray) -> np.ndarray | None:
    """Dense codes, unless there are too many values for them to be classes."""
    for part in (words[:1000], words):
        encoded = pa.array(part).dictionary_encode()
        if len(encoded.dictionary) > _MOST_STRATA:
            return None
    return encoded.indices.to_numpy()


@dataclass(frozen=True)
class Reservoir:
    frame: Frame
    priority: np.ndarray
    size: int
    strata: tuple[np.ndarray, ...] = ()  # sides, classes: none of their values is left out

    @staticmethod
    def merged(parts: Sequence["Reservoir"], exact: bool = False) -> "Reservoir":
        """The sample of all the parts' rows. The parts come in file order.

        Unless `exact`, the first part may keep some rows too many, which saves copying it.
        """
        size = parts[0].size
        priority = np.concatenate([part.priority for part in parts])
        strata = [np.concatenate(each) for each in zip(*(p.strata for p in parts), strict=True)]
        few = (codes for codes in map(_few_codes, strata) if codes is not None)
        keep = stratified(priority, size, few, size // _STRATUM_SHARE)
        if not exact and len(parts[0].frame) <= _SLACK * size:
            keep[: len(parts[0].frame)] = True
        masks = np.split(keep, np.cumsum([len(part.frame) for part in parts])[:-1])
        kept = [p.frame.take(mask) for p, mask in zip(parts, masks, strict=True) if mask.any()]
        frame = Frame.joined(kept) if kept else parts[0].frame
        return Reservoir(frame, priority[keep], size, tuple(each[keep] for each in strata))

    def exact(self) -> "Reservoir":
        return Reservoir.merged([self], exact=True)

    @property
    def largest_unit(self) -> int:
        """The most rows that share a priority."""
        return int(np.bincount(dense_codes(self.priority)).max(initial=0))
