"""How much evidence near-duplicates needs, and what does not count as any."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.random import default_rng

from leakaudit.analysis.related.near import _redrawn_column
from leakaudit.analysis.related.space import is_free_text
from leakaudit.dataset import Column
from tests.checks.related import searched, with_copies
from tests.tables import with_split

RULE = "near-duplicates"


def severities(table):
    return [candidate.finding.severity for candidate in searched(table, RULE)[0]]


def readings(rng, rows=500, positive=0.5):
    table = pd.DataFrame(rng.normal(size=(rows, 12))).add_prefix("x")
    return table.assign(y=(rng.random(rows) < positive).astype(int))


def blurred(rows, rng, noise=0.001):
    names = rows.filter(regex="^x").columns
    return rows.assign(**(rows[names] + rng.normal(0, noise, (len(rows), len(names)))))


def with_twins(table, twins, across):
    """The first rows have these twins. So many pairs lie across the split, the rest in train."""
    sides = np.where(np.arange(len(table)) < 0.6 * len(table), "train", "test")
    twin_sides = np.where(np.arange(len(twins)) < across, "test", "train")
    return pd.concat([table.assign(split=sides), twins.assign(split=twin_sides)])


@pytest.mark.parametrize(
    ("across", "noise", "positive", "expected"),
    [
        pytest.param(4, 0.001, 0.1, [], id="too few"),
        pytest.param(8, 0.001, 0.1, ["warning"], id="a few tight"),
        pytest.param(15, 0.001, 0.1, ["error"], id="a dozen tight"),
        pytest.param(15, 0.1, 0.1, ["warning"], id="a dozen loose"),
        pytest.param(40, 0.15, 0.5, ["error"], id="labels kept beyond chance"),
    ],
)
def test_pairs_that_lie_as_a_shuffle_would_put_them(across, noise, positive, expected):
    rng = default_rng(0)
    table = readings(rng, positive=positive)
    assert (
        severities(with_twins(table, blurred(table[: 2 * across], rng, noise), across)) == expected
    )


@pytest.mark.parametrize(
    ("noise", "own_labels", "expected"),
    [(0.001, False, ["error"]), (0.001, True, []), (0.15, False, [])],
)
def test_where_every_row_has_a_twin_only_tight_ones_with_one_label_are_copies(
    noise, own_labels, expected
):
    rng = default_rng(0)
    table = readings(rng, 300)
    twins = blurred(table, rng, noise).assign(y=rng.permutation(table.y) if own_labels else table.y)
    assert severities(with_split(pd.concat([table, twins]), rng)) == expected


def test_the_closest_of_many_repeated_records_are_no_copies():
    rng = default_rng(0)
    people = readings(rng, 200)
    records = blurred(people.loc[people.index.repeat(4)], rng, 0.2)
    assert severities(with_split(records, rng)) == []


def test_a_numeric_label_may_be_blurred_with_the_rest():
    rng = default_rng(0)
    table = readings(rng).assign(y=rng.normal(size=500))
    twins = blurred(table[:60], rng).assign(y=table.y[:60] + rng.normal(0, 0.001, 60))
    assert severities(with_twins(table, twins, 30)) == ["error"]


def test_neighbouring_classes_are_not_one_label():
    rng = default_rng(0)
    table = readings(rng).assign(y=2 * (np.arange(500) % 50))
    siblings = blurred(table[:60], rng).assign(y=table.y[:60] + 1)
    both = with_twins(table, siblings, 30)
    assert severities(both.assign(y=both.y.map("class {:02}".format))) == []


def test_a_price_list_has_close_rows_with_close_labels():
    rng = default_rng(0)
    table = readings(rng, 300).assign(y=rng.normal(size=300))
    twins = blurred(table, rng).assign(y=table.y + rng.normal(0, 0.01, 300))
    assert severities(with_split(pd.concat([table, twins]), rng)) == []


@pytest.mark.parametrize("marks", [("old", "new"), (0, 1), (-0.65, 1.53)])
def test_a_mark_of_the_side_hides_no_edited_copies_of_whole_numbers(marks):
    rng = default_rng(0)
    table = with_split((20 * readings(rng).iloc[:, 8:]).round(), rng)
    table = with_copies(table, rng, 30, lambda rows: rows.assign(x8=rng.integers(-40, 40, 30)))
    assert severities(table.assign(source=np.where(table.split == "train", *marks))) == ["error"]


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda table: table[:15], "fewer than 20 different rows"),
        (
            lambda table: table[["split"]].assign(source=table.split + " file", y=table.x0),
            "no features but ids and constants",
        ),
    ],
)
def test_nothing_to_compare_is_skipped(make, reason):
    rng = default_rng(0)
    _, run = searched(make(with_split(readings(rng), rng)), RULE)
    assert (run.status, run.reason) == ("skipped", reason)


@pytest.mark.parametrize(("jitter", "redrawn"), [([1, 2, 50, 1], 2), ([1, 2, 5, 1], None)])
def test_a_column_counts_as_redrawn_only_far_beyond_the_jitter(jitter, redrawn):
    assert _redrawn_column(np.array([jitter], float)) == redrawn


@pytest.mark.parametrize(("cells", "free"), [("abcdea", True), ("ababab", False)])
def test_a_category_is_no_free_text(cells, free):
    assert is_free_text(Column("words", pa.array(list(cells)))) == free
