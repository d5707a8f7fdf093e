"""Class rates with noise added, or computed before some rows were dropped.

No formula fits exactly, yet the code follows each category's rate far more closely than the
sampling noise of that rate allows any honest column to.
"""

import numpy as np

from leakaudit.checks.target_encoding.tally import Match, Tally
from leakaudit.stats.grouping import group_means
from leakaudit.stats.tails import gamma_lower_tail

_FEWEST_CATEGORIES = 40
_OF_ALL_NOISE, _OF_SCORED_NOISE = 0.2, 0.6  # the most that the misses may be, in variance
_SMALLEST_CHANCE = 1e-300


def noisy_rate(tally: Tally) -> Match | None:
    # Seasons cancel in the mean of an amount. Categories of one size may be matched sets or
    # periods of a panel. Such means vary far less than sampling noise would have them.
    if not tally.outcomes.is_indicator or tally.is_balanced:
        return None
    tested = (tally.scored > 0) & (tally.size > 1)
    mixed = int((tally.variance[tested] > 0).sum())
    if mixed < _FEWEST_CATEGORIES:
        return None
    size = tally.size[tested]
    code = group_means(tally.category, tally.row_codes)
    if np.var(tally.row_codes - code[tally.category]) > _OF_ALL_NOISE * tally.variance.mean():
        return None  # a copy of the label has the right rates too
    miss = (code - tally.mean)[tested]
    seen, of_row = (size * miss**2).sum(), tally.variance[tested] * size / (size - 1)
    of_scored = (of_row * tally.scored[tested] / size).sum()
    if seen > min(_OF_ALL_NOISE * of_row.sum(), _OF_SCORED_NOISE * of_scored):
        return None
    # Half the degrees of freedom, since the categories' noises differ in size.
    chance = gamma_lower_tail(mixed / 4, mixed / 4 * seen / of_scored)
    everywhere = np.ones(len(tally.category), bool)
    recipe = f"very nearly the mean {tally.outcomes.form}"
    neg_log_p = -float(np.log(max(chance, _SMALLEST_CHANCE)))
    return Match(recipe, neg_log_p, everywhere, tally.size[tally.category], row_by_row=False)
