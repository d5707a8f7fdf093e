"""Finding the table in a text file: its delimiter, its header and its first row."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from leakaudit.errors import InputError
from leakaudit.load.readers.base import NoRows, no_rows
from leakaudit.load.readers.records import Record, after_line_break, lines_before, records, unquoted
from leakaudit.load.values.missing import MARKERS
from leakaudit.wording import counted

# In order of precedence: commas may be decimal marks, so they lose a tie.
DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "vertical bars", ",": "commas"}
_SNIFF_RECORDS = 100
_HEADER_RECORDS = 30
_SNIFF_COLUMNS = 200
_SHORTEST_SPECTRUM, _SHORTEST_SCALE = 10, 3
_NUMBER = re.compile(rb"[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
_EXCEL_HINT = re.compile(rb'"?sep=([\t;|,])"?[\r\n]')


@dataclass(frozen=True)
class Dialect:
    """Where the table is, in bytes and lines of the file."""

    delimiter: bytes
    header: bytes  # empty where a row of data could look the same
    names: Sequence[bytes]
    trailing_cells: int  # left at the end of each row by trailing delimiters
    start: int
    first_line: int
    row_bytes: float
    notes: Sequence[str]
    may_be_data: bool  # nothing but its place marks the header as one


def sniff_dialect(name: str, head: bytes, known: bytes | None = None) -> Dialect:
    """The dialect of the file called `name`, from its first lines."""
    delimiter, rows = (known, _first_records(head, known)) if known else _delimited_rows(head)
    if not rows:
        raise NoRows(f"{name} is empty.")
    width, _ = _usual_width(rows)
    place = _header_place(rows, width)
    header, body = rows[place], rows[place + 1 :]
    if not body:
        raise no_rows(name)
    if _is_data(header, body):
        raise InputError(f"{name} has no header: its first row looks like the rows below it.")

    notes, above_body = [], header
    if delimiter != b",":
        notes.append(f"{name} is separated by {DELIMITERS[delimiter.decode()]}.")
    if place:
        above = counted(lines_before(head, header.start), "line")
        notes.append(f"Skipped {above} above the header of {name}.")
    if _holds_units(body[0], body[1:]):
        above_body = body.pop(0)
        line = lines_before(head, above_body.start) + 1
        notes.append(f"Skipped line {line} of {name}, which holds units rather than values.")
    names = _names(header, body, width)
    start = after_line_break(head, above_body.start + len(above_body.text))
    trailing_cells = _trailing_cells(names, body)
    return Dialect(
        delimiter=delimiter,
        header=header.text if _numbers(body[0]) and not _numbers(header) else b"",
        names=names[: len(names) - trailing_cells],
        trailing_cells=trailing_cells,
        start=start,
        first_line=lines_before(head, start) + 1,
        row_bytes=sum(len(row.text) + 1 for row in body) / len(body),
        notes=notes,
        may_be_data=not _heads_numbers(header, body) and not _is_counter(names),
    )


def _delimited_rows(head: bytes) -> tuple[bytes, list[Record]]:
    """The delimiter that cuts the largest share of rows to one width, and those rows."""
    if hint := _EXCEL_HINT.match(head):
        return hint[1], _first_records(head, hint[1])[1:]
    tried = {
        mark: _first_records(head, mark) for mark in map(str.encode, DELIMITERS) if mark in head
    }
    fits = {mark: _usual_width(rows) for mark, rows in tried.items() if rows}
    shares = {mark: count / len(tried[mark]) for mark, (width, count) in fits.items() if width > 1}
    if not shares:
        return b",", _first_records(head, b",")
    best = max(shares, key=shares.__getitem__)
    return best, tried[best]


def _first_records(head: bytes, delimiter: bytes) -> list[Record]:
    filled = (row for row in records(head, delimiter) if row.text.strip(delimiter + b' \t"'))
    return list(islice(filled, _SNIFF_RECORDS))


def _usual_width(rows: Sequence[Record]) -> tuple[int, int]:
    """The width that holds the most cells, and the number of rows that have it."""
    widths = Counter(len(row.cells) for row in rows)
    return max(widths.items(), key=lambda pair: pair[0] * pair[1])


def _values(row: Record) -> list[bytes]:
    return [unquoted(cell) for cell in row.cells[:_SNIFF_COLUMNS]]


def _filled(row: Record) -> int:
    return sum(map(bool, _values(row)))


def _numbers(row: Record) -> int:
    return sum(bool(_NUMBER.fullmatch(value)) for value in _values(row))


def _header_place(rows: Sequence[Record], width: int) -> int:
    """The header is the first full row, unless that is data; titles and export details are not."""
    places = [place for place, row in enumerate(rows) if len(row.cells) == width][:_HEADER_RECORDS]
    fullest = max(_filled(rows[place]) for place in places)
    full = [place for place in places if 2 * _filled(rows[place]) > fullest] or places
    place = next((at for at in full if not _is_padded_title(rows[at : at + 3])), full[0])
    remarks = [row.text.startswith(b"#") or _is_title(row, fullest) for row in rows[:place]]
    above = [at for at, is_remark in enumerate(remarks) if not is_remark and not _numbers(rows[at])]
    if not above:
        return place
    # A header can be sparse or ragged. The full row is then data, which its numbers show; in a
    # table of words, only a header that is one cell short can be told from a title.
    is_short = _filled(rows[above[-1]]) == width - 1 and not any(map(_numbers, rows))
    return above[-1] if _numbers(rows[place]) or is_short else place


def _is_padded_title(rows: Sequence[Record]) -> bool:
    """Whether the first row ends early, above a fuller row of words and then numbers."""
    if len(rows) < 3 or rows[0].cells[-1].strip(b' "'):
        return False
    return _filled(rows[1]) > _filled(rows[0]) and not _numbers(rows[1]) and _numbers(rows[2]) > 0


def _is_title(row: Record, fullest: int) -> bool:
    values = _values(row)
    return bool(values[0]) and not any(values[1 if fullest <= 4 else 2 :])


def _columns(row: Record, below: Sequence[Record]) -> Iterator[tuple[bytes, list[bytes]]]:
    """Each of the row's values, with the values below it, where there are both."""
    others = [_values(each) for each in below if each.text != row.text]
    for cell, *column in zip(_values(row), *others, strict=False):
        known = [value for value in column if not _is_missing(value)]
        if known and not _is_missing(cell):
            yield cell, known


def _heads_numbers(row: Record, below: Sequence[Record]) -> bool:
    return any(
        2 * sum(bool(_NUMBER.fullmatch(value)) for value in known) > len(known)
        for cell, known in _columns(row, below)
        if not _NUMBER.fullmatch(cell)
    )


def _is_counter(names: Sequence[bytes]) -> bool:
    """As pandas numbers the columns of an array."""
    numbers = [int(name) for name in names[:_SNIFF_COLUMNS] if re.fullmatch(rb"\d{1,9}", name)]
    return len(numbers) > 2 and all(after == before + 1 for before, after in pairwise(numbers))


def _is_data(row: Record, below: Sequence[Record]) -> bool:
    """Whether no word heads a column of numbers, and some cell is just like those below it."""
    if _heads_numbers(row, below):
        return False
    numbers, recurring, texts = [], 0, 0
    for cell, known in _columns(row, below):
        if _NUMBER.fullmatch(cell):
            numbers.append(cell)
        else:
            texts, recurring = texts + 1, recurring + (cell in known)
    # One name may well be among its own values, as a column "spam" holds spam and ham.
    if recurring > max(texts / 2, not numbers):
        return True
    return bool(numbers) and not _could_be_names(numbers, beside_words=texts > 0)


def _is_missing(cell: bytes) -> bool:
    return not cell or cell.decode(errors="replace") in MARKERS


def _could_be_names(numbers: list[bytes], beside_words: bool) -> bool:
    """Counters and years can be, and so can wavelengths or quantiles, which come in order."""
    if all(value.isdigit() for value in numbers):
        return True
    order = sorted(set(numbers), key=lambda value: (len(value.split(b".")[0]), value))
    fewest = _SHORTEST_SCALE if beside_words else _SHORTEST_SPECTRUM
    return len(numbers) >= fewest and numbers in (order, order[::-1])


def _holds_units(row: Record, below: Sequence[Record]) -> bool:
    """Whether a row has no number, and one-off words where the rows below have numbers."""
    if len(below) < 2 or _numbers(row):
        return False
    has_unit = False
    for cell, *column in zip(*map(_values, [row, *below]), strict=False):
        if _is_missing(cell):
            continue
        if cell in column:
            return False
        is_numeric = any(column) and all(_NUMBER.fullmatch(value) for value in column if value)
        if not is_numeric and re.search(rb"\d", cell):
            return False
        has_unit |= is_numeric
    return has_unit and sum(map(_numbers, below)) >= 2 * len(below)


def _names(header: Record, body: Sequence[Record], width: int) -> list[bytes]:
    """The header's cells, made up to the width of the rows where the reason is plain."""
    names = [unquoted(cell) for cell in header.cells]
    if all(len(row.cells) == width for row in body):
        if len(names) > width and not any(names[width:]):
            return names[:width]
        if len(names) == width - 1 and not any(row.cells[-1].strip() for row in body):
            return [*names, b""]
        # R quotes its row names and gives them no heading.
        if len(names) == width - 1 and all(row.text[:1] == b'"' for row in [header, *body]):
            return [b"", *names]
    return names


def _trailing_cells(names: Sequence[bytes], body: Sequence[Record]) -> int:
    """The number of last columns that have no name and no values."""
    named = max((place + 1 for place, name in enumerate(names) if name), default=len(names))
    is_empty = all(cell in (b"", b'""') for row in body for cell in row.cells[named:])
    return len(names) - named if is_empty else 0
