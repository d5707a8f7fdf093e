import numpy as np
import pytest

from tests.tables import audit, loans, with_split

RULE = "no-holdout"
RNG = np.random.default_rng(0)
TABLE = with_split(loans(RNG, rows=200), RNG)
TRAINING = TABLE.split == "train"


@pytest.mark.parametrize(
    ("changes", "options", "expected"),
    [
        ({}, {}, []),
        ({"split": "train"}, {}, ["error"]),
        ({"split": "test"}, {}, ["error"]),
        ({"split": 0}, {}, ["error"]),
        ({"split": TABLE.split.replace("test", "purged")}, {}, ["error"]),
        ({"split": np.arange(200) % 4}, {}, []),
        ({"split": np.arange(200) < 4}, {}, ["warning"]),
        ({"y": TABLE.y * TRAINING}, {}, ["warning"]),
        ({"y": TABLE.y.where(TRAINING)}, {}, ["info"]),
        ({"guess": TABLE.y.where(TRAINING)}, {"predictions": "guess"}, ["error"]),
        ({"guess": TABLE.y.where(~TRAINING)}, {"predictions": "guess"}, []),
    ],
)
def test_what_counts_as_held_out(changes, options, expected):
    report = audit(TABLE.assign(**changes), RULE, split="split", **options)
    assert [finding.severity for finding in report.findings] == expected


def test_a_planned_split_is_skipped():
    report = audit(TABLE.drop(columns="split"), RULE)
    assert {run.rule: run.status for run in report.rules}[RULE] == "skipped"
