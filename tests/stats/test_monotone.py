import numpy as np

from leakaudit.stats.monotone import monotone_pairs, one_way_share


def test_one_way_share_ignores_pauses_and_gaps():
    assert one_way_share(np.array([5, 4, 4, np.nan, 3, 2, 6])) == 0.75


def test_monotone_pairs_allow_ties_and_count_repeats_once():
    x, y = np.array([1.0, 1, 1, 2, 3, 4]), np.array([9.0, 9, 8, 8, 20, 1])
    assert monotone_pairs(x, y) == (4, 5)
