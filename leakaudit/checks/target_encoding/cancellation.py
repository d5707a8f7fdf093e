"""A column that saw the labels of related rows makes their residuals cancel.

Null hypothesis: given what they share, related rows are independent draws. Then no function of a
row is negatively correlated between them, whichever column it uses. If the column holds their mean,
or any other statistic of their labels, one row's excess is the others' shortfall.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leakaudit.checks.target_encoding.suspects import orthonormal, residual, tamed
from leakaudit.dataset import ColumnProfile, Dataset, Frame
from leakaudit.stats.linear import select_columns

_MOST_TERMS, _MOST_INTERACTIONS = 4, 20
_ONE_WAY_Z, _FALLING_Z = 3, 2.5
_FEWEST_PAIRS = 30  # a sum of fewer products is far from normal
_BATCH = 20_000


@dataclass(frozen=True)
class Pairs:
    """Positions of related rows, each pair once."""

    first: np.ndarray
    second: np.ndarray
    weight: np.ndarray


@dataclass(frozen=True)
class Fit:
    """What the other features leave of the label, and the column's prediction of that."""

    label: np.ndarray
    predicted: np.ndarray
    basis: np.ndarray  # of every term that was fitted


class Cancellation(NamedTuple):
    z: float  # in standard errors
    pairs: int  # those with a scored row
    is_mutual: bool  # False if the column knows only earlier labels, or those of other folds


def fitted(
    label: np.ndarray, column: ColumnProfile, basis: np.ndarray, features: np.ndarray
) -> Fit:
    """The column may be in any monotone form, or multiplied by a feature."""
    shapes = tamed(np.column_stack([column.values, column.ranks]))
    mixes = shapes[:, :, None] * features[:, None, :_MOST_INTERACTIONS].clip(-2, 2)
    terms = residual(np.hstack([shapes, shapes**2, mixes.reshape(len(label), -1)]), basis)
    left = residual(label, basis)
    terms /= np.maximum(terms.std(axis=0), 1e-6)
    own = orthonormal(terms[:, select_columns(terms, left, _MOST_TERMS) or [0]])
    return Fit(left, own @ (own.T @ left), np.hstack([basis, own]))


def clocks(data: Dataset, frame: Frame, names: Sequence[str]) -> list[np.ndarray]:
    """Orders in which the rows may have arisen."""
    names = [*filter(None, [data.roles.order]), *names]
    columns = (frame[name] for name in names if frame[name].kind == "date" or frame[name].is_whole)
    return [frame.time, frame.rows, *(column.values for column in columns)]


def cancellation(
    fit: Fit, pairs: Pairs, scored: np.ndarray, orders: Sequence[np.ndarray]
) -> Cancellation:
    kept = scored[pairs.first] | scored[pairs.second]
    i, j, weight = pairs.first[kept], pairs.second[kept], pairs.weight[kept]
    if len(i) < _FEWEST_PAIRS:
        return Cancellation(0, len(i), False)
    label, predicted = fit.label, fit.predicted
    miss = label - predicted
    # Any fit makes residuals cancel a little, by its hat matrix.
    batches = (slice(start, start + _BATCH) for start in range(0, len(i), _BATCH))
    hat = np.concatenate([np.einsum("ij,ij->i", fit.basis[i[b]], fit.basis[j[b]]) for b in batches])
    free = 1 - np.einsum("ij,ij->i", fit.basis, fit.basis).clip(max=0.9)

    def products(values: np.ndarray) -> np.ndarray:
        variance = values**2 / free
        return weight * (values[i] * values[j] + hat * (variance[i] + variance[j]) / 2)

    def covariance(terms: np.ndarray) -> float:
        """Between the pairs that share a row. Products of two residuals have none."""
        by_row = np.bincount(np.append(i, j), np.tile(terms, 2))
        return max(by_row @ by_row - 2 * terms @ terms, 1e-300)

    def z(terms: np.ndarray) -> float:
        return terms.sum() / np.sqrt(terms @ terms + covariance(terms))

    # Labels that compete by design cancel without the column, which is not to blame for that.
    together, by_design = products(miss), min(products(label).sum(), 0)
    # The column may know a training label or an earlier one. So of the two cross products, only
    # that of the scored or later label with the other row's prediction counts, and counts twice.
    swap = weight * (label[j] * predicted[i] - label[i] * predicted[j])
    by_side = scored[i] * 1.0 - scored[j]
    by_time = (np.nan_to_num(np.sign(order[i] - order[j])) for order in orders)
    one_way = [each for each in by_time if abs(z(each * swap * (by_side == 0))) > _ONE_WAY_Z]
    either_way = (np.where(by_side, by_side, sign * each) for each in one_way for sign in (1, -1))
    scores = []
    for direction in (by_side, *either_way):
        # An out-of-fold column knows the other row's label, but not its own row's.
        lead = (1 + direction) * label[i] - (1 - direction) * label[j]
        out_of_fold = max((weight * lead) @ (predicted[j] - predicted[i]), 0)
        terms = together + direction * swap
        variance = terms @ terms + covariance(direction * swap)
        scores.append((by_design - out_of_fold - terms.sum()) / np.sqrt(variance))
    falls = -z(weight * (label[i] - label[j]) * (predicted[i] - predicted[j]))
    return Cancellation(float(min(scores)), len(i), not one_way and falls < _FALLING_Z)
