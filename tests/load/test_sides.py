from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.load.reading import cells, load, refusal


def keys(*tables):
    return load(*tables, group=("x",)).columns["x"]


@pytest.mark.parametrize(
    "spellings",
    [
        ("7", "7.0", " 7 ", "7,00", 7, 7.0, Decimal(7), Decimal("7.00")),
        ("100000", "1e+05", "100,000", 100000, 1e5),
        ("1234567890123456789", "1234567890123456789.0", 1234567890123456789),
        ("1000000000000000", 1e15),
        ("2024-01-31", "2024-01-31 00:00:00", date(2024, 1, 31), datetime(2024, 1, 31)),
        ("1", "True", True),
    ],
)
def test_a_key_has_one_spelling(spellings):
    for other in spellings[1:]:
        assert keys(cells(spellings[0]), cells(other)) == [spellings[0]] * 2


def test_different_keys_stay_apart():
    distinct = ["7", "007", "1.1", "1.10", "12e3", "12000", "1234567890123456788", "A7", "a7"]
    assert keys(cells(*distinct)) == distinct


def test_a_key_keeps_its_stray_text():
    ids = [*map(str, range(50)), "new"]
    assert keys(cells(*ids)) == ids


@pytest.mark.parametrize("key", ["1.23457E+18", 1.2345678901234568e18])
def test_keys_that_lost_digits_are_refused(key):
    assert "lost digits" in refusal(cells(key), group=("x",))


def test_text_on_one_side_makes_text_of_the_other():
    assert load(cells(7, 8), cells("7.0", "A7")).columns["x"] == ["7", "8", "7", "A7"]


def test_sides_may_order_columns_differently_and_lack_the_label(saved):
    loaded = load(saved("a,b,y\n1,2,cat\n"), saved("b,a\n4,3\n"), target="y")
    assert loaded.columns == {"a": [1, 3], "b": [2, 4], "y": ["cat", None]}
    assert [(chunk.input, chunk.first_row) for chunk in loaded.source.chunks()] == [(0, 0), (1, 1)]
    assert [chunk.read()["y"].null_count for chunk in loaded.source.chunks(["y"])] == [0, 1]
    assert [len(chunk.read()) for chunk in loaded.source.chunks([])] == [1, 1]


def test_a_feature_on_one_side_only_is_left_out_with_a_note(saved):
    train, test = saved("a,b,late,id\n1,2,3,4\n"), saved("a,b\n1,2\n")
    loaded = load(train, test, exclude=("i*",))
    assert loaded.table.column_names == ["a", "b", "id"]
    assert f"{test} lacks late" in loaded.notes


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("a,b,z", {"group": ("c",)}, "has no column 'c'"),
        ("a,b,y", {"target": "y"}, "has no column 'y'"),
        ("a,b,C", {}, "Give them one name"),
        ("a,p,q", {}, "share too few columns"),
    ],
)
def test_sides_that_do_not_match_are_refused(saved, header, options, message):
    assert message in refusal(saved("a,b,c\n1,2,3\n"), saved(f"{header}\n1,2,3\n"), **options)


def test_an_empty_column_takes_the_other_sides_type():
    loaded = load(pa.table({"x": pa.nulls(1)}), cells("2024-01-31"))
    assert loaded.columns["x"] == [None, datetime(2024, 1, 31)]
