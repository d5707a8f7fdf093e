import numpy as np
import pytest

from tests.fixes.pasting import held_out_score, pasted
from tests.tables import audit, loans, raised, with_split

RULE = "target-formula"


@pytest.mark.parametrize("terms", [1, 2])
def test_dropping_the_terms_gives_the_honest_score(terms):
    rng = np.random.default_rng(0)
    honest = with_split(loans(rng, 500, "numeric"), rng)
    fee = rng.normal(0, 5, len(honest))
    table = honest.assign(net=honest.y - fee, fee=fee) if terms > 1 else honest.eval("net = 2 * y")
    (finding,) = audit(table, RULE).findings
    fixed = pasted(finding, table)
    assert raised(audit(fixed, RULE)) == []
    assert held_out_score(fixed) == held_out_score(honest) < held_out_score(table) - 0.3
