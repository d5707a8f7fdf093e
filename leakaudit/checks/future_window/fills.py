"""Missing values that were filled from later values, as the filled column itself shows."""

from collections.abc import Iterator, Sequence

import numpy as np

from leakaudit.checks.future_window.proof import ALMOST_ALL, Match, Recipe
from leakaudit.checks.future_window.signals import Signal
from leakaudit.results.catalog import ALPHA
from leakaudit.stats.association import standardised
from leakaudit.stats.precision import SIX_DIGITS
from leakaudit.stats.serial import autocorrelation
from leakaudit.stats.tails import poisson_tail

_FEWEST_STRETCHES = 8
_FEWEST_FILLED, _FEWEST_FILLED_UNTIMED = 0.04, 0.12  # fewer would not move a score
_TIMES_CHANCE = 5
_MARGIN = 1e6  # stretches are far from independent, so their tail is far too small
_FAR = (29, 47, 71)
_RARER_DIRECTION = 0.1
_FEWEST_SERIES, _FEWEST_GAPS = 3, 20
_MOST, _NEAR, _SMOOTH = 0.8, 0.3, 0.45
IN_STEP = 0.9995


def filled_from(source: Signal, columns: Sequence[Signal]) -> Iterator[Match]:
    """The columns that are the source where that is known, and head for its next value between."""
    line, known = source.line, np.flatnonzero(~np.isnan(source.values))
    if source.is_text or min(len(known), len(line) - len(known)) < _FEWEST_GAPS:
        return
    near = known.take(np.searchsorted(known, line.slots)[:, None] + np.arange(-2, 2), mode="clip")
    before, after = near[:, 1], near[:, 2]
    between = (before < line.slots) & (after <= line.last) & (line.time[after] > line.time)
    until = np.where(between, after, line.slots)
    between &= source.values[before] != source.values[after]
    for column in columns:
        at = np.flatnonzero(between & ~np.isnan(column.values))
        if len(np.unique(after[at])) >= _FEWEST_GAPS and _keeps_known_values(column, source):
            text, hits = _nearest_curve(column, source, at, near[at])
            recipe = Recipe(source, f"{source.phrase} {text}", "period", until=until, fills=True)
            yield from [Match(column, recipe, at[hits], len(at))] if hits.mean() >= _MOST else ()


def _nearest_curve(
    column: Signal, source: Signal, at: np.ndarray, near: np.ndarray
) -> tuple[str, np.ndarray]:
    """Its name, and where the column is on it. True values stray far, unless they are smooth."""
    line, actual, ends = column.line, column.values[at], column.values[near]
    curves = [("back-filled", ends[:, 2])] + [
        (text, _through(axis[near][:, used], ends[:, used], axis[at]))
        for text, used in (("interpolated", slice(1, 3)), ("smoothly interpolated", slice(4)))
        for axis in (line.slots, line.time)
    ]
    text, curve = min(curves, key=lambda each: _typical(actual - each[1]))
    drift = np.median(np.diff(ends)[:, 1] / np.diff(near)[:, 1]) * (at - near[:, 1])
    unforeseen = min(_typical(actual - ends[:, 1] - each) for each in (0, drift))
    tolerance = _NEAR * unforeseen
    if autocorrelation(source.moves) > _SMOOTH:
        tolerance = min(tolerance, 2 * column.leeway + SIX_DIGITS * np.abs(actual).max())
    return text, np.abs(actual - curve) < tolerance


def _through(xs: np.ndarray, ys: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The polynomial through the points of each row, at its x."""
    points = range(xs.shape[1])
    weights = [
        np.prod([(x - xs[:, j]) / (xs[:, i] - xs[:, j]) for j in points if j != i], axis=0)
        for i in points
    ]
    return (np.transpose(weights) * ys).sum(axis=1)


def _typical(misses: np.ndarray) -> float:
    return float(np.sort(np.nan_to_num(np.abs(misses), nan=np.inf))[int(_MOST * len(misses))])


def _keeps_known_values(column: Signal, source: Signal) -> bool:
    """Whether the column is the source, up to scale, wherever that is known: as any fill is."""
    known = np.isfinite(column.values + source.values)
    if not known.any():
        return False
    pair = np.column_stack([column.values[known], source.values[known]])
    same = np.abs(pair[:, 0] - pair[:, 1]) <= column.leeway + source.leeway
    return bool(same.mean() >= ALMOST_ALL or abs(standardised(pair).prod(axis=1).mean()) > IN_STEP)


def interpolation(column: Signal, sources: Sequence[Signal]) -> Match | None:
    """Straight stretches with kinks between them, where a live series would never be straight."""
    line = column.line
    for elapsed in (np.ones(len(line)), line.changes(line.time)):
        straight = _straight_stretches(column, column.changes / elapsed, elapsed)
        if straight is not None:
            kinks = ~straight & ~np.isnan(column.values)
            origin = next((s for s in sources if _agrees(s, column, kinks)), column)
            ends = "its known values" if origin is column else f"values of {origin.name}"
            text = f"straight in stretches, as if interpolated between {ends}"
            return _filled(column, origin, text, straight)
    return None


def _straight_stretches(
    column: Signal, slope: np.ndarray, elapsed: np.ndarray
) -> np.ndarray | None:
    line, rounding = column.line, column.tolerance if column.line.frame[column.name].step < 1 else 0
    tolerance = (3 * rounding or 1e-9 * column.typical_change) / elapsed
    sloped = (np.abs(slope) > 4 * tolerance) & (line.ahead(line.time, 1) > line.time)
    bend = np.abs(line.ahead(slope, 1) - slope)
    straight = sloped & (bend <= tolerance)
    opens = straight & ~np.roll(straight, 1)
    rising = np.count_nonzero(slope[opens] > 0) / max(opens.sum(), 1)
    if min(rising, 1 - rising) < _RARER_DIRECTION:
        return None  # what only rises may be accruing at a known rate
    if len(np.unique(np.abs(slope[opens]).astype(np.float32))) < _FEWEST_STRETCHES:
        return None  # a few fixed rates, as of a pump
    # Chance: slopes that almost agree, as in a smooth curve, or that agree far apart, as on a grid.
    smooth = np.count_nonzero(sloped & (bend > tolerance) & (bend <= 3 * tolerance)) / 2
    far = [np.abs(np.roll(slope, k) - slope) for k in _FAR]
    mirrored = np.abs(line.ahead(slope, 1) + slope)
    chance = 1 + max(
        smooth, *(np.count_nonzero(sloped & (f <= tolerance)) for f in [*far, mirrored])
    )
    count = int(straight.sum())
    fewest = _FEWEST_FILLED if line.frame.roles.time else _FEWEST_FILLED_UNTIMED
    if count < max(_TIMES_CHANCE * chance, fewest * np.isfinite(slope).sum()):
        return None
    return straight if poisson_tail(count, chance) < ALPHA / _MARGIN else None


def _agrees(source: Signal, column: Signal, slots: np.ndarray) -> bool:
    apart = np.abs(source.values[slots] - column.values[slots])
    return source is not column and (apart <= column.tolerance + source.tolerance).mean() > 0.5


def back_fill(column: Signal) -> Match | None:
    """Values that repeat, and are missing only at the end, where nothing could be copied back."""
    line, missing = column.line, np.isnan(column.values) & (column.line.positions >= 0)
    repeats = line.ahead(column.changes, 1) == 0
    if not line.frame.roles.time or not missing.any() or repeats.mean() < 0.25:
        return None
    if (missing & ~np.isnan(line.ahead(column.values, 1))).any() or missing[line.first].any():
        return None
    runs = np.diff(np.flatnonzero(np.abs(column.changes) > 0))
    tails = np.bincount(line.last[missing])
    if len(runs) < _FEWEST_STRETCHES or column.levels < len(runs) / 2 or tails.max() >= runs.max():
        return None
    regular = (runs == np.median(runs)).mean() > 0.9
    if not regular and np.count_nonzero(tails) < max(_FEWEST_SERIES, len(set(line.last)) / 4):
        return None
    text = "flat in stretches and missing only at the end, as if back-filled"
    return _filled(column, column, text, repeats)


def _filled(column: Signal, source: Signal, text: str, filled: np.ndarray) -> Match:
    slots, known = column.line.slots, np.flatnonzero(~filled)
    until = known.take(np.searchsorted(known, slots), mode="clip")
    recipe = Recipe(source, text, "period", until=until, fills=True)
    return Match(column, recipe, slots[filled], int(np.isfinite(column.values).sum()))
