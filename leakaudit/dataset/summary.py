"""The one pass over all rows: what each chunk is reduced to, and how those results merge."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from leakaudit.dataset.collisions import BUCKETS, HashedKeys
from leakaudit.dataset.frame import Frame
from leakaudit.dataset.moments import SideMoments
from leakaudit.dataset.regions import Regions
from leakaudit.dataset.reservoir import Reservoir, order_priority, sample_size
from leakaudit.dataset.sides import PURGED
from leakaudit.stats.hashing import scramble

KeyColumns = tuple[str, ...]
Bucket = dict[KeyColumns, HashedKeys]

_MOST_LABELS = 1000
_MANY = Counter(range(_MOST_LABELS + 1))  # stands for any more values than that


def _label_counts(frame: Frame) -> Counter[int]:
    if not frame.roles.target:
        return Counter()
    target = frame[frame.roles.target]
    values, counts = np.unique(target.hashes[target.present], return_counts=True)
    if len(values) > _MOST_LABELS:
        return _MANY
    return Counter(dict(zip(values.tolist(), counts.tolist(), strict=True)))


def _summed(parts: Sequence[Counter[int]]) -> Counter[int]:
    total = sum(parts, Counter())
    return total if len(total) <= _MOST_LABELS else _MANY


@dataclass(frozen=True)
class Summary:
    moments: SideMoments
    labels: Counter[int]  # rows with each value of the target, by hash, while they are few
    by_row: Reservoir
    by_unit: Reservoir  # whole groups or, where none is declared, whole sets of copies
    by_time: Reservoir
    by_region: Reservoir

    @staticmethod
    def merged(parts: Sequence["Summary"]) -> "Summary":
        return Summary(
            reduce(SideMoments.merged, (part.moments for part in parts)),
            _summed([part.labels for part in parts]),
            Reservoir.merged([part.by_row for part in parts]),
            Reservoir.merged([part.by_unit for part in parts]),
            Reservoir.merged([part.by_time for part in parts]),
            Reservoir.merged([part.by_region for part in parts]),
        )


@dataclass(frozen=True)
class Summariser:
    """Reduces a chunk to a Summary, and to its hashed keys in buckets."""

    content: KeyColumns  # what makes two rows copies
    ids: KeyColumns  # features that look like ids, which a copy may or may not keep
    regions: Regions
    seed: int

    def __call__(self, frame: Frame) -> tuple[Summary, list[Bucket]]:
        roles, used = frame.roles, frame.side != PURGED
        content = frame.hashed(self.content)
        keys = {self.content: (content, used)} if self.content else {}
        if self.ids:
            keys[self.content + self.ids] = (scramble(content) + frame.hashed(self.ids), used)
        for name in roles.groups:
            keys[(name,)] = (frame.hashed([name]), used & frame[name].present)

        buckets: list[Bucket] = [{} for _ in range(BUCKETS)]
        for columns, (hashes, keyed) in keys.items():
            parts = HashedKeys(hashes, frame.rows, frame.side).take(keyed).bucketed()
            for bucket, part in zip(buckets, parts, strict=True):
                bucket[columns] = part

        by_row = scramble(frame.rows, self.seed)
        unit, keyed = keys.get(roles.groups[:1] or self.content, (by_row, used))
        by_unit = np.where(keyed, scramble(unit, self.seed), by_row)
        strata = (frame.side, *([frame[roles.target].hashes] if roles.target else []))
        size = sample_size(len(roles.kinds))
        hashed = replace(frame, content=content if self.content else by_row)
        summary = Summary(
            SideMoments.of(frame),
            _label_counts(frame),
            Reservoir(hashed, by_row, size, strata),
            Reservoir(hashed, by_unit, size, strata),
            Reservoir(hashed, order_priority(frame, self.seed), size),
            Reservoir(hashed, self.regions.priority(hashed), size),
        )
        return summary, buckets
