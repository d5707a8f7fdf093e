"""Columns that saw the labels, where no column of the table says which rows went together."""

import math

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.impact import Repair, measure
from leakaudit.checks.target_encoding.models import components, in_sample
from leakaudit.checks.target_encoding.neighbours import by_neighbours
from leakaudit.checks.target_encoding.suspects import Dependence, Suspect, Table

_MOST_PREDICTIONS = 6
_ADDS, _EXPLAINED = 0.25, 0.1  # a partial correlation, and a share of variance
_AS_STRONG = 0.7  # of a correlation with the label
_DIVISORS_BY_CHANCE = 20  # as for counts of up to 4


def _counts_own_label(table: Table, suspect: Suspect, alpha: float) -> Dependence | None:
    """Of the rows whose category has k of a class, some multiple of k is of that class."""
    column, y = table.frame[suspect.name], suspect.form.values
    if not (suspect.form.is_indicator and column.is_whole and column.levels[0] == 0):
        return None
    counts, found = column.levels[1:], np.bincount(column.codes, y)[: column.distinct]
    at_zero = int((table.data.split.held_out(table.frame.side) & (column.codes == 0)).sum())
    if found[0] or (found[1:] % counts).any() or not found[1:].all():
        return None
    if np.log(counts).sum() < math.log(_DIVISORS_BY_CHANCE) or (1 - y.mean()) ** at_zero > alpha:
        return None
    account = (
        f"{suspect.name} seems to count one class in each category of a dropped key, the row "
        f"itself included: none of the {at_zero:,} scored rows with a count of zero is of that "
        "class, and every other count divides the number of its rows that are."
    )
    return Dependence(suspect.name, "warning", account, "count of one class")


def _rivals(other: Suspect, suspect: Suspect) -> bool:
    """Whether `other` follows the label about as well, and may be made of the features too."""
    return other.explained > _EXPLAINED and other.strength > _AS_STRONG * suspect.strength


def without_key(table: Table, alpha: float, rng: Generator) -> list[Dependence]:
    found = {each.column: each for each in components(table, alpha, rng)}
    for suspect in table.suspects:
        if counted := _counts_own_label(table, suspect, alpha):
            found[suspect.name] = counted
    predictions = [each for each in table.suspects if each.prediction is not None]
    # In other units, a prediction is the column that the rest explain and that yet adds most.
    rescaled = [
        each
        for each in table.suspects[:1]
        if each.prediction is None and each.partial > _ADDS and each.explained > _EXPLAINED
    ]
    tested = table.data.coverage.first(predictions, _MOST_PREDICTIONS, "possible predictions")
    share = alpha / max(len(tested) + len(rescaled), 1)
    overshooting = {}
    for suspect in (each for each in (*tested, *rescaled) if each.name not in found):
        rest = (name for name in table.names if name not in (suspect.name, *found))
        names = [name for name in rest if not table.frame[name].is_id]
        # The predictions of two models would each excuse the other.
        rivals = {each.name for each in predictions if _rivals(each, suspect)}
        names = [name for name in names if name not in rivals]
        if seen := by_neighbours(table, suspect, names, share):
            found[suspect.name] = seen
        elif seen := in_sample(table, suspect, names, share):
            overshooting[suspect.name] = seen
    # An honest model of a curved relation overshoots an additive one too, but adds nothing new.
    if overshooting:
        data = table.data.without_columns([*table.explained, *found])
        measured = measure(data, Repair.dropping([*overshooting]), rng)
        if measured and (measured.material or measured.likely):
            found |= overshooting
    return list(found.values())
