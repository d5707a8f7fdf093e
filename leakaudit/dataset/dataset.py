"""What a rule is given."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from leakaudit.config.spec import Spec
from leakaudit.dataset.frame import Frame
from leakaudit.dataset.framer import Framer
from leakaudit.dataset.links import Links
from leakaudit.dataset.moments import Profile
from leakaudit.dataset.roles import Roles
from leakaudit.dataset.runners import Runner
from leakaudit.dataset.sides import Split
from leakaudit.dataset.summary import KeyColumns
from leakaudit.load.source import Source
from leakaudit.results.findings import DataSummary, Finding, Task

Result = TypeVar("Result")


@dataclass(frozen=True)
class Dataset:
    """Exact summaries of all rows, bounded samples, and a way back to the rows themselves."""

    spec: Spec
    roles: Roles
    split: Split
    rows: int
    features: tuple[str, ...]  # without the columns that earlier findings explain
    notes: tuple[str, ...]

    profile: Profile
    groups: dict[str, Links]
    copies: dict[KeyColumns, Links]  # equal in these columns: without the ids, then with them

    sample: Frame  # in file order: whole groups, every class and every side; all rows if few
    labelled: Frame  # the rows of `sample` that have a label and are not purged
    run: Frame  # in file order: whole series, the last perhaps only up to some time

    source: Source
    framer: Framer
    runner: Runner
    earlier: tuple[Finding, ...] = ()  # from more specific rules

    @property
    def task(self) -> Task | None:
        return self.framer.label.task if self.framer.label else None

    @property
    def has_classes(self) -> bool:
        return self.task in ("binary", "multiclass")

    @property
    def sampled(self) -> bool:
        return len(self.sample) < self.rows

    @property
    def summary(self) -> DataSummary:
        return DataSummary(
            source=self.source.names[0],
            rows=self.rows,
            columns=len(self.roles.kinds),
            target=self.roles.target,
            task=self.task,
            split=self.split.description,
            planned=self.split.plan is not None,
            sides=self.split.sizes,
        )

    def of_kind(self, *kinds: str) -> list[str]:
        """The features that are "number", "date" or "text"."""
        return [name for name in self.features if self.roles.kinds[name] in kinds]

    def shortlist(self, names: Sequence[str], most: int) -> list[str]:
        """At most `most` of these columns, in their order, for work too slow for a wide table.

        Those that go most with the label, by value or by their gaps, are kept; text comes first.
        """
        frame = self.labelled
        if len(names) <= most or not len(frame):
            return list(names[:most])
        strength = frame.strengths(names)
        return [names[i] for i in np.sort(np.argsort(-strength, kind="stable")[:most])]

    def each_chunk(self, names: Iterable[str], work: Callable[[Frame], Result]) -> Iterator[Result]:
        """A second pass: `work` on every row, a chunk at a time, perhaps in other processes.

        Frames hold these columns and the target. A large file is parsed again, so confirm
        suspects with this, and never call it on the way to a clean verdict.
        """
        if not self.sampled:
            return iter([work(self.sample)])
        framer = self.framer
        wanted = dict.fromkeys(filter(None, [*names, self.roles.target, self.roles.split]))
        chunks = self.source.chunks(list(wanted or self.roles.kinds)[: len(wanted) or 1])
        return self.runner.map(lambda chunk: work(framer(chunk)), chunks)

    def fetch(
        self, names: Iterable[str], keep: Callable[[Frame], np.ndarray] | None = None
    ) -> Frame:
        """A second pass that gathers the rows under the mask `keep` gives; by default, all."""
        return Frame.joined(list(self.each_chunk(names, lambda f: f.take(keep(f)) if keep else f)))
