"""Columns along a timeline, what can be derived from them, and whether their future is news."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from leakaudit.checks.future_window.periods import calendar_fields
from leakaudit.checks.future_window.timeline import Timeline
from leakaudit.dataset.coverage import Coverage
from leakaudit.stats.grouping import dense_codes, determines
from leakaudit.stats.precision import SIX_DIGITS
from leakaudit.stats.sampling import thinned

_MOST_CLASSES, _FEW_LEVELS = 5, 12
_EXACT = 0.006  # wide enough for a rate that was rounded to two decimals
_LARGEST_RETURN = 0.5
_PROBES = 400
_LONGEST_CYCLE = 800
_MOSTLY = 0.8
_FEWEST_CHANGES = 5


@dataclass(frozen=True, eq=False)
class Signal:
    """A column, or something derived from it, with one value for each slot."""

    line: Timeline
    name: str
    phrase: str  # "price", "the returns of price"
    values: np.ndarray
    jittered: np.ndarray  # the values as they may have been before the column was rounded
    tolerance: float
    differenced: bool = False
    steps_at: np.ndarray | bool = True  # the slots whose changes count

    @classmethod
    def of(cls, line: Timeline, name: str) -> "Signal":
        column = line.frame[name]
        values = line.arranged(column.values)
        tolerance = 0.0 if column.kind == "text" else column.tolerance
        noise = np.random.default_rng(0).uniform(-1, 1, len(values))
        jittered = values + noise * (tolerance + SIX_DIGITS * np.abs(values))
        return cls(line, name, name, values, jittered, tolerance)

    @property
    def is_label(self) -> bool:
        return self.name == self.line.frame.roles.target

    @property
    def is_derived(self) -> bool:
        return self.phrase != self.name

    @property
    def is_text(self) -> bool:
        return self.line.frame[self.name].kind == "text"

    @property
    def levels(self) -> int:
        return self.line.frame[self.name].distinct

    @cached_property
    def changes(self) -> np.ndarray:
        return np.where(self.steps_at, self.line.changes(self.values), np.nan)

    @cached_property
    def typical_change(self) -> float:
        known = self.changes[np.isfinite(self.changes)]
        return float(np.abs(known).mean()) if len(known) else 0.0

    @cached_property
    def non_modal(self) -> np.ndarray:
        """Where it has a value other than its usual one, which any recipe may hit by luck."""
        known = ~np.isnan(self.values)
        return known & (self.values != (np.median(self.values[known]) if known.any() else 0))

    @property
    def leeway(self) -> float:
        """Its tolerance, for a first look. A few levels are counts or flags, and not rounded."""
        return self.tolerance if self.levels > _FEW_LEVELS else min(self.tolerance, _EXACT)

    def derived(self, phrase: str, derive: Callable[[np.ndarray], np.ndarray]) -> "Signal":
        values, jittered = (
            np.where(np.isfinite(each), each, np.nan)
            for each in map(derive, (self.values, self.jittered))
        )
        return replace(self, phrase=f"{phrase} {self.name}", values=values, jittered=jittered)

    def logs(self) -> Iterator["Signal"]:
        if (least := np.nanmin(self.values)) >= 0 and self.levels > 2:
            is_count = not least or self.line.frame[self.name].is_whole
            yield self.derived("the log of", np.log1p if is_count else np.log)

    def forms_of_a_level(self) -> Iterator["Signal"]:
        """Its changes and, if it is positive, its returns."""
        line = self.line
        yield replace(self.derived("the changes in", line.changes), differenced=True)
        if np.nanmin(self.values) > 0:
            for phrase, derive in (
                ("the returns of", lambda values: values / line.ahead(values, -1) - 1),
                ("the log returns of", lambda values: line.changes(np.log(values))),
            ):
                yield replace(self.derived(phrase, derive), differenced=True)

    def levels_behind(self) -> Iterator["Signal"]:
        """The dropped columns whose changes or returns this might be."""
        totals = self.line.totals
        if not np.nanmin(self.values) < 0 < np.nanmax(self.values):
            return
        yield self.derived("the running total of", totals)
        if np.nanmax(np.abs(self.values)) < _LARGEST_RETURN:
            yield self.derived("the compounded", lambda values: np.exp(totals(np.log1p(values))))

    def classes(self, coverage: Coverage) -> Iterator["Signal"]:
        counts = self.line.frame[self.name].counts[:-1]
        commonest = np.argsort(-counts, kind="stable").tolist()
        for level in coverage.first(commonest, _MOST_CLASSES, "classes"):
            flags = np.where(np.isnan(self.values), np.nan, self.values == level)
            yield replace(self, phrase=f"one class of {self.name}", values=flags, jittered=flags)

    @cached_property
    def moves(self) -> np.ndarray:
        """Every change from one known value to the next that is not zero."""
        known = ~np.isnan(self.values)
        moves = np.diff(self.values[known])[np.diff(self.line.series[known]) == 0]
        return moves[moves != 0]

    @property
    def monotone(self) -> bool:
        return bool((self.moves > 0).all() or (self.moves < 0).all())

    @cached_property
    def foreseeable(self) -> bool:
        """Whether its future is known anyway."""
        return self.is_regular or self._is_smooth(self._moving)

    @cached_property
    def _moving(self) -> np.ndarray:
        return thinned(np.flatnonzero(np.abs(self.changes) > 0), _PROBES)

    @cached_property
    def is_regular(self) -> bool:
        """Whether it is a counter, a straight trend, a cycle, a calendar field or a sort key."""
        known, moves = np.flatnonzero(~np.isnan(self.values)), self.moves
        if len(moves) < _FEWEST_CHANGES:
            return True
        if not self.line.dated and self.monotone:
            return True
        if np.unique(moves.astype(np.float32), return_counts=True)[1].max() > _MOSTLY * len(moves):
            return True
        return self._cycles(self._moving) or self._follows_calendar(known)

    def _cycles(self, moving: np.ndarray) -> bool:
        """Whether its changes repeat at a fixed distance, as in a grid or a season."""
        moving = thinned(moving, _PROBES // 8)
        longest = min(_LONGEST_CYCLE, len(self.line) * 2 // 3)
        earlier = self.line.around(self.changes, moving, -np.arange(1, longest))
        same = np.isclose(earlier, self.changes[moving, None], rtol=1e-6, atol=0).sum(axis=0)
        compared = np.isfinite(earlier).sum(axis=0)
        enough = compared >= max(_FEWEST_CHANGES, len(moving) // 4)
        return bool((enough & (same >= 0.95 * compared)).any())

    def _is_smooth(self, moving: np.ndarray) -> bool:
        """Whether its last three values give the next, as for a polynomial or a sine."""
        recent = self.line.around(self.values, moving, -np.arange(4))
        recent = recent[np.isfinite(recent).all(axis=1)]
        if min(len(recent), self.levels) < 2 * _FEWEST_CHANGES:
            return False
        recent = recent - recent.mean(axis=0)
        weights = np.linalg.lstsq(recent[:, 1:], recent[:, 0], rcond=None)[0]
        residual = np.median(np.abs(recent[:, 0] - recent[:, 1:] @ weights))
        return residual < 1e-3 * self.typical_change

    def _follows_calendar(self, known: np.ndarray) -> bool:
        if not self.line.has_calendar:
            return False
        codes, time = dense_codes(self.values[known]), self.line.time[known]
        days = len(np.unique(time))
        fields = map(dense_codes, calendar_fields(time))
        return any(1.5 * field.max() < days and determines(field, codes) for field in fields)
