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
from leakaudit.wording import MOST_PASTED, as_code, listed

_FEWEST_ROWS = 20
_MOST_SEARCHED = 300  # columns, for the traces that the exact moments do not show
# A step is named after its usual cause, but others leave that trace too, so it is what is said.
_TRACES = {
    "standard scaling": "a mean of exactly 0 and a standard deviation of 1",
    "centring": "a mean of exactly 0",
    "PCA": "a mean of exactly 0 and no correlation at all",
    "min-max scaling": "a range of exactly 0 to 1, or -1 to 1,",
    "robust scaling": "a median of exactly 0 and an interquartile range of 1",
    "a Box-Cox transform": "round numbers once the likeliest Box-Cox power is undone",
    "a mean fill": "a spike of equal values at the mean",
    "a median fill": "a spike of equal values at the median",
}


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


def _fix(data: Dataset, columns: list[str]) -> str:
    """Rescaling the finished columns would erase the trace and keep the leak, so start from raw."""
    target = data.roles.target
    labels = f", df.loc[train, {target!r}]" if target else ""
    written, asked = repr(columns), ""
    if len(columns) > MOST_PASTED:
        written, asked = "columns", " (columns is the list that --format json gives)"
    code = as_code(f"df[{written}] = step.fit(raw[train]{labels}).transform(raw)")
    fix = (
        "Fit on the training rows only. With step as the transformer that makes these columns, "
        f"and raw as its input{asked}: {code}."
    )
    if not data.split.has_holdout:
        fix += " With folds, put step in the model's Pipeline."
    if data.is_timed:
        fix += " A filter over time must read earlier rows only."
    return fix


def _finding(data: Dataset, steps: dict[str, list[str]]) -> Finding:
    blamed = {name for columns in steps.values() for name in columns}
    columns = [name for name in data.features if name in blamed]
    seen = "; ".join(f"{_TRACES[step]} in {listed(names)}" for step, names in steps.items())
    if len(steps.get("PCA", ())) > scalers.MOST_COMPONENTS:
        seen += f" (correlations were computed for {scalers.MOST_COMPONENTS} columns)"
    rows = "and not the training rows alone" if data.split.fits else "which any split divides"
    return Finding(
        rule="fitted-on-all-rows",
        severity="warning",
        columns=tuple(columns),
        message=(
            f"Taken together, the {data.rows:,} rows show {seen}. That points to a step computed "
            f"on all rows, {rows}. The table cannot show whether it read labels or later rows; "
            "leakaudit probe tests that on the feature code."
        ),
        fix=_fix(data, columns),
        evidence={"steps": steps},
        sides=data.split.sides_of(data.split.pairs),
    )
