"""The rules about a model's predictions and score, whose Fix is to fit or score it again."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from tests.tables import SEEDS, audit, loans, raised, with_split

NUMBERS = ["amount", "rate", "months", "balance"]


def judged(table, model, fitted):
    x = (table[NUMBERS] - table[NUMBERS].mean()) / table[NUMBERS].std()
    guess = model.fit(x[fitted], table.y[fitted]).predict_proba(x)[:, 1]
    (finding,) = audit(table.assign(guess=guess), "overfit-gap", predictions="guess").findings
    return finding, finding.evidence["sides"]["held-out"]["score"]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("leaf", [1, 3])
def test_predictions_fitted_on_all_rows_are_to_be_made_again(seed, leaf):
    rng = np.random.default_rng(seed)
    table = with_split(loans(rng), rng)
    forest = RandomForestClassifier(20, min_samples_leaf=leaf, random_state=0)
    finding, inflated = judged(table, forest, table.y >= 0)
    assert (finding.severity, finding.evidence["diagnosis"]) == ("warning", "too good")
    assert "fit it on the training rows alone" in finding.fix

    finding, honest = judged(table, LogisticRegression(), table.split == "train")
    assert (finding.severity, finding.evidence["diagnosis"]) == ("info", "good fit")
    assert "Check that no held-out row was used" in finding.fix
    assert honest < 0.8 < 0.9 < inflated


@pytest.mark.parametrize("seed", SEEDS)
def test_the_best_of_many_models_is_to_be_scored_on_fresh_rows(seed):
    rng = np.random.default_rng(seed)
    table, fresh = (loans(rng, rows).assign(y=rng.integers(2, size=rows)) for rows in (300, 3000))
    table = with_split(table, rng)
    test = table[table.split == "test"]
    tries = rng.normal(size=(50, 4)) / table[NUMBERS].std().to_numpy()
    scores = [roc_auc_score(test.y, test[NUMBERS] @ weights) for weights in tries]
    report = audit(table, "winners-curse", reported_score=max(scores), models_tried=50)
    assert raised(report) == [("error", "winners-curse", ())]
    assert "on fresh rows" in report.findings[0].fix
    again = roc_auc_score(fresh.y, fresh[NUMBERS] @ tries[np.argmax(scores)])
    assert again == pytest.approx(0.5, abs=0.03) and again < max(scores)
