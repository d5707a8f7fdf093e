"""A column computed from later rows, or from the row's own label.

The proof is a reconstruction. `timelines` puts the rows in order, `screen` picks candidates,
`search` guesses recipes for them, `proof` tests each guess, and `direction` sets aside honest lags.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.candidate import Outcome, Skip, Thresholds
from leakaudit.analysis.screening import features_of_kind
from leakaudit.checks.future_window.screen import MOST_SLOTS, screen
from leakaudit.checks.future_window.timeline import Timeline
from leakaudit.checks.future_window.timelines import timelines
from leakaudit.dataset import Dataset

if TYPE_CHECKING:
    from leakaudit.checks.future_window.proof import Match

_FEWEST_ROWS = 20


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    features_of_kind(data, "number", "text")
    examined = int(np.count_nonzero(~np.isnan(data.ordered_sample.time)))
    if examined < _FEWEST_ROWS:
        raise Skip(f"fewer than {_FEWEST_ROWS} rows in order")
    found: list[Match] = []
    quiet: list[np.ndarray] = []
    for line in timelines(data):
        if any(np.array_equal(line.positions, positions) for positions in quiet):
            continue  # saves screening the same order twice
        matches = _leaks(data, line, found)
        if matches is None:
            quiet.append(line.positions)
            continue
        found += matches
        if clock := line.on_the_clock():
            found += _leaks(data, clock, found) or []
    if not found:
        return Outcome([], min(examined, MOST_SLOTS))
    from leakaudit.checks.future_window.candidates import candidates

    return Outcome(candidates(data, found, limits), examined)


def _leaks(data: Dataset, line: Timeline, found: Sequence["Match"]) -> list["Match"] | None:
    """The columns that read ahead along this timeline; None if there is no candidate."""
    taken = {line.key, *(match.column.name for match in found)}
    screened = screen(line, [name for name in data.features if name not in taken], data.coverage)
    if not screened.candidate.any():
        return None
    # Most tables stop above, and should not pay for these imports.
    from leakaudit.checks.future_window.direction import leaks
    from leakaudit.checks.future_window.search import RecipeSearch

    search = RecipeSearch(data, line, screened)
    return leaks(search, search.matches())
