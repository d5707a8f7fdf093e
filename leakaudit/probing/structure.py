"""Changes in which columns and rows an output has, as against changes in its values."""

import numpy as np

from leakaudit.probing.lab import Lab, Run
from leakaudit.stats.association import standardised

_EXACT = 1 - 1e-6


def _varies(run: Run, name: str, rows: np.ndarray) -> bool:
    return len(np.unique(run[name][rows & run.present])) > 1


def _sources(lab: Lab, run: Run, rows: np.ndarray) -> list[str | None]:
    """For each output column, the input column that it is a copy of, up to scale."""
    names, inputs = lab.features_of(run.output), lab.alterer.numbers
    given = standardised(np.column_stack([*inputs.values()])[rows])
    made = standardised(np.column_stack([run[name][rows] for name in names]))
    likeness = np.abs(made.T @ given) / max(rows.sum(), 1)
    return [[*inputs][row.argmax()] if row.max() > _EXACT else None for row in likeness]


def _swapped_sources(lab: Lab, run: Run) -> list[str]:
    """Columns of an array have no names, so a new selection shows only in what they copy."""
    rows = lab.layout.training & run.present & lab.baseline.present
    before, after = _sources(lab, lab.baseline, rows), _sources(lab, run, rows)
    names = lab.features_of(lab.baseline.output)
    if len(before) != len(after):
        return [*filter(None, set(before) ^ set(after))] or names[-1:]
    pairs = [pair for pair in zip(before, after, strict=True) if all(pair) and len(set(pair)) > 1]
    return [*filter(None, set(before) ^ set(after) if pairs else ())] or [a for a, _ in pairs if a]


def reselected(lab: Lab, run: Run) -> list[str]:
    """The columns that came or went. An indicator that no training row has does not count."""
    first, training = lab.baseline, lab.layout.training
    if not first.output.named and lab.features_of(run.output):
        return sorted(_swapped_sources(lab, run))
    before, after = lab.features_of(first.output), lab.features_of(run.output)
    gone = [n for n in before if n not in run.output.columns and _varies(first, n, training)]
    return gone + [n for n in after if n not in first.output.columns and _varies(run, n, training)]


def rows_come_or_gone(lab: Lab, run: Run, watched: np.ndarray) -> np.ndarray:
    certain = not (run.ambiguous or lab.baseline.ambiguous)
    return np.flatnonzero(watched & (run.present != lab.baseline.present) & certain)
