"""Oversampling before the split, by repeating rows or by placing new ones between them.

The null hypothesis is that every class was collected in the same way. Grids and coarse columns
make rows repeat and line up in all classes alike, so the least affected class is the control.
"""

from numpy.random import Generator

from leakaudit.analysis.candidate import Outcome, Skip, Thresholds
from leakaudit.checks.oversampled_rows.interpolated import interpolated
from leakaudit.checks.oversampled_rows.knots import knots
from leakaudit.checks.oversampled_rows.repeated import repeated
from leakaudit.checks.oversampled_rows.unrounded import unrounded
from leakaudit.dataset import Dataset


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    if not data.has_classes or not len(data.labelled):
        raise Skip("the target has no classes")
    candidate = (
        interpolated(data, limits)
        or knots(data, limits, rng)
        or unrounded(data)
        or repeated(data, limits)
    )
    return Outcome([candidate] if candidate else [], len(data.labelled))
