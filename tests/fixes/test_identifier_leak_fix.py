import numpy as np

from tests.fixes.pasting import held_out_score, pasted
from tests.tables import audit, loans, raised, with_split

RULE = "identifier-leak"


def test_each_id_is_described_and_dropping_them_gives_the_honest_score():
    rng = np.random.default_rng(0)
    honest = with_split(loans(rng, 600), rng).sort_values("y", ignore_index=True)
    serials = rng.permutation(len(honest))
    codes = [f"{'AB'[y]}{serial:04}" for y, serial in zip(honest.y, serials, strict=True)]
    table = honest.assign(row=np.arange(len(honest)), code=codes)
    (finding,) = audit(table, RULE).findings
    assert "row counts the rows" in finding.message
    assert "code looks like an id" in finding.message
    assert "harmless" not in finding.message
    fixed = pasted(finding, table)
    assert raised(audit(fixed, RULE)) == []
    assert held_out_score(fixed) == held_out_score(honest) < held_out_score(table) - 0.1
