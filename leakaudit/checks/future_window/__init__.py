"""A column computed from later rows, or from the row's own label.

`timelines` puts the rows in order and `screen` pairs columns with sources. `steps`, `filters` and
`endings` detect look-ahead without a recipe; `search` also tries the common recipes, which `proof`
tests. `direction` then sets aside honest lags.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.candidate import Outcome, Skip, Thresholds
from leakaudit.analysis.screening import features_of_kind
from leakaudit.checks.future_window.endings import foretold_returns
from leakaudit.checks.future_window.proof import Match
from leakaudit.checks.future_window.screen import MOST_COLUMNS, MOST_SLOTS, screen, serial_columns
from leakaudit.checks.future_window.signals import Signal
from leakaudit.checks.future_window.timeline import Timeline
from leakaudit.checks.future_window.timelines import FEWEST_ROWS, entity_timelines, timelines
from leakaudit.dataset import Dataset

_HISTORIES = "columns as the history of an entity"


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    features_of_kind(data, "number", "text")
    examined = int(np.count_nonzero(~np.isnan(data.ordered_sample.time)))
    if examined < FEWEST_ROWS:
        raise Skip(f"fewer than {FEWEST_ROWS} rows in order")
    found: list[Match] = []
    quiet: list[np.ndarray] = []
    for whole in timelines(data):
        line = whole.take(whole.lengths > 1)
        if any(np.array_equal(line.positions, positions) for positions in quiet):
            continue  # saves screening the same order twice
        matches = _leaks(data, line, found)
        if matches is None:
            quiet.append(line.positions)
        else:
            found += matches
            if clock := line.on_the_clock():
                found += _leaks(data, clock, found) or []
        if data.roles.time and whole.key in data.declared_keys:
            names = data.coverage.first(_unblamed(data, whole, found), MOST_COLUMNS, _HISTORIES)
            found += foretold_returns(whole, names)
    for line in entity_timelines(data):
        found += _updated(data, line, found)
    if not found:
        return Outcome([], min(examined, MOST_SLOTS))
    from leakaudit.checks.future_window.candidates import candidates

    found.reverse()  # so that the first of equals wins
    best = {match.column.name: match for match in sorted(found, key=lambda match: match.sure)}
    return Outcome(candidates(data, list(best.values()), limits), examined)


def _unblamed(data: Dataset, line: Timeline, found: Sequence[Match]) -> list[str]:
    taken = {line.key, *(match.column.name for match in found if match.sure)}
    return [name for name in data.of_kind("number", "text") if name not in taken]


def _leaks(data: Dataset, line: Timeline, found: Sequence[Match]) -> list[Match] | None:
    """The columns that read ahead along this timeline; None if there is no candidate."""
    screened = screen(line, _unblamed(data, line, found), data.coverage)
    if not screened.candidate.any():
        return None
    # Most tables stop above, and should not pay for these imports.
    from leakaudit.checks.future_window.direction import leaks
    from leakaudit.checks.future_window.search import RecipeSearch

    search = RecipeSearch(data, line, screened)
    matches = search.matches()
    # Doubtful matches are weighed apart, so that they neither prove nor excuse the others.
    return [
        m for sure in (True, False) for m in leaks(search, [m for m in matches if m.sure == sure])
    ]


def _updated(data: Dataset, line: Timeline, found: Sequence[Match]) -> list[Match]:
    """The columns that the label of an entity's own row has already moved."""
    line = line.take(np.flatnonzero(line.lengths > 1)[:MOST_SLOTS])
    if data.roles.target is None or len(line) < FEWEST_ROWS:
        return []
    names = [name for name in _unblamed(data, line, found) if data.roles.kinds[name] == "number"]
    names = data.coverage.first(names, MOST_COLUMNS, _HISTORIES)
    if not names or not (names := serial_columns(line, names)):
        return []
    from leakaudit.checks.future_window.steps import own_label_steps

    columns = [Signal.of(line, name) for name in names]
    return list(own_label_steps(Signal.of(line, data.roles.target), columns))
