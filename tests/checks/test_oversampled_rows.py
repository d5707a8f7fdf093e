import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import ADASYN, SMOTE, SMOTENC, BorderlineSMOTE, RandomOverSampler
from numpy.random import default_rng

from tests.checks.related import customers, findings, verdicts
from tests.tables import SEEDS, audit, loans, raised, with_split

OVERSAMPLED = [("error", "oversampled-rows")]
CATEGORIES = ["purpose", "branch"]


def imbalanced(rng, classes=2, dropped=CATEGORIES):
    y = np.where(rng.random(900) < 0.1 * classes, rng.integers(1, classes, 900), 0)
    return loans(rng, 900).drop(columns=dropped).assign(age=rng.normal(40, 9, 900).round(2), y=y)


def resampled(sampler, table):
    features, y = sampler.set_params(random_state=0).fit_resample(table.drop(columns="y"), table.y)
    return features.assign(y=y)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("sampler", [SMOTE, ADASYN, BorderlineSMOTE, RandomOverSampler])
def test_fails_before_the_split_and_passes_after_it(sampler, seed):
    rng = default_rng(seed)
    table = imbalanced(rng)
    assert verdicts(with_split(resampled(sampler(), table), rng)) == OVERSAMPLED
    train = resampled(sampler(), table[:600]).assign(split="train")
    assert verdicts(pd.concat([train, table[600:].assign(split="test")])) == []


def test_survives_rounding_and_scaling():
    rng = default_rng(0)
    table = resampled(SMOTE(), imbalanced(rng)).round(2)
    scaled = ((table - table.mean()) / table.std()).assign(y=table.y)
    assert verdicts(with_split(table, rng)) == OVERSAMPLED
    assert verdicts(with_split(scaled, rng)) == OVERSAMPLED


def test_several_classes_with_categories():
    rng = default_rng(0)
    table = resampled(SMOTENC(CATEGORIES), imbalanced(rng, classes=3, dropped=[]))
    (finding,) = findings(with_split(table, rng))
    assert set(table.y[list(finding.offenders.rows)]) == {1, 2}


def test_the_honest_score_on_a_random_label_is_near_chance():
    rng = default_rng(0)
    (finding,) = findings(with_split(resampled(SMOTE(), imbalanced(rng)), rng), impact=True)
    assert finding.impact.leaky > 0.8
    assert finding.impact.honest < 0.65


def test_a_grid_passes():
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, 12)] * 3), axis=-1).reshape(-1, 3)
    table = pd.DataFrame(grid).add_prefix("x").assign(y=grid.sum(axis=1) > 2)
    assert verdicts(with_split(table, default_rng(0))) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_columns_in_proportion_pass(seed):
    rng = default_rng(seed)
    weight, stratum = rng.gamma(3, size=1500), rng.integers(60, size=1500)
    table = pd.DataFrame({"weight": weight, "scaled": 0.37 * weight, "stratum": stratum})
    assert verdicts(with_split(table.assign(y=rng.random(1500) < 0.04), rng)) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_a_column_that_follows_from_others_in_most_rows_lines_nothing_up(seed):
    rng = default_rng(seed)
    entry, stay = rng.integers(730, 1140, 460), rng.integers(0, 138, 460)
    leave = entry + stay + 60 * (rng.random(460) < 0.02)
    table = pd.DataFrame({"entry": entry, "stay": stay, "exit": leave, "y": rng.random(460) < 0.2})
    assert audit(with_split(table, rng), "oversampled-rows").verdict == "pass"


@pytest.mark.parametrize(
    ("seed", "dummies"), [(0, {"dtype": bool}), (1, {"dtype": int, "drop_first": True}), (2, None)]
)
def test_smote_in_categories_and_whole_numbers(seed, dummies):
    rng = default_rng(seed)
    table = customers(rng, 1200, rate=0.15 if dummies else 0.3)
    sampler = SMOTE() if dummies else SMOTENC([f"c{i}" for i in range(6)])
    table = pd.get_dummies(table, **dummies) if dummies else table
    for leaky in (with_split(resampled(sampler, table), rng), resampled(sampler, table)):
        assert raised(audit(leaky, "oversampled-rows")) == [("error", "oversampled-rows", ())]
    train = resampled(sampler, table[:800]).assign(split="train")
    assert verdicts(pd.concat([train, table[800:].assign(split="test")])) == []


def test_knots_are_thinned_out_for_an_honest_score():
    rng = default_rng(0)
    table = resampled(SMOTE(), pd.get_dummies(customers(rng, rate=0.15)))
    (finding,) = audit(with_split(table, rng), "oversampled-rows", impact=True).findings
    assert finding.impact.honest < finding.impact.leaky - 0.1
