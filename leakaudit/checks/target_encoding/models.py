"""Columns from a model that was fitted on the scored rows."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from leakaudit.checks.target_encoding.suspects import (
    Dependence,
    Suspect,
    Table,
    additive_model,
    residual,
)
from leakaudit.results.findings import Severity
from leakaudit.stats.association import standardised
from leakaudit.stats.tails import gamma_lower_tail, normal_tail

_OVERSHOOT = 0.05  # honest ensembles are a little too cautious
_AS_GOOD = 1.15  # the scored rows' mean error, over that of all rows
_STEEP = 1.3  # the label's slope on the column
_FEWEST_ROWS = 30
_COLUMNS_PER_ROW = 0.04  # a linear fit gains about this share of the label's variance by chance
_STRONG = 0.3  # a correlation
_MOST_COMPONENTS, _STEPS, _REDRAWS = 5, 12, 5
_NEARLY = 0.2  # of its variance; other components among the inputs blur the first try
_CLOSER = 0.1  # the most that the miss may be, as a share of that with other labels


def _overshoot(terms: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """The first term's weight, and how surely it is over 1 and the second's is under 0."""
    # Errors are larger where the two predictions differ most, so those rows count for less.
    scale = 1 / np.hypot(1, standardised(terms[:, [0]] - terms[:, [1]])[:, 0])
    solved = np.linalg.pinv(terms * scale[:, None]) * scale
    weights = solved @ y
    errors = np.linalg.norm(solved * (y - terms @ weights), axis=1)
    # A prediction that is all but constant falls as the label that was left out rises.
    against = min(-weights[1], weights[0])
    return weights[0], min((weights[0] - 1 - _OVERSHOOT) / errors[0], against / errors[1])


def in_sample(
    table: Table, suspect: Suspect, names: Sequence[str], alpha: float
) -> Dependence | None:
    """A flexible model moves part of the way from an honest prediction to the row's own label.

    So the label lies further along that line. Beside a forecast that knows more than the features,
    their own prediction gets a weight of 0 or more; here it gets less.
    """
    frame, y, column = table.frame, suspect.form.values, suspect.prediction
    scored = table.data.split.held_out(frame.side) & frame[suspect.name].present
    if column is None or scored.sum() < _FEWEST_ROWS:
        return None
    # A model of noise follows no feature, but then the label overshoots it from the start.
    if not suspect.explained and suspect.strength * y.std() < _STEEP * column.std():
        return None
    basis, _ = additive_model(frame, names, y, suspect.values)
    left_out = y - residual(y, basis) / (1 - (basis**2).sum(axis=1)).clip(0.1)
    terms, known = np.column_stack([column, left_out, np.ones(len(y))]), frame[suspect.name].present
    on_scored, z = _overshoot(terms[scored], y[scored])
    # The training rows add evidence, if the column fits them no better.
    errors = np.abs(y - column)
    if on_scored > 1 and errors[scored].mean() < _AS_GOOD * errors[known].mean():
        z = max(z, _overshoot(terms[known], y[known])[1])
    if normal_tail(z) > alpha:
        return None
    account = (
        f"{suspect.name} looks like the prediction of a model that was fitted on the scored rows: "
        "it lies part of the way from what the other features predict to the row's own label "
        f"({z:.1f} standard errors)."
    )
    return Dependence(suspect.name, "warning", account, "in-sample prediction")


def _misses(matrix: np.ndarray, y: np.ndarray, columns: np.ndarray, steps: int) -> np.ndarray:
    """The share of each column outside the span of the label's first PLS components."""
    basis, left = np.zeros((len(y), 0)), y - y.mean()
    for _ in range(steps):
        component = residual(residual(matrix @ (matrix.T @ left), basis), basis)
        basis = np.column_stack([basis, component / (np.linalg.norm(component) + 1e-300)])
        left = residual(left, basis)
    return (residual(columns, basis) ** 2).mean(axis=0).clip(1e-12)


def components(table: Table, alpha: float, rng: Generator) -> Iterator[Dependence]:
    """PLS scores, and the LDA and regression scores that they converge to, are rebuilt.

    Null hypothesis: other labels for the scored rows would rebuild the column about as well.
    """
    frame, names, rows = table.frame, table.features, len(table.frame)
    steps = min(_STEPS, len(names) // 2, rows // 4)
    is_wide = len(names) > max(_COLUMNS_PER_ROW * rows, _STEPS) and not table.data.sampled
    best = max(table.suspects, key=lambda each: each.strength, default=None)
    if not is_wide or best is None or best.strength < _STRONG:
        return
    # Among fewer columns than rows, a component shows as a sum of the others.
    if (
        len(names) == len(table.names)
        and 2 * len(names) < rows
        and best.explained + 2 * len(names) / rows < 1
    ):
        return
    # Among more, it fits the label at least about as well as noise can.
    if not best.explained and 2 * best.strength**2 < len(names) / (len(names) + rows):
        return
    y, scored = best.form.values, table.data.split.held_out(frame.side)
    scaled = standardised(matrix := frame.matrix(names))
    # Components are among the columns that follow the label best, or were added last.
    ranked = np.argsort(-np.abs(y @ scaled), kind="stable")
    first = names.index(best.name)
    guesses = [
        guess[:count]
        for count in range(1, _MOST_COMPONENTS + 1)
        for guess in (ranked, np.arange(first, len(names)))
    ]
    tried = []
    for scale in (np.ones(len(names)), np.nan_to_num(np.nanstd(matrix, axis=0))):
        others = np.where(np.arange(len(names)) == first, 0, scale)
        if _misses(scaled * others, y, scaled[:, [first]], steps)[0] > _NEARLY:
            continue  # which spares an ordinary wide table the search
        for guess in dict.fromkeys(map(tuple, guesses)):
            weights = np.where(np.isin(np.arange(len(names)), guess), 0, scale)
            misses = _misses(scaled * weights, y, scaled[:, guess], steps)
            tried.append((float(misses.max().round(9)), -len(guess), guess, weights))
    if not tried:
        return
    miss, _, guess, weights = min(tried, key=lambda each: each[:2])
    inputs, columns = scaled * weights, scaled[:, guess]
    # Only what the column leaves of the label is redrawn, so its true signal stays.
    noise = residual(y - y.mean(), np.linalg.qr(columns)[0]) * scored
    redrawn = (y - 2 * noise * rng.integers(0, 2, rows) for _ in range(_REDRAWS))
    ratios = _misses(inputs, y, columns, steps) / np.min(
        [_misses(inputs, labels, columns, steps) for labels in redrawn], axis=0
    )
    half_free = (min(len(names) - len(guess), scored.sum()) - steps) / 2
    for index, ratio in zip(guess, ratios, strict=True):
        if ratio < _CLOSER and gamma_lower_tail(half_free, half_free * ratio) * len(tried) < alpha:
            account = (
                f"{names[index]} is a sum of the other features with weights fitted to the labels "
                "of all rows, as by PLS, LDA or a regression. Other labels for the scored rows do "
                "not rebuild it."
            )
            severity: Severity = "error" if miss < 1e-6 else "warning"
            yield Dependence(names[index], severity, account, "supervised component")
