import numpy as np
import pandas as pd
import pytest

from leakaudit.checks.winners_curse.luck import Luck
from leakaudit.errors import InputError
from leakaudit.stats.scores import score
from tests.tables import audit, loans, with_split

RULE = "winners-curse"


def labels(held_out, classes=(0, 1)):
    """No features, so that only luck is judged."""
    y = np.resize(classes, 2 * held_out)
    return pd.DataFrame({"y": y, "split": np.repeat(["train", "test"], held_out)})


def judged(table, claim, metric="accuracy", tries=1000, **options):
    options = {"reported_score": claim, "metric": metric, "models_tried": tries} | options
    (finding,) = audit(table, RULE, **options).findings
    return finding


@pytest.mark.parametrize(("rows", "best", "severity"), [(100, 0.66, "error"), (1000, 0.55, "info")])
def test_the_best_of_a_thousand_coin_flips(rows, best, severity):
    finding = judged(labels(rows), 0.65)
    assert finding.evidence["expected_best_by_luck"] == pytest.approx(best, abs=0.005)
    assert finding.severity == severity


def test_the_rows_that_it_asks_for_do_settle_it():
    needed = judged(labels(100), 0.65).evidence["rows_needed"]
    assert judged(labels(needed + 2), 0.65).severity == "info"
    assert judged(labels(needed - 10), 0.65).severity == "error"


def test_no_rows_settle_what_the_commonest_class_scores():
    finding = judged(labels(1000, [0] * 9 + [1]), 0.9, tries=1)
    assert (finding.severity, finding.evidence["rows_needed"]) == ("error", None)


@pytest.mark.parametrize(
    ("metric", "counts"),
    [
        ("roc_auc", [60, 20]),
        ("roc_auc", [30, 30, 20]),
        ("average_precision", [60, 20]),
        ("balanced_accuracy", [60, 20]),
        ("accuracy", [27, 27, 26]),
        ("f1", [27, 27, 26]),
    ],
)
def test_luck_agrees_with_a_simulation(metric, counts):
    rng, y = np.random.default_rng(0), np.repeat(np.arange(len(counts)), counts)
    tries = np.array([score(metric, y, rng.random((80, len(counts)))) for _ in range(1000)])
    simulated = tries.reshape(-1, 20).max(axis=1).mean()
    assert Luck(metric, np.array(counts, float), 20).best == pytest.approx(simulated, abs=0.02)


def test_errors_are_judged_against_the_spread_of_the_label():
    table = labels(50, np.random.default_rng(0).normal(0, 10, 50))
    spread = table.y.std(ddof=0)
    for metric, lucky, real in (("r2", 0.1, 0.6), ("rmse", 0.95 * spread, 5), ("mae", 7, 4)):
        assert judged(table, lucky, metric).severity == "error"
        assert judged(table, real, metric).severity == "info"


def test_groups_are_the_unit_of_luck():
    table = labels(1000, np.repeat([0, 1], 20)).assign(who=np.arange(2000) // 20)
    assert judged(table.drop(columns="who"), 0.65).severity == "info"
    finding = judged(table, 0.65, group=["who"])
    assert (finding.severity, finding.evidence["independent_rows"]) == ("error", 50)


def test_folds_and_planned_splits_score_every_row():
    table = labels(50)
    with_folds = judged(table.assign(split=np.arange(100) % 5), 0.65, split="split")
    for finding in (with_folds, judged(table[["y"]], 0.65)):
        assert finding.evidence["held_out_rows"] == 100


def test_a_claim_far_above_the_reference_model_is_a_warning():
    rng = np.random.default_rng(0)
    table = with_split(loans(rng), rng)
    assert judged(table, 0.75, "roc_auc", 10).severity == "info"
    assert judged(table, 0.97, "roc_auc", 10).severity == "warning"


@pytest.mark.parametrize(
    ("claim", "options", "message"),
    [
        (93, {}, "as a fraction"),
        (-0.1, {}, "not a possible"),
        (None, {}, "needs --reported-score"),
        (0.9, {"target": None}, "needs --target"),
    ],
)
def test_a_bad_claim_is_refused(claim, options, message):
    with pytest.raises(InputError, match=message):
        judged(labels(50), claim, **options)


def test_a_lucky_score_stays_an_error_however_far_above_the_reference_model():
    rng = np.random.default_rng(0)
    table = labels(300).assign(x=rng.random(600), split=np.arange(600) >= 560)
    table["x"] += 0.5 * (table.y == table.split)  # the effect is reversed in the test rows
    assert judged(table, 0.8, "roc_auc", 10_000, split="split").severity == "error"


def test_held_out_rows_with_one_label_are_skipped():
    table = labels(50).assign(y=lambda table: table.y.where(table.split == "train", 1))
    (run,) = (run for run in audit(table, RULE, reported_score=0.9).rules if run.rule == RULE)
    assert run.status == "skipped"
