from datetime import datetime
from math import inf

import pytest

from tests.load.reading import cells, load, refusal

MANY = [f"{number}.5" for number in range(30)]


def read(*values, **options):
    return load(cells(*values), **options).columns["x"]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1\N{NO-BREAK SPACE}234,5", 1234.5),
        ("1'234'567", 1234567),
        ("12,34,567.8", 1234567.8),
        ("1,234", 1234),
        ("0,123", 0.123),
        ("1.234", 1.234),
        ("1,5E-03", 0.0015),
        ("(12.5)", -12.5),
        ("12.5-", -12.5),
        ("\N{MINUS SIGN}.5", -0.5),
        ("-$1,000.10", -1000.1),
        ("3,50 €", 3.5),
        ("45%", 45),
        ("-Inf", -inf),
        (" 7 ", 7),
    ],
)
def test_numbers(text, value):
    assert read(text, "2") == [value, 2]


def test_one_unit_is_dropped_and_two_are_text():
    assert read(*[f"{text} kg" for text in MANY]) == list(map(float, MANY))
    assert read("$5", "€5") == ["$5", "€5"]


def test_the_column_settles_its_ambiguous_numbers():
    assert read("1.234", "2,5", "1,234") == [1234, 2.5, 1.234]
    assert read("1.234", "2.5", "1,234") == [1.234, 2.5, 1234]


def test_other_columns_or_the_option_settle_ambiguous_numbers(saved):
    assert load(saved("x;z\n1.234;0,5\n987;1\n")).columns["x"] == [1234, 987]
    ambiguous = saved("x;z\n1,234;a\n987;b\n")
    assert "--decimal" in refusal(ambiguous)
    assert load(ambiguous, decimal=",").columns["x"] == [1.234, 987]
    assert load(ambiguous, decimal=".").columns["x"] == [1234, 987]


def test_each_input_keeps_its_own_style(saved):
    train, test = saved("x,d\n1.234,01/31/2024\n"), saved("x;d\n1,234;31.01.2024\n0,5;01.02.2024\n")
    columns = load(train, test).columns
    assert columns["x"] == [1.234, 1.234, 0.5]
    assert [time.month for time in columns["d"]] == [1, 1, 2]


@pytest.mark.parametrize("texts", [("007", "7"), ("9007199254740993", "9007199254740992")])
def test_digits_that_a_float_would_lose_are_text(texts):
    assert read(*texts) == list(texts)


@pytest.mark.parametrize(
    "texts",
    [("True", "false"), ("YES", "no"), ("Y", "N"), ("t", "f"), ("TRUE", "0"), ("1.0", "False")],
)
def test_booleans(texts):
    assert read(*texts, "NA") == [1, 0, None]


def test_letter_codes_are_not_booleans():
    assert read("y", "f") == ["y", "f"]


@pytest.mark.parametrize("marker", ["", " ", "NA", "n/a", "NaN", "NULL", "None", "-", "?", "#N/A"])
def test_missing_among_numbers_dates_and_keys(marker):
    assert read("1.5", marker) == [1.5, None]
    assert read("2024-01-31", marker) == [datetime(2024, 1, 31), None]
    assert read("p1", marker, group=("x",)) == ["p1", None]


@pytest.mark.parametrize(
    "classes",
    [
        ("None", "Mild", "Severe"),
        ("+", "-"),
        ("NA", "EU", "APAC"),
        ("None", "Yes"),
        ("null", "alt"),
    ],
)
def test_a_class_that_looks_missing_stays_a_class(classes):
    assert read(*classes, target="x") == list(classes)


def test_missing_labels_are_noted():
    loaded = load(cells("cat", "dog", "NA"), target="x")
    assert loaded.columns["x"] == ["cat", "dog", None]
    assert "'NA' as missing labels" in loaded.notes


def test_namibia_is_a_key():
    assert read("NA", "ZA", "", group=("x",)) == ["NA", "ZA", None]


def test_stray_text_among_numbers_is_missing_and_noted():
    loaded = load(cells(*MANY, "about 3"))
    assert loaded.columns["x"] == [*map(float, MANY), None]
    assert loaded.notes == "Read stray text among numbers as missing: x."


def test_numbers_among_many_words_are_text_and_noted():
    loaded = load(cells(*MANY, *"abcdef"))
    assert loaded.columns["x"] == [*MANY, *"abcdef"]
    assert "not checked as numbers" in loaded.notes


def test_numbered_categories_keep_their_word():
    assert read("2", "3", "5more") == ["2", "3", "5more"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[
            (text, "2024-01-31")
            for text in ("2024/1/31", "31/01/2024", "1/31/24", "31.01.2024", "31-JAN-24")
        ],
        ("Wed, January 31st, 2024", "2024-01-31"),
        ("31Jan2024:14:05:09", "2024-01-31 14:05:09"),
        ("1/31/2024 12:05 AM", "2024-01-31 00:05"),
        ("1/31/2024 2:05:09 pm", "2024-01-31 14:05:09"),
        ("2024-01-31T14:05:09.123456789", "2024-01-31 14:05:09.123456"),
        ("2024-01-31 14:05:09.5 UTC", "2024-01-31 14:05:09.5"),
        ("2024-01-31T23:30-05:30", "2024-02-01 05:00"),
        ("2024-01-31 09:00 EST", "2024-01-31 14:00"),
        ("2024-01-31 24:00", "2024-02-01"),
        ("2016-12-31 23:59:60", "2017-01-01"),
        ("31/12/68", "2068-12-31"),
        ("31/12/69", "1969-12-31"),
        ("Sep-2016", "2016-09-01"),
        ("2016-09", "2016-09-01"),
        ("2016Q3", "2016-07-01"),
        ("31/12/9999", "9999-12-31"),
    ],
)
def test_dates(text, expected):
    assert read(text, "2020-02-29", time="x")[0] == datetime.fromisoformat(expected)


def test_time_zones_meet_in_utc():
    loaded = load(cells("2024-01-31T12:00Z", "2024-01-31 13:00+01:00", "2024-01-31 12:00"))
    assert loaded.columns["x"] == [datetime(2024, 1, 31, 12)] * 3
    assert "UTC" in loaded.notes


@pytest.mark.parametrize("text", ["2023-02-29", "1.2.10", "1234-05", "31/31/2024", "Mar-16"])
def test_lookalikes_are_not_dates(text):
    assert read(text) == [text]


@pytest.mark.parametrize(
    "text",
    ["31 Apr 2024", "0000/1/1", "2024Q5", "2201-05"]
    + [f"2024-01-31 {time}" for time in ("25:00", "12:60", "12:00:61")],
)
def test_impossible_days_and_times_are_not_dates(text):
    assert read(text) == [text]


def test_a_very_long_cell_is_stray_text():
    assert read("1" * 60 + " kg", *MANY)[0] is None


def test_a_slice_is_read_without_its_neighbours():
    table = cells("0.5", "", "yes", "NA", "no", "a,b").slice(1, 4)
    assert load(table).columns["x"] == [None, 1, None, 0]


def test_ambiguous_dates_are_never_guessed():
    table = cells("01/02/2024", "03/04/2024")
    assert "--date-order day-first" in refusal(table, time="x")
    assert "--date-order" in refusal(table, available={"a": "x"})
    assert "--date-order" in load(table).notes
    assert load(table, time="x", date_order="day-first").columns["x"][0] == datetime(2024, 2, 1)
    assert load(table, time="x", date_order="month-first").columns["x"][0] == datetime(2024, 1, 2)


def test_one_input_settles_the_order_of_another():
    loaded = load(cells("13/01/2024"), cells("01/02/2024"), time="x")
    assert loaded.columns["x"][1] == datetime(2024, 2, 1)


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (("13/01/2024", "01/13/2024"), {}, "mix day-first and month-first"),
        (("13/01/2024",), {"date_order": "month-first"}, "cannot be month-first"),
        (("2024-01-31", "soon"), {}, "neither a date nor a number"),
        (("2024-01-31", "5"), {}, "mixed kinds"),
        (("", "NA"), {}, "is empty"),
    ],
)
def test_an_unusable_time_is_refused(texts, options, message):
    assert message in refusal(cells(*texts), time="x", **options)


def test_a_time_of_padded_or_huge_numbers_is_numeric():
    assert read("0930", "1700000000000000000", time="x") == [930, 1.7e18]


def test_full_width_digits_are_numbers():
    assert load(cells("3", "\uff11\uff12\uff0e\uff15")).columns["x"] == [3, 12.5]
