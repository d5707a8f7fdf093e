import numpy as np
import pandas as pd
import pytest

from tests.dataset.test_build import dataset

ROWS = 600
RNG = np.random.default_rng(0)
SIDES = np.where(np.arange(ROWS) < 400, "train", "test")


def profile(values, split=SIDES, **others):
    table = pd.DataFrame({"x": values, "other": RNG.random(ROWS), "y": RNG.random(ROWS)} | others)
    return dataset(table.assign(split=split), split="split").sample["x"]


@pytest.mark.parametrize(
    ("values", "is_id", "is_counter"),
    [
        (np.arange(ROWS), True, True),
        (np.arange(ROWS) % 400, True, True),  # each side counts from 0
        (RNG.permutation(ROWS) + 10_000, True, False),
        (np.r_[RNG.permutation(ROWS - 2), 7, np.nan], True, False),  # one repeat, one missing
        ([f"c{k}" for k in RNG.permutation(ROWS)], True, False),
        (np.arange(ROWS) // 6, False, True),  # numbers entities
        (np.arange(ROWS) // 200, False, False),
        (RNG.integers(10**9, size=ROWS), False, False),  # amounts that differ by chance
        (RNG.integers(3000, size=ROWS), False, False),
        (np.arange(ROWS) / 7, False, False),
        ([f"note number {k} here" for k in range(ROWS)], False, False),
        (pd.date_range("2020", periods=ROWS), False, False),
    ],
)
def test_ids_and_counters(values, is_id, is_counter):
    column = profile(values)
    assert (column.is_id, column.is_counter) == (is_id, is_counter)


def test_a_category_is_no_id_however_small_the_folds():
    assert not profile(np.arange(ROWS) % 350, split=np.arange(ROWS)).is_unique


def test_a_few_rows_out_of_place_leave_a_column_sorted():
    values = np.arange(ROWS)[::-1].copy()
    values[[10, 200]] = values[[200, 10]]
    assert profile(values).is_sorted
    assert not profile(RNG.permutation(values)).is_sorted


@pytest.mark.parametrize(("decimals", "step"), [(0, 1), (2, 0.01), (15, 0)])
def test_precision(decimals, step):
    column = profile(np.r_[RNG.normal(50, 9, ROWS - 1).round(decimals), np.nan])
    assert (column.step, column.is_whole) == (step, step == 1)
    assert column.tolerance == pytest.approx(step / 2, abs=2e-5)


def test_fill_values_are_neither_zeros_nor_caps():
    values = RNG.normal(5, 3, ROWS).clip(0, 9)
    values[:30] = 4.75
    assert profile(values).fill_values.tolist() == [4.75]


def test_among_many_values_a_rare_fill_must_stand_far_out():
    rng = np.random.default_rng(0)
    values = np.r_[rng.normal(size=20_000).round(4), [0.12345] * 25]
    data = dataset(pd.DataFrame({"x": values, "y": rng.random(len(values))}))
    assert data.sample["x"].fill_values.tolist() == [0.12345]
