"""A category's highest or lowest label.

Null hypothesis: the column is an honest bound, such as a capacity, which rows reach by chance. Some
small categories then never reach it, whereas every category reaches its own maximum.
"""

from collections.abc import Iterator

import numpy as np

from leakaudit.checks.target_encoding.tally import Match, Tally
from leakaudit.stats.grouping import representatives

_MOST, _MATCHED_SHARE = 0.75, 0.9
_MISS_RATE = 0.02  # as for the other formulas
_LEAST_REACHED = 0.2  # some categories reach an honest bound far more often than others
_FEWEST_DECIDED = 5


def extremes(tally: Tally, tolerance: float) -> Iterator[Match]:
    labels, category, size = tally.outcomes.values, tally.category, tally.size
    reaches = np.abs(labels - tally.row_codes) <= tolerance
    reached = np.bincount(category, reaches)
    # The last place in a race is the number of runners, and growth starts at its baseline.
    at_start = (reaches[representatives(category)] & (reached == 1))[size > 1]
    if (tally.code == size).mean() > _MOST or at_start.sum() >= _MOST * len(at_start):
        return
    by_training = np.bincount(category, reaches & ~tally.scored_rows) > 0
    is_mixed = tally.variance > 0
    for name, sign in (("highest", 1), ("lowest", -1)):
        exceeded = np.bincount(category, sign * (labels - tally.row_codes) > tolerance) > 0
        hit = (reached > 0) & ~exceeded
        # Under a bound at the far end of the label's range, a row has no choice.
        is_open = sign * tally.code > (sign * labels).min() + tolerance
        # A code of the training rows misses where scored rows decide it.
        decided = (hit & is_open & is_mixed & ~by_training).sum()
        if decided < _FEWEST_DECIDED or decided < _MOST * (decided + exceeded.sum()):
            continue
        # Equal values prove little: an event that is censored has the time of the follow-up.
        if hit[is_mixed].mean() < _MATCHED_SHARE or hit[category].mean() < _MATCHED_SHARE:
            continue
        # A constant fits as well where each race has its winner.
        if (tally.code == np.median(tally.code)).mean() > 1 - 2 * (~hit).mean() - _MISS_RATE:
            continue
        # How often a row reaches the bound when another of its category does.
        again, others = (reached * is_open) @ (reached - 1), (reached * is_open) @ (size - 1)
        rate = max((again + 1) / (others + 1), _LEAST_REACHED)
        if not tally.keyed and (reached[is_open & (size > 1)] > 1).mean() > _LEAST_REACHED:
            continue  # rows that share a value because they were cut off at it
        chance = (1 - (1 - rate) ** size).clip(max=1 - _MISS_RATE)
        odds = np.where(reached > 0, (1 - _MISS_RATE) / chance, _MISS_RATE / (1 - chance))
        # Without a key, a row that was cut off at a value of its own looks like a category.
        counted = is_open & (is_mixed | tally.keyed)
        recipe = f"the {name} {tally.outcomes.form}"
        sizes = tally.unpooled_size()[category]
        yield Match(recipe, float(np.log(odds[counted]).sum()), hit[category], sizes)
