"""Columns that know, in the first row of a series, whether there will be a second.

A count, a span or a spread over all of an entity's rows takes one value where it has just one row.
An honest column may make a return likely, but some who are expected do not come, or not yet.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from leakaudit.checks.future_window.proof import Match, Recipe
from leakaudit.checks.future_window.signals import Signal
from leakaudit.checks.future_window.timeline import Timeline

_FEWEST_SERIES, _NEARLY_ALL = 30, 0.98
_OVERLAP = 0.1


def foretold_returns(line: Timeline, names: Sequence[str]) -> Iterator[Match]:
    opens = line.slots == line.first
    alone, returns = opens & (line.lengths == 1), opens & (line.time[line.last] > line.time)
    if min(alone.sum(), returns.sum()) < _FEWEST_SERIES:
        return
    # Those who came last have had no time to return, and any calendar column says so.
    earliest = np.quantile(line.time[alone], _OVERLAP)
    latest = np.quantile(line.time[returns], 1 - _OVERLAP)
    at = np.flatnonzero((alone | returns) & (earliest <= line.time) & (line.time <= latest))
    alone = alone[at]
    if min(alone.sum(), (~alone).sum()) < _FEWEST_SERIES:
        return
    for name in names:
        values = np.nan_to_num(line.frame[name].values[line.positions[at]], nan=np.inf)
        hits = (values == np.sort(values[alone])[alone.sum() // 2]) == alone
        if min(hits[alone].mean(), hits[~alone].mean()) >= _NEARLY_ALL:
            column = Signal.of(line, name)
            text = "at one value in the first row exactly where no later row follows"
            recipe = Recipe(column, text, "period", until=line.last)
            # A flag or a category may be a kind of entity, or a status that closes the series.
            sure = not column.is_text and len(np.unique(values[~alone & hits])) > 2
            yield Match(column, recipe, at[hits], len(at), sampled=True, sure=sure)
