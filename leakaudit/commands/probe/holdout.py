"""Which rows the experiments may alter, and in what order time runs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from leakaudit.dataset import Dataset, Frame
from leakaudit.dataset.sides import PURGED, TEST, VALID
from leakaudit.errors import InputError

_ASSUMED_SHARE = 0.25


@dataclass(frozen=True)
class Timeline:
    time: np.ndarray
    series: np.ndarray
    usable: np.ndarray  # from when each label may be used
    certain: bool  # False where a sole date column may have nothing to do with the split

    @cached_property
    def moments(self) -> np.ndarray:
        return np.unique(self.time[~np.isnan(self.time)])

    def rows_ahead(self, row: int, cut: float) -> int:
        """How many steps of its own series it takes from a row to the cut."""
        times = self.time[self.series == self.series[row]]
        return len(np.unique(times[(times >= self.time[row]) & (times < cut)]))

    def reaches_far_back(self, rows: np.ndarray, cut: float) -> bool:
        """Whether any of these rows lies in the first half of the time before the cut."""
        return bool(self.time[rows].min() < self.moments[np.searchsorted(self.moments, cut) // 2])

    def are_first_rows(self, rows: np.ndarray, cut: float) -> bool:
        """Whether those that lie far back fill the very start, where an encoding's would spread."""
        before = np.searchsorted(self.moments, cut)
        far = self.time[rows][self.time[rows] < self.moments[before // 2]]
        ends_soon = far.max() < self.moments[before // 3]
        return bool(ends_soon and len(far) >= max(2, np.sum(self.time <= far.max()) / 4))


@dataclass(frozen=True)
class Holdout:
    y: np.ndarray
    side: np.ndarray
    held_out: np.ndarray
    # Rows of one fold. Features of the other folds may depend on it, so only its own are watched.
    fold: np.ndarray | None
    timeline: Timeline | None
    notes: tuple[str, ...]
    time: np.ndarray
    is_the_functions: bool

    @property
    def training(self) -> np.ndarray:
        return ~self.held_out & (self.side != PURGED)

    @property
    def only_folds(self) -> bool:
        return self.fold is self.held_out


def _assumed_holdout(data: Dataset, frame: Frame, rng: Generator) -> tuple[np.ndarray, str]:
    roles, plan = data.roles, data.split.plan
    if plan == "time" or (roles.order and plan != "group"):
        priority, which = frame.time, "the latest quarter of the rows"
    elif roles.groups:
        codes = frame.group_codes(roles.groups[0])
        priority = rng.random(codes.max() + 1)[codes]
        which = f"a random quarter of the groups in {roles.groups[0]}"
    else:
        priority, which = rng.random(len(frame)), "a random quarter of the rows"
    start = np.nanquantile(priority, 1 - _ASSUMED_SHARE, method="higher")
    note = (
        f"The data holds no split, so {which} stood in as held out. The function cannot know "
        "which they are; to check one that fits on training rows only, give it a --split column."
    )
    return (priority >= start) & (priority > np.nanmin(priority)), note


def _timeline(data: Dataset, frame: Frame, held_out: np.ndarray, is_real: bool) -> Timeline | None:
    declared = bool(data.roles.time) or data.spec.cv == "time"
    if not declared and not data.roles.order:
        return None
    time = frame.time
    latest_training = np.nanmax(time[~held_out], initial=-np.inf)
    in_order = np.nanmin(time[held_out], initial=np.inf) >= latest_training
    certain = declared or bool(in_order and is_real)
    if not (time[held_out] > np.nanmin(time, initial=np.inf)).any():
        return None
    if data.split.has_folds and not certain:
        return None
    return Timeline(time, frame.series, frame.label_usable, certain)


def choose_holdout(data: Dataset, rng: Generator, own: np.ndarray | None = None) -> Holdout:
    """`own` holds the side of each row, if the function makes its own split."""
    roles, split = data.roles, data.split
    frame = data.fetch([*roles.timing, *roles.groups])
    notes, fold = [], None
    held_out = split.held_out(frame.side)
    if own is not None:
        frame, held_out = replace(frame, side=own), own == TEST
        notes.append("The function makes its own split, and the experiments follow that.")
    elif split.plan:
        held_out, note = _assumed_holdout(data, frame, rng)
        notes.append(note)
    elif split.has_folds:
        fold, final = split.fits[-1].masks(frame.side)[1], np.isin(frame.side, [VALID, TEST])
        held_out = final if final.any() else fold
        notes.append(f"Of the folds, {split.fits[-1].names[1]} was held out for the experiments.")
    if held_out.all() or not held_out.any():
        raise InputError("probe needs both training and held-out rows, but the split has one side.")
    timeline = _timeline(data, frame, held_out, own is not None or not split.plan)
    if timeline and roles.order and not roles.time:
        notes.append(f"Rows were ordered by {roles.order}, the only date column; see --time.")
    return Holdout(
        frame.y, frame.side, held_out, fold, timeline, tuple(notes), frame.time, own is not None
    )
