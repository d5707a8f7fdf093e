"""Split, audit, tie together what the audit finds related, and split again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from msgspec import structs

from leakaudit.commands.split.held import HeldSource
from leakaudit.commands.split.layout import Layout, NoSplitError, Shape
from leakaudit.commands.split.units import LINKING_RULES, declared_units, proven_ties, tied
from leakaudit.config.spec import SPLIT_COLUMN, Spec
from leakaudit.dataset import Column, Dataset, Frame
from leakaudit.dataset.build import build_dataset
from leakaudit.dataset.runners import Progress
from leakaudit.dataset.sides import holds_side_names, planned_split
from leakaudit.engine.audit import audit
from leakaudit.engine.verdict import is_selected
from leakaudit.errors import InputError
from leakaudit.load import Chunk
from leakaudit.results.findings import Finding, Result
from leakaudit.wording import listed

_MOST_RETRIES = 5


class Solution(NamedTuple):
    column: str
    values: pa.Array
    report: Result


def find_split(source: HeldSource, spec: Spec, shape: Shape, progress: Progress) -> Solution:
    column = spec.split or _unnamed_column(source)
    search = _Search(source, _for_new_split(spec, column), shape, spec.cv == "time", progress)
    sides, report, notes = search.run()
    if column in source.schema.names:
        notes.insert(0, f"The new split replaces the values that column {column} had.")
    return Solution(column, shape.column(sides), replace(report, notes=(*notes, *report.notes)))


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


class _Search:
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
        self._layout = Layout(self._whole, shape, time, spec.seed)

    def run(self) -> tuple[np.ndarray, Result, list[str]]:
        """The sides, their audit, and what to tell the user of how they came about."""
        units = declared_units(self._unsplit)
        sides = self._layout.sides(units)
        data, report = self._audited(sides)
        followed: list[Finding] = []
        for attempt in range(_MOST_RETRIES):
            if not (found := self._linking(report)):
                break
            linked = self._tied(units, [*found, *(() if attempt else self._anywhere(found))])
            if linked.max() == units.max():
                break
            try:
                sides, units = self._layout.sides(linked), linked
            except NoSplitError:
                if any(map(report.fails, found)):
                    raise
                break
            followed += found
            data, report = self._audited(sides)
        if self._spec.impact and any(finding.severity == "error" for finding in report.findings):
            report = audit(replace(data, spec=self._spec), self._progress)
        notes = [*_kept_together(followed), *self._layout.remarks(sides)]
        if report.verdict == "fail":
            notes.append(
                "No split was found that passes. What remains needs the fix that it names."
            )
        return sides, report, notes

    def _having(self, values: pa.Array) -> HeldSource:
        # A source's numbers are floats.
        typed = values.cast(pa.float64()) if pa.types.is_integer(values.type) else values
        return self._source.having(str(self._spec.split), typed)

    def _dataset(self, values: pa.Array) -> Dataset:
        return build_dataset(self._having(values), structs.replace(self._spec, impact=False))

    def _audited(self, sides: np.ndarray) -> tuple[Dataset, Result]:
        data = self._dataset(self._shape.column(sides))
        return data, audit(data, self._progress)

    def _linking(self, report: Result) -> list[Finding]:
        """Across a cut in time, ties cost purged rows, which a mere warning is not worth."""
        is_free = self._layout.time is None
        return [
            finding
            for finding in report.findings
            if finding.rule in LINKING_RULES
            and (report.fails(finding) or (is_free and finding.severity != "info"))
        ]

    def _anywhere(self, found: Sequence[Finding]) -> list[Finding]:
        """The same kinds of relation within a side too, which the next attempt might cut."""
        selected = tuple(rule for rule in LINKING_RULES if is_selected(rule, self._spec))
        spec = structs.replace(self._unsplit.spec, select=selected, accept=())
        findings = audit(replace(self._unsplit, spec=spec), self._progress).findings
        return [each for each in findings if any(each.rule == seen.rule for seen in found)]

    def _tied(self, units: np.ndarray, findings: Sequence[Finding]) -> np.ndarray:
        ties = [tie for each in findings for tie in proven_ties(each, self._unsplit, self._whole)]
        return tied(units, ties)


def _kept_together(findings: Sequence[Finding]) -> list[str]:
    named = (f"{f.rule} in {listed(f.columns)}" if f.columns else f.rule for f in findings)
    causes = list(dict.fromkeys(named))
    return [f"Also kept on one side, as the audit found them: {'; '.join(causes)}."] * bool(causes)
