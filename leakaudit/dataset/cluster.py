"""The work on chunks, on a Dask cluster. Hashes go from worker to worker, never to the client."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from leakaudit.dataset.collisions import BUCKETS
from leakaudit.dataset.runners import (
    Folded,
    Linked,
    Progress,
    Result,
    Summarise,
    folded,
    link_bucket,
    no_progress,
)
from leakaudit.dataset.summary import Bucket, Summary
from leakaudit.errors import InputError
from leakaudit.load.source import Chunk

if TYPE_CHECKING:
    from distributed import Client, Future

CONNECT_SECONDS, WORKER_SECONDS = 4, 60
_MERGED_AT_ONCE = 8
_MOST_CHUNKS, _FEWEST_TASKS = 16, 8

Combine = Callable[[Iterator[Any]], Any]


def _applied(combine: Combine, pickled: bytes, work: Callable[[Chunk], Any]) -> Any:
    # Unpickled here, or the worker would keep the chunks' open files and buffers with the task.
    return combine(map(work, pickle.loads(pickled)))


def _summary_of(part: Folded) -> Summary:
    return part[0]


def _bucket_of(part: Folded, index: int) -> list[Bucket]:
    return part[1][index]


def _linked(across_sides: bool, parts: list[list[Bucket]]) -> Linked:
    return link_bucket(across_sides, [*chain.from_iterable(parts)])


class Cluster:
    """If a worker is lost, Dask computes its results again from the files."""

    shares_memory = False

    def __init__(self, client: "Client", progress: Progress) -> None:
        self._client, self._progress = client, progress

    def _submit(self, work: Callable[..., Any], *arguments: Any) -> "Future":
        return self._client.submit(work, *arguments, pure=False)

    def _on_batches(
        self, work: Callable[[Chunk], Any], chunks: Iterable[Chunk], combine: Combine
    ) -> Iterator["Future"]:
        """One task for some neighbouring chunks, so that a few samples stand for many rows."""
        listed = list(chunks)
        size = max(1, min(_MOST_CHUNKS, len(listed) // _FEWEST_TASKS))
        sent_once = self._submit(lambda: work)  # unlike scattered data, this outlives a worker
        for start in range(0, len(listed), size):
            pickled = pickle.dumps(listed[start : start + size])
            yield self._submit(partial(_applied, combine, pickled), sent_once)

    def _result(self, future: "Future") -> Any:
        """Dask would wait for ever on a cluster that has no worker left."""
        while True:
            try:
                return future.result(timeout=CONNECT_SECONDS)
            except TimeoutError:
                if future.done():
                    return future.result()
            try:
                self._client.wait_for_workers(1, timeout=WORKER_SECONDS)
            except TimeoutError as error:
                raise InputError(
                    f"The Dask cluster had no worker for {WORKER_SECONDS} s."
                ) from error

    def map(self, work: Callable[[Chunk], Result], chunks: Iterable[Chunk]) -> Iterator[Result]:
        return chain.from_iterable(map(self._result, [*self._on_batches(work, chunks, list)]))

    def summarise(self, work: Summarise, chunks: Iterable[Chunk]) -> tuple[Summary, list[Linked]]:
        summaries, buckets = [], []
        for both in self._on_batches(work, chunks, folded):
            summaries.append(self._submit(_summary_of, both))
            buckets.append([self._submit(_bucket_of, both, index) for index in range(BUCKETS)])
        while len(summaries) > 1:
            starts = range(0, len(summaries), _MERGED_AT_ONCE)
            batches = [summaries[start : start + _MERGED_AT_ONCE] for start in starts]
            summaries = [self._submit(Summary.merged, batch) for batch in batches]
        self._progress("Reading rows on the cluster", 0, None)
        summary = self._result(summaries[0])
        across_sides = summary.moments.has_sides
        linked = [
            self._submit(_linked, across_sides, list(parts)) for parts in zip(*buckets, strict=True)
        ]
        return summary, [self._result(future) for future in linked]


@contextmanager
def connect(address: str, progress: Progress = no_progress) -> Iterator[Cluster]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask: install leakaudit with its [dask] extra."
        ) from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        yield Cluster(client, progress)
