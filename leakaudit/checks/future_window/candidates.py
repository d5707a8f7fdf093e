"""Matches as findings: one for all the columns that read the future of one source."""

from collections.abc import Sequence

import numpy as np

from leakaudit.analysis.candidate import Candidate, Thresholds, offenders
from leakaudit.analysis.impact import Repair
from leakaudit.checks.future_window.fixes import fix
from leakaudit.checks.future_window.proof import Match
from leakaudit.dataset import Dataset
from leakaudit.results.findings import Chart, Finding
from leakaudit.wording import counted, listed

_MOST_BARS, _MOST_DESCRIBED = 200, 4


def candidates(data: Dataset, matches: Sequence[Match], limits: Thresholds) -> list[Candidate]:
    by_source: dict[str, list[Match]] = {}
    for match in sorted(matches, key=lambda match: data.features.index(match.column.name)):
        source = "" if match.source is match.column else match.source.name
        by_source.setdefault(source, []).append(match)
    blamed = {match.column.name for match in matches}
    return [_candidate(data, group, fix(group, blamed), limits) for group in by_source.values()]


def _candidate(
    data: Dataset, matches: Sequence[Match], remedy: str, limits: Thresholds
) -> Candidate:
    first, names = matches[0], tuple(match.column.name for match in matches)
    message = " ".join(_account(data, match) for match in matches[:_MOST_DESCRIBED])
    if rest := names[_MOST_DESCRIBED:]:
        message += f" For how {listed(rest)} can be rebuilt, see the recipes in --format json."
    rows = np.unique(np.concatenate([_rows(match) for match in matches]))
    slight = all(not m.sure or len(m.slots) < limits["filled_share"] * m.compared for m in matches)
    if not any(match.sure for match in matches):
        remedy += " leakaudit probe can test the code that made the table."
    finding = Finding(
        rule="future-window",
        severity="warning" if slight else "error",
        columns=names,
        message=message,
        fix=remedy,
        evidence={
            "source": first.source.name,
            "recipes": {match.column.name: _recipe(match) for match in matches},
            "rows_ahead": max(match.recipe.reach for match in matches),
            "rows_matched": len(first.slots),
            "rows_compared": first.compared,
            "order": data.roles.order or "file order",
            "series": first.column.line.key,
        },
        rows_affected=max(_affected(data, match) for match in matches),
        offenders=offenders(rows),
        chart=_chart(first),
    )
    return Candidate(finding, Repair.dropping(names), explains=() if slight else names)


def _rows(match: Match) -> np.ndarray:
    line = match.column.line
    return line.frame.rows[line.positions[match.slots]]


def _affected(data: Dataset, match: Match) -> int:
    """Only some rows were compared, but a column is made in one way throughout."""
    if not match.column.is_text:
        return int(data.moments.over([match.column.name]).count[0])
    frame = match.column.line.frame
    return round(data.rows * frame[match.column.name].present.mean())


def _recipe(match: Match) -> str:
    return match.recipe.text + (", rescaled" if match.rescaled else "")


def _account(data: Dataset, match: Match) -> str:
    recipe, line = match.recipe, match.column.line
    if recipe.repeats:
        reads = "the row's own label, which the row before has too, at the same time"
    elif recipe.kind == "filter" and recipe.reach > 0:
        reads = "later rows"
    elif recipe.reach > 0:
        bound = "up to " if recipe.until is not None else ""
        reads = f"{bound}{counted(recipe.reach, 'row')} ahead"
    elif recipe.reach == 0:
        reads = "the row's own label"
    else:
        reads = f"the label from {counted(-recipe.reach, 'row')} back, inside the horizon"
    within = f" within each {line.key}" if line.key else ""
    sampled = match.sampled or len(line.frame) < data.rows
    unit = "step" if recipe.kind == "steps" else "row"
    compared = counted(match.compared, f"{'sampled' if sampled else 'compared'} {unit}")
    proof = f"{len(match.slots):,} of {compared} match"
    if recipe.kind == "filter":
        proof = f"in {compared}, that explains {match.explained:.0%} of what the past does not"
    order = ""
    if not line.frame.roles.time:
        order = f", in the order of {line.frame.roles.order or 'the file'}"
    verb = {"values": "is", "steps": "moves like", "filter": "follows"}[recipe.kind]
    so = "so it reads" if match.sure else "so it may read"
    return f"{match.column.name} {verb} {_recipe(match)}{within}, {so} {reads} ({proof}{order})."


def _chart(match: Match) -> Chart | None:
    recipe = match.recipe
    if recipe.kind == "filter" or not 1 < len(recipe.offsets) <= _MOST_BARS:
        return None
    heights = (
        np.multiply(recipe.weights, match.slope) if recipe.weights else np.ones(len(recipe.offsets))
    )
    return Chart(
        "bars",
        f"The rows of {match.source.name} that {match.column.name} reads",
        tuple(
            (f"{k:+}" if k else "0", round(float(h), 4))
            for k, h in zip(recipe.offsets, heights, strict=True)
        ),
        x_label="rows from now",
        y_label="weight" if recipe.weights else "read",
    )
