import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from leakaudit.commands.split.dealing import deal
from leakaudit.commands.split.units import tied
from leakaudit.stats.grouping import dense_codes, determines


@pytest.mark.parametrize("edges", [0, 100, 400, 3000])
def test_units_are_the_connected_components(edges):
    first, second = np.random.default_rng(edges).integers(0, 800, (2, edges))
    graph = coo_array((np.ones(edges), (first, second)), shape=(800, 800))
    half = tied(np.arange(800), [(first[::2], second[::2])])
    units = tied(half, [(first[1::2], second[1::2])])
    assert (units == connected_components(graph, directed=False)[1]).all()


def test_any_units_are_dealt_whole_and_leave_no_side_empty():
    for seed in range(60):
        rng = np.random.default_rng(seed)
        units = dense_codes(rng.zipf(1.5, rng.integers(20, 200)) % rng.integers(3, 40))
        strata = dense_codes(rng.zipf(2, len(units)))
        shares = rng.dirichlet(np.ones(rng.integers(2, units.max() + 2)))
        sides = deal(units, strata, shares, seed)
        assert determines(units, sides)
        assert set(sides) == set(range(len(shares)))
