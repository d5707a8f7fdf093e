"""Preprocessing that was fitted on the training and the held-out rows together.

A fitted step leaves an identity that holds on the rows it was fitted on, and only roughly on any
others: a mean of exactly 0, a range of exactly 0 to 1, a fill that equals the median. The rule
asks whether the identity holds on all rows and fails on the training rows.
"""

from numpy.random import Generator

from leakaudit.analysis.candidate import Candidate, Outcome, Skip, Thresholds
from leakaudit.analysis.screening import features_of_kind, shortlist
from leakaudit.checks.fitted_on_all_rows import fills, powers, ranges, scalers
from leakaudit.dataset import Dataset
from leakaudit.results.findings import Finding
from leakaudit.wording import listed

_FEWEST_ROWS = 20
_MOST_SEARCHED = 300  # columns, for the traces that the exact moments do not show


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    if data.rows < _FEWEST_ROWS:
        raise Skip(f"fewer than {_FEWEST_ROWS} rows")
    steps = _fitted_steps(data, limits["alpha"])
    return Outcome([Candidate(_finding(data, steps))] if steps else [], data.rows)


def _fitted_steps(data: Dataset, alpha: float) -> dict[str, list[str]]:
    """The columns that show each kind of step."""
    names = features_of_kind(data, "number")
    searched = shortlist(data, names, _MOST_SEARCHED, "for fills and powers")
    steps = {
        **scalers.centred(data, names, alpha),
        "min-max scaling": ranges.min_max_scaled(data, names, alpha),
        "robust scaling": scalers.robust_scaled(data, searched, alpha),
        "a Box-Cox transform": powers.box_cox_transformed(data, searched),
        **fills.filled(data, searched),
    }
    return {step: columns for step, columns in steps.items() if columns}


def _finding(data: Dataset, steps: dict[str, list[str]]) -> Finding:
    blamed = {name for columns in steps.values() for name in columns}
    seen = "; ".join(f"{step} in {listed(columns)}" for step, columns in steps.items())
    rows = "and not those of the training rows" if data.split.fits else "which any split divides"
    return Finding(
        rule="fitted-on-all-rows",
        severity="warning",
        columns=tuple(name for name in data.features if name in blamed),
        message=(
            f"The values show {seen}, with the statistics of all {data.rows:,} rows, {rows}. "
            "This uses no labels and seldom moves a score by more than 0.01."
        ),
        fix="Fit each step on the training rows only, for example inside a scikit-learn Pipeline.",
        evidence={"steps": steps},
        sides=data.split.sides_of(data.split.pairs),
    )
