"""Which of two classes F1 and average precision are about."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, f1_score

from leakaudit import InputError
from tests.tables import audit, loans, with_split


def scored(rare, common):
    """A table, and a mask of its rare class. `guess` is that class's probability."""
    rng = np.random.default_rng(0)
    is_rare = rng.random(1500) < 0.15
    guess = 1 / (1 + np.exp(1 - 1.5 * is_rare + rng.normal(size=1500)))
    table = with_split(loans(rng), rng).assign(y=np.where(is_rare, rare, common), guess=guess)
    return table, is_rare


@pytest.mark.parametrize(
    ("rare", "common", "positive", "is_the_rare"),
    [
        ("fraud", "legit", None, True),
        ("spam", "ham", None, True),
        ("fraud", "legit", "Legit", False),
        (1, 2, None, True),
        (1, 0, None, True),
        (0, 1, None, False),
        (-1, 1, None, False),
        ("no", "yes", None, False),
        ("no", "yes", "no", True),
        (False, True, False, True),
        (0, 1, 0, True),
    ],
)
def test_f1_is_that_of_the_positive_class(rare, common, positive, is_the_rare):
    table, is_rare = scored(rare, common)
    chosen = table.guess > 0.5
    table["guess"] = np.where(chosen, rare, common)
    options = {"predictions": "guess", "metric": "f1", "positive": positive}
    (finding,) = audit(table, "overfit-gap", **options).findings
    test = table.split == "test"
    expected = f1_score(is_rare[test], chosen[test], pos_label=is_the_rare)
    assert finding.evidence["sides"]["held-out"]["score"] == pytest.approx(expected)


@pytest.mark.parametrize(("rare", "common"), [("fraud", "legit"), (1, 2)])
def test_average_precision_is_that_of_the_rare_class(rare, common):
    table, is_rare = scored(rare, common)
    options = {"predictions": "guess", "metric": "average_precision"}
    (finding,) = audit(table, "overfit-gap", **options).findings
    test = table.split == "test"
    expected = average_precision_score(is_rare[test], table.guess[test])
    assert finding.evidence["sides"]["held-out"]["score"] == pytest.approx(expected)


def test_luck_is_that_of_the_positive_class():
    table = scored("fraud", "legit")[0]
    claim = {"metric": "f1", "reported_score": 0.5, "models_tried": 5}
    assert audit(table, "winners-curse", **claim).verdict == "pass"
    assert audit(table, "winners-curse", positive="legit", **claim).verdict == "fail"


def test_the_impact_is_that_of_the_positive_class():
    table, is_rare = scored("fraud", "legit")
    table = table.drop(columns="guess").assign(refunded=is_rare)
    (finding,) = audit(table, "target-proxy", metric="average_precision", impact=True).findings
    assert finding.impact.honest == pytest.approx(0.15, abs=0.07)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"positive": "scam"}, "neither of the two classes of 'y'"),
        ({"positive": "car", "target": "purpose"}, "needs two classes"),
        ({"positive": "fraud", "target": None}, "needs --target"),
    ],
)
def test_a_positive_class_must_be_one_of_two(options, message):
    with pytest.raises(InputError, match=message):
        audit(scored("fraud", "legit")[0], **options)
