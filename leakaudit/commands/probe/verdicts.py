"""Proofs, in words."""

from typing import NamedTuple

import numpy as np

from leakaudit.analysis.candidate import offenders
from leakaudit.commands.probe.holdout import Timeline
from leakaudit.commands.probe.proofs import Cause, Proof
from leakaudit.dataset.horizon import rows_spanned
from leakaudit.dataset.roles import Roles
from leakaudit.results.findings import Chart, Finding, Severity
from leakaudit.wording import counted, grouped, listed

_CHART_BARS, _MOST_DESCRIBED = 12, 4


class _Wording(NamedTuple):
    rule: str
    severity: Severity
    seen: str  # completes "With only the held-out labels changed, ..."
    fix: str


_FIT_ON_TRAIN = "on the training rows only, for example inside a scikit-learn Pipeline"
_LAG_THE_LABEL = "{in_order}, start any window or encoding of the label from {known_labels}."
_WORDING = {
    Cause.HELD_OUT_LABELS: _Wording(
        "target-encoding",
        "error",
        "{columns} moved in {rows}. A feature must not depend on the labels that it is scored on.",
        "Fit the encoding on the training rows only, or cross-fit it as scikit-learn's "
        "TargetEncoder does.{ask_for_time}",
    ),
    Cause.SELECTED_BY_LABELS: _Wording(
        "noise-selection",
        "error",
        "the function chose other columns ({columns} came or went), so the held-out labels take "
        "part in the selection.",
        f"Select columns {_FIT_ON_TRAIN}.",
    ),
    Cause.RESAMPLED: _Wording(
        "oversampled-rows",
        "error",
        "the output gained, lost or changed training rows, as when held-out rows take part in "
        "resampling.",
        "Resample the training rows only, for example inside an imbalanced-learn Pipeline.",
    ),
    Cause.OWN_LABEL: _Wording(
        "future-window",
        "error",
        "{columns} moved at that very time. A feature must not use its own row's label, or any "
        "other that is not yet known.",
        _LAG_THE_LABEL,
    ),
    Cause.LATER_LABELS: _Wording(
        "future-window",
        "error",
        "{columns} moved in {rows} before those labels were known{ahead}.",
        _LAG_THE_LABEL,
    ),
    Cause.ACROSS_SERIES: _Wording(
        "future-window",
        "error",
        "{columns} moved in {rows} before any held-out row, back at the very start, as when a "
        "window runs on from the end of one series into the next.",
        _LAG_THE_LABEL,
    ),
    Cause.LATER_ROWS: _Wording(
        "future-window",
        "error",
        "{columns} moved in {rows} before that time{ahead}.",
        "{in_order}, use earlier rows only: rolling() without center=True, ffill() for bfill(), "
        "lfilter for filtfilt, and shift(1) on a period's aggregate before merging it.{planned}",
    ),
    Cause.WHOLE_SERIES: _Wording(
        "future-window",
        "error",
        "{columns} moved in {rows}, far back in the series and not by one rescaling{ahead}.",
        "{in_order}, use the past only, as with expanding().rank() or expanding().mean(), or fit "
        "on the training rows.",
    ),
    Cause.LATER_EVENTS: _Wording(
        "future-window",
        "error",
        "{columns} moved in {rows} at or before that time.",
        "Use only that table's rows up to each row's {time}: filter before aggregating, and join "
        "on the date of release, with pd.merge_asof.",
    ),
    Cause.FILTERED_BY_LABELS: _Wording(
        "oversampled-rows",
        "error",
        "the function kept or dropped {rows} that are held out, so its filter reads their labels.",
        "Filter by the label on the training rows only, and score every held-out row.",
    ),
    Cause.FILTERED_AHEAD: _Wording(
        "future-window",
        "error",
        "the function kept or dropped {rows} at or before that time, so its filter reads what was "
        "not yet known.",
        "Choose the rows by what is known at each row's {time}, and score all that are chosen.",
    ),
    Cause.SELECTED_BY_FEATURES: _Wording(
        "noise-selection",
        "warning",
        "the function chose other columns ({columns} came or went), so the held-out rows take "
        "part in the selection.",
        f"Select or prune columns {_FIT_ON_TRAIN}.",
    ),
    Cause.FITTED: _Wording(
        "fitted-on-all-rows",
        "warning",
        "{columns} moved in {rows} that had not been touched, as when a step is fitted on "
        "held-out rows too.",
        f"Fit each step {_FIT_ON_TRAIN}.",
    ),
    Cause.FILTERED: _Wording(
        "fitted-on-all-rows",
        "warning",
        "the function kept or dropped {rows} that had not been touched, so its filter depends on "
        "held-out rows.",
        "Compute the filter's limits on the training rows only, and filter on nothing that comes "
        "after the row.",
    ),
}


def rule_of(cause: Cause) -> str:
    return _WORDING[cause].rule


def _fix(cause: Cause, roles: Roles, timeline: Timeline | None) -> str:
    """In the user's own terms: the time, the series, the label and the rows of its horizon."""
    fix = _WORDING[cause].fix
    if timeline and timeline.certain and cause is Cause.HELD_OUT_LABELS:
        fix = _LAG_THE_LABEL  # folds that ignore time would still hand later labels to earlier rows
    keys, wait = roles.series or roles.groups[:1], 1
    within = f" and within each {listed(keys)}" if keys else ""
    if timeline:
        bars = np.column_stack([timeline.series, timeline.time])
        rows = np.unique(bars, axis=0, return_index=True)[1]
        time = timeline.time[rows]
        wait = rows_spanned(time, timeline.series[rows], timeline.usable[rows])
        if not keys and len(time) < len(timeline.time) / 1.5:
            within = " and within each series, which --series names"
    known = f"{grouped(keys)}[{roles.target!r}].shift({wait})"
    ask = " If these are lags of the label, name the time column with --time."
    return fix.format(
        in_order=f"In the order of {roles.order or 'the file'}{within}",
        known_labels=known + f", as the horizon spans {counted(wait, 'row')}" * bool(roles.horizon),
        time=roles.order or "place in the file",
        planned=" Declare a planned column in the YAML: available: {COLUMN: known-ahead}.",
        ask_for_time="" if roles.time else ask,
    )


def finding_for(cause: Cause, proof: Proof, roles: Roles, timeline: Timeline | None) -> Finding:
    wording = _WORDING[cause]
    reach = {name: moved.ahead for name, moved in proof.columns.items() if moved.ahead}
    ahead = ""
    if reach:
        furthest = sorted(reach, key=reach.__getitem__, reverse=True)[:_MOST_DESCRIBED]
        ahead = ": " + listed(
            [f"{n} reads at least {counted(reach[n], 'row')} ahead" for n in furthest]
        )
    seen = wording.seen.format(
        columns=listed([*proof.columns]), rows=counted(len(proof.rows), "row"), ahead=ahead
    )
    bars = tuple(reach.items())[:_CHART_BARS]
    return Finding(
        rule=wording.rule,
        severity=wording.severity,
        columns=tuple(proof.columns),
        message=f"With {', or with '.join(proof.experiments)}, {seen}",
        fix=_fix(cause, roles, timeline),
        evidence={"experiment": proof.experiments[0]} | ({"rows_ahead": reach} if reach else {}),
        rows_affected=len(proof.rows) or None,
        offenders=offenders(proof.rows),
        chart=Chart("bars", "Rows read ahead", bars) if len(bars) > 1 else None,
    )
