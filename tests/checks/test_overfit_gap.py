import numpy as np
import pandas as pd
import pytest

from leakaudit.errors import InputError
from tests.tables import SEEDS, audit, loans, with_split

RULE = "overfit-gap"


def cubic(seed, degree, held_out=100):
    rng = np.random.default_rng(seed)
    x = np.r_[np.linspace(-0.9, 0.9, 30), rng.uniform(-1, 1, held_out)]
    y = 5 * x**3 - 3 * x + rng.normal(0, 0.25, len(x))
    guess = np.polynomial.Polynomial.fit(x[:30], y[:30], degree)(x)
    return pd.DataFrame({"x": x, "y": y, "guess": guess, "split": np.arange(len(x)) >= 30})


def judged(table, **options):
    (finding,) = audit(table, RULE, predictions="guess", split="split", **options).findings
    return finding


def diagnosis(table, **options):
    return judged(table, **options).evidence["diagnosis"]


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = with_split(loans(rng), rng)
    return table.assign(guess=1 / (1 + np.exp(0.5 - 0.15 * (table.rate - 10))))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("degree", "expected", "severity"),
    [(15, "overfitting", "warning"), (3, "good fit", "info"), (1, "underfitting", "warning")],
)
def test_polynomials_on_a_cubic(seed, degree, expected, severity):
    finding = judged(cubic(seed, degree))
    assert (finding.evidence["diagnosis"], finding.severity) == (expected, severity)


def test_probabilities_scores_and_classes_are_all_read(table):
    words = table.assign(y=table.y.map({1: "default", 0: "paid"}))
    for each in (
        table,
        table.assign(guess=np.log(table.guess / (1 - table.guess))),
        table.assign(guess=(table.guess > 0.4).astype(int)),
        words,
        words.assign(guess=np.where(table.guess > 0.4, "default", "paid")),
    ):
        assert diagnosis(each) == "good fit"


def test_a_model_that_memorises_overfits_on_several_classes():
    rng = np.random.default_rng(0)
    table = with_split(loans(rng, task="multiclass"), rng)
    guess = table.y.where(table.split == "train", rng.permutation(table.y))
    sides = judged(table.assign(guess=guess), metric="accuracy").evidence["sides"]
    assert diagnosis(table.assign(guess=guess)) == "overfitting"
    assert sides["train"]["score"] == 1
    assert sides["held-out"]["score"] == pytest.approx(
        (guess == table.y)[table.split == "test"].mean()
    )


def test_without_training_predictions_only_the_baseline_is_compared(table):
    noise = np.random.default_rng(2).random(len(table))
    assert diagnosis(table.assign(guess=table.guess.where(table.split == "test"))) == "good fit"
    assert diagnosis(table.assign(split=np.arange(len(table)) % 5, guess=noise)) == "underfitting"


def test_valid_and_test_are_each_scored(table):
    table["split"] = np.resize(["train", "train", "valid", "test"], len(table))
    assert [*judged(table).evidence["sides"]] == ["train", "held-out", "valid", "test"]


@pytest.mark.parametrize(
    ("guess", "options", "message"),
    [("maybe", {}, "must be classes"), (np.nan, {}, "empty"), (0.5, {"target": None}, "--target")],
)
def test_unusable_predictions_are_refused(table, guess, options, message):
    with pytest.raises(InputError, match=message):
        judged(table.assign(guess=guess), **options)
