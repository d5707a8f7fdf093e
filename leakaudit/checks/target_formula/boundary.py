"""A class label that is a threshold on a sum or product of a few columns, or its bands.

Honest classes can be separable too, but they thin out before they meet. A label made by a
threshold has rows crowding the boundary from both sides, with none across it.
"""

from collections.abc import Sequence

import numpy as np

from leakaudit.analysis.candidate import Thresholds
from leakaudit.analysis.screening import independent, mistyped, shortlist
from leakaudit.checks.target_formula.fitting import MOST_TERMS, leading_first
from leakaudit.checks.target_formula.terms import LOG, PLAIN, Formula, Pool, Sum, Term
from leakaudit.dataset import Dataset
from leakaudit.dataset.coverage import Coverage
from leakaudit.stats.association import label_columns, standardised, strongest_correlation
from leakaudit.stats.bands import ascending_classes, expected_crossings, guess_by_band
from leakaudit.stats.linear import joint_fit, logistic_margins, select_columns, separating_slopes
from leakaudit.stats.sampling import spaced

_FEWEST_ROWS = 80
_MOST_CLASSES = 12
_MOST_COLUMNS = 200
_MOST_FITTED = 4000
_COPY = 0.95  # a column that goes this closely with a class is a proxy, not a term
_SCREEN_ERROR = 0.17
_PROBE_STRAYS = 0.005
_STRAY_COST = 50
_CROSSINGS, _CROSSINGS_PER_TERM = 8, 3  # a fitted boundary can dodge a few rows for each term
_RETRIES = 3


def obstacle(y: np.ndarray) -> str:
    """Why no boundary can be proven from these labels; empty if one can."""
    if len(y) < _FEWEST_ROWS:
        return f"fewer than {_FEWEST_ROWS} different rows"
    return f"more than {_MOST_CLASSES} classes" if len(np.unique(y)) > _MOST_CLASSES else ""


def find(data: Dataset, pool: Pool, limits: Thresholds) -> Formula | None:
    frame = data.labelled
    y = frame.y[pool.probe]
    pool = pool.only(shortlist(data, pool.names, _MOST_COLUMNS, "for thresholds"))
    copies = strongest_correlation(pool.values.T, y, classes=True) >= _COPY
    pool = pool.without([name for name, copy in zip(pool.names, copies, strict=True) if copy])
    for form in (PLAIN, LOG):
        for _ in range(_RETRIES):
            terms, upper = _separating_terms(*pool.terms(form), y, data.coverage)
            if len(terms) != 1:
                break
            pool = pool.without(terms[0].columns)  # a threshold on one column is a proxy
        if len(terms) > 1 and (formula := _confirmed(data, terms, upper)):
            return formula
    return None


def _most_separable(scaled: np.ndarray, y: np.ndarray) -> np.ndarray | None:
    """The indicator of the class that a linear fit tells best from the rest, if it does so well."""
    indicators = label_columns(y, classes=True)
    rates = indicators.mean(axis=0)
    slopes = joint_fit(scaled, indicators - rates)
    if slopes is None:
        return indicators[:, 0]
    scores = scaled @ slopes
    means = [
        (scores * side).sum(axis=0) / side.sum(axis=0) for side in (indicators, 1 - indicators)
    ]
    wrong = (scores > (means[0] + means[1]) / 2) != indicators
    errors = (wrong / np.where(indicators, rates, 1 - rates)).mean(axis=0) / 2
    errors[indicators.sum(axis=0) < _CROSSINGS] = 1
    return indicators[:, errors.argmin()] if errors.min() <= _SCREEN_ERROR else None


def _mistyped(values: np.ndarray, upper: np.ndarray) -> np.ndarray:
    margin = logistic_margins(values, upper)
    return mistyped((margin > 0) != upper, np.abs(margin))


def _separating_terms(
    terms: Sequence[Term], values: np.ndarray, y: np.ndarray, coverage: Coverage
) -> tuple[list[Term], float]:
    """The fewest terms that part one class from the rest in the probe, and that class."""
    scaled = standardised(values)
    indicator = _most_separable(scaled, y) if terms else None
    if indicator is None:
        return [], 0
    chosen = select_columns(scaled, indicator - indicator.mean(), MOST_TERMS)
    if len(terms) <= min(MOST_TERMS, len(y) // 20):  # a linear fit overlooks the smaller terms
        chosen += [
            i for i in range(len(terms)) if i not in chosen and np.isfinite(values[:, i]).all()
        ]
    complete = ~np.isnan(values[:, chosen]).any(axis=1)
    values, upper = values[complete], indicator[complete] > 0
    if len(upper) < _FEWEST_ROWS:
        coverage.leave_out(f"Passed over thresholds with fewer than {_FEWEST_ROWS} complete rows.")
        return [], 0
    sound = ~_mistyped(values[:, chosen], upper)
    values, upper = values[sound], upper[sound]
    _, strays = separating_slopes(values[:, chosen], upper)
    if strays > _PROBE_STRAYS * len(upper):  # spares the fits on all rows
        return [], 0
    for index in reversed(list(chosen)):
        rest = [other for other in chosen if other != index]
        if rest and separating_slopes(values[:, rest], upper)[1] <= 2 * strays:
            chosen = rest
    order = leading_first([terms[i] for i in chosen], values[:, chosen], upper.astype(float))
    return [terms[chosen[index]] for index in order], y[indicator.argmax()]


def _candidate_slopes(values: np.ndarray, classes: np.ndarray, upper: float) -> list[np.ndarray]:
    """Fitted slopes, scaled so that the smallest is 1: rounded ones first."""
    slopes, _ = separating_slopes(values, classes == upper)
    ladder = ascending_classes(values @ slopes, classes)
    if len(ladder) > 2:  # one fit of all the cuts together: the same slopes, an offset for each
        rung = np.argsort(ladder)[np.searchsorted(np.sort(ladder), classes)]
        cuts = np.arange(1, len(ladder))
        near = [np.flatnonzero((rung == cut) | (rung == cut - 1)) for cut in cuts]
        rows, cut_of = np.concatenate(near), np.repeat(cuts, [len(each) for each in near])
        stacked = np.column_stack([values[rows], cut_of[:, None] == cuts[1:]])
        slopes = separating_slopes(stacked, rung[rows] >= cut_of)[0][: values.shape[1]]
    slopes = slopes / (np.abs(slopes).min() or 1) * (np.sign(slopes[0]) or 1)
    return [slopes.round(), (2 * slopes).round() / 2, slopes.round(1), slopes.round(2), slopes]


def _distinct_share(values: np.ndarray) -> float:
    """Rows that agree in fine measurements are one record, as after a join. Coarse terms tie."""
    distinct = len(np.unique(values, axis=0))
    finest = max(len(np.unique(column)) for column in values.T)
    return distinct / len(values) if 2 * finest >= distinct >= _FEWEST_ROWS else 1.0


def _confirmed(data: Dataset, terms: Sequence[Term], upper: float) -> Formula | None:
    frame = data.labelled
    values = np.column_stack([term.values(frame) for term in terms])
    known = ~np.isnan(values).any(axis=1)
    judged = int(known.sum())
    known[known] = (
        ~_mistyped(values[known], frame.y[known] == upper) if data.task == "binary" else True
    )
    values, classes = values[known], frame.y[known].astype(int)
    some = spaced(len(classes), _MOST_FITTED)
    # Any rule over flags is some weighted sum of them; only a plain count is a formula.
    has_flags = any(frame[term.columns[0]].distinct <= 2 for term in terms)
    counted = min(independent(frame).mean(), _distinct_share(values))
    for slopes in _candidate_slopes(values[some], classes[some], upper):
        score = (values @ slopes).round(9)
        right = guess_by_band(score, classes) == classes
        crossings = expected_crossings(score[right], classes[right]) if right.any() else 0
        surplus = crossings * counted - _STRAY_COST * (~right).sum()
        if surplus >= _CROSSINGS + _CROSSINGS_PER_TERM * len(terms) and not (
            has_flags and (np.abs(slopes) != 1).any()
        ):
            fit = Sum(tuple(terms), slopes)
            return _formula(data, fit, frame.rows[known][right], judged, crossings)
    return None


def _formula(data: Dataset, fit: Sum, rows: np.ndarray, judged: int, crossings: float) -> Formula:
    text = fit.as_product() if fit.terms[0].form == LOG else str(fit)
    among = "sampled rows" if data.sampled else "rows"
    among += "" if judged == len(data.labelled) else " where it was tested"
    how = "a threshold on" if data.task == "binary" else "a banding of"
    message = (
        f"{data.roles.target} is {how} {text} in {len(rows):,} of {judged:,} "
        f"{among}. "
        f"Bell-shaped classes this close would overlap in about {crossings:,.0f} rows."
    )
    return Formula("error", fit.columns, text, message, rows, fit.values)
