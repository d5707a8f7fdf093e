from dataclasses import replace

import pytest

from leakaudit.reports.phrases import coverage, headline, impact_sentence
from leakaudit.results.findings import Impact, RuleRun
from tests.reports.examples import CRASHED, FAILED, PASSED, WINDOW


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        (PASSED, "No leak found, assuming a shuffle split."),
        (
            replace(FAILED, verdict="pass", findings=(WINDOW,), accepted=()),
            "No errors and 1 warning.",
        ),
        (replace(FAILED, verdict="pass", findings=()), "No errors and 1 accepted finding."),
        (
            replace(FAILED, findings=(WINDOW,), accepted=(), fail_on="warning"),
            "1 warning (--fail-on warning).",
        ),
        (CRASHED, "The audit did not finish; 1 error and 1 warning so far."),
    ],
)
def test_headline(report, expected):
    assert headline(report) == expected


@pytest.mark.parametrize(
    ("impact", "expected"),
    [
        (
            Impact("accuracy", 0.9, None, noise_baseline=0.87),
            "Accuracy 0.90 as given; selection alone reaches 0.87 on pure noise. "
            "The honest score cannot be recovered from this table.",
        ),
        (
            Impact("roc_auc", 0.812, 0.809, "without it", inflation_interval=(-0.01, 0.02)),
            "ROC AUC 0.812 as given, 0.809 without it. The difference is within chance.",
        ),
        (Impact("r2", 0.998, -0.001, "without it"), "R² 0.998 as given, 0.00 without it."),
        (Impact("r2", 0.9999, 0.5, "without it"), "R² 1.00 as given, 0.50 without it."),
        (
            Impact("rmse", 0.00123, 45678.9, "without it"),
            "RMSE 0.00123 as given, 45,679 without it.",
        ),
    ],
)
def test_impact_sentence(impact, expected):
    assert impact_sentence(impact) == expected


def test_rules_skipped_for_one_cause_are_named_together():
    skipped = RuleRun("late-feature", "skipped", "no time column", enable_with="--time")
    assert coverage(replace(FAILED, rules=(*FAILED.rules, skipped))) == (
        "Ran 4 of 6 rules, 1 of them on a sample (400 rows). "
        "Skipped: time-overlap and late-feature (needs --time)."
    )
