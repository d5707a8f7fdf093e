"""The one pass over all rows: what each chunk is reduced to, and how those results merge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from leakaudit.dataset.frame import Frame
from leakaudit.dataset.links import BUCKETS, Keys
from leakaudit.dataset.moments import Profile
from leakaudit.dataset.reservoir import Reservoir, run_priority, sample_size
from leakaudit.dataset.sides import PURGED
from leakaudit.stats.hashing import scramble

KeyColumns = tuple[str, ...]
Bucket = dict[KeyColumns, Keys]


@dataclass(frozen=True)
class Summary:
    profile: Profile
    by_row: Reservoir
    by_unit: Reservoir  # whole groups or, where none is declared, whole sets of copies
    by_time: Reservoir

    @staticmethod
    def merged(parts: Sequence["Summary"]) -> "Summary":
        return Summary(
            reduce(Profile.merged, (part.profile for part in parts)),
            Reservoir.merged([part.by_row for part in parts]),
            Reservoir.merged([part.by_unit for part in parts]),
            Reservoir.merged([part.by_time for part in parts]),
        )


@dataclass(frozen=True)
class Summariser:
    """Reduces a chunk to a Summary, and to its hashed keys in buckets."""

    content: KeyColumns  # what makes two rows copies
    ids: KeyColumns  # features that look like ids, which a copy may or may not keep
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
            parts = Keys(hashes, frame.rows, frame.side).take(keyed).bucketed()
            for bucket, part in zip(buckets, parts, strict=True):
                bucket[columns] = part

        by_row = scramble(frame.rows, self.seed)
        unit, keyed = keys.get(roles.groups[:1] or self.content, (by_row, used))
        by_unit = np.where(keyed, scramble(unit, self.seed), by_row)
        strata = (frame.side, *([frame[roles.target].hashes] if roles.target else []))
        size = sample_size(len(roles.kinds))
        hashed = replace(frame, content=content if self.content else by_row)
        summary = Summary(
            Profile.of(frame),
            Reservoir(hashed, by_row, size, strata),
            Reservoir(hashed, by_unit, size, strata),
            Reservoir(hashed, run_priority(frame, self.seed), size),
        )
        return summary, buckets
