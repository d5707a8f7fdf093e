"""The rows in the order in which a window would have moved over them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leakaudit.checks.future_window.periods import WEEK
from leakaudit.dataset import Frame

HOLE = -1
_MOST_SLOTS_PER_ROW = 4
_FEWEST_HOLES = 0.005


@dataclass(frozen=True, eq=False)
class Timeline:
    """One series after another, each in time order. Every array has one entry for each slot."""

    frame: Frame
    positions: np.ndarray  # in the frame, or HOLE for a tick of the clock that has no row
    series: np.ndarray  # ascending codes
    time: np.ndarray
    key: str | None  # the column that tells the series apart

    @classmethod
    def of(cls, frame: Frame, key: str | None) -> "Timeline":
        """Rows with the same time keep the file's order, backwards if it starts with the newest."""
        known = np.flatnonzero(~np.isnan(frame.time))
        steps = np.diff(frame.time[known])
        if (steps < 0).any() and not (steps > 0).any():
            known = known[::-1]
        series = _by_start(frame[key].codes, frame.time) if key else np.zeros(len(frame), int)
        order = known[np.lexsort((frame.time[known], series[known]))]
        return cls(frame, order, series[order], frame.time[order], key)

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def dated(self) -> bool:
        """Whether a column gives the order, rather than the file."""
        return self.frame.roles.order is not None

    @property
    def has_calendar(self) -> bool:
        return self.frame.roles.kinds.get(self.frame.roles.order or "") == "date"

    @cached_property
    def slots(self) -> np.ndarray:
        return np.arange(len(self))

    @cached_property
    def first(self) -> np.ndarray:
        """The first slot of each slot's series."""
        return np.searchsorted(self.series, self.series)

    @cached_property
    def last(self) -> np.ndarray:
        return np.searchsorted(self.series, self.series, side="right") - 1

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.last - self.first + 1

    def take(self, slots: np.ndarray) -> "Timeline":
        positions, series, time = self.positions[slots], self.series[slots], self.time[slots]
        return Timeline(self.frame, positions, series, time, self.key)

    @cached_property
    def steps(self) -> np.ndarray:
        """The time from each slot to the next of its series."""
        return np.diff(self.time)[np.diff(self.series) == 0]

    def arranged(self, values: np.ndarray) -> np.ndarray:
        """One value for each row of the frame, as one for each slot."""
        return np.where(self.positions == HOLE, np.nan, values[self.positions])

    def around(self, values: np.ndarray, at: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """The values at these offsets from each slot of `at`; NaN outside its series."""
        wanted = at[:, None] + offsets
        inside = (wanted >= self.first[at, None]) & (wanted <= self.last[at, None])
        return np.where(inside, values.take(wanted, mode="clip"), np.nan)

    def ahead(self, values: np.ndarray, offset: int) -> np.ndarray:
        wanted = self.slots + offset
        inside = wanted <= self.last if offset > 0 else wanted >= self.first
        return np.where(inside, values.take(wanted, mode="clip"), np.nan)

    def changes(self, values: np.ndarray) -> np.ndarray:
        return values - self.ahead(values, -1)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """The running total within each series, in which missing values add nothing."""
        total = np.concatenate([[0], np.nancumsum(values)])
        return total[1:] - total[self.first]

    def on_the_clock(self) -> "Timeline | None":
        """The same with a hole for each missing tick, if the times lie on a grid with holes."""
        if not self.dated or not len(self.steps) or self.steps.min() <= 0:
            return None
        ticks = self.steps / self.steps.min()
        holes = ticks.sum() - len(ticks)
        if not _FEWEST_HOLES < holes / len(self) < _MOST_SLOTS_PER_ROW - 1:
            return None
        if not np.allclose(ticks, ticks.round()):
            return None
        widths = np.ones(len(self), int)
        widths[self.slots < self.last] = ticks.round()
        owner, starts = np.repeat(self.slots, widths), np.cumsum(widths) - widths
        late = np.arange(len(owner)) - starts[owner]
        positions = np.where(late, HOLE, self.positions[owner])
        time = self.time[owner] + late * self.steps.min()
        if self.has_calendar and np.isin(time[late > 0] % WEEK, self.time % WEEK).mean() < 0.5:
            return None  # weekends and nights never had rows
        return Timeline(self.frame, positions, self.series[owner], time, self.key)


def _by_start(codes: np.ndarray, time: np.ndarray) -> np.ndarray:
    """The series renumbered in the order in which they begin."""
    starts = np.full(codes.max() + 1, np.inf)
    np.fmin.at(starts, codes, time)
    return np.argsort(np.argsort(starts, kind="stable"))[codes]
