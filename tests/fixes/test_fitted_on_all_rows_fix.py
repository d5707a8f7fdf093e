import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSRegression
from sklearn.preprocessing import StandardScaler

from tests.fixes.pasting import held_out_score, pasted
from tests.tables import audit, raised, with_split

RULE = "fitted-on-all-rows"


def test_supervised_components_are_described_and_refitted_from_the_raw_columns():
    rng = np.random.default_rng(0)
    raw, y = pd.DataFrame(rng.normal(size=(200, 1000))), np.arange(200) % 2
    step = PLSRegression(3)
    table = pd.DataFrame(step.fit(raw, y).transform(raw)).add_prefix("c").assign(y=y)
    table = with_split(table, rng, 0.5)
    (finding,) = audit(table, RULE).findings
    assert "a mean of exactly 0 and no correlation" in finding.message
    assert "cannot show whether it read labels or later rows" in finding.message
    assert "PCA" not in finding.message
    fixed = pasted(finding, table, raw=raw, step=step)
    assert raised(audit(fixed, RULE)) == []
    assert held_out_score(fixed) < 0.65 < 0.9 < held_out_score(table)


def test_too_many_columns_to_print_are_asked_for():
    rng = np.random.default_rng(0)
    raw = pd.DataFrame(rng.gamma(2, size=(200, 25))).add_prefix("x")
    table = with_split(((raw - raw.mean()) / raw.std()).assign(y=np.arange(200) % 2), rng)
    (finding,) = audit(table, RULE).findings
    fixed = pasted(finding, table, raw=raw, step=StandardScaler(), columns=[*finding.columns])
    assert raised(audit(fixed, RULE)) == []
