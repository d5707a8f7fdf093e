"""Columns whose every step up or down is decided by a value that is not known yet.

A mean, sum, extreme or quantile of a window rises when the value that enters exceeds the one that
leaves. A rating, a running mean or a total rises when the newest value is high. Signs survive any
rounding or monotone transform, of the source or of the result, so no recipe is needed.

The null hypothesis is that the past decides: where it points the wrong way, a guess is a coin flip.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from leakaudit.checks.future_window.proof import Match, Recipe
from leakaudit.checks.future_window.signals import Signal
from leakaudit.checks.future_window.windows import WIDTHS, described
from leakaudit.results.catalog import ALPHA
from leakaudit.stats.sampling import thinned
from leakaudit.stats.serial import strongest_lag
from leakaudit.stats.tails import is_rare_share

_PROBES, _FEWEST_PROBES, _FEWEST_STEPS = 256, 8, 40
_PROMISING, _AGAINST_THE_PAST, _NEARLY_ALL, _ALL = 0.85, 0.93, 0.97, 0.998
_MOST_OPEN = 64
_WIDEST = 0.6  # of a series; wider windows are whole in just a few rows of each
_GUESSES = 1e3  # that get as far as the rivals, and share the significance level


def window_steps(
    source: Signal, columns: Sequence[Signal], ends: Sequence[int], known: int
) -> Iterator[Match]:
    """Centered and forward windows, and those that end at `ends`. `known` is the latest offset."""
    line = source.line
    widths = WIDTHS[: np.searchsorted(WIDTHS, line.lengths.max() * _WIDEST, "right")]
    lasts = [(widths - 1) // 2, widths // 2, widths - 1, widths, *(0 * widths + e for e in ends)]
    enters = np.concatenate(lasts)
    leaves = enters - np.tile(widths, len(lasts))
    enters, leaves = enters[enters > known], leaves[enters > known]
    at = thinned(np.flatnonzero(line.slots > line.first), _PROBES)
    if not len(enters) or not len(at) or not columns:
        return
    around = line.around(source.values, at, np.arange(leaves.min(), enters.max() + 1)).T.copy()
    signs = np.sign(around[enters - leaves.min()] - around[leaves - leaves.min()], dtype=np.float32)
    actual = np.nan_to_num(np.array([np.sign(c.changes[at]) for c in columns], np.float32)).T
    compared = np.isfinite(signs).astype(np.float32) @ np.abs(actual)
    agreed = np.abs(np.nan_to_num(signs) @ actual)
    best = (agreed - _PROMISING * compared).argmax(axis=0)
    for index, (column, window) in enumerate(zip(columns, best, strict=True)):
        if agreed[window, index] >= max(_FEWEST_PROBES, _PROMISING * compared[window, index]):
            last, before = int(enters[window]), int(leaves[window])
            shape, name = described(before + 1, last, "window")
            offsets = tuple(range(before + 1, last + 1))
            recipe = Recipe(source, f"the {name} of {source.phrase}", shape, offsets=offsets)
            rivals = [
                _difference(source, known, min(before, known - 1)),
                _difference(source, known, known - 1),
                source.changes,  # a function of the row's own label is left to target-proxy
            ]
            yield from _decided(
                column, column.changes, recipe, _difference(source, last, before), rivals
            )


def update_steps(label: Signal, columns: Sequence[Signal], known: int) -> Iterator[Match]:
    """Ratings, running means and totals that a label after the offset `known` has already moved."""
    line, offsets = label.line, np.arange(0, max(known, -_MOST_OPEN), -1)
    at = thinned(line.slots, _PROBES)
    labels = line.around(label.values, at, offsets)
    for column in columns:
        pulls = labels - (column.values - column.changes)[at, None]
        agreement = np.nansum(np.sign(pulls * column.changes[at, None]), axis=0)
        for offset in {0, int(offsets[agreement.argmax()])}:
            yield from _updated_by(label, column, offset, by_sign=offset == 0)


def _updated_by(label: Signal, column: Signal, offset: int, by_sign: bool) -> Iterator[Match]:
    """It moves towards the label or, `by_sign`, up when that is high, as a price does too."""
    line, steps = label.line, column.changes
    newest, older = (line.ahead(label.values, k) for k in (offset, offset - 1))
    guesses = [(newest - column.values + steps, older - column.values + steps)]
    if by_sign or column.monotone:
        ends = np.nanmin(label.values), np.nanmax(label.values)
        middle = sum(ends) / 2 if label.levels <= 3 else 0
        # A draw moves a rating either way.
        guesses.append((np.where(newest == middle, np.nan, newest - middle), older - middle))
    trials = [(steps, guess, [rival, label.changes]) for guess, rival in guesses]
    if column.monotone:  # what counts is whether it moves, and how far
        moves = np.sign(np.nansum(steps)) * (np.sign(np.abs(steps)) - 0.5)
        trials = [(moves, guess, rivals) for _, guess, rivals in trials]
        trials.append((line.changes(steps), newest - older, [line.ahead(newest - older, -1)]))
    recipe = Recipe(label, f"a running statistic of {label.phrase}", "shift", offsets=(offset,))
    for actual, guess, rivals in trials:
        for match in _decided(column, actual, recipe, guess, rivals):
            if line.dated or match.slope > 0:  # an honest total falls in a file read backwards
                yield match


def own_label_steps(label: Signal, columns: Sequence[Signal]) -> Iterator[Match]:
    """Windows and running statistics that end with the row's own label."""
    yield from update_steps(label, columns, -1)
    yield from window_steps(label, columns, [0], -1)


def repeated_labels(label: Signal, columns: Sequence[Signal]) -> Iterator[Match]:
    """Lags of the label, where the row before is the same outcome: same time, same label."""
    tied = label.line.changes(label.line.time) == 0
    same = label.changes[tied & ~np.isnan(label.changes)] == 0
    if len(same) < _FEWEST_STEPS or same.mean() < _NEARLY_ALL:
        return
    within_ties = [replace(column, steps_at=tied) for column in columns]
    originals = {column.name: column for column in columns}
    lagged = list(window_steps(label, within_ties, [-1], -2))
    lagged += [match for column in within_ties for match in _updated_by(label, column, -1, True)]
    for match in lagged:
        if match.recipe.reach == -1:
            recipe = replace(match.recipe, repeats=True)
            yield replace(match, column=originals[match.column.name], recipe=recipe)


def same_time_steps(label: Signal, columns: Sequence[Signal]) -> Iterator[Match]:
    """Shares, ranks and scores that put the series of each time in the order of their labels."""
    line = label.line
    order = np.lexsort((label.values, line.time))
    lower, upper = order[:-1], order[1:]
    paired = (line.time[lower] == line.time[upper]) & (label.values[lower] < label.values[upper])
    lower, upper = lower[paired], upper[paired]
    if len(lower) < _FEWEST_STEPS:
        return
    # A row of another time with the nearest label. It does as well for a mere copy of the label.
    by_label = np.argsort(label.values, kind="stable")
    stranger = by_label[(np.argsort(by_label)[lower] - 1).clip(0)]
    sides = np.where(line.series[lower] < line.series[upper], 1.0, -1.0)

    def across(values: np.ndarray, other: np.ndarray = lower) -> np.ndarray:
        gaps = np.full(len(line), np.nan)
        gaps[upper] = sides * (values[upper] - values[other])
        return gaps

    text = f"{label.phrase} set against the other rows of its time"
    recipe = Recipe(label, text, "shift", offsets=(0,))
    guess, earlier = across(label.values), across(line.ahead(label.values, -1))
    for column in columns:
        rivals = [earlier, across(column.values, stranger)]
        yield from _decided(column, across(column.values), recipe, guess, rivals)


def _difference(source: Signal, last: int, before: int) -> np.ndarray:
    return source.line.ahead(source.values, last) - source.line.ahead(source.values, before)


def _decided(
    column: Signal,
    steps: np.ndarray,
    recipe: Recipe,
    guess: np.ndarray,
    rivals: Sequence[np.ndarray],
) -> Iterator[Match]:
    """The match, if the guess has the sign of the steps even where each rival has not."""
    line, source = column.line, recipe.source
    usable = (np.abs(steps) > 1e-9 * column.typical_change) & ~np.isnan(guess)
    if not source.is_label:
        usable &= line.time.take(line.slots + recipe.reach, mode="clip") > line.time
    at = np.flatnonzero(usable)
    actual, guessed = np.sign(steps[at]), np.sign(guess[at])
    slope = 1 if actual @ guessed > 0 else -1
    hits = actual == slope * guessed
    if len(at) < _FEWEST_STEPS or hits.mean() < _NEARLY_ALL:
        return
    # A trend repeats the step before. A season, or a table of fixed order, repeats an earlier one.
    repeated = (np.roll(actual, 1), np.roll(actual, strongest_lag(actual)))
    for rival in (*repeated, *(np.sign(each[at]) for each in rivals)):
        for wrong in (rival * actual <= 0, rival * actual >= 0):
            count, right = int(wrong.sum()), int(hits[wrong].sum())
            is_right = count and right >= _AGAINST_THE_PAST * count
            if not (is_right and is_rare_share(right, count, 0.5, ALPHA / _GUESSES)):
                return
    # A leading indicator with little noise is much like a lead, but not in every step.
    sure = len(recipe.offsets) > 1 or recipe.reach <= 0 or hits.mean() >= _ALL
    yield Match(column, replace(recipe, kind="steps"), at[hits], len(at), slope, sure=bool(sure))
