"""Each Fix of late-feature removes the columns, and the score that they gave."""

import pytest

from tests.checks.test_late_feature import RULE, applications
from tests.fixes.pasting import held_out_score, pasted
from tests.tables import audit


@pytest.mark.parametrize("available", [{}, {"closed": "after-outcome"}, {"fee": "closed"}])
def test_the_late_columns_go(available):
    honest, wait = applications()
    honest["split"] = ["train"] * 280 + ["test"] * 120
    leaky = honest.assign(closed=(honest.applied + wait).where(honest.y == 1))
    if "fee" in available:
        leaky["fee"] = honest.rate.where(honest.y == 1)
    (finding,) = audit(leaky, RULE, time="applied", available=available).findings
    fixed = pasted(finding, leaky)
    assert not audit(fixed, RULE, time="applied").findings
    assert held_out_score(leaky) > 0.95 > held_out_score(fixed) == held_out_score(honest)


def test_each_date_has_its_own_count():
    table, wait = applications()
    paid = table.applied + wait
    table = table.assign(paid=paid, closed=paid.where(table.y == 1))
    (finding,) = audit(table, RULE, time="applied").findings
    assert f"400 of 400 rows (paid in 400 and closed in {table.y.sum()})" in finding.message
