import numpy as np

from leakaudit.commands.split.dealing import deal
from leakaudit.stats.grouping import dense_codes, determines


def test_any_units_are_dealt_whole_and_leave_no_side_empty():
    for seed in range(60):
        rng = np.random.default_rng(seed)
        units = dense_codes(rng.zipf(1.5, rng.integers(20, 200)) % rng.integers(3, 40))
        strata = dense_codes(rng.zipf(2, len(units)))
        shares = rng.dirichlet(np.ones(rng.integers(2, units.max() + 2)))
        sides = deal(units, strata, shares, seed)
        assert determines(units, sides)
        assert set(sides) == set(range(len(shares)))
