"""A label that is arithmetic on a few columns, or a class that is a threshold on such arithmetic.

Honest labels keep some noise. A sparse fit whose misses are no larger than rounding, on many more
rows than it has terms, is a reconstruction.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.candidate import Candidate, Outcome, Skip, Thresholds, offenders
from leakaudit.analysis.impact import Repair
from leakaudit.analysis.screening import features_of_kind, labelled_rows, probe_rows, rows_affected
from leakaudit.checks.target_formula import boundary, identity
from leakaudit.checks.target_formula.terms import Formula, Pool
from leakaudit.dataset import Dataset
from leakaudit.results.findings import Finding
from leakaudit.wording import counted, dropping, listed

Finder = Callable[[Dataset, Pool, Thresholds], Formula | None]
_PROBE_ROWS = 500
_MOST_SOLVED = 1500
_MOST_FORMULAS = 60
_SPELT_OUT = 2


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    frame = labelled_rows(data)
    names = features_of_kind(data, "number", "date")
    if data.roles.time and any(data.roles.kinds[name] == "date" for name in names):
        names.append(data.roles.time)  # a duration may run from the time of the prediction
    size = max(_PROBE_ROWS, int(1.5 * len(names)) if len(names) <= _MOST_SOLVED else 0)
    probe = probe_rows(data, size, rng)
    pool = Pool.of(frame, sorted(names), probe[frame.originals[probe]])

    finders: list[Finder] = []
    if data.task != "binary" and data.roles.kinds[str(data.roles.target)] != "text":
        finders.append(identity.find)
    if data.has_classes and (obstacle := boundary.obstacle(frame.y[pool.probe])):
        if not finders:
            raise Skip(obstacle)
        data.coverage.leave_out(f"Tried no thresholds, with {obstacle}.")
    elif data.has_classes:
        finders.append(boundary.find)
    # A label that follows from the time alone leaves no feature to blame.
    formulas = [
        formula
        for formula in _all_formulas(data, pool, limits, finders)
        if any(name in data.features for name in formula.columns)
    ]
    by_severity = [[f for f in formulas if f.severity == each] for each in ("error", "warning")]
    return Outcome([_candidate(data, found) for found in by_severity if found], len(frame))


def _all_formulas(
    data: Dataset, pool: Pool, limits: Thresholds, finders: Sequence[Finder]
) -> Iterator[Formula]:
    """Search again without each formula's leading column, so that one cannot hide another."""
    blamed: set[str] = set()
    for find in finders:
        for _ in range(_MOST_FORMULAS):
            formula = find(data, pool, limits) if pool.names else None
            if formula is None:
                break
            if formula.severity != "error":
                if blamed.isdisjoint(formula.columns):
                    yield formula
                break
            if not blamed.issuperset(formula.columns):
                yield formula
            blamed.update(formula.columns)
            pool = pool.without(formula.columns[:1])
        else:
            data.coverage.leave_out(f"Stopped after {_MOST_FORMULAS} formulas.")


def _candidate(data: Dataset, formulas: Sequence[Formula]) -> Candidate:
    named = (name for formula in formulas for name in formula.columns if name in data.features)
    columns = tuple(dict.fromkeys(named))
    message = " ".join(formula.message for formula in formulas[:_SPELT_OUT])
    if len(formulas) > _SPELT_OUT:
        message += f" --format json lists {counted(len(formulas) - _SPELT_OUT, 'more formula')}."
    rows = np.unique(np.concatenate([formula.rows for formula in formulas]))
    first = formulas[0]
    finding = Finding(
        rule="target-formula",
        severity=first.severity,
        columns=columns,
        message=message,
        fix=(
            f"Drop whichever of {listed(columns)} you learn only with the outcome. "
            f"If unsure, drop them all: {dropping(columns)}."
            if len(columns) > 1
            else f"Drop {columns[0]} from the features: {dropping(columns)}."
        ),
        evidence={
            "formula": first.text,
            "formulas": [formula.text for formula in formulas],
            "rows_matching": len(first.rows),
        },
        rows_affected=rows_affected(data, rows),
        offenders=offenders(rows),
    )
    # The reference model's trees cannot do arithmetic, so the leaky one is handed the result.
    repair = Repair(
        Repair.dropping(columns).phrase, columns, lambda frame: {first.text: first.result(frame)}
    )
    return Candidate(finding, repair, columns if first.severity == "error" else ())
