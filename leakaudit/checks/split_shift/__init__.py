"""A held-out side that is unlike the training side.

The null hypothesis is that independent units were dealt to the sides at random, and that the sides
differ slightly at most, as honest preparation can make them. A column is
reported if it differs by a margin that matters, and by more than chance allows for the number of
units and of comparisons.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.advice import follows_the_file, splitting
from leakaudit.analysis.candidate import Candidate, Outcome, Skip, Thresholds
from leakaudit.checks.split_shift.distances import Difference, differences, is_slight
from leakaudit.checks.split_shift.stacking import Tie, stacking_fix, training_ties
from leakaudit.checks.split_shift.units import Units
from leakaudit.dataset import ColumnProfile, Dataset, Frame, Pair
from leakaudit.dataset.sides import PURGED
from leakaudit.results.findings import Chart, Finding
from leakaudit.stats.grouping import dense_codes
from leakaudit.stats.sampling import stratified
from leakaudit.wording import listed

_MOST_ROWS = 3000
_SIDE_QUOTA = 500
_MOST_PAIRS = 12
_FEWEST_ROWS = 10
_MOST_CONFIRMED = 200
_CHART_BARS = 12
_LATER = 0.9  # the share of held-out rows that follow nearly all training rows
_EVEN, _UNEVEN = 0.98, 0.8  # the rarest class over the commonest
_PERIODS = "The sides cover different periods, so some drift is expected."
_RESAMPLED = "The training classes are equal in size, as after resampling, which may explain it."


@dataclass(frozen=True)
class Shift:
    pair: Pair
    difference: Difference
    chance: float
    excuse: str


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    pairs = [pair for pair in data.split.pairs[::-1] if pair.names[0] != "valid"]
    pairs = data.coverage.first(pairs, _MOST_PAIRS, "folds")[::-1]
    frame = _bounded(data, rng)
    small = [p for p in pairs if min(mask.sum() for mask in p.masks(frame.side)) < _FEWEST_ROWS]
    pairs = [pair for pair in pairs if pair not in small]
    if not pairs:
        raise Skip(f"fewer than {_FEWEST_ROWS} rows on a side")
    if small:
        data.coverage.leave_out(f"Passed over sides with fewer than {_FEWEST_ROWS} rows.")
    names = [*data.features, *filter(None, [data.roles.target])]
    tests = len(names) * len(pairs)
    shifts = [
        shift
        for pair, found in zip(pairs, differences(frame, names, pairs), strict=True)
        for shift in _confirmed(data, frame, pair, found, limits, tests)
    ]
    if not shifts:
        return Outcome([], len(frame))
    unexcused = [shift for shift in shifts if not shift.excuse]
    return Outcome([Candidate(_finding(data, frame, unexcused or shifts, limits))], len(frame))


def _bounded(data: Dataset, rng: Generator) -> Frame:
    frame = data.sample
    usable = frame.side != PURGED
    priority = np.where(usable, rng.random(len(frame)), np.inf)
    keep = stratified(priority, _MOST_ROWS, [dense_codes(frame.side)], _SIDE_QUOTA)
    return frame.take(keep & usable)


def _confirmed(
    data: Dataset, frame: Frame, pair: Pair, found: list[Difference], limits: Thresholds, tests: int
) -> list[Shift]:
    """The differences that stay beyond chance once dependent rows are counted as one."""
    bar = limits["alpha"] / tests
    # Counting units is slow and only raises a chance, so rows are taken for independent first.
    candidates = [d for d in found if d.distance >= limits["distance"] and d.chance() < bar]
    if not candidates:
        return []  # which saves looking for an excuse
    candidates.sort(key=lambda difference: -difference.distance)
    masks = pair.masks(frame.side)
    units, excuse = Units(data, frame, masks), _excuse(data, frame, pair)
    return [
        Shift(pair, difference, min(1, chance * tests), excuse)
        for difference in data.coverage.first(
            candidates, _MOST_CONFIRMED, "columns that seem to differ"
        )
        if difference.name == data.roles.target or not _numbers_rows(frame[difference.name])
        if difference.levels or not is_slight(frame[difference.name].values, masks)
        if (chance := difference.chance(units.rows_per_unit(difference.name))) < bar
    ]


def _numbers_rows(column: ColumnProfile) -> bool:
    return column.is_counter or column.is_id


def _excuse(data: Dataset, frame: Frame, pair: Pair) -> str:
    """Why the sides are meant to differ, if they are."""
    train, test = pair.masks(frame.side)
    for name in filter(None, [data.roles.order, *data.of_kind("date")]):
        times = frame[name].values
        if _follows(times[test], times[train]) or _is_a_period(data, times[test], times[train]):
            return _PERIODS
    if data.has_classes and _balanced(data.labelled, pair):
        return _RESAMPLED
    return ""


def _follows(later: np.ndarray, earlier: np.ndarray) -> bool:
    earlier = earlier[~np.isnan(earlier)]
    return len(earlier) > 0 and bool((later > np.quantile(earlier, _LATER)).mean() >= _LATER)


def _is_a_period(data: Dataset, held_out: np.ndarray, training: np.ndarray) -> bool:
    """A fold that is one stretch of time, with the others before and after it."""
    inside = (training > np.nanmin(held_out, initial=np.inf)) & (
        training < np.nanmax(held_out, initial=-np.inf)
    )
    return data.split.has_folds and bool(inside.mean() < 1 - _LATER)


def _balanced(frame: Frame, pair: Pair) -> bool:
    """Whether the training side has every class equally often, and the held-out side has not."""
    assert frame.label is not None
    train, test = (
        np.bincount(frame.y[mask].astype(int), minlength=len(frame.label.classes))
        for mask in pair.masks(frame.side)
    )
    return bool(train.min() >= _EVEN * train.max() and 0 < test.min() < _UNEVEN * test.max())


def _is_time(column: ColumnProfile) -> bool:
    return column.holds_years if column.kind == "number" else column.kind == "date"


def _fix(units: Units, shifts: list[Shift], ties: list[Tie]) -> str:
    """A new split is advised only where it undoes nothing that the present one does on purpose."""
    data, frame = units.data, units.frame
    names, excuses = [s.difference.name for s in shifts], {s.excuse for s in shifts}
    over_time = bool(data.roles.time or data.roles.series) or _PERIODS in excuses
    over_time = over_time or follows_the_file(data) or any(_is_time(frame[name]) for name in names)
    if ties:
        return stacking_fix(data, [tie.name for tie in ties], over_time)
    check = "Check that the held-out rows are like those the model will meet"
    if over_time:
        return f"{check}, and were measured like the training rows. Keep the rows in time order."
    if _RESAMPLED in excuses:
        return f"{check}. Keep the split: a new one would hold out resampled rows."
    groups = [name for name in units.entities if 2 * frame[name].distinct <= len(frame)]
    return (
        f"{check}. If the difference is an accident, and not time passing, split again from before "
        f"any resampling or fitting: {splitting(data, groups[:1])}."
    )


def _finding(data: Dataset, frame: Frame, shifts: list[Shift], limits: Thresholds) -> Finding:
    shifts = sorted(shifts, key=lambda shift: (-shift.difference.distance, shift.chance))
    distances: dict[str, float] = {}
    for shift in shifts:
        distances.setdefault(shift.difference.name, round(shift.difference.distance, 3))
    top, label = shifts[0], data.roles.target
    shown = [f"the label {name}" if name == label else name for name in distances]
    shown.sort(key=lambda name: name in distances)
    bound = 10.0 ** math.ceil(math.log10(max(top.chance, 1e-12)))
    message = (
        f"{top.pair.names[1].capitalize()} differs from {top.pair.names[0]} in {listed(shown)}. "
        f"The distance for {top.difference.name} is {top.difference.distance:.2f} on a scale "
        f"from 0 to 1, which a random split gives with p < {bound:.0e}."
    )
    if data.rows > len(frame):
        message += f" That is in a sample of {len(frame):,} rows."
    units = Units(data, frame, top.pair.masks(frame.side))
    # Synthetic training rows follow their label more closely too.
    ties = [] if top.excuse == _RESAMPLED else training_ties(units, limits["alpha"])
    remark = top.excuse
    if ties:
        remark = (
            f"{ties[0].name} has a correlation of {ties[0].training:.2f} with the label in "
            f"{top.pair.names[0]} and {ties[0].held_out:.2f} in {top.pair.names[1]}, as the "
            f"predictions of a model have for the rows that it was fitted on. {remark}"
        )
    return Finding(
        rule="split-shift",
        severity="info" if top.excuse else "warning",
        columns=tuple(distances),
        message=f"{message} {remark}".strip(),
        fix=_fix(units, shifts, ties),
        evidence={"distances": distances, "label_differs": label in distances, "p": top.chance},
        sides=data.split.sides_of([*dict.fromkeys(shift.pair for shift in shifts)]),
        chart=Chart("bars", "Distance between the sides", tuple(distances.items())[:_CHART_BARS]),
    )
