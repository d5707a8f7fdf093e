"""A declared group on two sides. Exact: the keys of all rows are compared."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.impact import Repair
from leakaudit.checks import Claim, Outcome, Skip, Thresholds, offenders
from leakaudit.checks.planned import weighed
from leakaudit.dataset import Dataset
from leakaudit.results.findings import EXAMPLE_ROWS, Finding
from leakaudit.wording import counted


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    if data.split.plan == "group":
        raise Skip("--cv group only promises that groups stay apart", "--split")
    if not data.split.plan and not data.split.pairs:
        raise Skip("no held-out rows", "--split")
    claims = [claim for name in data.roles.groups if (claim := _overlap(data, name, rng))]
    return Outcome(claims, data.rows)


def _overlap(data: Dataset, name: str, rng: Generator) -> Claim | None:
    links = data.groups[name]
    counterparts, sides = links.crossings(data.split)
    leaking = counterparts >= 0
    if not leaking.any():
        return None
    shared, rows = len(np.unique(links.cluster[leaking])), links.rows[leaking]
    subject = f"{shared:,} of {counted(links.keys, 'group')} in {name}"
    verb = "has" if shared == 1 else "have"
    if data.split.plan:
        message = f"{subject} {verb} several rows, which the planned split can put on both sides."
    else:
        message = (
            f"{subject} {verb} rows in {data.split.between(sides)}, "
            f"which affects {counted(len(rows), 'held-out row')}."
        )
    finding = Finding(
        rule="group-overlap",
        severity="error",
        columns=(name,),
        message=message,
        fix=f"Split by {name}, for example with GroupKFold or leakaudit split.",
        evidence={"shared_groups": shared, "groups": links.keys, "test_rows_affected": len(rows)},
        sides=sides,
        rows_affected=len(rows),
        offenders=offenders(rows, counterparts[leaking]),
    )
    if data.spec.show_values:
        examples = data.fetch([name], lambda frame: np.isin(frame.rows, rows[:EXAMPLE_ROWS]))
        finding = replace(finding, values=tuple(examples[name].texts.to_pylist()))
    repair = Repair(f"when split by {name}", together=lambda frame: frame.group_codes(name))
    return weighed(data, Claim(finding, repair), rng, cv="group")
