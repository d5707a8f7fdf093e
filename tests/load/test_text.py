import bz2
import csv
import gzip
import io
import os
import random
import sys
import threading
from datetime import datetime
from pathlib import Path

import pytest

from leakaudit.load.readers import base, files, text
from tests.load.reading import load, refusal

CLEAN = """id,amount,city,day,y
1,1234.5,Zürich,2024-01-31,1
2,-0.25,Oslo,2024-02-01,0
3,,Zürich,2024-02-02,1
"""
HEADER, BODY = CLEAN.split("\n", 1)
EXPECTED = {
    "id": [1, 2, 3],
    "amount": [1234.5, -0.25, None],
    "city": ["Zürich", "Oslo", "Zürich"],
    "day": [datetime(2024, 1, 31), datetime(2024, 2, 1), datetime(2024, 2, 2)],
    "y": [1, 0, 1],
}
SAME_TABLE = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip in two members": gzip.compress(CLEAN[:30].encode()) + gzip.compress(CLEAN[30:].encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "quick bzip2": bz2.compress(CLEAN.encode(), 1),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Quarterly export\n\n" + CLEAN,
    "title with commas": "Export, by city, final, v2\n" + CLEAN,
    "padded title": "Quarterly export,,,,\n,,,,\n" + CLEAN,
    "export details": "Exported,2024-03-01,,,\n# by city, day\n" + CLEAN,
    "group names": "Key,Sale,,When,\n" + CLEAN,
    "units": f"{HEADER}\n,EUR,,,\n{BODY}",
    "blank rows": CLEAN.replace("0\n", '0\n\n  \n,,,,\n"","","","",""\n'),
    "joined files": CLEAN.replace("0\n", f"0\n{HEADER}\n"),
    "joined files with marks": CLEAN.replace("0\n", f"0\n\ufeff{HEADER}\n"),
    "padded cells": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace("Oslo", ' "Oslo" '),
    "all quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "trailing delimiter in rows": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "trailing delimiter in header": f"{HEADER},\n{BODY}",
    "separate accents": CLEAN.replace("ü", "u\u0308", 1),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_way_of_saving_gives_the_same_table(saved, form):
    assert load(saved(SAME_TABLE[form])).columns == EXPECTED


@pytest.mark.parametrize(
    ("form", "note"),
    [
        ("utf-16", "UTF-16"),
        ("windows-1252", "Windows-1252"),
        ("decimal commas", "semicolons"),
        ("decimal commas", "decimal comma: amount"),
        ("padded title", "Skipped 2 lines above the header"),
        ("units", "Skipped line 2"),
    ],
)
def test_inferences_are_noted(saved, form, note):
    assert note in load(saved(SAME_TABLE[form])).notes


def test_a_clean_file_needs_no_note(saved):
    assert not load(saved(CLEAN)).notes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        (HEADER, "no rows"),
        ("5.1,3.5,0\n4.9,3.0,1\n", "no header"),
        (random.Random(0).randbytes(4000), "binary"),
        (b"PK\x03\x04" + b"spreadsheet\n" * 9, "damaged"),
        (bytes(500), "binary"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], "truncated"),
        (b"PAR1 and no more", "truncated"),
        (CLEAN + "4,1", "line 5: the row has 2 cells but the header has 5. The file may be trunc"),
        (CLEAN.replace("Oslo", "Oslo,NO"), "line 3: the row has 6 cells"),
        (CLEAN.replace("Oslo", '"Os\nlo"') + "4\n", "line 6: the row has 1 cell"),
        (CLEAN.replace("amount,", ""), "line 2: the row has 5 cells but the header has 4"),
        (CLEAN.replace("Oslo", '"Oslo'), "line 3: a quote"),
        (CLEAN.replace("Zü", '"Zü'), "line 2: a quote"),
        (CLEAN.replace(",", " "), "reads as one column"),
        (CLEAN + "Total,1234.25,2,3,2\n", "line 5: this is a row of totals"),
        (CLEAN + "Total,1234.25,,,2\n", "line 5: this is a row of totals"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_files_are_refused(saved, content, message):
    assert message in refusal(saved(content))


def test_a_missing_file_is_named(tmp_path):
    assert refusal(tmp_path / "gone.csv").endswith("gone.csv does not exist.")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_late_ragged_row_has_its_line_number(saved, small_chunks, end):
    lines = ["Title", "a,b,c", *["1,2,3", ""] * 400]
    lines[700] = "1,2"
    assert "line 701:" in refusal(saved(end.join(lines)))


def test_a_late_value_beyond_the_named_columns_is_not_dropped(saved, small_chunks):
    assert "line 302:" in refusal(saved("a,b,\n" + "1,2,\n" * 300 + "1,2,3\n"))


def test_windows_1252_may_first_show_late(saved, small_chunks):
    content = "a,b\n" + "1,x\n" * 300 + "2,é\n"
    assert load(saved(content.encode("cp1252"))).columns["b"][-1] == "é"


def test_empty_and_repeated_names(saved):
    loaded = load(saved(",a,a,,a.1\n0,1,2,3,4\n1,5,6,7,8\n"))
    assert loaded.table.column_names == ["Unnamed: 0", "a", "a.2", "Unnamed: 3", "a.1"]
    assert loaded.source.saved_indexes == ["Unnamed: 0"]


@pytest.mark.parametrize(
    "content", [",a\n0,5\n1,6\n", "Unnamed: 0,a\n0,5\n1,6\n", '"a","b"\n"1",5,0\n"2",6,1\n']
)
def test_a_saved_index_is_recognised(saved, content):
    loaded = load(saved(content))
    assert loaded.source.saved_indexes == ["Unnamed: 0"]
    assert loaded.columns["a"] == [5, 6]


def test_a_row_that_equals_a_numeric_header_is_data(saved):
    assert load(saved("0,1,2\n3,4,5\n0,1,2\n")).columns == {"0": [3, 0], "1": [4, 1], "2": [5, 2]}


def test_delimiters_inside_quoted_lines_do_not_count(saved):
    loaded = load(saved("id,text\n" + '1,"a;b\nc;d\ne;f\ng;h"\n' * 3))
    assert loaded.columns["text"] == ["a;b\nc;d\ne;f\ng;h"] * 3


def test_the_first_lines_may_end_inside_a_long_cell(saved, small_chunks):
    document = "\n".join(["a line of prose"] * 60)
    loaded = load(saved("id,text,y\n" + f'1,"{document}",0\n' * 3))
    assert loaded.columns["text"] == [document] * 3


def test_inch_marks_are_text(saved, small_chunks):
    loaded = load(saved("item,n\n" + '5" nail,1\n"a\nb",2\nplain,3\n' * 100))
    assert loaded.columns["item"] == ['5" nail', "a\nb", "plain"] * 100


@pytest.mark.parametrize("seed", range(12))
def test_whatever_the_csv_module_writes_is_read_back(saved, small_chunks, seed):
    rng = random.Random(seed)
    texts = ["".join(rng.choices('ab é,;|\t"\n', k=rng.randrange(8))) for _ in range(300)]
    rows = [[f"x{inner}x", str(row)] for row, inner in enumerate(texts)]
    written = io.StringIO(newline="")
    dialect = {"delimiter": ",;\t"[seed % 3], "lineterminator": ["\n", "\r\n"][seed % 2]}
    csv.writer(written, **dialect).writerows([["text", "row"], *rows])
    columns = load(saved(written.getvalue())).columns
    assert columns == {"text": [row[0] for row in rows], "row": list(range(300))}


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    loaded = load("-")
    assert loaded.columns == EXPECTED
    assert loaded.source.names == ["standard input"]
    assert "only one" in refusal("-", "-")


def test_a_named_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert load(pipe).columns == EXPECTED


def test_too_many_columns_are_refused(saved):
    names = ",".join(f"c{place}" for place in range(base.MAX_COLUMNS + 1))
    assert "the limit is 100,000" in refusal(saved(f"{names}\n{names.replace('c', '')}\n"))


def test_a_long_cell_is_read_and_a_huge_one_refused(saved):
    assert len(load(saved(f"a,b\n1,{'x' * base.MIB}\n")).columns["b"][0]) == base.MIB
    assert "limit of 16 MB" in refusal(saved(f"a,b\n1,{'x' * (base.MAX_CELL_BYTES + 1)}\n"))


def test_a_quote_left_open_is_refused_before_the_end(saved, small_chunks, monkeypatch):
    monkeypatch.setattr(text, "MAX_ROW_BYTES", 2000)
    content = "a,b\n" + "1,x\n" * 100 + '1,"x\n' + "1,x\n" * 1000
    assert "line 102: a row from here on passes the limit" in refusal(saved(content))


def test_a_row_of_totals_is_not_blamed_on_the_time(saved):
    content = "day,a,y\n2024-01-30,1,0\n2024-01-31,2,1\nTotal,3,1\n"
    assert "line 4: this is a row of totals" in refusal(saved(content), time="day")


def test_a_row_of_totals_is_told_from_a_firm_of_that_name(saved):
    firms = "firm,sales,y\n" + "".join(f"f{n},{40 + n}.5,1\n" for n in range(20))
    assert "line 22: this is a row of totals" in refusal(saved(firms + "Total,1000.0,20\n"))
    assert len(load(saved(firms + "Total,140.5,1\n")).table) == 21


def test_a_role_may_be_typed_with_the_padding_of_the_header(saved):
    loaded = load(saved("a, TOTAL VALUE \n1,2\n"), target=" TOTAL VALUE ")
    assert loaded.source.spec.target == "TOTAL VALUE"


@pytest.mark.parametrize(
    ("content", "target"),
    [("ham,see you\nspam,win now\nham,at six\n", "ham"), ("5,7,1\n3,2,0\n4,4,1\n", "1")],
)
def test_a_target_named_like_its_own_labels_shows_that_there_is_no_header(saved, content, target):
    assert "no header" in refusal(saved(content), target=target)


@pytest.mark.parametrize(
    ("content", "target"), [("spam,words\nham,4\nspam,9\n", "spam"), ("0,1,2\n0,5,7\n1,6,8\n", "0")]
)
def test_unless_the_other_names_show_one(saved, content, target):
    assert len(load(saved(content), target=target).table) == 2


@pytest.mark.parametrize("delimiter", "\t,|")
def test_two_stray_quotes_swallow_no_rows(saved, small_chunks, delimiter):
    notes = ["fine"] * 60 + ['"Great'] + ["fine"] * 50 + ['a screen of 15"'] + ["fine"] * 9
    content = "n,note,y\n" + "".join(f"{n},{note},1\n" for n, note in enumerate(notes))
    assert "line 62: a cell starts with a quote" in refusal(saved(content.replace(",", delimiter)))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r'"she said \"no\", twice"', 'she said "no", twice'),
        (r'"15\""', '15"'),
        (r'"C:\\ is \"full\""', 'C:\\ is "full"'),
        ('"C:\\"', "C:\\"),
        (r'"{""a"": ""b\""c""}"', r'{"a": "b\"c"}'),
        ('"Great" value', '"Great" value'),
    ],
)
def test_quotes_within_a_cell_are_kept(saved, small_chunks, written, meant):
    content = "n,note,kind\n" + f'1,{written},"a,b"\n2,plain,c\n' * 90
    assert load(saved(content)).columns["note"] == [meant, "plain"] * 90


def test_a_spool_is_closed_and_goes_with_its_reader():
    spool = files.Spool("a pipe", io.BytesIO(b"a,b"))
    assert (path := Path(spool)).read_bytes() == b"a,b"
    del spool
    assert not path.parent.exists()
