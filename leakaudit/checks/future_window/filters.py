"""Any filter, found by regressing the column on a source's earlier and later rows.

Later rows say something about an honest column too, if the source measures it with noise or follows
it. But they then explain only part of what the earlier rows leave, and the noise adds up over time.
A filter leaves next to nothing, or splits its source into a slow part and one that cancels out.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from leakaudit.checks.future_window.proof import Match, Recipe, Shape
from leakaudit.checks.future_window.regression import (
    MOST_ROWS,
    ROWS_PER_WEIGHT,
    Design,
    Fit,
    trimmed_variance,
)
from leakaudit.checks.future_window.signals import Signal
from leakaudit.stats.association import standardised
from leakaudit.stats.sampling import thinned
from leakaudit.stats.serial import asymmetry, autocorrelation, strongest_lag, unpredicted_share

# Shares of what the known rows leave unexplained that the later rows leave too.
_EXACT, _ALMOST, _VERY_CLOSE, _CLOSE, _LOOSE, _HOPELESS = 0.002, 0.01, 0.08, 0.2, 0.65, 0.85
_LAGS, _SKEWED = 16, 0.1
# The variance of long sums, against that of short ones and that of the noise.
_CANCELS, _BELOW_NOISE = 0.15, 0.4
# Shares of a source's steps that its own past does not predict; plain noise has 0.5.
_SMOOTHED, _MOSTLY_NEWS, _RANDOM_WALK = 0.02, 0.62, 0.93
# Autocorrelations of steps: below the first they are mostly noise, above the second a smooth curve.
_NOISY, _SMOOTH = -0.3, 0.45


def filtered(source: Signal, columns: Sequence[Signal], known: int) -> Iterator[Match]:
    """The columns that are a filter of rows of the source after the offset `known`."""
    if not columns or not _has_news(source):
        return
    designs = [Design(source, dense=False), Design(source, dense=True)]
    if len(designs[0].offsets) < 3:
        return
    left = np.array([designs[0].left_by_all(columns, each, known) for each in (False, True)])
    for column, shares in zip(columns, left.T, strict=True):
        ways = np.flatnonzero(shares < _HOPELESS)
        may_fit = source.is_label or shares.min() < _CLOSE or _is_symmetric(column, source)
        if not (len(ways) and may_fit):
            continue  # saves the fits
        fits = (design.fit(column, bool(way), known) for design in designs for way in ways)
        best = None
        for fit in filter(None, fits):
            match = _judged(column, source, fit)
            if match and (best is None or match.merit > best.merit):
                best = match
            if fit.both < _ALMOST * fit.known or fit.past < _ALMOST * fit.future:
                break  # saves time: it is settled
        if best and not _undoes_a_filter(column, source, best):
            yield best


def _has_news(source: Signal) -> bool:
    """Steps that repeat, as in a table of fixed order, are too few for so many weights."""
    steps = standardised(source.changes[:, None])[:, 0]
    return bool(np.var(steps - np.roll(steps, strongest_lag(steps))) > 2 * _SMOOTHED)


def trailing(source: Signal, columns: Sequence[Signal], known: int) -> Iterator[Match]:
    """The columns that the source's rows up to the offset `known` give back."""
    design = Design(source, dense=False) if np.nanvar(source.changes) > 0 else None
    for column in columns:
        fit = design.fit(column, True, known) if design else None
        if fit is None or len(fit.used) < 2:
            continue  # a fill and its source are each other's present value
        if fit.known < _ALMOST * trimmed_variance(column.changes[fit.slots]):
            recipe = Recipe(source, "", "shift", offsets=(min(fit.used[-1], known),))
            yield Match(column, recipe, fit.slots, len(fit.slots))


def _judged(column: Signal, source: Signal, fit: Fit) -> Match | None:
    rival = min(fit.known, fit.present)
    if rival < _ALMOST * np.nanvar(column.changes):
        return None  # smooth curves, such as forecasts, are sums of any of each other's rows
    centered = fit.is_centered and fit.both < _LOOSE * fit.past
    left, sure = fit.both / rival, True
    if left < (_ALMOST if centered else _EXACT):
        if not centered and (len(fit.used) < 2 or (fit.used[-1] <= 0 and not source.is_label)):
            return None  # a plain lead has its own proof
        if _surprise(source, source.changes) < _SMOOTHED:
            return None  # it is a filter's output itself, and may lag by any number of rows
    else:
        left = fit.both / fit.past
        verdict = _splits(column, source, left) if centered else None
        if verdict is None:
            return None
        sure = verdict
    text = f"a {'two-sided ' * centered}filter of {source.phrase}"
    shape: Shape = "centered" if centered else "shift"
    offsets = (-1, 0, 1) if centered else fit.used
    recipe = Recipe(source, text, shape, offsets=offsets, kind="filter")
    return Match(column, recipe, fit.slots, len(fit.slots), explained=1 - left, sure=sure)


def _splits(column: Signal, source: Signal, left: float) -> bool | None:
    """Whether a column that fits only roughly is surely a part of the source; None if not."""
    # Two trailing filters with one delay are symmetric too, but neither is rough.
    if autocorrelation(source.changes) > _SMOOTH or not _is_symmetric(column, source):
        return None
    if column.foreseeable and left > _VERY_CLOSE:
        return None  # a known curve, such as a sine, may well drive the source
    news = _surprise(source, source.changes)
    slow, fast = _cancelling_parts(column, source, news > _RANDOM_WALK and left < _VERY_CLOSE)
    if left < _CLOSE and (slow or fast):
        return news > _MOSTLY_NEWS
    if slow:
        return news > _RANDOM_WALK
    # No honest curve should foretell the steps of a random walk.
    return False if news > _RANDOM_WALK and autocorrelation(column.changes) > _SMOOTH else None


def _is_symmetric(column: Signal, source: Signal) -> bool:
    return asymmetry(column.changes, source.changes, _LAGS) < _SKEWED


def _surprise(source: Signal, values: np.ndarray) -> float:
    """The share of their variance that the values before do not predict."""
    line = source.line
    lagged = line.around(values, thinned(line.slots, MOST_ROWS), -np.arange(_LAGS + 1))
    lagged = lagged[np.isfinite(lagged).all(axis=1)]
    return unpredicted_share(lagged) if len(lagged) >= ROWS_PER_WEIGHT * _LAGS else np.nan


def _cancelling_parts(column: Signal, source: Signal, is_close: bool) -> tuple[bool, bool]:
    """Whether it is the source's slow part, and whether a fast one: what is fast adds up to 0."""
    line, both = source.line, ~np.isnan(source.values + column.values)
    x, s = (np.where(both, each.values - each.values[both].mean(), 0) for each in (column, source))
    widths = np.unique(np.geomspace(1, max(np.median(line.lengths) / 6, 1), _LAGS).astype(int))

    def cancels(part: np.ndarray, bar: float = np.inf) -> bool:
        totals = np.cumsum(part)
        spread = [np.nanvar(line.ahead(totals, width) - totals) / width for width in widths]
        # The changes of any noise cancel too, but from one row to the next.
        return spread[-1] < min(bar, _CANCELS * max(spread)) and autocorrelation(part) > _NOISY

    if cancels(s):
        return False, False  # the source is the fast part, of which the column may be the whole
    rest = s - x * (x @ s) / (x @ x)
    # So does a season, but not the noise on it.
    noise = np.inf if is_close else _surprise(source, rest) * rest.var()
    is_slow = _is_smoother(column, source) and cancels(rest, _BELOW_NOISE * noise)
    return is_slow, cancels(x)


def _is_smoother(column: Signal, source: Signal) -> bool:
    return autocorrelation(column.changes) > autocorrelation(source.changes)


def _undoes_a_filter(column: Signal, source: Signal, match: Match) -> bool:
    """Whether the source is as much a filter of the column, and is the smoother of the two."""
    if _is_smoother(column, source):
        return False
    design = Design(column, dense=True)
    fits = filter(None, (design.fit(source, way, 0) for way in (False, True)))
    return any(fit.both < max(_ALMOST, 1 - match.explained) * fit.present for fit in fits)
