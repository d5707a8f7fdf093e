"""A declared group on two sides. Exact: the keys of all rows are compared."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.advice import splitting
from leakaudit.analysis.candidate import Candidate, Outcome, Skip, Thresholds, offenders
from leakaudit.analysis.impact import Repair
from leakaudit.dataset import Dataset
from leakaudit.dataset.sides import PURGED
from leakaudit.results.findings import EXAMPLE_ROWS, Finding
from leakaudit.wording import counted


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    if not any(group.keyed_rows for group in data.groups.values()):
        raise Skip("no row has a group")
    used = data.rows - data.moments.rows.get(PURGED, 0)
    for name, group in data.groups.items():
        if unkeyed := used - group.keyed_rows:
            data.coverage.leave_out(f"Passed over {counted(unkeyed, 'row')} with no {name}.")
    return Outcome([*filter(None, (_overlap(data, name) for name in data.groups))], data.rows)


def _overlap(data: Dataset, name: str) -> Candidate | None:
    group = data.groups[name]
    counterparts = group.counterparts(data.split)
    leaking = counterparts >= 0
    if not leaking.any():
        return None
    shared, rows = len(np.unique(group.family[leaking])), group.rows[leaking]
    sides = group.crossed_sides(data.split)
    message = (
        f"{shared:,} of {counted(group.keys, 'group')} in {name} "
        f"{'has' if shared == 1 else 'have'} {data.split.spanning(sides, len(rows))}."
    )
    finding = Finding(
        rule="group-overlap",
        severity="error",
        columns=(name,),
        message=message,
        fix=f"Split by {name}, with GroupKFold or {splitting(data)}.",
        evidence={"shared_groups": shared, "groups": group.keys, "test_rows_affected": len(rows)},
        sides=sides,
        rows_affected=len(rows),
        offenders=offenders(rows, counterparts[leaking]),
    )
    if data.spec.show_values:
        examples = data.fetch([name], lambda frame: np.isin(frame.rows, rows[:EXAMPLE_ROWS]))
        finding = replace(finding, values=tuple(examples[name].texts.to_pylist()))
    repair = Repair(f"when split by {name}", together=lambda frame: frame.group_codes(name))
    return Candidate(finding, repair, related=group)
