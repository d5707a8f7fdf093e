import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng
from sklearn.ensemble import RandomForestClassifier

from tests.fixes.pasting import held_out_score, pasted, snippets
from tests.tables import SEEDS, audit, loans, with_split

RULE = "split-shift"
INPUTS = ["amount", "rate", "months", "balance"]


def stacked(table, model):
    train = table[table.split == "train"]
    return table.assign(score=model.fit(train[INPUTS], train.y).predict_proba(table[INPUTS])[:, 1])


def cut(table):
    return table.assign(split=np.where(np.arange(len(table)) < 700, "train", "test"))


@pytest.mark.parametrize(("seed", "group"), [(0, []), (1, []), (2, ["client"])])
def test_in_sample_predictions_are_made_out_of_fold(seed, group):
    rng, model = default_rng(seed), RandomForestClassifier(15, random_state=0)
    honest = with_split(loans(rng, 1200), rng).assign(**dict.fromkeys(group, rng.permutation(1200)))
    table = stacked(honest, model)
    (finding,) = audit(table, RULE, group=group).findings
    assert ("GroupKFold" in finding.fix) == bool(group)
    fixed = pasted(finding, table, model=model, inputs=INPUTS)
    assert audit(fixed, RULE, group=group).findings == ()
    assert fixed.split.equals(table.split)
    assert held_out_score(fixed) == pytest.approx(held_out_score(honest), abs=0.05)


def test_in_sample_predictions_over_time_get_no_shuffled_folds():
    table = stacked(cut(loans(default_rng(0), 1200)), RandomForestClassifier(15, random_state=0))
    table["day"] = np.arange(1200)
    (finding,) = audit(table, RULE, time="day").findings
    assert "earlier rows" in finding.fix
    assert audit(pasted(finding, table), RULE, time="day").findings == ()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("by", ["y", "rate"])
def test_a_sorted_file_is_split_again_with_its_groups_whole(seed, by):
    table = cut(loans(default_rng(seed), 1000, "numeric").sort_values(by, ignore_index=True))
    table["client"] = table.index // 2
    finding = audit(table, RULE, group="client").findings[0]
    assert "--group client" in snippets(finding)[0]
    if not seed:
        assert audit(pasted(finding, table), RULE, "group-overlap", group="client").findings == ()


@pytest.mark.parametrize(
    ("when", "options"),
    [
        (np.arange(1000), {"time": "when"}),
        (np.arange(1000) % 7, {"series": "when"}),
        (pd.date_range("2020", periods=1000), {}),
        (pd.date_range("2020", periods=250).repeat(4)[::-1], {}),
        (np.where(np.arange(1000) < 700, 2019, 2020) - 2 * (np.arange(1000) % 2), {}),
    ],
)
def test_rows_in_time_are_not_split_again(when, options):
    table = cut(loans(default_rng(0), 1000)).assign(when=when)
    table["rate"] += 6 * (table.split == "test")
    (finding,) = audit(table, RULE, **options).findings
    assert snippets(finding) == []
