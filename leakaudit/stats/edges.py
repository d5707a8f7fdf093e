"""Where marked rows stop, along some values, and whether they thin out first.

Null hypothesis: their share falls smoothly, as a logistic curve in the values or in their ranks.
The alternative is a step, from one share to none but a few strays.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from leakaudit.stats.bands import changes, cross_table
from leakaudit.stats.hashing import uniform

_STRAYS = 0.02  # as a share of what the base rate would give
_WINDOWS = 40, 160, 640  # rows of each kind: a narrow one suits a share that drifts
_NEWTON_STEPS = 30


class Stop(NamedTuple):
    beyond: np.ndarray  # a mask of the range that marked rows keep out of
    beside: np.ndarray  # a mask of the rows just before it
    evidence: float  # the log likelihood ratio of a step to a smooth fall


def _running_gain(marked: np.ndarray, others: np.ndarray, rate: np.ndarray | float) -> np.ndarray:
    """The log likelihood ratio of strays to the base rate, summed along the last axis from 0."""
    gain = marked * np.log(_STRAYS) + others * np.log((1 - _STRAYS * rate) / (1 - rate))
    return np.concatenate([np.zeros((*gain.shape[:-1], 1)), gain.cumsum(axis=-1)], axis=-1)


def emptiest_run(marked: np.ndarray) -> np.ndarray:
    """For each row of a mask, the log likelihood ratio of its longest run with hardly a mark."""
    rate = marked.mean(axis=1, keepdims=True).clip(max=1 - 1 / marked.shape[1])
    total = _running_gain(marked, ~marked, rate)
    return (total - np.minimum.accumulate(total, axis=1)).max(axis=1)


def _flat_fit(counts: np.ndarray) -> float:
    totals = counts.sum(axis=0)
    return float(totals @ np.log(np.maximum(totals, 1) / max(totals.sum(), 1)))


def _logistic_fit(counts: np.ndarray, x: np.ndarray, enough: float) -> float:
    """The best log likelihood, or the first that is `enough`. `counts` is others and marked."""
    design = np.array([np.ones(len(x)), (x - x.mean()) / x.std()])
    sizes, slopes, best = counts.sum(axis=1), np.zeros(2), -np.inf
    for _ in range(_NEWTON_STEPS):
        logit = slopes @ design
        norm = np.logaddexp(0, logit)
        fit = float(counts[:, 1] @ logit - sizes @ norm)
        if fit >= enough or abs(fit - best) < 0.01:
            return fit
        best, share = max(fit, best), np.exp(logit - norm)
        curvature = (design * sizes * share * (1 - share)) @ design.T + 1e-12 * np.eye(2)
        slopes = slopes + np.linalg.solve(curvature, design @ (counts[:, 1] - sizes * share))
    return best


def _step_evidence(counts: np.ndarray, values: np.ndarray, edge: int, needed: float) -> float:
    """For levels of which the first `edge` are all but empty. Strays must not make the case."""
    sizes, without_strays = counts.sum(axis=1), counts.copy()
    without_strays[:edge, 1] = 0
    evidence = np.inf
    for table in (counts, without_strays):
        step = _flat_fit(table[:edge]) + _flat_fit(table[edge:])
        for x in (values, sizes.cumsum() - sizes / 2):
            evidence = min(evidence, step - _logistic_fit(table, x, step - needed))
            if evidence <= needed:
                return 0.0
    return evidence


def _windows(counts: np.ndarray, run: np.ndarray, rest: np.ndarray) -> Iterator[list[np.ndarray]]:
    """The levels on either side of an edge, each from the edge outwards, with about equal rows."""
    seen, empty = counts[rest].cumsum(axis=0), counts[run].sum(axis=1).cumsum()
    ends = np.searchsorted(seen.min(axis=1), _WINDOWS).clip(max=len(rest) - 1)
    for end in np.unique(ends) if len(rest) else ():
        yield [run[: np.searchsorted(empty, seen[end].sum()) + 1], rest[: end + 1]]


def abrupt_stop(values: np.ndarray, marked: np.ndarray, needed: float) -> Stop | None:
    """The emptiest range, if the evidence for a step at one of its ends is over `needed`."""
    if marked.all() or not marked.any():
        return None
    levels, codes = np.unique(values, return_inverse=True)
    counts = cross_table(codes, marked.astype(int))
    total = _running_gain(counts[:, 1], counts[:, 0], marked.mean())
    gains = total - np.minimum.accumulate(total)
    end = int(gains.argmax())
    if gains[end] <= needed:
        return None
    start, every = int(total[:end].argmin()), np.arange(len(levels))
    run = every[start:end]
    best = None
    for sides in ((run[::-1], every[end:]), (run, every[:start][::-1])):
        for empty, mixed in _windows(counts, *sides):
            window = np.concatenate([empty[::-1], mixed])
            if evidence := _step_evidence(counts[window], levels[window], len(empty), needed):
                beside = np.isin(codes, mixed)
                evidence *= _independent_share(codes[beside], marked[beside])
                if evidence > (best.evidence if best else needed):
                    best = Stop((codes >= start) & (codes < end), beside, evidence)
    return best


def _independent_share(codes: np.ndarray, marked: np.ndarray) -> float:
    """Rows of one entity share their value and their mark, so marks change less often."""
    ordered = marked[np.argsort(codes + uniform(np.arange(len(codes))))]
    return min(changes(ordered) / max(2 * len(marked) * marked.var(), 1), 1)
