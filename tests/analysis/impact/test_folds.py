import numpy as np
import pytest
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold, ShuffleSplit, TimeSeriesSplit

from leakaudit.analysis.impact.folds import given_folds
from leakaudit.config.spec import Spec
from leakaudit.dataset.build import build_dataset
from leakaudit.load import open_source
from tests.tables import loans


@pytest.mark.parametrize(
    "cv",
    [
        KFold(11),
        KFold(40),
        LeaveOneOut(),
        RepeatedKFold(random_state=0),
        ShuffleSplit(30, random_state=0),
        TimeSeriesSplit(25),
    ],
    ids=str,
)
def test_many_folds_become_a_few_that_keep_their_training_rows(cv):
    rng = np.random.default_rng(0)
    table = loans(rng, 400)
    data = build_dataset(open_source([table], Spec(target="y")), cv=cv)
    folds = given_folds(data, data.labelled, rng)
    fewest = min(len(train) for train, _ in cv.split(table))
    assert len(folds) <= 10
    assert all(train.sum() >= 0.9 * fewest and not (train & test).any() for train, test in folds)
    assert np.any([test for _, test in folds], axis=0).mean() > 0.5
