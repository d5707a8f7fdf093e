import numpy as np
import pytest

from leakaudit.stats.grouping import merged_codes
from leakaudit.stats.sampling import spaced, stratified


@pytest.mark.parametrize("count", [7, 100, 101, 1200])
def test_spaced_positions_cover_every_season(count):
    positions = spaced(count, 100)
    assert len(positions) == min(count, 100)
    assert (np.diff(positions) > 0).all()
    assert set(positions % 6) == set(range(6))


def test_a_rare_stratum_gets_its_quota_and_the_rest_their_lowest():
    priority, strata = np.arange(1000.0), (np.arange(1000) >= 970).astype(int)
    kept = np.flatnonzero(stratified(priority, 100, [strata], 20))
    assert kept.tolist() == [*range(100), *range(970, 990)]


def test_groupings_merge_through_chains():
    first, second = np.array([0, 0, 1, 2, 2, 3]), np.array([0, 1, 1, 2, 3, 4])
    assert merged_codes([first, second], 6).tolist() == [0, 0, 0, 1, 1, 2]
