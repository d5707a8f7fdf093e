"""Tries every kind of recipe on the pairs of columns that pass the screen."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from leakaudit.checks.future_window import aggregates, fills, running
from leakaudit.checks.future_window.bank import LOOKING_AHEAD, Family, likely_windows
from leakaudit.checks.future_window.kernels import kernel_recipe
from leakaudit.checks.future_window.proof import Match, Recipe, prove
from leakaudit.checks.future_window.screen import Screen
from leakaudit.checks.future_window.signals import Signal
from leakaudit.checks.future_window.timeline import Timeline
from leakaudit.checks.future_window.windows import lead_recipe
from leakaudit.dataset import Dataset
from leakaudit.stats.association import standardised
from leakaudit.stats.monotone import is_mostly_sorted
from leakaudit.stats.sampling import thinned

Guess = tuple[Signal, Recipe]
_MOST_SOURCES, _MOST_SOURCES_UNTIMED, _MOST_DERIVED_SOURCES = 20, 10, 4
_MOST_HINTS, _SOURCES_PER_KERNEL = 2, 3
_MOST_ROOTS, _TRAILED = 3, 2.0
_PROBES = 100


class RecipeSearch:
    def __init__(self, data: Dataset, line: Timeline, screen: Screen) -> None:
        self.data, self.line, self.screen = data, line, screen
        self.index = {name: index for index, name in enumerate(screen.names)}
        self.signals = [Signal.of(line, name) for name in screen.names]
        self.label = next((signal for signal in self.signals if signal.is_label), None)

    @cached_property
    def columns(self) -> list[Signal]:
        """Those that may have been made from another."""
        candidates = compress(self.signals, map(np.any, self.screen.candidate))
        return list(filter(self._is_live, candidates))

    def _is_live(self, column: Signal) -> bool:
        """A series' own constant stands still, yet it may sum up the series."""
        timed = self.line.dated or self.data.roles.series is not None
        return not column.foreseeable or (timed and (column.changes == 0).mean() > 0.5)

    @cached_property
    def sources(self) -> list[Signal]:
        """The label, the levels that others trail, then those whose future shows in a column.

        A price ranks low on the last count, since its own lags and means show that future more.
        """
        rows = [self.index[column.name] for column in self.columns]
        shown = self.screen.strength[rows]
        appeal = shown.max(axis=0, initial=0) + shown.mean(axis=0) + 0.1 * self.screen.persistent
        trailed = self.screen.strength.sum(axis=1) * self.screen.persistent
        roots = np.argsort(-trailed, kind="stable")[:_MOST_ROOTS]
        appeal[roots] += np.where(trailed[roots] > _TRAILED, trailed[roots], 0)
        ranked = sorted(self.signals, key=lambda s: (not s.is_label, -appeal[self.index[s.name]]))
        usable = [s for s in ranked if self._candidates(s) and not s.foreseeable]
        most = _MOST_SOURCES if self.line.dated else _MOST_SOURCES_UNTIMED
        return self.data.coverage.first(usable, most, "columns as the source of a window")

    def _candidates(self, source: Signal) -> list[Signal]:
        """The columns that are worth the time of a search over this source."""
        passed = self.screen.candidate[:, self.index[source.name]]
        return [c for c in self.columns if passed[self.index[c.name]] and c.name != source.name]

    def lead(self, column: Signal, source: Signal) -> int:
        return int(self.screen.lead[self.index[column.name], self.index[source.name]])

    def _strength(self, column: Signal, source: Signal) -> float:
        return float(self.screen.strength[self.index[column.name], self.index[source.name]])

    def matches(self) -> list[Match]:
        """The best proven recipe for each column and source that reads what is not yet known."""
        if not self.columns:
            return []
        best: dict[tuple[str, str], Match] = {}
        for column, recipe in self._guesses():
            key = (column.name, recipe.source.name)
            if key in best and _is_settled(best[key], recipe):
                continue
            if self._reads_too_late(recipe) and (match := prove(column, recipe)):
                best[key] = max(match, best.get(key, match), key=lambda m: m.merit)
        found = list(best.values())
        for column in self.columns:
            if not column.is_text and not column.foreseeable:
                filled = fills.interpolation(column, self.signals) or fills.back_fill(column)
                found += [filled] if filled else []
        return found

    def _reads_too_late(self, recipe: Recipe) -> bool:
        return recipe.reach > (-self._unknown_labels if recipe.source.is_label else 0)

    @cached_property
    def _unknown_labels(self) -> int:
        """How many labels, from the row's own back, are still open at the time of a prediction."""
        line, horizon = self.line, self.data.roles.horizon
        if not horizon:
            return 1
        at = thinned(line.slots, _PROBES)
        back = line.time[at, None] - line.around(line.time, at, -np.arange(min(len(line), 1000)))
        # Half a step of slack, as months and years differ in length.
        still_open = back + np.median(line.steps) / 2 < horizon
        return max(1, int((still_open.sum(axis=0) > np.isfinite(back).sum(axis=0) / 2).sum()))

    def _guesses(self) -> Iterator[Guess]:
        for rank, source in enumerate(self.sources):
            columns = self._candidates(source)
            yield from ((c, lead_recipe(source, k)) for c in columns if (k := self.lead(c, source)))
            numbers = [column for column in columns if not column.is_text or column.levels <= 3]
            for form in self._forms(source, rank) if numbers else ():
                yield from self._windows(form, numbers)
                yield from self._open_ended(form, [c for c in numbers if c.levels > 2])
        plain = [source for source in self.sources if not source.is_text or source.levels == 2]
        for column in self.columns:
            if not column.is_text and column.levels > 2:
                yield from aggregates.likely_steps(column, plain, self._training)
                yield from ((column, recipe) for recipe in self._kernels(column, plain))

    def _forms(self, source: Signal, rank: int) -> Iterator[Signal]:
        """The source, and what may have stood between it and the column."""
        if source.is_text and source.levels > 2:
            yield from source.classes(self.data.coverage) if source.is_label else ()
            return
        yield source
        if source.is_label or source.levels <= 2:
            return  # saves time: windows are taken over labels and flags as they are
        persistent = self.screen.persistent[self.index[source.name]]
        led = any(self.lead(column, source) for column in self.columns)
        if rank >= _MOST_DERIVED_SOURCES:
            if persistent or led:
                self.data.coverage.leave_out(
                    "Passed over windows of changes, returns and running totals, "
                    f"except for the {_MOST_DERIVED_SOURCES} likeliest sources."
                )
        elif persistent:
            yield from source.forms_of_a_level()
        elif self.line.dated or led:
            yield from source.levels_behind()

    def _windows(self, source: Signal, columns: Sequence[Signal]) -> Iterator[Guess]:
        strongest = sorted(columns, key=lambda column: -self._strength(column, source))
        hints = [k for k in dict.fromkeys(self.lead(c, source) for c in strongest) if k]
        ends = hints[:_MOST_HINTS] if not source.is_derived else []
        if source.is_label:
            ends += self._open_offsets(source, columns)
        families = [*LOOKING_AHEAD, *(Family(end, -1) for end in ends)]
        guesses = likely_windows(source, columns, families, hints[: 4 * _MOST_HINTS])
        # A function of the row's own label alone is left to target-proxy.
        return (guess for guess in guesses if guess[1].offsets != (0,))

    def _open_offsets(self, label: Signal, columns: Sequence[Signal]) -> list[int]:
        """The row itself and, within the horizon, the label's lags that columns follow best."""
        if self._unknown_labels == 1:
            return [0]
        at, offsets = thinned(self.line.slots, 10 * _PROBES), -np.arange(self._unknown_labels)
        lags = standardised(self.line.around(label.changes, at, offsets))
        bends = standardised(np.column_stack([self.line.changes(c.changes)[at] for c in columns]))
        fits = bends.T @ lags
        followed = fits.argmax(axis=1)[np.argsort(-fits.max(axis=1))[: 2 * _MOST_HINTS]]
        return sorted({0, -1, *offsets[followed].tolist()})

    def _open_ended(self, source: Signal, columns: Sequence[Signal]) -> Iterator[Guess]:
        if not columns:
            return
        for blocks in self._blocks:
            yield from aggregates.likely_aggregates(source, columns, blocks, self._training)
        if source.is_derived and not source.is_label:
            return
        filled = _following(columns, fills.fills_from(source))
        yield from (guess for guess in filled if fills.keeps_known_values(guess[0], source))
        if not source.monotone:  # else its rank is a counter, and its least to come is a lead
            yield from _following(columns, running.remainders(source))
            if self.data.roles.time and _is_worth_ranking(source):
                yield from _following(columns, running.ranks(source))
        if source.is_label:
            for offset in self._open_offsets(source, columns):
                for column in columns:
                    if self.screen.serial[self.index[column.name]]:
                        yield from _following([column], running.histories(column, source, offset))

    @cached_property
    def _blocks(self) -> list[aggregates.Blocks]:
        """Without a declared time or series, the mean of a group is an ordinary feature."""
        roles = self.data.roles
        return aggregates.calendar_blocks(self.line, bool(roles.time or roles.series))

    @cached_property
    def _training(self) -> np.ndarray:
        split = self.data.split
        held_out = split.held_out(self.line.frame.side)[self.line.positions]
        return ~held_out | (not split.has_holdout)

    def _kernels(self, column: Signal, sources: Sequence[Signal]) -> Iterator[Recipe]:
        others = [source for source in sources if source is not column]
        led = sorted(others, key=lambda source: -self._strength(column, source))
        chosen = [source for source in led[:_SOURCES_PER_KERNEL] if self.lead(column, source)]
        for source in dict.fromkeys([*chosen, *(s for s in others if s.is_label)]):
            recipe = kernel_recipe(column, source, self.lead(column, source))
            if recipe and not _inverts_a_filter(column, recipe):
                yield recipe

    def made_from_the_past(self, columns: Sequence[Signal], source: Signal) -> list[Match]:
        """Matches of these columns with a trailing window over the source, or a lag of it."""
        end = -self._unknown_labels if source.is_label else 0
        columns = [column for column in columns if column.name != source.name]
        guesses = list(likely_windows(source, columns, [Family(end, -1), Family(end - 1, -1)]))
        guesses += [(c, r) for c in columns if (r := kernel_recipe(c, source, 0, ahead=False))]
        return [m for c, recipe in guesses if (m := prove(c, recipe))]


def _is_worth_ranking(source: Signal) -> bool:
    """In a file that is sorted by a column, any row id is that column's rank."""
    in_no_order = not is_mostly_sorted(source.line.frame[source.name].values)
    return in_no_order and source.levels > len(source.line) / 10


def _is_settled(match: Match, recipe: Recipe) -> bool:
    """Saves the proof of a recipe that is no plainer than a match of nearly all the rows."""
    plainest = not (match.rescaled or match.source.is_derived or match.recipe.fitted)
    complete = len(match.slots) > 0.95 * match.compared
    return complete and (plainest or recipe.fitted > 0 or recipe.source.is_derived)


def _following(columns: Sequence[Signal], recipes: Iterable[Recipe]) -> Iterator[Guess]:
    """The pairs in which the column and the recipe rise and fall together, or are equal."""
    at = thinned(columns[0].line.slots, 4 * _PROBES)
    actual = np.column_stack([column.values[at] for column in columns])
    non_modal = np.column_stack([column.non_modal[at] for column in columns])
    leeways = np.array([column.leeway for column in columns])
    for recipe in recipes:
        made = recipe.compute(recipe.source.values, at)[:, None]
        known = np.isfinite(made + actual)
        hits = non_modal & (np.abs(made - actual) <= 2 * leeways)
        equal = hits.sum(axis=0) / (non_modal & known).sum(axis=0)
        pair = (standardised(np.where(known, each, np.nan)) for each in (made, actual))
        fits = np.abs(np.multiply(*pair).mean(axis=0)) * recipe.rescalable
        close = (equal > aggregates.OFTEN_EQUAL) | (fits > fills.IN_STEP)
        yield from ((columns[i], recipe) for i in np.flatnonzero(close).tolist())


def _inverts_a_filter(column: Signal, recipe: Recipe) -> bool:
    """Whether the source is a shorter window over the column, which this one merely undoes."""
    reverse = kernel_recipe(recipe.source, column, 0)
    return reverse is not None and len(reverse.offsets) < len(recipe.offsets)
