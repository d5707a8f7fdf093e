"""A reported score that picking the best of many tries explains, or that seems out of reach.

The null hypothesis is that every model tried had no skill, and that the tries were independent.
"""

import math
from dataclasses import replace

from numpy.random import Generator

from leakaudit.analysis.candidate import Candidate, Outcome, Skip, Thresholds
from leakaudit.analysis.impact import reference_score
from leakaudit.checks.winners_curse.luck import Luck
from leakaudit.checks.winners_curse.scored import Scored, scored_rows
from leakaudit.dataset import Dataset
from leakaudit.errors import InputError
from leakaudit.results.findings import Chart, Finding, Interval
from leakaudit.results.metrics import Metric, metric_for


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    metric, reported = _reported(data)
    scored = scored_rows(data)
    luck = Luck(metric.name, scored.counts, data.spec.models_tried or 1)
    finding = _against_luck(metric, reported, scored, luck, limits["alpha"])
    if finding.severity == "info" and (reference := reference_score(data, rng)):
        # The reference model is untuned, so the score must clear the top of its interval by far.
        top = max(luck.floor, *(scored.as_skill(metric, bound) for bound in reference[1]))
        if scored.as_skill(metric, reported) - top >= limits["lead"] * (1 - luck.floor):
            finding = _out_of_reach(finding, metric, reported, *reference)
    return Outcome([Candidate(finding)], data.rows)


def _reported(data: Dataset) -> tuple[Metric, float]:
    reported = data.spec.reported_score
    if reported is None:
        if data.spec.models_tried is not None:
            raise InputError("--models-tried needs --reported-score, the best score of the tries.")
        raise Skip("no reported score", "--reported-score")
    if data.task is None:
        raise InputError("--reported-score needs --target, the column that was predicted.")
    metric = metric_for(data.task, data.spec.metric)
    low = -math.inf if metric.name == "r2" else 0
    high = 1 if metric.higher_is_better else math.inf
    if not low <= reported <= high:
        hint = " Give a percentage as a fraction." if high < reported <= 100 else ""
        raise InputError(
            f"--reported-score {reported:g} is not a possible {metric.title}, "
            f"which runs from {low:g} to {high:g}.{hint}"
        )
    return metric, reported


def _against_luck(
    metric: Metric, reported: float, scored: Scored, luck: Luck, alpha: float
) -> Finding:
    skill, rows = scored.as_skill(metric, reported), len(scored.y)
    chance, best = luck.chance(skill), scored.as_score(metric, luck.best)
    lucky = chance > alpha
    growth = luck.growth_to_settle(skill, alpha) if lucky else None
    needed = math.ceil(growth * rows) if growth else None
    units = round(rows / scored.rows_per_unit)
    grouped = f" (in groups, worth {units:,} independent ones)" if units < 0.9 * rows else ""
    who = f"the best of {luck.tries:,} models" if luck.tries > 1 else "a single model"
    odds = f"{chance:.2g}" if chance >= 0.001 else "under 0.001"
    message = (
        f"On {rows:,} {scored.description}{grouped}, {who} with no skill reaches {metric.title} "
        f"{best:.3g} on average, and the reported {reported:g} with probability {odds}."
    )
    fix = "Score the chosen model once, on fresh rows that played no part in choosing it."
    if needed:
        message += f" It would take about {needed:,} rows to tell this score from luck."
    elif lucky:
        message += " No number of rows would help, since a trivial guess scores as well."
    else:
        message += " Luck does not explain it."
        fix = "Nothing to fix, provided that --models-tried counts every model and setting tried."
    return Finding(
        rule="winners-curse",
        severity="error" if lucky else "info",
        columns=(),
        message=message,
        fix=fix,
        evidence={
            "metric": metric.name,
            "reported_score": reported,
            "models_tried": luck.tries,
            "held_out_rows": rows,
            "independent_rows": units,
            "expected_best_by_luck": best,
            "probability": chance,
            "rows_needed": needed,
        },
        chart=Chart("bars", metric.title, (("reported", reported), ("best by luck", best))),
    )


def _out_of_reach(
    finding: Finding, metric: Metric, reported: float, honest: float, bounds: Interval
) -> Finding:
    return replace(
        finding,
        severity="warning",
        message=(
            f"The reported {metric.title} of {reported:g} is beyond luck, but far better than the "
            f"{honest:.3g} (95% interval {bounds[0]:.3g} to {bounds[1]:.3g}) that the reference "
            "model reaches honestly on this data."
        ),
        fix="Check that the score comes from held-out rows, and run leakaudit probe on the code.",
        evidence={**finding.evidence, "reference_score": honest, "reference_interval": bounds},
        chart=Chart("bars", metric.title, (("reported", reported), ("reference model", honest))),
    )
