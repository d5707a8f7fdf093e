"""Missing values that were filled from later values, as the filled column itself shows."""

from collections.abc import Iterator, Sequence

import numpy as np

from leakaudit.checks.future_window.proof import ALMOST_ALL, Match, Recipe, own_value
from leakaudit.checks.future_window.signals import Signal
from leakaudit.results.catalog import ALPHA
from leakaudit.stats.association import standardised
from leakaudit.stats.tails import poisson_tail

_FEWEST_STRETCHES = 8
_FEWEST_FILLED, _FEWEST_FILLED_UNTIMED = 0.04, 0.12  # fewer would not move a score
_TIMES_CHANCE = 5
_MARGIN = 1e6  # stretches are far from independent, so their tail is far too small
_FAR = (29, 47, 71)
_RARER_DIRECTION = 0.1
_FEWEST_SERIES = 3
IN_STEP = 0.9995


def fills_from(source: Signal) -> Iterator[Recipe]:
    """The source with its missing values back-filled or interpolated."""
    line, known = source.line, np.flatnonzero(~np.isnan(source.values))
    if len(known) == np.count_nonzero(line.positions >= 0):
        return  # saves time: nothing is missing
    after = known.take(np.searchsorted(known, line.slots), mode="clip")
    before = known.take(np.searchsorted(known, line.slots, "right") - 1, mode="clip")
    until = np.where((after >= line.slots) & (after <= line.last), after, line.slots)

    def recipe(text: str, share: np.ndarray) -> Recipe:
        def compute(values: np.ndarray, at: np.ndarray) -> np.ndarray:
            start = values[before[at]]
            return start + share[at] * (values[after[at]] - start)

        rivals = (own_value, lambda values, at: values[before[at]])
        text = f"{source.phrase} {text}"
        return Recipe(source, text, "period", compute, rivals, until=until, fills=True)

    yield recipe("back-filled", np.ones(len(line)))
    for axis in (line.slots, line.time):
        yield recipe("interpolated", (axis - axis[before]) / (axis[after] - axis[before]))


def keeps_known_values(column: Signal, source: Signal) -> bool:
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
    recipe = Recipe(source, text, "period", own_value, (), until=until, fills=True)
    return Match(column, recipe, slots[filled], int(np.isfinite(column.values).sum()), 1, False)
