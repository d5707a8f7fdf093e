"""A splitter makes the folds that it makes for the user."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, GroupShuffleSplit

from leakaudit.commands.job import prepare
from tests.tables import loans


class EvenIdsAreHeldOut:
    def split(self, x, y, groups):
        yield np.flatnonzero(groups % 2), np.flatnonzero(groups % 2 == 0)


def assert_same_folds(data, table, cv):
    with prepare({"data": data, "target": "y", "group": "id", "cv": cv}).dataset() as dataset:
        audited = [pair.masks(dataset.sample.side)[1] for pair in dataset.split.fits]
    for test, (_, own) in zip(audited, cv.split(table, table.y, table.id), strict=True):
        assert list(np.flatnonzero(test)) == list(own)


def with_ids(spell):
    rng = np.random.default_rng(0)
    return loans(rng, 400).assign(id=spell(pd.Series(rng.integers(-5, 120, 400))))


@pytest.mark.parametrize("cv", [GroupShuffleSplit(2, random_state=0), GroupKFold(3)])
@pytest.mark.parametrize(
    "spell",
    [
        lambda ids: ids,
        lambda ids: ids / 2,
        lambda ids: ids.astype(str),
        lambda ids: ids.map("p{}".format),
    ],
    ids=["integers", "floats", "digits as text", "text"],
)
def test_ids_sort_as_the_users_do(spell, cv):
    table = with_ids(spell)
    assert_same_folds(table, table, cv)


def test_a_splitter_sees_the_ids_of_a_file_as_numbers(tmp_path):
    table = with_ids(lambda ids: ids)
    table.to_csv(tmp_path / "loans.csv", index=False)
    assert_same_folds(tmp_path / "loans.csv", table, EvenIdsAreHeldOut())
