import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from leakaudit.stats.association import standardised
from leakaudit.stats.linear import (
    left_out_predictions,
    select_columns,
    separating_slopes,
    with_intercept,
)


def test_left_out_predictions_equal_refitting():
    rng = np.random.default_rng(0)
    matrix, y = rng.normal(size=(30, 3)), rng.normal(size=(30, 1))
    model = Ridge(1, fit_intercept=False)
    refitted = cross_val_predict(model, with_intercept(matrix), y, cv=LeaveOneOut())
    assert left_out_predictions(matrix, y, np.ones(30)).ravel() == pytest.approx(refitted.ravel())


def test_selection_finds_a_difference_that_neither_column_shows():
    rng = np.random.default_rng(0)
    matrix, y = rng.normal(size=(300, 60)), rng.normal(size=300)
    matrix[:, 7] = matrix[:, 40] + y / 1000
    assert sorted(select_columns(standardised(matrix), y - y.mean(), 10)) == [7, 40]


def test_separating_slopes():
    matrix = np.random.default_rng(0).normal(size=(1000, 2)) * [1, 50]
    slopes, wrong = separating_slopes(matrix, matrix @ [100, -1] > 20)
    assert wrong == 0
    assert slopes[0] / slopes[1] == pytest.approx(-100, rel=0.03)
