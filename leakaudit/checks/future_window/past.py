"""Honest accounts of a column that also matches a recipe which reads ahead."""

from collections.abc import Sequence

import numpy as np

from leakaudit.checks.future_window.proof import ALMOST_ALL, Match
from leakaudit.checks.future_window.search import RecipeSearch
from leakaudit.checks.future_window.signals import Signal
from leakaudit.stats.sampling import thinned

_PROBES, _WIDEST = 400, 64


def without_inverses(matches: Sequence[Match]) -> list[Match]:
    """Sets aside the recipes that only undo the window by which their source was made.

    Weights can undo a mean in a short series, and a forward minimum a coarse trailing maximum.
    """
    plain = [m for m in matches if m.recipe.kind != "filter" and m.recipe.shape != "shift"]
    made = {(match.source.name, match.column.name) for match in plain}

    def undoes(match: Match) -> bool:
        if match.recipe.kind == "filter":
            return (match.column.name, match.source.name) in made
        return not match.source.is_label and _is_trailing_extreme(match.source, match.column)

    return [match for match in matches if not undoes(match)]


def made_from_the_past(search: RecipeSearch, likely: Sequence[Match], blamed: set[str]) -> set[str]:
    """Those of the columns that have an honest account too, or on which their source is built."""
    columns = list(dict.fromkeys(match.column for match in likely))
    if not columns:
        return set()
    doubted = {
        match.column.name
        for match in likely
        if match.recipe.shape == "period"
        and search.made_from_the_past([match.source], match.column)
    }
    accused = blamed | {column.name for column in columns} - doubted
    for source in search.sources:
        if source.name not in accused:
            past = search.made_from_the_past(columns, source)
            doubted |= {each.column.name for each in past if not _only_at_the_end(each, likely)}
    innocent = [s for s in search.signals if s.name not in accused and not s.is_label]
    return doubted | {
        column.name
        for column in columns
        if all(_holds_a_past_value(match, innocent) for match in likely if match.column is column)
        or any(_is_trailing_extreme(column, source) for source in innocent)
    }


def _only_at_the_end(past: Match, likely: Sequence[Match]) -> bool:
    """Whether it fits just the last rows, where a centered window over the same source trails."""
    left = (past.column.line.last - past.column.line.slots)[past.slots]
    same = (m.recipe for m in likely if m.column is past.column and m.source is past.source)
    return any(recipe.shape == "centered" and np.median(left) < recipe.reach for recipe in same)


def _holds_a_past_value(match: Match, others: Sequence[Signal]) -> bool:
    """Whether the matching rows hold what another column showed when this one last changed.

    A baseline, a running extreme and a forward fill all do, and so equal a later value of its lag.
    """
    column = match.column
    changed = np.maximum.accumulate(np.where(column.changes != 0, column.line.slots, 0))
    at = np.unique(changed[match.slots])
    at = at[column.non_modal[at]]
    return len(at) > 0 and any(
        (np.abs(other.values[at] - column.values[at]) <= column.leeway).mean() >= ALMOST_ALL
        for other in others
        if other.name != column.name and other.is_text == column.is_text
    )


def _is_trailing_extreme(column: Signal, source: Signal) -> bool:
    """Exactly, wherever the two differ. A search by correlation misses it in a coarse column."""
    line = column.line
    at = thinned(np.flatnonzero(np.abs(column.values - source.values) > 0), _PROBES)
    earlier = line.around(source.values, at, -np.arange(_WIDEST))
    whole = np.arange(_WIDEST) <= (at - line.first[at])[:, None]  # first rows may have been dropped
    for extreme in (np.fmax, np.fmin):
        same = extreme.accumulate(earlier, axis=1) == column.values[at, None]
        if ((same | ~whole).all(axis=0) & (2 * whole.sum(axis=0) > len(at))).any():
            return True
    return False
