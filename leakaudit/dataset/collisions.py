"""Rows that share a key, found exactly: by sorting hashes, one bucket at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leakaudit.dataset.related import RelatedRows

BUCKET_BITS = 4
BUCKETS = 2**BUCKET_BITS


@dataclass(frozen=True)
class HashedKeys:
    """The hashed key, number and side of some rows."""

    hashes: np.ndarray
    rows: np.ndarray
    side: np.ndarray

    def take(self, which: np.ndarray) -> "HashedKeys":
        return HashedKeys(self.hashes[which], self.rows[which], self.side[which])

    def bucketed(self) -> list["HashedKeys"]:
        """Equal keys land in the same bucket, so each bucket can be linked alone."""
        bucket = (self.hashes >> np.uint64(64 - BUCKET_BITS)).astype(np.uint8)
        ends = np.cumsum(np.bincount(bucket, minlength=BUCKETS))[:-1]
        return [self.take(part) for part in np.split(np.argsort(bucket, kind="stable"), ends)]


@dataclass(frozen=True)
class KeyCollisions(RelatedRows):
    """The rows whose key is on several sides or, where there is just one side, in several rows."""

    keys: int  # how many different keys the whole table has
    keyed_rows: int  # how many rows have a key at all

    @classmethod
    def within(cls, bucket: Sequence[HashedKeys], across_sides: bool) -> "KeyCollisions":
        keys = HashedKeys(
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
        family = (np.cumsum(linked) - 1)[code[keep]]
        return cls(keys.rows[keep], family, keys.side[keep], len(linked), len(code))

    @classmethod
    def joined(cls, buckets: Sequence["KeyCollisions"]) -> "KeyCollisions":
        firsts = np.cumsum([0, *(part.families for part in buckets)])
        rows = np.concatenate([part.rows for part in buckets])
        order = np.argsort(rows)
        return cls(
            rows[order],
            np.concatenate([part.family + firsts[i] for i, part in enumerate(buckets)])[order],
            np.concatenate([part.side for part in buckets])[order],
            sum(part.keys for part in buckets),
            sum(part.keyed_rows for part in buckets),
        )

    def without(self, rows: np.ndarray) -> "KeyCollisions":
        kept = ~np.isin(self.rows, rows)
        keyed_rows = self.keyed_rows - int((~kept).sum())
        return KeyCollisions(**vars(self.take(kept)), keys=self.keys, keyed_rows=keyed_rows)
