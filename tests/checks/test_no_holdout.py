import numpy as np
import pandas as pd
import pytest

from leakaudit.commands.job import prepare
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
        ({"guess": np.nan}, {"predictions": "guess"}, []),
        ({"y": 1}, {"target": None}, []),
    ],
)
def test_what_counts_as_held_out(changes, options, expected):
    report = audit(TABLE.assign(**changes), RULE, split="split", **options)
    assert [finding.severity for finding in report.findings] == expected


def test_a_planned_split_is_skipped():
    report = audit(TABLE.drop(columns="split"), RULE)
    assert {run.rule: run.status for run in report.rules}[RULE] == "skipped"


ROW = np.arange(100_000)
LARGE = pd.DataFrame({"x": ROW / 7, "y": ROW % 2, "split": np.where(ROW < 50_000, "train", "test")})


@pytest.mark.parametrize(
    "labels",
    [LARGE.y.where(ROW <= 50_001, 0), LARGE.y.where(ROW < 50_012)],
    ids=["one case", "twelve labels"],
)
def test_labels_that_the_sample_lacks_are_sought_in_every_row(labels):
    assert not audit(LARGE.assign(y=labels), RULE).findings


def test_a_held_out_prediction_beyond_the_sample_counts():
    with prepare({"data": LARGE, "target": "y"}).dataset() as data:
        row = np.setdiff1d(ROW, data.sample.rows)[-1]
    guess = LARGE.y.where((ROW < 50_000) | (row == ROW))
    assert not audit(LARGE.assign(guess=guess), RULE, predictions="guess").findings
