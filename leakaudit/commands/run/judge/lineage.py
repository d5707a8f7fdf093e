"""Which steps made a matrix, and which rows two matrices share, however each was transformed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from leakaudit.commands.run.judge.join import (
    Link,
    Overlap,
)
from leakaudit.commands.run.judge.origins import Origin, Origins, Use
from leakaudit.commands.run.record.events import Output
from leakaudit.commands.run.record.log import Log
from leakaudit.commands.run.record.matrix import Matrix

_NEWEST = 8  # outputs from one place, among which a matrix's source is sought
_NEARLY_ALL = 0.9


class Lineage:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._matcher = Origins()
        self.link = self._matcher.link
        self.ancestors = cache(self._ancestors)

    def seen(self, origin: Origin) -> Overlap:
        """The rows that the step had been fitted on."""
        output = origin.output
        link = self.link(output.given, output.fit.matrix)
        return origin.link.then(link).overlap if link else Overlap(0, origin.link.overlap.rows)

    def shared(self, use: Use, other: Use) -> Overlap:
        """The rows of one matrix that another holds too."""
        for matrix, link in self._stages(use):
            for their_matrix, their_link in self._stages(other):
                if across := self.link(matrix, their_matrix, by_columns=True):
                    is_theirs = np.zeros(len(their_matrix), bool)
                    is_theirs[their_link.rows[their_link.is_found]] = True
                    overlap = link.then(across).within(is_theirs).overlap
                    if overlap.is_shown:
                        return overlap
        return Overlap(0, len(use.matrix))

    def _stages(self, use: Use) -> Iterator[tuple[Matrix, Link]]:
        yield use.matrix, Link.to_itself(use.matrix)
        yield from ((each.output.given, each.link) for each in self.ancestors(use))

    def _ancestors(self, use: Use) -> list[Origin]:
        """The origins of the matrix, and theirs, each linked to the matrix's own rows."""
        found: dict[Output, Origin] = {}
        for origin in self._origins(use):
            output = origin.output
            found[output] = origin
            for earlier in self.ancestors(Use(output.given, output.time, output.fit.matrix)):
                linked = replace(earlier, link=origin.link.then(earlier.link), columns=frozenset())
                found.setdefault(earlier.output, linked)
        return [*found.values()]

    def _outputs_before(self, time: int) -> Iterator[Output]:
        """Newest first. A place that was no longer followed may have made something newer."""
        taken: Counter[object] = Counter()
        for output in reversed(self._log.outputs):
            if output.time < time <= self._log.cut_at.get(output.site, time):
                taken[output.site] += 1
                if taken[output.site] <= _NEWEST:
                    yield output

    def _origins(self, use: Use) -> list[Origin]:
        outputs = [*self._outputs_before(use.time)]
        for by_columns in (False, True):
            found = [*filter(None, (self._matcher.of(use, each, by_columns) for each in outputs))]
            kept = _without_repeats(found)
            if any(each.link.overlap.share >= _NEARLY_ALL or each.is_selection for each in kept):
                break
        return kept


def _without_repeats(origins: list[Origin]) -> list[Origin]:
    """Several steps may have made the same values. An exact match wins, and then the newest."""
    kept: list[Origin] = []
    selections = [each for each in origins if each.is_selection]
    others = [each for each in origins if not each.is_selection]
    for origin in sorted(others, key=lambda each: each.link.chance > 0):
        explained = np.zeros(len(origin.link.rows), bool)
        for earlier in kept:
            if origin.columns and origin.columns <= earlier.columns:
                explained |= earlier.link.is_found
        if not origin.link.is_found.any() or explained[origin.link.is_found].mean() < _NEARLY_ALL:
            kept.append(origin)
    return kept + selections[:1]
