"""Statistics of the rest of a series, and ranks within all of it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, compress

import numpy as np

from leakaudit.checks.future_window.aggregates import OFTEN_EQUAL
from leakaudit.checks.future_window.fills import IN_STEP
from leakaudit.checks.future_window.proof import Compute, Recipe, own_value
from leakaudit.checks.future_window.signals import Signal
from leakaudit.checks.future_window.timeline import Timeline
from leakaudit.stats.association import standardised
from leakaudit.stats.grouping import dense_codes
from leakaudit.stats.monotone import is_mostly_sorted
from leakaudit.stats.sampling import thinned

Running = Callable[[Timeline, np.ndarray], np.ndarray]
_PROBES = 400


def _count(line: Timeline, values: np.ndarray) -> np.ndarray:
    return line.totals(~np.isnan(values))


def _mean(line: Timeline, values: np.ndarray) -> np.ndarray:
    return line.totals(values) / _count(line, values)


def _deviation(line: Timeline, values: np.ndarray) -> np.ndarray:
    centred, count = values - np.nanmean(values), _count(line, values)
    return np.sqrt((line.totals(centred**2) - line.totals(centred) ** 2 / count) / (count - 1))


def _maximum(line: Timeline, values: np.ndarray) -> np.ndarray:
    """Complex numbers sort by their real part first, so each series starts afresh."""
    pairs = line.series.astype(complex)
    pairs.imag = np.where(np.isnan(values), -np.inf, values)
    return np.maximum.accumulate(pairs).imag


_RUNNING: dict[str, Running] = {
    "sum": Timeline.totals,
    "mean": _mean,
    "standard deviation": _deviation,
    "maximum": _maximum,
    "minimum": lambda line, values: -_maximum(line, -values),
}


def _ending_at(line: Timeline, offset: int, running: Running) -> Compute:
    return lambda values, at: line.around(running(line, values), at, np.array([offset]))[:, 0]


def likely_statistics(source: Signal, columns: Sequence[Signal]) -> Iterator[tuple[Signal, Recipe]]:
    """The pairs in which the column and the statistic are equal or, for a rank, in step."""
    if source.monotone:
        return  # its rank is a counter, and its least to come is a lead
    at = thinned(source.line.slots, _PROBES)
    actual = np.column_stack([column.values[at] for column in columns])
    non_modal = np.column_stack([column.non_modal[at] for column in columns])
    leeways = np.array([column.leeway for column in columns])
    for recipe in chain(_remainders(source), _ranks(source)):
        made = recipe.compute(source.values, at)[:, None]
        known = np.isfinite(made + actual)
        hits = non_modal & (np.abs(made - actual) <= 2 * leeways)
        close = hits.sum(axis=0) > OFTEN_EQUAL * (non_modal & known).sum(axis=0)
        if recipe.rescalable:
            pair = (standardised(np.where(known, each, np.nan)) for each in (made, actual))
            close |= np.abs(np.multiply(*pair).mean(axis=0)) > IN_STEP
        yield from ((column, recipe) for column in compress(columns, close))


def _remainders(source: Signal) -> Iterator[Recipe]:
    """Statistics of the rest of each series, from this row or from the next."""
    line = source.line
    mirror = Timeline(line.frame, line.positions[::-1], -line.series[::-1], line.time[::-1], None)
    for name, running in _RUNNING.items():
        if name == "sum" and not line.frame.roles.time:
            continue  # in a life table or a repayment plan, what remains is known

        def remaining(_: Timeline, values: np.ndarray, running: Running = running) -> np.ndarray:
            return running(mirror, values[::-1])[::-1]

        for offset in (0, 1):
            yield Recipe(
                source,
                f"the {name} of {source.phrase} over the rest of the series",
                "period",
                _ending_at(line, offset, remaining),
                (own_value,),
                until=line.last,
                picks=name in ("maximum", "minimum"),
                rescalable=False,  # rescaled, what remains of a sum is the honest running total
                statistic=name,
            )


def _ranks(source: Signal) -> Iterator[Recipe]:
    """The rank of each value among all those of its series."""
    line = source.line
    if not line.frame.roles.time or source.levels <= len(line) / 10:
        return
    if is_mostly_sorted(line.frame[source.name].values):
        return  # in a file that is sorted by a column, any row id is that column's rank

    def ranked(share: bool, values: np.ndarray, at: np.ndarray) -> np.ndarray:
        keys = line.first * len(line) + dense_codes(values)
        ordered = np.sort(keys)
        middle = np.searchsorted(ordered, keys[at]) + np.searchsorted(ordered, keys[at], "right")
        rank = np.where(np.isnan(values[at]), np.nan, (middle + 1) / 2 - line.first[at])
        return rank / _count(line, values)[line.last[at]] if share else rank

    for share in (False, True):
        text = f"the whole-series rank of {source.phrase}"
        compute = partial(ranked, share)
        yield Recipe(
            source, text, "period", compute, (own_value,), until=line.last, statistic="rank"
        )
