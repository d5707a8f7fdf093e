import numpy as np
import pytest
from numpy.random import default_rng

from leakaudit.stats.linkage import Linkage
from leakaudit.stats.neighbours import bounded_components

ROWS = np.arange(600)


@pytest.mark.parametrize("levels", [3, 40, 300])
@pytest.mark.parametrize("is_number", [False, True])
def test_strangers_have_even_odds_on_average(levels, is_number):
    codes = default_rng(0).integers(levels, size=600)
    odds = np.exp(
        Linkage([codes], [codes / codes.std() if is_number else None]).log_odds(ROWS, ROWS)
    )
    assert odds[~np.eye(600, dtype=bool)].mean() == pytest.approx(1, abs=0.35)


def test_a_rare_value_counts_for_more_and_a_missing_one_for_nothing():
    odds = Linkage([np.array([0, 0, -1, *[1] * 597])], [None]).log_odds(ROWS, ROWS)
    assert odds[0, 1] > odds[3, 4] > 0 > odds[0, 3]
    assert odds[0, 2] == odds[2, 3] == pytest.approx(0, abs=1e-6)


def test_a_column_that_relatives_do_not_keep_stops_counting():
    codes = default_rng(0).integers(20, size=600)
    linkage = Linkage([codes], [None])
    linkage.learn(ROWS[:300], ROWS[300:])
    assert np.abs(linkage.log_odds(ROWS, ROWS)).mean() < 0.15


def test_later_links_give_way_to_the_size_of_a_family():
    codes = bounded_components(5, np.array([0, 2, 1, 3]), np.array([1, 3, 2, 4]), most=3)
    assert codes.tolist() == [0, 0, 2, 2, 2]
