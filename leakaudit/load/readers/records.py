"""Cutting delimited text into whole records, and counting them without parsing their cells.

pyarrow's streaming reader cannot do this: it lets a quote that never closes swallow the rows after
it, and it numbers rows rather than lines.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_LF, _CR, _QUOTE = b'\n\r"'
_BLANK = b" \t\r\n\x1a"
_QUOTED = rb'"(?:[^"]++|"")*+(?:"|\Z)'  # text may end inside the quotes
# Delimiters that must fall into place before a cell of several lines is doubted. Prose has commas.
_SWALLOWED_TABS, _SWALLOWED_MARKS = 3, 12
_LINE_BREAK = re.compile(rb"\r\n?|\n")
_LEADING_BOMS = re.compile(rb"(?<![^\r\n])(?:%s)+" % BOM_UTF8)  # left where files were joined


class Record(NamedTuple):
    """One row of text, which quotes may carry over several lines."""

    start: int
    text: bytes
    cells: list[bytes]


class Block(NamedTuple):
    """Whole records, with nothing but empty lines between them."""

    text: bytes
    rows: int
    lines: int
    longest: int
    skipped: Sequence[int] = ()  # how many rows precede each dropped record that is not blank


class QuoteError(Exception):
    """A quote opens after this many lines, and holds rows or does not close at a cell's end."""

    def __init__(self, lines: int, holds_rows: bool = False) -> None:
        self.lines, self.holds_rows = lines, holds_rows


def records(text: bytes, delimiter: bytes) -> Iterator[Record]:
    """The records that are not empty, one by one. Too slow for anything but the first few."""
    cell = rb"(?: *+%s)?[^%s\r\n]*+" % (_QUOTED, re.escape(delimiter))
    separator = re.escape(delimiter)
    for match in re.finditer(rb"(?=[^\r\n])%s(?:%s%s)*+" % (cell, separator, cell), text):
        row = match.group()
        if _QUOTE in row:
            cells = re.findall(rb"%s(%s)" % (separator, cell), delimiter + row)
        else:
            cells = row.split(delimiter)
        yield Record(match.start(), row, cells)


def unquoted(cell: bytes) -> bytes:
    cell = cell.strip()
    return cell[1:-1].replace(b'""', b'"') if cell[:1] == cell[1:][-1:] == b'"' else cell


def lines_before(text: bytes, offset: int) -> int:
    return len(_LINE_BREAK.findall(text, 0, offset))


def after_line_break(text: bytes, offset: int) -> int:
    match = _LINE_BREAK.match(text, offset)
    return match.end() if match else offset


def whole_records(text: bytes, delimiter: bytes, header: bytes) -> tuple[Block, bytes]:
    """The complete records in `text`, without blank rows and repeats of `header`; and the rest."""
    if BOM_UTF8[0] in text and BOM_UTF8 in text:  # the first test is far quicker
        text = _LEADING_BOMS.sub(b"", text)
    breaks = ends = _line_breaks(text)
    if _QUOTE in text:
        quotes = _positions(text, _QUOTE)
        if b'\\"' in text and (len(quotes) % 2 or not _pair_up(text, quotes, delimiter)):
            text = _with_doubled_quotes(text, delimiter)
            breaks, quotes = _line_breaks(text), _positions(text, _QUOTE)
        if not _pair_up(text, quotes, delimiter):
            text, quotes = _enclosing_quotes(text, delimiter)
            breaks = _line_breaks(text)
        ends = breaks[np.searchsorted(quotes, breaks) % 2 == 0]
    if not len(ends):
        return Block(b"", 0, 0, 0), text
    starts, cut = np.concatenate([[0], ends[:-1] + 1]), ends[-1] + 1
    if len(ends) < np.searchsorted(breaks, cut):
        _refuse_swallowed_rows(text, delimiter, breaks, ends)
    is_skipped = _is_skipped(text, ends, delimiter, header)
    dropped = np.flatnonzero(is_skipped & (ends > starts))  # the parser skips empty lines
    kept = zip([0, *ends[dropped]], [*starts[dropped], cut], strict=True)
    blank = _BLANK.replace(delimiter, b"")
    filled = np.array([at for at in dropped if text[starts[at] : ends[at]].strip(blank)], int)
    block = Block(
        text=b"".join([text[start:stop] for start, stop in kept]),
        rows=int(np.count_nonzero(~is_skipped)),
        lines=int(np.searchsorted(breaks, cut)),
        longest=int((ends - starts).max()),
        skipped=(filled - np.searchsorted(np.flatnonzero(is_skipped), filled)).tolist(),
    )
    return block, text[cut:]


def _positions(text: bytes, byte: int) -> np.ndarray:
    return np.flatnonzero(np.frombuffer(text, np.uint8) == byte)


def _line_breaks(text: bytes) -> np.ndarray:
    """The offset of the last byte of each line end."""
    feeds = _positions(text, _LF)
    if _CR not in text:
        return feeds
    returns = _positions(text[:-1], _CR)  # a line feed may yet follow the last byte
    lone = returns[np.frombuffer(text, np.uint8)[returns + 1] != _LF]
    return np.sort(np.concatenate([feeds, lone]))


def _pair_up(text: bytes, quotes: np.ndarray, delimiter: bytes) -> bool:
    """Whether the quotes open and close cells by turns, as any CSV writer leaves them."""
    codes = np.frombuffer(text, np.uint8)
    # At either end of the text, clipping finds the quote itself, which passes.
    outside = codes.take(quotes[::2] - 1, mode="clip"), codes.take(quotes[1::2] + 1, mode="clip")
    return not any(side.tobytes().translate(None, delimiter + b'"\r\n') for side in outside)


def _with_doubled_quotes(text: bytes, delimiter: bytes) -> bytes:
    """Cells in which a backslash escapes a quote, as Spark writes them, in the usual spelling."""
    edge = re.escape(delimiter) + rb"\r\n"
    cell = re.compile(rb'(?s)(?<![^%s])"((?:[^"\\]++|\\.)*+)"(?=[%s])' % (edge, edge))

    def respelt(match: re.Match[bytes]) -> bytes:
        return _quoted(re.sub(rb'\\(["\\])', rb"\1", match[1])) if _QUOTE in match[1] else match[0]

    return cell.sub(respelt, text)


def _quoted(value: bytes) -> bytes:
    return b'"%s"' % value.replace(b'"', b'""')


def _refuse_swallowed_rows(
    text: bytes, delimiter: bytes, breaks: np.ndarray, ends: np.ndarray
) -> None:
    """A record of several lines, each with all the delimiters of a row, is several rows."""
    marks = np.diff(np.searchsorted(_positions(text, ord(delimiter)), breaks), prepend=0)
    last = np.searchsorted(breaks, ends)
    first = np.append(0, last[:-1] + 1)
    marks = marks[: last[-1] + 1]
    is_even = np.minimum.reduceat(marks, first) == np.maximum.reduceat(marks, first)
    least = _SWALLOWED_TABS if delimiter == b"\t" else _SWALLOWED_MARKS
    if (swallows := is_even & ((last - first) * marks[first] >= least)).any():
        raise QuoteError(int(first[swallows.argmax()]), holds_rows=True)


def _enclosing_quotes(text: bytes, delimiter: bytes) -> tuple[bytes, np.ndarray]:
    """The text without padding before quoted cells, and the quotes that enclose cells."""
    edge = re.escape(delimiter) + rb"\r\n"
    quoted = re.compile(rb"(?<![^%s]) *+(%s)" % (edge, _QUOTED))
    clean_end = re.compile(rb" *+(?:[%s]|\Z)" % edge)

    def respelt(match: re.Match[bytes]) -> bytes:
        """A cell that only starts with a quotation keeps its quotes."""
        cell, after = match[1], match[2] or b""
        return (
            _quoted(cell + after)
            if after.strip() and not _LINE_BREAK.search(cell)
            else cell + after
        )

    text = re.sub(quoted.pattern + rb"([^%s]++(?!\Z))?" % edge, respelt, text)
    quotes = []
    for match in quoted.finditer(text):
        # Two stray quotes would otherwise swallow the rows between them.
        if not clean_end.match(text, match.end()) and _LINE_BREAK.search(match[1]):
            raise QuoteError(lines_before(text, match.start()))
        is_closed = match[1].count(_QUOTE) % 2 == 0
        quotes += [match.start(), match.end() - 1] if is_closed else [match.start()]
    return text, np.array(quotes, int)


def _is_skipped(text: bytes, ends: np.ndarray, delimiter: bytes, header: bytes) -> np.ndarray:
    """Whether each record is blank, or repeats the header as where files were joined."""
    bounds, skipped = np.append(0, ends + 1), np.zeros(len(ends), bool)
    # Nearly every record shows by its first byte that it is neither.
    may_open = np.zeros(256, bool)
    may_open[list(delimiter + _BLANK + b'"' + header[:1])] = True
    doubtful = np.flatnonzero(may_open[np.frombuffer(text, np.uint8)[bounds[:-1]]])
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(text)]
    rows = pa.Array.from_buffers(pa.large_binary(), len(ends), buffers).take(doubtful)
    found = pc.match_substring_regex(rows, b'^[%s"]*$' % (delimiter + _BLANK))
    for line_end in (b"\n", b"\r") if header else ():
        found = pc.or_(found, pc.starts_with(rows, header + line_end))
    skipped[doubtful] = found.to_numpy(zero_copy_only=False)
    return skipped
