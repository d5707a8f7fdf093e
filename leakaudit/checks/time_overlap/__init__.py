"""Training rows, or their label windows, that reach the test period. Exact, on all rows.

A label that ends just as the test period starts is known by then, so it does not overlap.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.advice import splitting
from leakaudit.analysis.candidate import Candidate, Outcome, Skip, Thresholds, offenders
from leakaudit.analysis.impact import Repair
from leakaudit.checks.time_overlap.overlap import Overlap, Rows, overlap_of, tests_new_groups
from leakaudit.dataset import Dataset
from leakaudit.dataset.sides import Pair
from leakaudit.results.findings import Chart, Finding
from leakaudit.wording import counted

_MOST_SPANS = 20
_PURGE = "Purge the training rows within the horizon of each test block, on both sides. Or: "
_REPAIR = Repair("when split by time", in_time_order=True)


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    start, end = _span(data, None)
    if not start < end:
        raise Skip("the time column has fewer than two values")
    if untimed := data.rows - int(data.moments.over([str(data.roles.time)]).count[0]):
        data.coverage.leave_out(f"Passed over {counted(untimed, 'row')} with no time.")
    column = data.roles.label_end
    if column and (unended := data.rows - int(data.moments.over([column]).count[0])):
        data.coverage.leave_out(
            f"Took {counted(unended, 'label')} with no {column} to end at once."
        )
    if mixed := [pair for pair in data.split.pairs if pair.mixes_rows]:
        return Outcome([Candidate(_mixed(data, mixed[0]), _REPAIR)], data.rows)

    spans = [(pair, _span(data, pair.train), _span(data, pair.test)) for pair in data.split.pairs]
    touching = [pair for pair in data.split.pairs if _may_overlap(data, pair)]
    if not touching and any(low > high for _, *both in spans for low, high in both):
        raise Skip("one side has no times")
    if not touching:
        return Outcome([], data.rows)
    rows = Rows.of(data)
    if not (overlaps := [*filter(None, (overlap_of(data, rows, p, limits) for p in touching))]):
        return Outcome([], data.rows)
    for severity in ("error", "warning", "info"):
        if worst := [overlap for overlap in overlaps if overlap.severity == severity]:
            break
    if not any(overlap.training.any() for overlap in worst):
        return Outcome([Candidate(_purged(data))], data.rows)
    return Outcome([Candidate(_finding(data, rows, worst), _REPAIR)], data.rows)


def _span(data: Dataset, sides: Sequence[int] | None) -> tuple[float, float]:
    assert data.roles.time
    moments = data.moments.over([data.roles.time], sides)
    return moments.low[0], moments.high[0]


def _latest_end(data: Dataset, sides: Sequence[int]) -> float:
    """Of these sides' labels, as far as their last time shows it."""
    last, horizon = _span(data, sides)[1], data.roles.horizon
    if not horizon or not np.isfinite(last) or horizon.unit == "bars":
        return last
    stated = data.moments.over([horizon.column], sides).high if horizon.column else None
    return float(horizon.ends(np.array([last]), None, stated)[0])


def _may_overlap(data: Dataset, pair: Pair) -> bool:
    """Most splits are settled here, without a second pass over the rows."""
    last, start = _span(data, pair.train)[1], _span(data, pair.test)[0]
    has_bars = (
        data.roles.horizon and data.roles.horizon.unit == "bars" and np.isfinite(last - start)
    )
    return bool(last >= start or has_bars or _latest_end(data, pair.train) > start)


def _fix(data: Dataset) -> str:
    if data.roles.horizon:
        return (
            "Train only on rows from more than the horizon before the test period: "
            f"{splitting(data)}."
        )
    return f"Cut all rows at one value of {data.roles.time}: {splitting(data)}."


def _finding(data: Dataset, rows: Rows, overlaps: Sequence[Overlap]) -> Finding:
    first = overlaps[0]
    training = rows.numbers[np.logical_or.reduce([each.training for each in overlaps])]
    held_out = int(np.logical_or.reduce([each.held_out for each in overlaps]).sum())
    one = len(training) == 1
    named = len(overlaps) == 1 and not data.split.has_folds
    learnt, scored = first.pair.names if named else ("training", "held-out")
    if any(each.on_both_sides for each in overlaps):
        does = f"{'is' if one else 'are'} within the horizon of either end of"
    elif all(each.only_labels for each in overlaps):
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
        fix=_PURGE * first.on_both_sides + _fix(data),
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
    if data.roles.horizon and data.roles.horizon.unit != "bars" and "train" in spans:
        spans["train labels"] = (spans["train"][0], _latest_end(data, sides["train"]))
    spans = {name: span for name, span in spans.items() if span[0] <= span[1]}
    start, end = _span(data, None)
    points = [
        (name, *(round(min(float((at - start) / (end - start)), 1), 4) for at in span))
        for name, span in spans.items()
    ]
    return Chart("spans", "The sides along time", tuple(points), x_label=str(data.roles.time))


def _purged(data: Dataset) -> Finding:
    return Finding(
        rule="time-overlap",
        severity="info",
        columns=(str(data.roles.time),),
        message="The split trains on rows after the test rows too, but none within their horizon.",
        fix="Such a score is no backtest. For one, train on earlier rows only.",
    )


def _mixed(data: Dataset, pair: Pair) -> Finding:
    return Finding(
        rule="time-overlap",
        severity="warning" if tests_new_groups(data, pair) else "error",
        columns=(str(data.roles.time),),
        message="The planned split can train on rows from after those that it scores.",
        fix=_fix(data),
        rows_affected=data.rows,
    )
