"""Whatever the table, `split` either refuses or keeps every promise."""

import numpy as np
import pandas as pd
import pytest

from leakaudit import split
from leakaudit.commands.split.allocation import NoSplitError


def awkward_case(rng):
    rows = int(rng.choice([4, 10, 60, 300]))
    table = pd.DataFrame({"x": rng.normal(size=rows), "y": np.arange(rows) % rng.choice([2, 7])})
    for name in ("a", "b", "t"):
        values = rng.integers(0, rng.choice([2, 10, 1000]), rows).astype(float)
        gaps = rng.random(rows) < rng.choice([0, 0.3])
        table[name] = np.where(gaps & (table.index > 0), np.nan, values)
    options = {"group": ["a", "b"][: rng.integers(3)]}
    options |= [{}, {"time": "t"}, {"time": "t", "horizon": 2}][rng.integers(3)]
    options |= [{}, {"test_size": rng.uniform(0.01, 0.99)}, {"folds": 3}][rng.integers(3)]
    return table, options


@pytest.mark.filterwarnings("error")
def test_groups_stay_whole_and_time_runs_forward():
    made = 0
    for seed in range(50):
        table, options = awkward_case(np.random.default_rng(seed))
        try:
            result = split(table, target="y", select="group-overlap", impact=False, **options)
        except NoSplitError:
            continue
        made += 1
        pd.testing.assert_frame_equal(result.table.drop(columns="split"), table)
        used = result.table[result.table.split != "purged"]
        assert used.split.nunique() == options.get("folds", 2), seed
        for name in options["group"]:
            assert (used.groupby(name).split.nunique() == 1).all(), seed
        if "time" not in options:
            assert len(used) == len(table), seed
            continue
        spans = used.groupby(used.split.replace({"train": "0", "test": "1"})).t
        gaps = (spans.min() - spans.max().shift())[1:]
        assert used.t.notna().all(), seed
        assert (gaps > options.get("horizon", 0)).all(), seed
    assert made > 20
