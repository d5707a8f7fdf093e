"""Training rows, or their label windows, that reach the test period. Exact, on all rows.

A label that ends just as the test period starts is known by then, so it does not overlap.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.advice import splitting
from leakaudit.analysis.candidate import Candidate, Outcome, Skip, Thresholds, offenders
from leakaudit.analysis.impact import Repair
from leakaudit.dataset import Dataset, Frame
from leakaudit.dataset.column import DAY
from leakaudit.dataset.sides import Pair
from leakaudit.results.findings import Chart, Finding, Severity
from leakaudit.stats.grouping import dense_codes
from leakaudit.wording import counted

_MOST_SPANS = 20
_ROUNDING = 1e-9
_REPAIR = Repair("when split by time", in_time_order=True)


@dataclass(frozen=True)
class _Rows:
    numbers: np.ndarray
    side: np.ndarray
    time: np.ndarray
    series: np.ndarray


@dataclass(frozen=True)
class _Overlap:
    """How one pair of sides overlaps. The masks are over all rows."""

    pair: Pair
    severity: Severity
    remark: str
    training: np.ndarray
    held_out: np.ndarray
    only_labels: bool = False


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    start, end = _span(data, None)
    if not start < end:
        raise Skip("the time column has fewer than two values")
    if untimed := data.rows - int(data.moments.over([str(data.roles.time)]).count[0]):
        data.coverage.leave_out(f"Passed over {counted(untimed, 'row')} with no time.")
    if mixed := [pair for pair in data.split.pairs if pair.mixes_rows]:
        return Outcome([Candidate(_mixed(data, mixed[0]), _REPAIR)], data.rows)

    spans = [(pair, _span(data, pair.train), _span(data, pair.test)) for pair in data.split.pairs]
    touching = [pair for pair, train, test in spans if _reaches(data, train[1], test[0])]
    if not touching and any(low > high for _, *both in spans for low, high in both):
        raise Skip("one side has no times")
    if not touching:
        return Outcome([], data.rows)
    rows = _all_rows(data)
    overlaps = [_overlap(data, rows, pair, limits) for pair in touching]
    for severity in ("error", "warning", "info"):
        if worst := [overlap for overlap in overlaps if overlap.severity == severity]:
            break
    return Outcome([Candidate(_finding(data, rows, worst), _REPAIR)], data.rows)


def _span(data: Dataset, sides: Sequence[int] | None) -> tuple[float, float]:
    assert data.roles.time
    moments = data.moments.over([data.roles.time], sides)
    return moments.low[0], moments.high[0]


def _shortest_horizon(data: Dataset) -> float:
    """`Roles.horizon` takes months and years at their longest, but a short one is no overlap."""
    horizon, given = data.roles.horizon or 0.0, str(data.spec.horizon).lower()
    if "mo" in given:
        return horizon * 365 / (12 * 31) - 3 * DAY
    return horizon * (365 / 366 if "y" in given and "day" not in given else 1 - _ROUNDING)


def _reaches(data: Dataset, time: np.ndarray | float, start: np.ndarray | float) -> np.ndarray:
    """Whether a row at `time` is in a period from `start` on, or has a label that ends in it."""
    gap = np.subtract(start, time)
    return (gap <= 0) | (gap < _shortest_horizon(data))


def _all_rows(data: Dataset) -> _Rows:
    series = [data.roles.series] if data.roles.series else []

    def reduced(frame: Frame) -> tuple[np.ndarray, ...]:
        return frame.rows, frame.side, frame.time, frame.hashed(series)

    parts = data.each_chunk([str(data.roles.time), *series], reduced)
    numbers, side, time, hashes = map(np.concatenate, zip(*parts, strict=True))
    return _Rows(numbers, side, time, dense_codes(hashes) if series else hashes.view(np.int64))


def _extremes(ufunc: np.ufunc, rows: _Rows, among: np.ndarray) -> np.ndarray:
    """For each row, the earliest or latest time among these rows of its series, or NaN."""
    extremes = np.full(rows.series.max() + 1, np.nan)
    ufunc.at(extremes, rows.series[among], rows.time[among])
    return extremes[rows.series]


def _overlap(data: Dataset, rows: _Rows, pair: Pair, limits: Thresholds) -> _Overlap:
    train, test = (mask & ~np.isnan(rows.time) for mask in pair.masks(rows.side))
    start, end = rows.time[test].min(), rows.time[train].max()
    own_start, own_end = _extremes(np.fmin, rows, test), _extremes(np.fmax, rows, train)
    shared = ~np.isnan(own_start + own_end)
    has_own_cuts = shared.any() and own_end[shared].max() > own_start[shared].min()
    within = train & _reaches(data, rows.time, own_start)
    if has_own_cuts and within.any():
        start, end = own_start, own_end
    training = train & _reaches(data, rows.time, start)
    held_out = test & _reaches(data, end, rows.time)
    later = (training & (rows.time > start)).any()
    overlap = _Overlap(
        pair, "error", "", training, held_out, not (training & (rows.time >= start)).any()
    )

    if has_own_cuts and not within.any():
        remark = "Each series is cut in order, but a move that they share is seen first in others."
        return replace(overlap, severity="warning", remark=remark)
    if not later and not data.roles.horizon:
        share = held_out.sum() / test.sum()
        if share < limits["shared_moment_error"]:
            severity: Severity = "warning" if share >= limits["shared_moment_warning"] else "info"
            return replace(
                overlap, severity=severity, remark="They only share the time of the cut."
            )
    if _tests_new_groups(data, pair):
        remark = "The groups are apart, so the split tests new groups, but not later times."
        return replace(overlap, severity="warning", remark=remark)
    return overlap


def _tests_new_groups(data: Dataset, pair: Pair) -> bool:
    """New patients over the same years are a fair test, unless the task is a forecast."""
    is_forecast = data.roles.series or data.roles.horizon
    return not is_forecast and data.keeps_groups_apart(pair)


def _fix(data: Dataset) -> str:
    if data.roles.horizon:
        return (
            "Train only on rows from more than the horizon before the test period: "
            f"{splitting(data)}."
        )
    return f"Cut all rows at one value of {data.roles.time}: {splitting(data)}."


def _finding(data: Dataset, rows: _Rows, overlaps: Sequence[_Overlap]) -> Finding:
    first = overlaps[0]
    training = rows.numbers[np.logical_or.reduce([each.training for each in overlaps])]
    held_out = int(np.logical_or.reduce([each.held_out for each in overlaps]).sum())
    one = len(training) == 1
    named = len(overlaps) == 1 and not data.split.has_folds
    learnt, scored = first.pair.names if named else ("training", "held-out")
    if all(each.only_labels for each in overlaps):
        does = f"{'has a label' if one else 'have labels'} whose horizon reaches into"
    else:
        does = f"{'is' if one else 'are'} in or after"
        does = does if not data.roles.horizon else f"{does}, or within the horizon of,"
    folds = f" in {counted(len(overlaps), 'fold')}" if data.split.has_folds else ""
    message = (
        f"{counted(len(training), f'{learnt} row')} {does} the {scored} period{folds}, "
        f"which affects {counted(held_out, 'held-out row')}. {first.remark}"
    )
    return Finding(
        rule="time-overlap",
        severity=first.severity,
        columns=(str(data.roles.time),),
        message=message.strip(),
        fix=_fix(data),
        evidence={"train_rows_reaching_test": len(training), "test_rows_affected": held_out},
        sides=data.split.sides_of([each.pair for each in overlaps]),
        rows_affected=len(training),
        offenders=offenders(training),
        chart=_chart(data),
    )


def _chart(data: Dataset) -> Chart:
    sides: dict[str, tuple[int, ...]] = {}
    for pair in data.split.pairs:
        if not data.split.has_folds:
            sides.setdefault(pair.names[0], pair.train)
        sides.setdefault(pair.names[1], pair.test)
    if data.split.has_folds:
        sides = {"first training rows": data.split.pairs[0].train} | sides
    spans = {name: _span(data, codes) for name, codes in list(sides.items())[:_MOST_SPANS]}
    if data.roles.horizon and "train" in spans:
        spans["train labels"] = (spans["train"][0], spans["train"][1] + data.roles.horizon)
    spans = {name: span for name, span in spans.items() if span[0] <= span[1]}
    start, end = _span(data, None)
    points = [
        (name, *(round(min(float((at - start) / (end - start)), 1), 4) for at in span))
        for name, span in spans.items()
    ]
    return Chart("spans", "The sides along time", tuple(points), x_label=str(data.roles.time))


def _mixed(data: Dataset, pair: Pair) -> Finding:
    return Finding(
        rule="time-overlap",
        severity="warning" if _tests_new_groups(data, pair) else "error",
        columns=(str(data.roles.time),),
        message="The planned split can train on rows from after those that it scores.",
        fix=_fix(data),
        rows_affected=data.rows,
    )
