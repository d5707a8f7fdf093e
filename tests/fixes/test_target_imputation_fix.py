import numpy as np
import pytest

from tests.fixes.pasting import held_out_score, pasted
from tests.tables import SEEDS, audit, loans, raised, with_split

RULE = "target-imputation"


def filled(table, name, missing, statistic):
    values = table[name].mask(missing)
    return values.fillna(values.groupby(table.y).transform(statistic))


def test_each_column_is_described_and_dropping_them_gives_the_honest_score():
    rng = np.random.default_rng(0)
    honest = with_split(loans(rng, 900), rng)
    table = honest.assign(a=rng.gamma(2, 9, 900) + honest.y, b=rng.gamma(2, 9, 900) + 3 * honest.y)
    for name, statistic in (("a", "mean"), ("b", "median")):
        table[name] = filled(table, name, rng.random(900) < 0.6, statistic)
    (finding,) = audit(table, RULE).findings
    assert "at its mean" in finding.evidence["accounts"]["a"]
    assert "near its median" in finding.evidence["accounts"]["b"]
    assert all(account in finding.message for account in finding.evidence["accounts"].values())
    fixed = pasted(finding, table)
    assert raised(audit(fixed, RULE)) == []
    assert held_out_score(fixed) == held_out_score(honest) < held_out_score(table) - 0.1


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("in_test", "severity"), [(0, "warning"), (0.06, "error")])
def test_held_out_rows_count_however_often_training_rows_are_filled(seed, in_test, severity):
    rng = np.random.default_rng(seed)
    table = with_split(loans(rng), rng)
    test = table.split == "test"
    missing = rng.random(len(table)) < np.where(test, in_test, 0.5)
    table["balance"] = filled(table, "balance", missing, "mean")
    (finding,) = audit(table, RULE).findings
    assert finding.severity == severity
    assert f"{missing.sum()} rows ({(missing & test).sum()} held out)" in finding.message
    assert "honest" not in finding.message
    assert "update after the outcome" in finding.message
