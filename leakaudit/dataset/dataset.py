"""What a rule is given."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from leakaudit.config.spec import Spec
from leakaudit.dataset.collisions import KeyCollisions
from leakaudit.dataset.coverage import Coverage
from leakaudit.dataset.frame import Frame
from leakaudit.dataset.framer import Framer
from leakaudit.dataset.moments import SideMoments
from leakaudit.dataset.regions import Regions
from leakaudit.dataset.roles import Roles
from leakaudit.dataset.runners import Runner
from leakaudit.dataset.sides import Pair, Split
from leakaudit.dataset.summary import KeyColumns
from leakaudit.load.source import Source
from leakaudit.results.findings import DataSummary, Task

Result = TypeVar("Result")


@dataclass(frozen=True)
class Dataset:
    """Exact summaries of all rows, bounded samples, and a way back to the rows themselves."""

    spec: Spec
    roles: Roles
    split: Split
    rows: int
    sampled: bool  # whether the samples lack some rows
    features: tuple[str, ...]
    notes: tuple[str, ...]

    moments: SideMoments
    groups: dict[str, KeyCollisions]
    copies: dict[
        KeyColumns, KeyCollisions
    ]  # equal in these columns: without the ids, then with them

    sample: Frame  # in file order: whole groups, every class and every side; all rows if few
    labelled: Frame  # the rows of `sample` that have a label and are not purged
    ordered_sample: Frame  # in file order: whole series, the last perhaps only up to some time
    region: Frame  # in file order: all the rows in a part of the feature space
    regions: Regions

    source: Source
    framer: Framer
    runner: Runner
    skipped_lines: np.ndarray  # see `Chunk.skipped`
    dropped_rows: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    coverage: Coverage = field(default_factory=Coverage)

    @property
    def task(self) -> Task | None:
        return self.framer.label.task if self.framer.label else None

    @property
    def has_classes(self) -> bool:
        return self.task in ("binary", "multiclass")

    @property
    def is_timed(self) -> bool:
        """Whether `Frame.time` is known to follow time, not just the order of the file."""
        return self.roles.order is not None or self.split.promises_time_order

    @property
    def declared_keys(self) -> list[str]:
        """The columns whose entities the user has named."""
        return [*self.roles.groups, *self.roles.series]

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

    @cached_property
    def nearby(self) -> "Dataset":
        """The same table with the region as its sample, in which rows keep their relatives."""
        if not self.sampled or self.sample is self.region:
            return self
        return replace(
            self, sample=self.region, labelled=self.region.take(self.region.is_labelled())
        )

    def of_kind(self, *kinds: str) -> list[str]:
        """The features that are "number", "date" or "text"."""
        return [name for name in self.features if self.roles.kinds[name] in kinds]

    def without_ids(self, names: Sequence[str]) -> list[str]:
        """Those of the columns that a copy of a row would keep."""
        content = set(next(iter(self.copies), ()))
        return [name for name in names if name in content]

    def keeps_groups_apart(self, pair: Pair) -> bool:
        """Whether groups are declared, and none is on both of these sides."""
        split = replace(self.split, pairs=(pair,))
        apart = (not (group.counterparts(split) >= 0).any() for group in self.groups.values())
        return self.split.plan == "group" or (bool(self.groups) and all(apart))

    def as_pandas_counts(self, rows: np.ndarray) -> np.ndarray:
        """These row numbers as `iloc` takes them, where a row of bare delimiters counts too."""
        return rows + np.searchsorted(self.skipped_lines, rows, "right")

    def without_columns(self, names: Collection[str]) -> "Dataset":
        return replace(self, features=tuple(name for name in self.features if name not in names))

    def without_rows(self, rows: np.ndarray) -> "Dataset":
        """The same table with some rows taken out. `rows` and `moments` still count them."""
        if not len(rows):
            return self
        return replace(
            self,
            copies={key: each.without(rows) for key, each in self.copies.items()},
            sample=self.sample.without(rows),
            labelled=self.labelled.without(rows),
            ordered_sample=self.ordered_sample.without(rows),
            region=self.region.without(rows) if self.sampled else self.region,
            dropped_rows=np.union1d(self.dropped_rows, rows),
        )

    def each_chunk(self, names: Iterable[str], work: Callable[[Frame], Result]) -> Iterator[Result]:
        """A second pass: `work` on every row, a chunk at a time, perhaps in other processes.

        Frames hold these columns and the target. A large file is parsed again, so confirm
        suspects with this, and never call it on the way to a clean verdict.
        """
        if not self.sampled:
            return iter([work(self.sample)])
        framer, dropped = self.framer, self.dropped_rows
        wanted = dict.fromkeys(filter(None, [*names, self.roles.target, self.roles.split]))
        chunks = self.source.chunks(list(wanted or self.roles.kinds)[: len(wanted) or 1])
        return self.runner.map(lambda chunk: work(framer(chunk).without(dropped)), chunks)

    def fetch(
        self, names: Iterable[str], keep: Callable[[Frame], np.ndarray] | None = None
    ) -> Frame:
        """A second pass that gathers the rows under the mask `keep` gives; by default, all."""
        return Frame.joined(list(self.each_chunk(names, lambda f: f.take(keep(f)) if keep else f)))
