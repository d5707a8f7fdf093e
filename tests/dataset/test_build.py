import numpy as np
import pandas as pd
import pytest

from leakaudit.config.spec import Spec
from leakaudit.dataset.build import build_dataset
from leakaudit.errors import InputError
from leakaudit.load import open_source
from tests.tables import loans, with_split


def dataset(table, **options):
    spec = Spec(**{"target": "y"} | options)
    return build_dataset(open_source([table], spec))


@pytest.fixture
def table():
    return loans(np.random.default_rng(0), 60)


@pytest.fixture(scope="module")
def large():
    rng = np.random.default_rng(0)
    table = with_split(loans(rng, 300_000), rng)
    table["y"] = table.index.isin(rng.choice(len(table), 40, replace=False)).astype(int)
    return table.assign(home=table.index // 6, shop=table.index % 100, day=table.index // 100)


@pytest.mark.parametrize(
    ("values", "sizes"),
    [
        (["Train", "TEST", " val", "purged"], {"train": 15, "valid": 15, "test": 15, "purged": 15}),
        ([False, False, True], {"train": 40, "test": 20}),
        ([0, 0, 1], {"train": 40, "test": 20}),
        ([1, 2, 3], {"fold 1": 20, "fold 2": 20, "fold 3": 20}),
    ],
)
def test_split_forms(table, values, sizes):
    assert dataset(table.assign(s=np.resize(values, 60)), split="s").split.sizes == sizes


def test_timed_folds_train_on_earlier_folds_only(table):
    split = dataset(table.assign(s=table.index // 20, t=table.index), split="s", time="t").split
    assert [len(pair.train) for pair in split.pairs] == [1, 2]


def test_a_column_of_side_names_is_used_unasked(table):
    data = dataset(with_split(table, np.random.default_rng(0)))
    assert data.split.description == "column split"
    assert "split" not in data.features
    assert any("used as the split" in note for note in data.notes)


def test_a_typo_does_not_hide_an_undeclared_split(table):
    table = with_split(table, np.random.default_rng(0))
    table.loc[9, "split"] = "trian"
    with pytest.raises(InputError, match="an unknown value in row 9"):
        dataset(table)
    with pytest.raises(InputError, match="'trian' in row 9"):
        dataset(table, show_values=True)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"group": ("brnch",)}, "Did you mean 'branch'"),
        ({}, {"exclude": ("ammount",)}, "Did you mean 'amount'"),
        ({}, {"group": ("y",)}, "both --target and --group"),
        ({}, {"horizon": "3d"}, "needs --time"),
        ({}, {"time": "months", "horizon": "3d"}, "holds numbers"),
        ({"t": pd.Timestamp("2024-01-01")}, {"time": "t", "horizon": 3}, "needs a unit"),
        ({}, {"cv": "group"}, "needs --group"),
        ({}, {"metric": "r2"}, "does not fit a binary"),
        ({"y": 1}, {}, "same value"),
        ({"y": np.nan}, {}, "is empty"),
        ({"s": [1, 2] * 30}, {"split": "s"}, "does not say which"),
    ],
)
def test_unusable_roles_are_named(table, change, options, message):
    with pytest.raises(InputError, match=message):
        dataset(table.assign(**change), **options)


def test_summaries_of_a_large_table_are_exact(large):
    data = dataset(large, group=("home",))
    assert data.groups["home"].families == (large.groupby("home").split.nunique() > 1).sum()
    moments = data.moments.over(["amount"], data.split.pairs[0].test)
    amount = large.amount[large.split == "test"]
    seen = [moments.mean[0], moments.std(1)[0], moments.high[0]]
    assert seen == pytest.approx([amount.mean(), amount.std(), amount.max()], rel=1e-12)


def test_sample_keeps_whole_groups_and_rare_classes(large):
    sample = dataset(large, group=("home",)).sample
    assert len(sample) < 30_000
    assert sample.y.sum() == 40
    assert np.mean(sample["home"].counts[:-1] == 6) > 0.98


def test_a_few_huge_groups_do_not_crowd_the_sample(large):
    assert dataset(large, group=("branch",)).sample["branch"].distinct == 9


def test_run_keeps_whole_series_in_any_file_order(large):
    run = dataset(large.sample(frac=1, random_state=0), time="day", series=("shop",)).ordered_sample
    days = pd.Series(run.time).groupby(run.series).agg(["min", "max", "size"])
    assert (days["min"] == 0).all()
    assert (days["size"] == days["max"] + 1).all()
    assert (days["size"] < 3000).sum() <= 1
