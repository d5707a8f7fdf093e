"""Row numbers are those of `iloc` on what pandas reads, and a first row of data is no header."""

import numpy as np
import pandas as pd
import pytest

from tests.load.reading import load, refusal
from tests.tables import audit, loans, with_split


@pytest.mark.parametrize("chunk_rows", [100, 100_000])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_lines_that_are_skipped_still_count_where_pandas_counts_them(
    tmp_path, monkeypatch, line_end, chunk_rows
):
    monkeypatch.setattr("leakaudit.load.readers.base._CHUNK_ROWS", chunk_rows)
    monkeypatch.setattr("leakaudit.load.readers.text._HEAD_BYTES", 4096)
    rng = np.random.default_rng(0)
    table = with_split(loans(rng, 600), rng)
    table = pd.concat([table, table.query("split == 'train'")[::40].assign(split="test")])
    lines = table.to_csv(index=False).splitlines()
    for at, line in [(605, ",,,,,,,"), (500, lines[0]), (300, ""), (200, "  "), (1, ",,,,,,,")]:
        lines.insert(at, line)
    (path := tmp_path / "loans.csv").write_bytes(line_end.join(lines).encode())

    (finding,) = audit(path, "duplicate-rows").findings
    read = pd.read_csv(path)
    copies, sources = (read.iloc[list(rows)] for rows in vars(finding.offenders).values())
    assert list(copies.amount) == list(sources.amount)
    assert list(copies.index) == list(read.index[read.amount.duplicated() & read.amount.notna()])


@pytest.mark.parametrize(
    "text",
    [
        "P1,3.5,0\nP2,4.25,1\nP3,1.5,1\n",
        "male,31,0\nfemale,45,1\nmale,28,1\n",
        "red,yes\nblue,yes\nred,no\n",
    ],
)
def test_a_first_row_like_the_others_is_no_header(tmp_path, text):
    (path := tmp_path / "bare.csv").write_text(text)
    assert "has no header" in refusal(path)


@pytest.mark.parametrize(
    "text",
    [
        "country,1990,1991\nPeru,4.5,1\nChad,1.5,1\n",
        "site,0.1,0.5,0.9\na,1,2,3\nb,2,3,4\n",
        "text,spam\nhello,ham\nbuy,spam\n",
        "dose,0.5\n1,2\n2,3\n",
        "a,b\nx,y\na,b\nz,w\n",
    ],
)
def test_odd_names_are_still_a_header(tmp_path, text):
    (path := tmp_path / "odd.csv").write_text(text)
    assert list(load(path).columns) == text.split("\n")[0].split(",")
