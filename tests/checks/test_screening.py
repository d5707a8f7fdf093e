"""The steps that rules about the label share."""

import numpy as np
import pytest

from leakaudit.analysis.screening import mistyped
from tests.tables import audit, loans

TABLE = loans(np.random.default_rng(0), 60)


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({"y": TABLE.y.where(TABLE.groupby("y").cumcount() < 3)}, id="six labels"),
        pytest.param(
            {"split": np.where(TABLE.y, "purged", ["train", "test"] * 30)}, id="a class is purged"
        ),
    ],
)
def test_labels_that_cannot_show_anything_are_skipped(changes):
    runs = {run.rule: run for run in audit(TABLE.assign(**changes), "target-proxy").rules}
    assert runs["target-proxy"].reason == "too few labelled rows"


@pytest.mark.parametrize(
    ("wrong", "excused"),
    [
        pytest.param(range(500, 510), 10, id="one in a hundred"),
        pytest.param(range(500, 511), 0, id="more"),
        pytest.param(range(5), 0, id="at the boundary"),
    ],
)
def test_mistyped_labels_are_few_and_far_from_the_boundary(wrong, excused):
    margin = np.arange(1000.0)
    assert mistyped(np.isin(margin, wrong), margin).sum() == excused
