"""The edges of the diagnosis, and predictions that cannot be judged."""

import numpy as np
import pandas as pd
import pytest

from leakaudit.checks.overfit_gap.diagnosis import Scores, diagnose
from leakaudit.errors import InputError
from leakaudit.results import catalog
from leakaudit.stats.scores import DRAWS
from tests.tables import audit

RULE = "overfit-gap"


def auc(score, margin=0.01):
    """A score whose interval reaches about `margin` to each side."""
    draws = np.r_[score, score + np.linspace(-margin, margin, DRAWS)]
    return Scores(draws, np.full_like(draws, 0.5), rows=500)


@pytest.mark.parametrize(
    ("train", "held_out", "expected"),
    [
        pytest.param(auc(0.999, 0), auc(0.97), "good fit", id="many times a tiny error"),
        pytest.param(auc(0.6), auc(0.5), "underfitting", id="little learnt, and that lost"),
        pytest.param(auc(0.8), auc(0.72), "good fit", id="sure gap of modest size"),
        pytest.param(auc(0.95), auc(0.8), "overfitting", id="sure gap of great size"),
        pytest.param(auc(0.9), auc(0.6, 0.38), "inconclusive", id="great gap that is not sure"),
        pytest.param(auc(0.99), auc(0.4, 0.7), "overfitting", id="a few wild predictions"),
        pytest.param(auc(0.55), auc(0.55, 0.3), "underfitting", id="train settles it"),
        pytest.param(None, auc(0.55, 0.3), "inconclusive", id="no train to settle it"),
    ],
)
def test_diagnosis(train, held_out, expected):
    assert diagnose(train, held_out, catalog.rules()[RULE].thresholds) == expected


def predicted(classes=2):
    y = np.arange(100) % classes
    split = np.repeat(["train", "test"], 50)
    return pd.DataFrame({"y": y, "guess": 0.2 + 0.3 * y, "split": split})


@pytest.mark.parametrize(("low", "high"), [(0.2, 0.8), (-0.3, 0.3), (20, 80)])
def test_scores_are_cut_according_to_their_range(low, high):
    table = predicted().assign(guess=lambda table: np.where(table.y, high, low))
    (finding,) = audit(table, RULE, predictions="guess", metric="accuracy").findings
    assert finding.evidence["sides"]["held-out"]["score"] == 1


def test_one_score_cannot_stand_for_three_classes():
    with pytest.raises(InputError, match="must be classes"):
        audit(predicted(3), RULE, predictions="guess")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda t: t.drop(columns="split"), "no way to tell which rows"),
        (lambda t: t.assign(guess=t.guess.where(t.split == "train")), "no held-out row has both"),
        (lambda t: t.assign(y=t.y.where(t.split == "train", 1)), "only one label"),
    ],
)
def test_predictions_that_cannot_be_scored_are_skipped(change, reason):
    report = audit(change(predicted()), RULE, predictions="guess")
    (run,) = (run for run in report.rules if run.rule == RULE)
    assert run.status == "skipped"
    assert reason in run.reason
