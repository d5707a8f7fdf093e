"""Where the work on chunks happens. `cluster.py` does the same on Dask."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Protocol, TypeVar

from leakaudit.dataset.collisions import BUCKETS, KeyCollisions
from leakaudit.dataset.summary import Bucket, KeyColumns, Summary
from leakaudit.load.source import Chunk

Item = TypeVar("Item")
Result = TypeVar("Result")
Summarise = Callable[[Chunk], tuple[Summary, list[Bucket]]]
Folded = tuple[Summary, list[list[Bucket]]]  # and each bucket's parts
Linked = dict[KeyColumns, KeyCollisions]
Progress = Callable[[str, int, int | None], None]  # the stage, steps done, steps in all if known

_THREADS = min(os.cpu_count() or 1, 8)


def no_progress(stage: str, done: int, total: int | None) -> None:
    """For callers that show none."""


class Runner(Protocol):
    shares_memory: bool  # whether rows that are already read cost nothing to hand over

    def map(self, work: Callable[[Chunk], Result], chunks: Iterable[Chunk]) -> Iterator[Result]:
        """The result for each chunk, in order."""

    def summarise(self, work: Summarise, chunks: Iterable[Chunk]) -> tuple[Summary, list[Linked]]:
        """The merged summary, and the links within each bucket."""


def link_bucket(across_sides: bool, parts: Sequence[Bucket]) -> Linked:
    return {
        key: KeyCollisions.within([part[key] for part in parts], across_sides) for key in parts[0]
    }


def folded(
    results: Iterable[tuple[Summary, list[Bucket]]], progress: Progress = no_progress
) -> Folded:
    """Merge each chunk's summary as it comes, so that its rows can be freed."""
    total: list[Summary] = []
    buckets: list[list[Bucket]] = [[] for _ in range(BUCKETS)]
    for summary, parts in results:
        total = [Summary.merged([*total, summary])]
        for bucket, part in zip(buckets, parts, strict=True):
            bucket.append(part)
        progress("Reading rows", sum(total[0].moments.rows.values()), None)
    return total[0], buckets


class Threads:
    """Works on this machine, and holds only a few chunks at a time."""

    shares_memory = True

    def __init__(self, progress: Progress = no_progress) -> None:
        self._progress = progress

    def map(self, work: Callable[[Item], Result], chunks: Iterable[Item]) -> Iterator[Result]:
        pending: deque[Future[Result]] = deque()
        with ThreadPoolExecutor(_THREADS) as pool:
            for chunk in chunks:
                pending.append(pool.submit(work, chunk))
                if len(pending) > _THREADS:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def summarise(self, work: Summarise, chunks: Iterable[Chunk]) -> tuple[Summary, list[Linked]]:
        summary, buckets = folded(self.map(work, chunks), self._progress)
        link = partial(link_bucket, summary.moments.has_sides)
        # Popping frees each bucket's hashes as soon as they are linked.
        return summary, list(self.map(link, (buckets.pop(0) for _ in range(BUCKETS))))
