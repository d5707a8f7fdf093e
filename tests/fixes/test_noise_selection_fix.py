import numpy as np
import pandas as pd
import pytest

from tests.fixes.pasting import held_out_score, pasted
from tests.tables import audit, raised, with_split

RULE = "noise-selection"


def noise(task):
    rng = np.random.default_rng(0)
    raw = pd.DataFrame(rng.normal(size=(120, 1500))).add_prefix("g")
    y = np.arange(120) % 2 if task == "binary" else rng.normal(size=120)
    return raw, with_split(pd.DataFrame({"y": y}), rng, 0.5)


@pytest.mark.parametrize(("task", "chance"), [("binary", 0.5), ("numeric", 0)])
def test_choosing_on_the_training_rows_scores_as_chance_does(task, chance):
    raw, labels = noise(task)
    table = labels.join(raw[raw.corrwith(labels.y).abs().nlargest(30).index])
    (finding,) = audit(table, RULE).findings
    fixed = pasted(finding, table, raw=raw)
    assert fixed.shape == table.shape
    assert raised(audit(fixed, RULE)) == []
    assert held_out_score(fixed) < chance + 0.15 < held_out_score(table)


def test_a_choice_still_to_come_is_made_on_the_training_rows():
    raw, labels = noise("binary")
    raw = raw.iloc[:, :300]
    (finding,) = audit(labels.join(raw), RULE).findings
    fixed = pasted(finding, labels.join(raw), raw=raw)
    assert fixed.shape[1] == finding.evidence["columns_kept"] + 2
    assert held_out_score(fixed) < 0.65
