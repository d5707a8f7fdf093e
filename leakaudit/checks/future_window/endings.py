"""Columns that know, in the first row of a series, whether there will be a second.

A statistic of all of an entity's rows is trivial where it has just one: a count is 1, and a sum is
the row's amount. The null hypothesis is that a first row is made in one way, whatever follows it.
An honest column may make a return likely, but some who are expected do not come, or not yet.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from leakaudit.checks.future_window.proof import Match, Recipe
from leakaudit.checks.future_window.signals import Signal
from leakaudit.checks.future_window.timeline import Timeline
from leakaudit.stats.monotone import is_sorted
from leakaudit.stats.sampling import thinned

_FEWEST_SERIES, _PROBES = 30, 2000
_NEARLY_ALL, _MOST, _MANY = 0.98, 0.75, 0.3
_OVERLAP = 0.1


def foretold_returns(line: Timeline, names: Sequence[str]) -> Iterator[Match]:
    opens = line.slots == line.first
    alone, returns = opens & (line.lengths == 1), opens & (line.time[line.last] > line.time)
    if min(alone.sum(), returns.sum()) < _FEWEST_SERIES:
        return
    # Those who came last have had no time to return, and any calendar column says so.
    overlap = line.time >= np.quantile(line.time[alone], _OVERLAP)
    overlap &= line.time <= np.quantile(line.time[returns], 1 - _OVERLAP)
    once, again = (thinned(np.flatnonzero(each & overlap), _PROBES) for each in (alone, returns))
    if min(len(once), len(again)) < _FEWEST_SERIES:
        return
    columns = [Signal.of(line, name) for name in names]
    for column in columns:
        values = np.nan_to_num(column.values, nan=np.inf)
        usual = values == np.sort(values[once])[len(once) // 2]
        tests = [(column, usual, "at one value", _MOST)]
        if not column.is_text and not (np.abs(column.changes) > 0).any():
            tests += [
                (source, on_curve, f"a function of {source.name}", _MANY)
                for source in columns
                if source is not column
                and (on_curve := _on_curve(column, source, once)) is not None
            ]
        for source, holds, what, share in tests:
            if holds[once].mean() >= _NEARLY_ALL and (~holds[again]).mean() >= share:
                text = f"{what} in just those first rows that no row follows"
                hits = np.union1d(once[holds[once]], again[~holds[again]])
                # A flag or a category may be a kind of entity, or a status that closes the series.
                sure = not column.is_text and len(np.unique(values[again])) > 3
                recipe = Recipe(source, text, "period", until=line.last)
                yield Match(column, recipe, hits, len(once) + len(again), sampled=True, sure=sure)
                break


def _on_curve(column: Signal, source: Signal, once: np.ndarray) -> np.ndarray | None:
    """Where the column is the monotone function of the source that it is in the slots `once`."""
    for part in (once[:_FEWEST_SERIES], once):  # a glance settles most pairs
        x, y = source.values[part], column.values[part]
        order = np.lexsort((y, x))[: np.isfinite(x).sum()]
        x, y = x[order], y[order]
        if not is_sorted(y):
            return None
    if min(len(np.unique(x)), len(np.unique(y))) < _FEWEST_SERIES:
        return None
    # Between the neighbouring points; beyond the outer ones, nothing is known.
    below, above = (np.searchsorted(x, source.values, side) for side in ("left", "right"))
    ends = y.take(np.array([below - 1, above]), mode="clip")
    is_off = (column.values < ends.min(axis=0)) | (column.values > ends.max(axis=0))
    return ~is_off | (below == 0) | (above == len(x))
