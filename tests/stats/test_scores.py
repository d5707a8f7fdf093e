import numpy as np
import pytest
from sklearn import metrics

from leakaudit.stats.scores import SCORERS

WEIGHTS = np.random.default_rng(0).poisson(size=(3, 300)).astype(float)
ORACLES = {
    "roc_auc": lambda y, p, w: metrics.roc_auc_score(
        np.eye(p.shape[1])[y] if p.shape[1] > 2 else y, p if p.shape[1] > 2 else p[:, 1], **w
    ),
    "balanced_accuracy": lambda y, p, w: metrics.balanced_accuracy_score(y, p.argmax(1), **w),
    "accuracy": lambda y, p, w: metrics.accuracy_score(y, p.argmax(1), **w),
    "f1": lambda y, p, w: metrics.f1_score(
        y, p.argmax(1), average="macro" if p.shape[1] > 2 else "binary", **w
    ),
    "average_precision": lambda y, p, w: metrics.average_precision_score(y, p[:, 1], **w),
    "r2": lambda y, p, w: metrics.r2_score(y, p, **w),
    "rmse": lambda y, p, w: metrics.mean_squared_error(y, p, **w) ** 0.5,
    "mae": lambda y, p, w: metrics.mean_absolute_error(y, p, **w),
}
CASES = [
    *((name, k) for name in ("roc_auc", "balanced_accuracy", "accuracy", "f1") for k in (2, 4)),
    ("average_precision", 2),
    *((name, 0) for name in ("r2", "rmse", "mae")),
]


@pytest.mark.parametrize(("name", "classes"), CASES)
def test_weighted_scores_equal_scikit_learn(name, classes):
    rng = np.random.default_rng(1)
    y = rng.integers(0, classes or 50, 300)
    predicted = rng.random((300, classes)).round(1) if classes else y + rng.normal(0, 9, 300)
    expected = [ORACLES[name](y, predicted, {"sample_weight": row}) for row in WEIGHTS]
    assert SCORERS[name](y.astype(float), predicted, WEIGHTS) == pytest.approx(expected)
