"""Encoders with any formula: the code orders the categories exactly as their mean label does.

Ranks, rescaled means and unsmoothed odds do so across all categories. Smoothed codes do so among
categories of one size. An honest column keeps that order only where the gaps between the means
are wide against their noise, so only narrow gaps count as evidence.
"""

import math
from collections.abc import Iterator

import numpy as np

from leakaudit.checks.target_encoding.tally import Match, Tally
from leakaudit.dataset.label import MISTYPED_SHARE
from leakaudit.stats.grouping import dense_codes
from leakaudit.stats.monotone import is_mostly_sorted

_STRAY_SHARE = 0.05  # of the categories


def _log_arrangements(strata: np.ndarray, values: np.ndarray) -> float:
    """The log of how many ways there are to order the values within their strata."""
    cells = dense_codes(strata * len(values) + dense_codes(values))
    return sum(
        sign * count * math.lgamma(size + 1)
        for sign, codes in ((1, strata), (-1, cells))
        for size, count in zip(*np.unique(np.bincount(codes), return_counts=True), strict=True)
    )


def _neg_log_p(tally: Tally, code: np.ndarray, strata: np.ndarray) -> float:
    """0 unless the mean never falls as the code rises within a stratum, a few mistakes aside."""
    mean = np.round(tally.mean / np.abs(tally.mean).max(), 12) * np.abs(tally.mean).max()
    order = np.lexsort((mean, code, strata))

    def falls() -> np.ndarray:
        return np.flatnonzero((np.diff(strata[order]) == 0) & (np.diff(mean[order]) < 0))

    # A mistyped label moves one category, which is on one side of a fall or the other.
    strays = falls()
    if len(strays) > min(MISTYPED_SHARE * len(tally.category), _STRAY_SHARE * len(order)):
        return 0
    order = np.delete(order, np.append(strays, strays + 1))
    if len(falls()):
        return 0
    mean, code, strata = mean[order], code[order], strata[order]
    same_stratum = strata[1:] == strata[:-1]
    # A category keeps its code while its mean stays between the codes below and above.
    starts = np.append(True, ~same_stratum | (code[1:] != code[:-1]))
    cell = np.cumsum(starts) - 1
    below = np.append(-np.inf, np.where(same_stratum, mean[:-1], -np.inf))[starts]
    above = np.append(np.where(same_stratum, mean[1:], np.inf), np.inf)[np.append(starts[1:], True)]
    grid = tally.outcomes.step / tally.size
    room = np.full(len(grid), np.inf)
    room[order] = (above - below)[cell]
    chance = tally.chance_within(np.maximum(room - grid, grid)).clip(1e-3)
    by_noise = -np.log(chance).sum() / 2  # each gap is shared by two categories
    evidence = min(by_noise, _log_arrangements(strata, mean), _log_arrangements(strata, code))
    return max(evidence - 2 * len(strays) * math.log(len(grid)), 0)


def _could_be_trend(tally: Tally) -> bool:
    """In a panel every period holds the same units, so its mean moves far less than noise would.

    Periods show as codes that run one way through the rows, or as keyless codes of equal size.
    """
    return is_mostly_sorted(tally.row_codes) or (tally.is_balanced and not tally.keyed)


def orderings(tally: Tally) -> Iterator[Match]:
    if _could_be_trend(tally):
        return
    form = tally.outcomes.form
    ways = {f"a rank or rescaling of the mean {form}": np.zeros(len(tally.size), int)}
    if tally.keyed:
        ways[f"a smoothed function of the mean {form}"] = tally.size
    ranks = dense_codes(tally.code)
    rising = (ranks - ranks.mean()) @ dense_codes(tally.mean) > 0
    for recipe, strata in ways.items():
        if neg_log_p := _neg_log_p(tally, tally.code if rising else -tally.code, strata):
            everywhere = np.ones(len(tally.category), bool)
            sizes = tally.unpooled_size()[tally.category]
            yield Match(recipe, neg_log_p, everywhere, sizes, row_by_row=False)
