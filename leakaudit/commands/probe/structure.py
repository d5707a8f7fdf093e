"""Changes in which columns and rows an output has, as against changes in its values."""

from collections.abc import Sequence

import numpy as np

from leakaudit.commands.probe.lab import Lab, Run
from leakaudit.stats.association import standardised
from leakaudit.stats.sampling import thinned

_EXACT = 1 - 1e-6
_MOST_ROWS = 500


def _varies(run: Run, name: str, rows: np.ndarray) -> bool:
    return len(np.unique(run[name][rows & run.present])) > 1


def sources(lab: Lab, run: Run, names: Sequence[str]) -> list[str | None]:
    """For each of these output columns, the input column that it copies, up to scale."""
    rows = thinned(np.flatnonzero(lab.holdout.training & run.present), _MOST_ROWS)
    if not names or not len(rows):
        return [None] * len(names)
    inputs = [*lab.alterer.numbers]
    given = standardised(np.array([values[rows] for values in lab.alterer.numbers.values()]).T)
    made = standardised(np.array([run[name][rows] for name in names]).T)
    likeness = np.abs(made.T @ given) / len(rows)
    return [inputs[row.argmax()] if row.max() > _EXACT else None for row in likeness]


def by_position(first: Run, second: Run) -> bool:
    """Whether a new selection would put other columns under the same names."""
    return not first.output.named or first.output.columns.keys() == second.output.columns.keys()


def _swapped_sources(lab: Lab, first: Run, second: Run) -> list[str]:
    """Where the names say nothing, a new selection shows in what the columns copy."""
    names = [lab.features_of(run.output) for run in (first, second)]
    if len(names[0]) != len(names[1]):
        changed = {*sources(lab, first, names[0])} ^ {*sources(lab, second, names[1])}
        return sorted(filter(None, changed)) or sorted({*names[0]} ^ {*names[1]})
    rows = lab.holdout.training & first.present & second.present
    moved = [n for n in names[0] if not np.array_equal(first[n][rows], second[n][rows], True)]
    pairs = zip(sources(lab, first, moved), sources(lab, second, moved), strict=True)
    swaps = {before: after for before, after in pairs if before and after and before != after}
    return sorted({*swaps} ^ {*swaps.values()} or swaps)


def reselected(lab: Lab, first: Run, second: Run) -> list[str]:
    """The columns that came or went. An indicator that no training row has does not count."""
    if by_position(first, second):
        return _swapped_sources(lab, first, second)
    return [
        name
        for run, other in ((first, second), (second, first))
        for name in lab.features_of(run.output)
        if name not in other.output.columns and _varies(run, name, lab.holdout.training)
    ]


def rows_come_or_gone(lab: Lab, run: Run, watched: np.ndarray) -> np.ndarray:
    certain = not (run.ambiguous or lab.baseline.ambiguous)
    return np.flatnonzero(watched & (run.present != lab.baseline.present) & certain)
