import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification

from tests.fixes.pasting import held_out_score, pasted
from tests.tables import SEEDS, audit, loans, raised, with_split

RULE = "target-proxy"


def test_dropping_the_proxies_gives_the_honest_score():
    rng = np.random.default_rng(0)
    honest = with_split(loans(rng, 600), rng)
    table = honest.assign(**{"it's": honest.y.map({0: "a", 1: "b"}), "b": 1 - honest.y})
    (finding,) = audit(table, RULE).findings
    fixed = pasted(finding, table)
    assert raised(audit(fixed, RULE)) == []
    assert held_out_score(fixed) == held_out_score(honest) < held_out_score(table) - 0.1


def test_each_column_has_its_own_account():
    rng = np.random.default_rng(0)
    table = loans(rng)
    table = table.assign(a=table.y + rng.random(len(table)), b=table.y + rng.random(len(table)))
    table["b"] *= rng.choice([-1, 1], len(table))
    (finding,) = audit(table, RULE).findings
    assert "A threshold on a" in finding.message
    assert "A range of b" in finding.message


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("apart", "rows"), [(2, 300), (3, 2000), (5, 600)])
def test_well_separated_classes_are_no_error(seed, apart, rows):
    shape = {"n_informative": 1 + seed % 2, "n_redundant": 0, "n_clusters_per_class": 1}
    x, y = make_classification(rows, 5, class_sep=apart, random_state=seed, **shape)
    assert audit(pd.DataFrame(x).add_prefix("x").assign(y=y), RULE).verdict == "pass"
