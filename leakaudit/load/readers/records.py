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
    """A quote opens after this many lines and does not close at the end of a cell."""

    def __init__(self, lines: int) -> None:
        self.lines = lines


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
        if not _pair_up(text, quotes, delimiter):
            text, quotes = _enclosing_quotes(text, delimiter)
            breaks = _line_breaks(text)
        ends = breaks[np.searchsorted(quotes, breaks) % 2 == 0]
    if not len(ends):
        return Block(b"", 0, 0, 0), text
    starts, cut = np.concatenate([[0], ends[:-1] + 1]), ends[-1] + 1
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


def _enclosing_quotes(text: bytes, delimiter: bytes) -> tuple[bytes, np.ndarray]:
    """The text without padding before quoted cells, and the quotes that enclose cells."""
    edge = re.escape(delimiter) + rb"\r\n"
    quoted = re.compile(rb"(?<![^%s]) *+(%s)" % (edge, _QUOTED))
    clean_end = re.compile(rb" *+(?:[%s]|\Z)" % edge)
    text = quoted.sub(lambda match: match[1], text)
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
