"""How likely two independent rows are to be as alike as a given pair.

Every approximation here errs towards a larger chance, since a small one is taken for proof.
"""

import math

import numpy as np

from leakaudit.stats.association import standardised
from leakaudit.stats.grouping import dense_codes, representatives, successive
from leakaudit.stats.tails import is_rare_count

MISSING = 1e150  # stands in for NaN, so that two missing values are equal and far from every value
_MOST_COLUMNS = 40
_OWN_VARIANCE = 0.12  # a column with less that the others do not explain may be derived from them
_EXACT_VARIANCE = 1e-4
_FINE_LEVELS = 20
_PAIRED_ROWS = 2000
_COMMON_RATIO = 20
_NEAR_MISSES = 5
_PROOF_SHARE = 0.05  # the margin for dependence that the model misses
_ENOUGH = 10  # with that margin, so many matches settle it; each count up to it is one test
_FALSE_SHARE = 0.1  # of the blamed matches, at most about this share are coincidences


def unexplained_columns(matrix: np.ndarray, order: np.ndarray, floor: float) -> np.ndarray:
    """Those columns in `order` of whose variance the earlier ones leave more than `floor`."""
    scaled = standardised(matrix[:, order])
    residual = scaled.T @ scaled / len(scaled)
    keep = residual.diagonal() == 0
    for at in range(len(order)):
        if residual[at, at] > floor:
            keep[at] = True
            residual -= np.outer(residual[at], residual[at] / residual[at, at])
    return order[keep]


def _underived(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The columns that are no sum or ratio of coarser ones, and do not just follow finer ones."""
    order = np.lexsort((codes.sum(axis=0), codes.max(axis=0)))
    values = np.where(values == MISSING, np.nan, values)
    order = unexplained_columns(values, order, _EXACT_VARIANCE)
    order = unexplained_columns(np.log(np.abs(values)), order, _EXACT_VARIANCE)
    return unexplained_columns(codes.astype(float), order[::-1], _OWN_VARIANCE)


def _implied_matches(codes: np.ndarray) -> np.ndarray:
    """Entry (a, b): of the pairs of rows that are equal in column a, the share equal in b.

    A value that is far more common than the rest, such as a default, says nothing of rare ones.
    """
    shares = np.zeros((codes.shape[1],) * 2)
    for column, key in enumerate(codes.T):
        counts = np.bincount(key)
        rare = np.flatnonzero(counts[key] <= _COMMON_RATIO * np.median(counts[counts > 0]))
        first, second = (rare[at] for at in successive(key[rare]))
        shares[column] = (codes[first] == codes[second]).sum(axis=0) / (len(first) + 1)
    return shares


def unseen_count(counts: np.ndarray) -> float:
    """How often a value that no other row shows was to be expected (Good-Turing), at most 1."""
    return min(1.0, (2 * int((counts == 2).sum()) + 1) / (int((counts == 1).sum()) + 1))


class Background:
    """Ordinary rows, against which a match is judged. Rows of one `family` may be copies."""

    def __init__(self, values: np.ndarray, family: np.ndarray) -> None:
        codes = np.array([dense_codes(column) for column in values.T]).T
        unrelated = representatives(dense_codes(family))[:_PAIRED_ROWS]
        self._columns = _underived(values[unrelated], codes[unrelated])
        self._fine = codes.max(axis=0)[self._columns] >= _FINE_LEVELS
        self._values = np.ascontiguousarray(values[:, self._columns].T)
        self._family = family
        self._unseen = np.array([unseen_count(np.bincount(codes[:, c])) for c in self._columns])
        self._implied = _implied_matches(codes[unrelated][:, self._columns])

    def log_chance(self, row: np.ndarray, slack: np.ndarray, family: int) -> float:
        """The chance that a row of another family lies within `slack` of `row` in each column."""
        row, slack = row[self._columns], slack[self._columns]
        strangers = self._family != family
        if not strangers.any() or not len(row):
            return 0.0
        close = (np.abs(self._values - row[:, None]) <= slack[:, None]) & strangers
        counts = close.sum(axis=1)
        shares = (counts + np.where(slack > 0, 1, self._unseen)) / (strangers.sum() + 1)
        shares[(counts == 0) & ((row == 0) | (row == MISSING))] = 1  # placeholders prove nothing
        rarest = np.argsort(shares, kind="stable")[:_MOST_COLUMNS]
        agree = close[rarest].astype(np.float32)
        logs = self._conditional_logs(agree, shares[rarest], self._implied[np.ix_(rarest, rarest)])
        loose = slack[rarest] > 0
        modelled = _any_slack(logs.sum(), int(loose.sum()), int((loose | self._fine[rarest]).sum()))
        # Rows that only just miss show dependence that no pair of columns does.
        misses = np.sort(logs.sum() - (logs @ agree)[strangers])[-_NEAR_MISSES:]
        return max(modelled, float(np.logaddexp.reduce(misses)) - math.log(strangers.sum()))

    @staticmethod
    def _conditional_logs(agree: np.ndarray, shares: np.ndarray, implied: np.ndarray) -> np.ndarray:
        """Each column's chance of agreeing, given whichever rarer column makes that likeliest."""
        both = agree @ agree.T
        given = (both + np.maximum(implied, shares)) / (both.diagonal()[:, None] + 1)
        return np.log(np.maximum(np.triu(given, 1).max(axis=0), shares))


def _any_slack(log_chance: float, loose: int, columns: int) -> float:
    """Allow for `loose` of the columns having been given whatever slack the pair needed."""
    if not loose or log_chance >= 0:
        return min(float(log_chance), 0.0)
    # The tail of a product of uniform variables, as in Fisher's method.
    terms = [i * math.log(-log_chance) - math.lgamma(i + 1) for i in range(loose)]
    choices = math.log(math.comb(columns, loose))
    return min(float(log_chance + np.logaddexp.reduce(terms)) + choices, 0.0)


def beyond_chance(log_chances: np.ndarray, pairs: float, alpha: float) -> tuple[np.ndarray, float]:
    """The matches that are too many for how rare they are, and how many chance would give.

    Among `pairs` pairs of rows, at most `pairs * p` matches with a chance below p are expected.
    """
    ordered = np.sort(log_chances)
    expected, counts = pairs * np.exp(ordered), np.arange(1, len(ordered) + 1)
    tried = counts[expected <= _PROOF_SHARE * counts][:_ENOUGH]
    if not any(is_rare_count(count, expected[count - 1], alpha / _ENOUGH) for count in tried):
        return np.zeros(len(ordered), bool), 0.0
    last = np.flatnonzero(expected <= _FALSE_SHARE * counts)[-1]
    return log_chances <= ordered[last], float(expected[last])
