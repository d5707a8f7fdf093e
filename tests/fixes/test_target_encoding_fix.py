import numpy as np
import pandas as pd
import pytest

from tests.fixes.pasting import held_out_score, pasted
from tests.tables import audit, loans, raised, with_split

RULE = "target-encoding"


def shops():
    rng = np.random.default_rng(0)
    keys = {key: rng.integers(0, 300, 900).astype(str) for key in ("shop", "agent")}
    return with_split(loans(rng, 900).assign(**keys), rng)


def test_each_code_is_described_and_dropping_them_gives_the_honest_score():
    honest = shops()
    by_agent = honest.groupby("agent").y
    smoothed = (by_agent.transform("sum") + 5 * honest.y.mean()) / (by_agent.transform("size") + 5)
    table = honest.assign(a=honest.groupby("shop").y.transform("mean"), b=smoothed)
    (finding,) = audit(table, RULE).findings
    assert "a is the mean label of each shop" in finding.message
    assert "b is the smoothed mean label (m = 5) of each agent" in finding.message
    fixed = pasted(finding, table)
    assert raised(audit(fixed, RULE)) == []
    assert held_out_score(fixed) == held_out_score(honest) < held_out_score(table) - 0.1


def test_a_time_series_is_told_to_use_earlier_labels():
    table = shops().assign(day=pd.date_range("2020", periods=900))
    table["code"] = table.groupby("shop").y.transform("mean")
    (finding,) = audit(table, RULE, time="day").findings
    assert "already known" in finding.fix
    assert "TargetEncoder" not in finding.fix


@pytest.mark.filterwarnings("error")
def test_a_code_on_test_rows_only_is_scored_without_a_warning():
    table = shops()
    table["code"] = table[table.split == "test"].groupby("shop").y.transform("mean")
    (finding,) = audit(table, RULE, impact=True).findings
    assert finding.columns == ("code",)


@pytest.mark.parametrize("severity", ["error", "warning"])
def test_a_column_that_no_formula_rebuilds_is_dropped(severity):
    honest = shops()
    by_shop = honest.groupby("shop").y
    mixed = by_shop.transform("mean") * honest.rate
    table = honest.assign(code=mixed if severity == "error" else by_shop.transform("sum"))
    (finding,) = audit(table if severity == "error" else table.drop(columns="shop"), RULE).findings
    assert finding.severity == severity
    assert ("leakaudit probe" in finding.fix) == (severity == "warning")
    assert pasted(finding, table).equals(honest)
