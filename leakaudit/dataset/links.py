"""Rows that share a key, found exactly: by sorting hashes, one bucket at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leakaudit.dataset.sides import Split

BUCKET_BITS = 4
BUCKETS = 2**BUCKET_BITS


@dataclass(frozen=True)
class Keys:
    """The hashed key, number and side of some rows."""

    hashes: np.ndarray
    rows: np.ndarray
    side: np.ndarray

    def take(self, which: np.ndarray) -> "Keys":
        return Keys(self.hashes[which], self.rows[which], self.side[which])

    def bucketed(self) -> list["Keys"]:
        """Equal keys land in the same bucket, so each bucket can be linked alone."""
        bucket = (self.hashes >> np.uint64(64 - BUCKET_BITS)).astype(np.uint8)
        ends = np.cumsum(np.bincount(bucket, minlength=BUCKETS))[:-1]
        return [self.take(part) for part in np.split(np.argsort(bucket, kind="stable"), ends)]


@dataclass(frozen=True)
class Links:
    """The rows whose key is on several sides or, where there is just one side, in several rows."""

    rows: np.ndarray  # ascending
    cluster: np.ndarray  # dense codes: rows with the same key share one
    side: np.ndarray
    keys: int  # how many different keys the whole table has
    keyed_rows: int  # how many rows have a key at all

    @classmethod
    def within(cls, bucket: Sequence[Keys], across_sides: bool) -> "Links":
        keys = Keys(
            *map(np.concatenate, zip(*(vars(part).values() for part in bucket), strict=True))
        )
        keys = keys.take(np.argsort(keys.hashes))
        starts = np.ones(len(keys.hashes), bool)
        starts[1:] = keys.hashes[1:] != keys.hashes[:-1]
        code = np.cumsum(starts) - 1
        joins = ~starts[1:] & (keys.side[1:] != keys.side[:-1]) if across_sides else ~starts[1:]
        linked = np.zeros(int(starts.sum()), bool)
        linked[code[1:][joins]] = True
        keep = linked[code]
        cluster = (np.cumsum(linked) - 1)[code[keep]]
        return cls(keys.rows[keep], cluster, keys.side[keep], len(linked), len(code))

    @classmethod
    def joined(cls, buckets: Sequence["Links"]) -> "Links":
        firsts = np.cumsum([0, *(part.clusters for part in buckets)])
        rows = np.concatenate([part.rows for part in buckets])
        order = np.argsort(rows)
        return cls(
            rows[order],
            np.concatenate([part.cluster + firsts[i] for i, part in enumerate(buckets)])[order],
            np.concatenate([part.side for part in buckets])[order],
            sum(part.keys for part in buckets),
            sum(part.keyed_rows for part in buckets),
        )

    @property
    def clusters(self) -> int:
        return int(self.cluster.max(initial=-1)) + 1

    def _first_rows(self, among: np.ndarray) -> np.ndarray:
        """For each row, the first row of its cluster under the mask, else -1."""
        first = np.full(self.clusters, -1)
        first[self.cluster[among][::-1]] = self.rows[among][::-1]
        return first[self.cluster]

    def crossings(self, split: Split) -> tuple[np.ndarray, tuple[str, ...]]:
        """For each scored row, a training row with its key, else -1; and the sides concerned.

        Under a planned split, each row but the first of its cluster is matched with that first.
        """
        if split.plan:
            first = self._first_rows(np.ones(len(self.rows), bool))
            return np.where(first != self.rows, first, -1), ()
        counterparts = np.full(len(self.rows), -1)
        crossed = []
        for pair in split.pairs:
            train, test = pair.masks(self.side)
            matched = np.where(test, self._first_rows(train), -1)
            counterparts = np.where(counterparts >= 0, counterparts, matched)
            crossed += [pair] if (matched >= 0).any() else []
        return counterparts, split.sides_of(crossed)
