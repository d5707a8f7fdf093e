"""Related rows in tables that are far larger than their sample, which is made small here."""

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE

from leakaudit import split
from leakaudit.commands.split import units
from leakaudit.dataset import reservoir
from tests.checks.related import dataset
from tests.tables import audit, raised, with_split

ROWS, SAMPLED = 60_000, 1500
RULES = ["oversampled-rows", "near-duplicates", "hidden-group"]


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(reservoir, "_MOST_ROWS", SAMPLED)
    monkeypatch.setattr(reservoir, "_FEWEST_ROWS", SAMPLED)


def strangers(rng, rows=ROWS, rarity=0):
    table = pd.DataFrame(rng.normal(size=(rows, 9)).round(4)).add_prefix("m")
    return table.assign(y=(0.6 * table.m2 + rng.logistic(size=rows) > rarity).astype(int))


def blurred(table, rng, spread):
    noise = rng.normal(0, spread, (len(table), 9)).round(4)
    return table + np.column_stack([noise, np.zeros(len(table))])


def jittered(rng):
    table = strangers(rng)
    return pd.concat([table, blurred(table[: ROWS // 15], rng, 0.005)])


def visits(rng):
    return blurred(pd.concat([strangers(rng, ROWS // 4)] * 4), rng, 0.08)


def oversampled(rng):
    table = strangers(rng, ROWS // 2, rarity=2)
    grown, y = SMOTE(random_state=0).fit_resample(table.drop(columns="y"), table.y)
    return grown.round(5).assign(y=y)


def shuffled(make, seed):
    rng = np.random.default_rng(seed)
    return with_split(make(rng).sample(frac=1, random_state=seed), rng)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("make", "rules"), [(oversampled, RULES[:1]), (jittered, RULES[1:2]), (visits, RULES[1:])]
)
def test_a_leak_between_rows_shows_at_any_size(make, rules, seed):
    assert raised(audit(shuffled(make, seed), *rules, seed=seed))[0][0] == "error"


@pytest.mark.parametrize("seed", range(2))
def test_strangers_pass(seed):
    assert raised(audit(shuffled(strangers, seed), *RULES, seed=seed)) == []


def test_synthetic_rows_are_scored_at_their_own_density():
    table = shuffled(oversampled, 0).drop(columns="split")
    (finding,) = audit(table, "oversampled-rows", impact=True).findings
    assert finding.severity == "error"
    assert finding.impact.leaky - finding.impact.honest > 0.1


def test_the_region_keeps_pairs_and_both_classes_beside_a_copy_of_the_label():
    table = visits(np.random.default_rng(0)).rename_axis("person").reset_index()
    table = table.assign(copy=table.y).sample(frac=1, random_state=0)
    with dataset(table, exclude="person") as data:
        assert data.sample["person"].distinct > 0.9 * SAMPLED > 1.5 * data.region["person"].distinct
        assert not {"copy", "person"} & {cut.name for cut in data.regions.cuts}


def test_split_ties_the_relatives_that_no_sample_held():
    table = jittered(np.random.default_rng(0))
    result = split(table, target="y", select="near-duplicates", impact=False)
    assert result.report.verdict == "pass"
    assert (result.table.groupby(level=0).split.nunique() > 1).sum() < 0.02 * ROWS / 15


def test_split_does_not_pass_by_tying_only_its_own_sample(monkeypatch):
    monkeypatch.setattr(units, "alike_rows", lambda whole, _, found, rng: found.codes(whole.rows))
    table = jittered(np.random.default_rng(0))
    report = split(table, target="y", select="near-duplicates", impact=False).report
    assert report.verdict == "fail"
