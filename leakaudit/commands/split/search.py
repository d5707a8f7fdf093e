"""Split, audit, tie together what the audit finds related, and split again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from msgspec import structs

from leakaudit.analysis.candidate import Candidate
from leakaudit.commands.split.allocation import Allocator, NoSplitError, Shape
from leakaudit.commands.split.held import HeldSource
from leakaudit.commands.split.units import declared_units, tied
from leakaudit.config.spec import SPLIT_COLUMN, Spec
from leakaudit.dataset import Column, Dataset, Frame
from leakaudit.dataset.build import build_dataset
from leakaudit.dataset.runners import Progress
from leakaudit.dataset.sides import holds_side_names, planned_split
from leakaudit.engine.audit import Audit, audit
from leakaudit.engine.checks import table_checks
from leakaudit.engine.precedence import Judged
from leakaudit.engine.search import Search
from leakaudit.errors import InputError
from leakaudit.load import Chunk
from leakaudit.results import catalog
from leakaudit.results.findings import Finding, Result
from leakaudit.wording import listed

_MOST_RETRIES = 5


class Solution(NamedTuple):
    column: str
    values: pa.Array
    result: Result


def find_split(source: HeldSource, spec: Spec, shape: Shape, progress: Progress) -> Solution:
    column = spec.split or _unnamed_column(source)
    search = _Splitter(source, _for_new_split(spec, column), shape, spec.cv == "time", progress)
    sides, result, notes = search.run()
    if column in source.schema.names:
        notes.insert(0, f"The new split replaces the values that column {column} had.")
    return Solution(column, shape.column(sides), replace(result, notes=(*notes, *result.notes)))


def _unnamed_column(source: HeldSource) -> str:
    """The table's own split column, since `scan` could not choose between that and a second."""
    table = source.whole
    texts = [field.name for field in table.schema if field.type == pa.string()]
    found = [name for name in texts if holds_side_names(Column(name, table[name]), True)]
    if len(found) > 1:
        raise InputError(f"Columns {listed(found)} each look like a split. Name one with --split.")
    if not found and SPLIT_COLUMN in table.column_names:
        raise InputError(
            f"The table already has a column '{SPLIT_COLUMN}'. Pass --split {SPLIT_COLUMN} to "
            "replace its values, or --split with a new name to keep them."
        )
    return found[0] if found else SPLIT_COLUMN


def _for_new_split(spec: Spec, column: str) -> Spec:
    """Predictions and claimed scores come from the old split, so they are set aside."""
    return structs.replace(
        spec,
        split=column,
        cv=None,
        exclude=(*spec.exclude, *filter(None, [spec.predictions])),
        predictions=None,
        reported_score=None,
        models_tried=None,
    )


class _Splitter:
    def __init__(
        self, source: HeldSource, spec: Spec, shape: Shape, in_file_order: bool, progress: Progress
    ) -> None:
        self._source, self._spec, self._shape, self._progress = source, spec, shape, progress
        progress("Finding what must stay together", 0, 1)
        one_side = Shape.of(None, None).column(np.zeros(sum(map(len, source.tables)), int))
        self._unsplit = replace(self._dataset(one_side), split=planned_split("shuffle"))
        self._whole: Frame = self._unsplit.framer(Chunk(0, 0, lambda: self._having(one_side).whole))
        file_order = self._whole.rows.astype(float) if in_file_order else None
        time = self._whole.time if spec.time else file_order
        self._allocator = Allocator(self._whole, shape, time, spec.seed)

    def run(self) -> tuple[np.ndarray, Result, list[str]]:
        """The sides, their audit, and what to tell the user of how they came about."""
        units = declared_units(self._unsplit)
        sides = self._allocator.sides(units)
        data, (result, judged) = self._audited(sides)
        followed: list[Finding] = []
        for attempt in range(_MOST_RETRIES):
            if not (linking := self._linking(result, judged)):
                break
            candidates, found = (
                [each.candidate for each in linking],
                [each.finding for each in linking],
            )
            candidates += [] if attempt else self._anywhere(candidates)
            linked = tied(units, candidates, data, self._whole)
            if linked.max() == units.max():
                break
            try:
                sides, units = self._allocator.sides(linked), linked
            except NoSplitError:
                if any(map(result.fails, found)):
                    raise
                break
            followed += found
            data, (result, judged) = self._audited(sides)
            if data.sampled and result.verdict == "pass":
                # The ties were learnt from this very sample, so another must bear them out.
                other, second = self._audited(sides, self._spec.seed + 1 + attempt)
                if second.result.verdict != "pass":
                    data, (result, judged) = other, second
        if self._spec.impact and any(finding.severity == "error" for finding in result.findings):
            result = audit(
                replace(data, spec=structs.replace(data.spec, impact=True)), self._progress
            ).result
        notes = [*_kept_together(followed), *self._allocator.remarks(sides)]
        if data.spec.seed != self._spec.seed:
            notes.append(f"This is a second audit, of other rows: --seed {data.spec.seed}.")
        if result.verdict == "fail":
            notes.append(
                "No split was found that passes. What remains needs the fix that it names."
            )
        return sides, result, notes

    def _having(self, values: pa.Array) -> HeldSource:
        # A source's numbers are floats.
        typed = values.cast(pa.float64()) if pa.types.is_integer(values.type) else values
        return self._source.having(str(self._spec.split), typed)

    def _dataset(self, values: pa.Array, seed: int | None = None) -> Dataset:
        spec = structs.replace(self._spec, impact=False, seed=seed or self._spec.seed)
        return build_dataset(replace(self._having(values), spec=spec))

    def _audited(self, sides: np.ndarray, seed: int | None = None) -> tuple[Dataset, Audit]:
        data = self._dataset(self._shape.column(sides), seed)
        return data, audit(data, self._progress)

    def _linking(self, result: Result, judged: Sequence[Judged]) -> list[Judged]:
        """Across a cut in time, ties cost purged rows, which a mere warning is not worth."""
        is_free = self._allocator.time is None
        return [
            each
            for each in judged
            if catalog.rule(each.finding.rule).blames == "rows" and not each.is_waived
            if result.fails(each.finding) or (is_free and each.finding.severity != "info")
        ]

    def _anywhere(self, found: Sequence[Candidate]) -> list[Candidate]:
        """The same kinds of relation within a side too, which the next attempt might cut."""
        repairs = {
            each.repair.phrase for each in found if each.repair and not each.repair.is_partial
        }
        if not repairs:
            return []
        checks = {r: c for r, c in table_checks().items() if catalog.rule(r).blames == "rows"}
        anywhere = Search(self._unsplit, checks, self._progress).run()
        return [each for each in anywhere if each.repair and each.repair.phrase in repairs]


def _kept_together(findings: Sequence[Finding]) -> list[str]:
    named = (f"{f.rule} in {listed(f.columns)}" if f.columns else f.rule for f in findings)
    causes = list(dict.fromkeys(named))
    return [f"Also kept on one side, as the audit found them: {'; '.join(causes)}."] * bool(causes)
