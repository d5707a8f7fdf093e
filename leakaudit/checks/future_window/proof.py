"""Whether a recipe gives a column back, in a way that neither chance nor the past explains."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from leakaudit.checks.future_window.signals import Signal
from leakaudit.results.catalog import ALPHA
from leakaudit.stats.grouping import dense_codes, determines
from leakaudit.stats.precision import SINGLE_PRECISION, SIX_DIGITS
from leakaudit.stats.sampling import thinned
from leakaudit.stats.tails import is_rare_share

Compute = Callable[[np.ndarray, np.ndarray], np.ndarray]  # the source's values, slots -> values
# A "shift" could as well be read backwards, with the source as a delayed form of the column.
Shape = Literal["shift", "forward", "centered", "period"]

_MOST_ROWS, _FIRST_ROWS, _FEWEST_ROWS = 2000, 150, 12
ALMOST_ALL, _MOST, _SOME = 0.96, 0.85, 0.3
_RECIPES = 1e9  # an upper bound on those that a table sees, which share the significance level
_RARE_MATCH, _COMMON_MATCH, _RARE_NEAR_MISS = 0.03, 0.1, 0.15
_LINES_TRIED, _FEWEST_TO_REFIT = 8, 6
_REPEATS = 4  # rows for each value, so that agreeing rows are evidence
_HOPELESS = 0.2  # a miss, as a share of the column's typical change


def own_value(values: np.ndarray, at: np.ndarray) -> np.ndarray:
    return values[at]


@dataclass(frozen=True, eq=False)
class Recipe:
    """One way to make a column from a source."""

    source: Signal
    text: str  # completes "gap is ..."
    shape: Shape
    compute: Compute = own_value
    rivals: tuple[Compute, ...] = ()  # the nearest recipes that do without the future
    offsets: tuple[int, ...] = ()  # the rows that it reads, where they are the same for all
    until: np.ndarray | None = None  # otherwise, the last slot that each slot reads
    weights: tuple[float, ...] = ()  # of the offsets, if it is linear
    uses_own_row: bool = False  # sets the row's value against the window
    picks: bool = False  # gives one of the window's values, so that it often matches by luck
    rescalable: bool = True
    fills: bool = False  # gives the source's own values, and later ones where those are missing
    statistic: str = ""  # of the source, if it is nothing more
    kind: Literal["values", "steps", "filter"] = "values"  # what of the column it gives back
    repeats: bool = False  # reads the row before, where that has the same time and label

    @property
    def reach(self) -> int:
        """How many rows ahead it reads, at most."""
        if self.until is None:
            return max(self.offsets)
        return int((self.until - self.source.line.slots).max())


@dataclass(frozen=True, eq=False)
class Match:
    column: Signal
    recipe: Recipe
    slots: np.ndarray  # where the recipe gives the column's value
    compared: int
    slope: float = 1
    rescaled: bool = False
    sampled: bool = False  # more rows could have been compared
    explained: float = 1  # by a filter, of what the known rows leave
    sure: bool = True

    @property
    def source(self) -> Signal:
        return self.recipe.source

    @property
    def merit(self) -> tuple[float, ...]:
        """Sorts the most convincing and the plainest account last."""
        recipe, share = self.recipe, len(self.slots) / self.compared
        plain = (not self.source.is_derived, not self.rescaled, -recipe.reach)
        fit = round(share * self.explained, 1)
        return (recipe.kind == "values", self.sure, fit, *plain, share * self.explained)


def prove(column: Signal, recipe: Recipe) -> Match | None:
    """The match at the tightest tolerance that holds, as it stands or rescaled."""
    comparable = np.flatnonzero(_comparable(column, recipe))
    # Most guesses already fail on a few rows.
    fit = _rough_fit(column, recipe, thinned(comparable, _FIRST_ROWS))
    fit = fit and _rough_fit(column, recipe, thinned(comparable, _MOST_ROWS))
    if not fit:
        return None
    (at, made, scaling), best = fit, None
    for tolerance in _tolerances(column, recipe, at, made, scaling[0]):
        for line in dict.fromkeys([(1.0, 0.0), scaling]):
            trial = _Trial(column, recipe, at, made, line, tolerance)
            to_beat = len(best.slots) / ALMOST_ALL if best else 0
            if trial.hits.sum() > to_beat and trial.convincing():
                hits, sampled = at[trial.hits], len(comparable) > _MOST_ROWS
                best = Match(column, recipe, hits, len(at), line[0], line != (1, 0), sampled)
    return best


def is_looked_up(match: Match) -> bool:
    """Whether the row's own source gives the column, as the number of a cell gives its levels."""
    codes, column = dense_codes(match.source.values[match.slots]), match.column.values[match.slots]
    return codes.max() < len(codes) / _REPEATS and determines(codes, column)


def _rough_fit(
    column: Signal, recipe: Recipe, at: np.ndarray
) -> tuple[np.ndarray, np.ndarray, tuple[float, float]] | None:
    """The slots where the recipe has a value, those values and their scaling, if they are close."""
    made = recipe.compute(recipe.source.values, at)
    at, made = at[np.isfinite(made)], made[np.isfinite(made)]
    if len(at) < _FEWEST_ROWS:
        return None
    actual = column.values[at]
    slope, intercept = _line(made, actual) if recipe.rescalable else (1.0, 0.0)
    misses = np.fmin(np.abs(actual - made), np.abs(actual - slope * made - intercept))
    close = misses <= column.leeway + _HOPELESS * (column.typical_change or actual.std())
    non_modal = column.non_modal[at]
    enough = close[non_modal | ~non_modal.any()].mean() >= (_MOST**2 if recipe.picks else _SOME)
    return (at, made, (slope, intercept)) if enough else None


def _tolerances(
    column: Signal, recipe: Recipe, at: np.ndarray, made: np.ndarray, slope: float
) -> tuple[float, float, float]:
    """For exact values, for a rounded column, and for a source that was rounded afterwards too."""
    largest = np.abs(column.values[at]).max()
    exact = 2 * SINGLE_PRECISION * largest
    rounded = exact + 1.05 * column.tolerance + SIX_DIGITS * largest
    drift = np.nan_to_num(recipe.compute(recipe.source.jittered, at) - made, posinf=0, neginf=0)
    return exact, rounded, rounded + 3 * abs(slope) * drift.std()


def _comparable(column: Signal, recipe: Recipe) -> np.ndarray:
    """Slots whose whole window is in the table and, if it looks ahead, holds a later time."""
    line, usable = column.line, ~np.isnan(column.values)
    until = recipe.until
    if until is None:
        until = line.slots + max(recipe.offsets)
        usable &= (line.slots + min(recipe.offsets) >= line.first) & (until <= line.last)
    if recipe.source.is_label or recipe.reach <= 0:
        return usable
    return usable & (line.time.take(until, mode="clip") > line.time)


def _line(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """The slope and intercept that fit most of the points, whatever the others do."""
    order = np.argsort(x, kind="stable")
    order = order[np.diff(x[order], prepend=-np.inf) > 0] if len(set(x[:50])) > 8 else order
    ends = np.linspace(0, 0.45 * (len(order) - 1), _LINES_TRIED).astype(int)
    low, high = order[ends], order[-1 - ends]
    slopes = (y[high] - y[low]) / (x[high] - x[low])
    usable = np.isfinite(slopes) & (slopes != 0)
    if not usable.any():
        return 1.0, 0.0
    slopes, low = slopes[usable], low[usable]
    misses = np.abs(y - y[low, None] - slopes[:, None] * (x - x[low, None]))
    middle = int(0.4 * len(x))
    typical = np.partition(misses, middle, axis=1)[:, middle]
    best = np.lexsort((misses.mean(axis=1), typical))[0]
    near = misses[best] <= 5 * typical[best] + 2 * SINGLE_PRECISION * np.abs(y).max()
    across, up = x[near] - x[near].mean(), y[near] - y[near].mean()
    slope = across @ up / (across @ across) if np.ptp(x[near]) else slopes[best]
    return float(slope), float(y[near].mean() - slope * x[near].mean())


class _Trial:
    """A recipe's values under one scaling and one tolerance."""

    def __init__(
        self,
        column: Signal,
        recipe: Recipe,
        at: np.ndarray,
        made: np.ndarray,
        line: tuple[float, float],
        tolerance: float,
    ) -> None:
        self.recipe, self.at, self.line, self.tolerance = recipe, at, line, tolerance
        self.actual, self.made = column.values[at], self._scaled(made)
        self.misses = np.abs(self.actual - self.made)
        self.hits = self.misses <= tolerance

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        return self.line[0] * values + self.line[1]

    def _differs_from(self, values: np.ndarray) -> np.ndarray:
        return ~(np.abs(values - self.made) <= 2 * self.tolerance)

    def convincing(self) -> bool:
        """It must be right where its value has just changed, and where each rival would differ."""
        if self.hits.mean() < _SOME:
            return False  # saves time: no recipe passes with less
        recipe, values = self.recipe, self.recipe.source.values
        opens = self.at == recipe.source.line.first[self.at]
        fresh = self._differs_from(self._scaled(recipe.compute(values, self.at - ~opens)))
        fresh |= opens & (recipe.shape == "period")
        needed = self._needed_share(fresh)
        if self.hits.mean() < needed or not self._beyond_chance(fresh, needed):
            return False
        return all(self._beats(rival(values, self.at), fresh, needed) for rival in recipe.rivals)

    def _beats(self, rival: np.ndarray, fresh: np.ndarray, needed: float) -> bool:
        apart, known = self._differs_from(self._scaled(rival)), np.isfinite(rival)
        rival_hits = np.abs(self._scaled(rival) - self.actual) <= self.tolerance
        if 2 * rival_hits[apart].sum() > self.hits[apart].sum():
            return False  # where they differ, the past is right about as often
        if known.any() and fresh.sum() >= _FEWEST_TO_REFIT:
            slope, intercept = _line(rival[known], self.actual[known])
            apart = min(apart, self._differs_from(slope * rival + intercept), key=np.count_nonzero)
        coarse = self.recipe.source.is_label or needed == ALMOST_ALL
        if coarse and self.hits[apart].sum() >= _FEWEST_ROWS:
            return self.hits[apart].mean() >= needed  # a flag differs only where it stands still
        return self._beyond_chance(apart & fresh, needed)

    def _chance(self, rows: np.ndarray) -> float:
        """How often the value of one of these rows fits another."""
        actual, made = np.sort(self.actual[rows]), self.made[rows]
        close = np.searchsorted(actual, made + self.tolerance, side="right")
        close -= np.searchsorted(actual, made - self.tolerance)
        strangers = (close.sum() - self.hits[rows].sum()) / max(len(made) * (len(made) - 1), 1)
        return float(max(strangers, self.tolerance / (self.actual.std() + self.tolerance)))

    def _needed_share(self, fresh: np.ndarray) -> float:
        """Rows dropped after the column was made spoil many windows, but the rest stay exact."""
        line = self.recipe.source.line
        near_misses = np.count_nonzero(~self.hits & (self.misses <= 4 * self.tolerance))
        sharp = near_misses <= _RARE_NEAR_MISS * self.hits.sum() and not self.recipe.picks
        ordered = line.dated and (line.steps > 0).mean() > _MOST
        chance = self._chance(fresh) if fresh.any() else 1
        if chance > _RARE_MATCH:
            return _MOST if chance <= _COMMON_MATCH else ALMOST_ALL
        return _SOME if ordered and sharp else _MOST

    def _beyond_chance(self, rows: np.ndarray, needed: float) -> bool:
        count, hits = int(rows.sum()), int(self.hits[rows].sum())
        free = 2 * (self.line != (1, 0))
        if hits < needed * count:
            return False
        return is_rare_share(hits - free, count - free, self._chance(rows), ALPHA / _RECIPES)
