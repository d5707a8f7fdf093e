"""X and y, as scikit-learn takes them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.model_selection import KFold, StratifiedKFold

from leakaudit import InputError, scan, split
from tests.tables import raised

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=200)
X = np.column_stack([RNG.normal(size=(200, 3)).round(3), Y])
FRAME = pd.DataFrame(X, index=RNG.permutation(200)).add_prefix("x")
GROUPS = np.arange(200) % 50
PROXY = [("error", "target-proxy", ("x3",))]


def found(data, rule="target-proxy", **options):
    return raised(scan(data, select=rule, impact=False, **options))


@pytest.mark.parametrize(
    "x",
    [
        X,
        X.tolist(),
        X.astype(object),
        sparse.csr_matrix(X),
        FRAME,
        pa.table(FRAME.reset_index(drop=True)),
    ],
    ids=lambda x: type(x).__name__,
)
@pytest.mark.parametrize(
    "y", [Y, Y[:, None], [*np.where(Y, "a", "b")], pd.Categorical(Y)], ids=range(4)
)
def test_any_matrix_with_any_labels(x, y):
    assert found(x, target=y) == found((x, y)) == PROXY


def test_sides_as_pairs_with_an_array_for_each_or_for_all():
    sides = {"data": (FRAME[:150], Y[:150]), "test": (X[150:], Y[150:]), "rule": "group-overlap"}
    overlap = [("error", "group-overlap", ("group",))]
    assert found(**sides, group=GROUPS) == overlap
    assert found(**sides, group=(GROUPS[:150], GROUPS[150:])) == overlap
    assert found(**sides, group=np.sort(GROUPS)[::-1] // 2 + 99 * (np.arange(200) >= 150)) == []


def test_times_as_an_array():
    days, sides = pd.date_range("2024", periods=200), np.arange(200) >= 150
    options = {"rule": "time-overlap", "target": Y, "split": sides}
    assert found(X, time=days, **options) == []
    assert found(X, time=days[::-1].to_numpy(), **options) == [("error", "time-overlap", ("time",))]


def test_a_label_that_was_left_in_x_is_a_feature():
    table = FRAME.rename(columns={"x3": "sold"})
    assert found(table, target=table.sold) == [("error", "target-proxy", ("sold",))]
    assert list(table) == ["x0", "x1", "x2", "sold"]


def test_names_of_groups_may_still_come_in_any_sequence():
    table = FRAME.assign(a=GROUPS, b=GROUPS // 2, split=["train", "test"] * 100)[:103]
    for names in (["a", "b"], ("a", "b"), table.columns[4:6], np.array(["a", "b"])):
        assert found(table, "group-overlap", group=names)[0][2] == ("b",)


@pytest.mark.parametrize(("y", "splitter"), [(np.sort(Y), StratifiedKFold(4)), (X[:, 0], KFold(4))])
def test_a_number_of_folds_means_what_it_does_to_scikit_learn(y, splitter):
    options = {"target": y, "group": np.arange(200) // 7, "select": "group-overlap"}
    ours, theirs = (scan(X, cv=cv, impact=False, **options) for cv in (4, splitter))
    assert ours.findings == theirs.findings != ()


def test_split_takes_them_too():
    table = split(X[:, :3], target=Y, group=GROUPS, select="group-overlap").table
    assert table.groupby("group").split.nunique().max() == 1


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (X, {"target": Y[1:]}, "199 values for the 200 rows"),
        (X, {"target": X}, "one value for each row"),
        (X[None], {"target": Y}, "rows and columns"),
        ((X, Y), {"target": "x3"}, "not both"),
        ((X, Y), {"test": (X[:, :2], Y)}, "2 columns"),
        ((X, Y), {"test": (X[:9], Y[:9]), "group": GROUPS}, "every side"),
        ("t.csv", {"target": Y}, "must name a column"),
        (FRAME, {"target": pd.Series(Y)}, "another order"),
        (sparse.csr_matrix((10**5, 10**5)), {}, "the limit"),
        (X, {"cv": 1}, "n_splits=2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(data, options, cause):
    with pytest.raises(InputError, match=cause):
        scan(data, **options)
