import numpy as np
import pytest

from leakaudit.stats.grouping import dense_codes


@pytest.mark.parametrize(("reach", "kind"), [(100, np.int8), (900, np.int64), (2**62, np.int64)])
def test_codes_follow_the_order_of_the_values(reach, kind):
    keys = np.random.default_rng(0).integers(-reach, reach, 1000).astype(kind)
    assert dense_codes(keys).tolist() == np.searchsorted(np.unique(keys), keys).tolist()
