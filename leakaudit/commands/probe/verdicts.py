"""Proofs, in words."""

from typing import NamedTuple

from leakaudit.analysis.candidate import offenders
from leakaudit.commands.probe.proofs import Cause, Proof
from leakaudit.results.findings import Chart, Finding, Severity
from leakaudit.wording import counted, listed

_CHART_BARS = 12


class _Wording(NamedTuple):
    rule: str
    severity: Severity
    seen: str  # completes "With only the held-out labels changed, ..."
    fix: str


_FIT_ON_TRAIN = "on the training rows only, for example inside a scikit-learn Pipeline"
_LAG_THE_LABEL = (
    "Shift the label past its horizon before any window over it: y.shift(1).rolling(5).mean()."
)
_WORDING = {
    Cause.HELD_OUT_LABELS: _Wording(
        "target-encoding",
        "error",
        "{columns} moved in {rows}. A feature must not depend on the labels that it is scored on.",
        "Fit the encoding on the training rows only, or cross-fit it as scikit-learn's "
        "TargetEncoder does. If these are lags of the label, name the time column with --time.",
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
        "the resampled output gained, lost or changed training rows, so held-out rows take part "
        "in the resampling.",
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
    Cause.LATER_ROWS: _Wording(
        "future-window",
        "error",
        "{columns} moved in {rows} before that time{ahead}.",
        "Use earlier rows only: rolling() without center=True, ffill() for bfill(), lfilter for "
        "filtfilt, and shift(1) on a period's aggregate before merging it.",
    ),
    Cause.WHOLE_SERIES: _Wording(
        "future-window",
        "error",
        "{columns} moved in {rows}, far back in the series and not by one rescaling{ahead}.",
        "Compute it over the past only, as with expanding().rank() or expanding().mean(), or fit "
        "it on the training rows.",
    ),
    Cause.SELECTED_BY_FEATURES: _Wording(
        "noise-selection",
        "warning",
        "the function chose other columns ({columns} came or went). Changing the labels did not "
        "alter the choice, so it seldom moves a score.",
        f"Select or prune columns {_FIT_ON_TRAIN}.",
    ),
    Cause.FITTED: _Wording(
        "fitted-on-all-rows",
        "warning",
        "{columns} moved in {rows} that had not been touched, so a step is fitted on held-out "
        "rows too. It uses no labels, and seldom moves a score by much.",
        f"Fit each step {_FIT_ON_TRAIN}.",
    ),
    Cause.FILTERED: _Wording(
        "fitted-on-all-rows",
        "warning",
        "the function kept or dropped other training rows ({rows}), so its filter is fitted on "
        "held-out rows too.",
        "Compute the filter's limits on the training rows only.",
    ),
}


def rule_of(cause: Cause) -> str:
    return _WORDING[cause].rule


def finding_for(cause: Cause, proof: Proof) -> Finding:
    wording = _WORDING[cause]
    reach = {name: moved.ahead for name, moved in proof.columns.items() if moved.ahead}
    ahead = ""
    if reach:
        furthest = max(reach, key=reach.__getitem__)
        ahead = f": {furthest} reads at least {counted(reach[furthest], 'row')} ahead"
    seen = wording.seen.format(
        columns=listed([*proof.columns]), rows=counted(len(proof.rows), "row"), ahead=ahead
    )
    bars = tuple(reach.items())[:_CHART_BARS]
    return Finding(
        rule=wording.rule,
        severity=wording.severity,
        columns=tuple(proof.columns),
        message=f"With {proof.experiment}, {seen}",
        fix=wording.fix,
        evidence={"experiment": proof.experiment} | ({"rows_ahead": reach} if reach else {}),
        rows_affected=len(proof.rows) or None,
        offenders=offenders(proof.rows),
        chart=Chart("bars", "Rows read ahead", bars) if len(bars) > 1 else None,
    )
