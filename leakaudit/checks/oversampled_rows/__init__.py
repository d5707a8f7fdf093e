"""Oversampling before the split, by repeating rows or by placing new ones between them.

The null hypothesis is that every class was collected in the same way. Grids and coarse columns
make rows repeat and line up in all classes alike, so the least affected class is the control.
"""

from dataclasses import replace

import numpy as np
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
    in_line, knotted = interpolated(data, limits), knots(data.nearby, limits, rng)
    if in_line and knotted:  # rows that were not traced would pass for records of an entity
        surplus = np.union1d(in_line.surplus_rows, knotted.surplus_rows)
        in_line = replace(in_line, surplus_rows=surplus)
    candidate = in_line or knotted or unrounded(data) or repeated(data, limits)
    return Outcome([candidate] if candidate else [], len(data.labelled))
