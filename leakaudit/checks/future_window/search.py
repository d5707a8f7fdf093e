"""Tries every kind of recipe on the pairs of columns that pass the screen."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, compress, product, repeat

import numpy as np

from leakaudit.checks.future_window import aggregates, fills, running, steps
from leakaudit.checks.future_window.bank import LOOKING_AHEAD, Family, likely_windows
from leakaudit.checks.future_window.filters import filtered, trailing
from leakaudit.checks.future_window.measures import ALONE, PICKED
from leakaudit.checks.future_window.proof import Match, Recipe, is_looked_up, prove
from leakaudit.checks.future_window.screen import Screen
from leakaudit.checks.future_window.signals import Signal
from leakaudit.checks.future_window.timeline import HOLE, Timeline
from leakaudit.checks.future_window.windows import lead_recipe, leads_against, window_recipe
from leakaudit.dataset import Dataset
from leakaudit.stats.association import standardised
from leakaudit.stats.sampling import thinned

Guess = tuple[Signal, Recipe]
_MOST_SOURCES, _MOST_SOURCES_UNTIMED, _MOST_DERIVED_SOURCES = 20, 10, 4
_MOST_HINTS, _MOST_OPEN = 8, 32
_MOST_ROOTS, _TRAILED = 3, 2.0
_PROBES, _TOGETHER, _ALIKE = 100, 0.5, 0.9
_MONOTONE = [measure for measure in ALONE if measure.statistic in ("mean", "sum", *PICKED)]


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
        timed = self.line.dated or bool(self.data.roles.series)
        return not column.is_regular or (timed and (column.changes == 0).mean() > 0.5)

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

    def _candidates(self, source: Signal, likely: bool = False) -> list[Signal]:
        """The columns that are worth the time of a search over this source."""
        pairs = self.screen.likely if likely and not source.is_label else self.screen.candidate
        passed = pairs[:, self.index[source.name]]
        return [c for c in self.columns if passed[self.index[c.name]] and c.name != source.name]

    def lead(self, column: Signal, source: Signal) -> int:
        return int(self.screen.lead[self.index[column.name], self.index[source.name]])

    def _strength(self, column: Signal, source: Signal) -> float:
        return float(self.screen.strength[self.index[column.name], self.index[source.name]])

    def matches(self) -> list[Match]:
        """The best match for each column and source that reads what is not yet known."""
        best: dict[tuple[str, str], Match] = {}

        def keep(match: Match) -> None:
            key = (match.column.name, match.source.name)
            best[key] = max(match, best.get(key, match), key=lambda m: m.merit)

        for source in self.sources if self.columns else ():
            stepped = list(self._steps(source))
            for match in chain(stepped, fills.filled_from(source, self._candidates(source))):
                keep(match)
            for column, recipe in chain(_names_for(stepped), self._guesses(source)):
                rival = best.get((column.name, source.name))
                is_open = recipe.reach > self._known(source) and not _is_settled(rival, recipe)
                if is_open and (proven := prove(column, recipe)) and not is_looked_up(proven):
                    keep(proven)
            unexplained = [
                c for c in self._candidates(source, True) if (c.name, source.name) not in best
            ]
            for match in self._filters(source, unexplained):
                keep(match)
        found = list(best.values())
        for column in self.columns:
            if not column.is_text and not column.foreseeable:
                filled = fills.interpolation(column, self.signals) or fills.back_fill(column)
                found += [filled] if filled else []
        return found

    def _known(self, source: Signal) -> int:
        """The offset of the source's latest row that is known at the time of a prediction."""
        return -self._unknown_labels if source.is_label else 0

    @cached_property
    def _unknown_labels(self) -> int:
        """How many labels, from the row's own back, are still open at the time of a prediction."""
        if not self.data.roles.horizon:
            return 1
        line = self.line
        at = thinned(np.flatnonzero(line.positions != HOLE), _PROBES)
        usable = line.around(line.usable, at, -np.arange(min(len(line), 1000)))
        still_open = (usable > line.time[at, None]).sum(axis=0) > np.isfinite(usable).sum(
            axis=0
        ) / 2
        return int(np.flatnonzero(still_open).max(initial=0)) + 1

    def _steps(self, source: Signal) -> Iterator[Match]:
        columns = [c for c in self._candidates(source) if not c.is_text and not c.foreseeable]
        known = self._known(source)
        ends = [*range(known + 1, 1)][-_MOST_OPEN:] + self._hints(source, columns)
        for form in self._plain(source):
            yield from steps.window_steps(form, columns, ends, known)
            if source.is_label:
                for each in (form, *form.logs()):
                    yield from steps.update_steps(each, columns, known)
                yield from steps.repeated_labels(form, columns)
                yield from steps.same_time_steps(form, columns) if self.line.keys else ()

    def _filters(self, source: Signal, columns: Sequence[Signal]) -> Iterator[Match]:
        columns = [c for c in columns if not c.is_text and c.levels > 3 and not c.is_regular]
        for form in self._plain(source):
            is_level = source.is_label or self.screen.persistent[self.index[source.name]]
            for each in (form, *form.logs(), *(() if is_level else form.levels_behind())):
                matches = list(filtered(each, columns, self._known(source)))
                yield from matches
                columns = [c for c in columns if all(m.column is not c for m in matches if m.sure)]

    def _guesses(self, source: Signal) -> Iterator[Guess]:
        # Any smooth curve is nearly a window over another.
        columns = [c for c in self._candidates(source) if c.is_regular or not c.foreseeable]
        yield from ((c, lead_recipe(source, k)) for c in columns if (k := self.lead(c, source)))
        yield from self._against_others(source, [c for c in columns if self.lead(c, source)])
        numbers = [column for column in columns if not column.is_text or column.levels <= 3]
        likely = [column for column in self._candidates(source, True) if column in numbers]
        amounts = [column for column in numbers if column.levels > 2]
        for form in self._forms(source) if numbers else ():
            yield from self._windows(form, likely)
            yield from self._open_ended(form, amounts)
        if not source.is_text or source.levels == 2:
            for column in likely:
                if not column.is_text and column.levels > 2:
                    yield from aggregates.likely_steps(column, source, self._training)

    def _against_others(self, source: Signal, columns: Sequence[Signal]) -> Iterator[Guess]:
        """As the next open is set against this close: two levels that keep together."""
        if not columns or not self.screen.persistent[self.index[source.name]]:
            return
        at = thinned(self.line.slots, _PROBES)
        levels = [s for s in compress(self.signals, self.screen.persistent) if not s.is_label]
        gaps = np.nanstd([source.values[at] - s.values[at] for s in levels], axis=-1)
        gaps = np.where([s is source for s in levels], np.inf, gaps)
        near = [
            levels[i]
            for i in np.argsort(gaps)[:_MOST_ROOTS]
            if gaps[i] < _TOGETHER * np.nanstd(source.values[at])
        ]
        actual = standardised(np.column_stack([column.values[at] for column in columns]))
        for distance, other in product({1, *self._hints(source, columns)}, near):
            for recipe in leads_against(source, other, distance):
                made = standardised(recipe.compute(source.values, at)[:, None])[:, 0]
                yield from zip(
                    compress(columns, np.abs(made @ actual) > _ALIKE * len(at)), repeat(recipe)
                )

    def _plain(self, source: Signal) -> list[Signal]:
        """The source as numbers."""
        if source.is_text and source.levels > 2:
            return list(source.classes(self.data.coverage)) if source.is_label else []
        return [source]

    def _forms(self, source: Signal) -> Iterator[Signal]:
        """The source, and what may have stood between it and the column."""
        yield from self._plain(source)
        if source.is_text or source.levels <= 2:
            return  # saves time: windows are taken over flags as they are
        if source.is_label:
            yield from source.logs()
            return
        persistent = self.screen.persistent[self.index[source.name]]
        led = any(self.lead(column, source) for column in self.columns)
        if source not in self.sources[:_MOST_DERIVED_SOURCES]:
            if persistent or led:
                self.data.coverage.leave_out(
                    "Passed over windows of changes, returns and running totals, "
                    f"except for the {_MOST_DERIVED_SOURCES} likeliest sources."
                )
        elif persistent:
            yield from source.forms_of_a_level()
        elif self.line.dated or led:
            yield from source.levels_behind()

    def _hints(self, source: Signal, columns: Sequence[Signal]) -> list[int]:
        """The distances at which the source's future shows most in these columns."""
        strongest = sorted(columns, key=lambda column: -self._strength(column, source))
        return [k for k in dict.fromkeys(self.lead(c, source) for c in strongest) if k][
            :_MOST_HINTS
        ]

    def _windows(self, source: Signal, columns: Sequence[Signal]) -> Iterator[Guess]:
        ends = (0, -1) if source.is_label else ()
        families = [*LOOKING_AHEAD, *(Family(end, -1) for end in ends)]
        guesses = likely_windows(source, columns, families)
        # A function of the row's own label alone is left to target-proxy.
        return (guess for guess in guesses if guess[1].offsets != (0,))

    def _open_ended(self, source: Signal, columns: Sequence[Signal]) -> Iterator[Guess]:
        if not columns:
            return
        for blocks in self._blocks:
            yield from aggregates.likely_aggregates(source, columns, blocks, self._training)
        if source.is_label or not source.is_derived:
            yield from running.likely_statistics(source, columns)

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

    def made_from_the_past(self, columns: Sequence[Signal], source: Signal) -> list[Match]:
        """Matches of these columns with a trailing window over the source, or a lag of it."""
        end = self._known(source)
        columns = [column for column in columns if column.name != source.name]
        guesses = list(likely_windows(source, columns, [Family(end, -1), Family(end - 1, -1)]))
        exact = [m for c, recipe in guesses if (m := prove(c, recipe))]
        return [*exact, *trailing(source, columns, end)]


def _names_for(stepped: Sequence[Match]) -> Iterator[Guess]:
    """The common statistics of each window that the steps have shown."""
    for match in stepped:
        offsets = np.array(match.recipe.offsets)
        for measure in _MONOTONE if len(offsets) > 1 and not match.recipe.repeats else ():
            yield match.column, window_recipe(match.source, measure, offsets)


def _is_settled(match: Match | None, recipe: Recipe) -> bool:
    """Saves the proof of a recipe that is no plainer than a match of nearly all the rows."""
    if match is None:
        return False
    plainest = not (match.rescaled or match.source.is_derived)
    complete = match.recipe.kind == "values" and len(match.slots) > 0.95 * match.compared
    return complete and (plainest or recipe.source.is_derived)
