"""Cutting delimited text into whole records, and counting them without parsing their cells."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

_LF, _CR, _QUOTE = b'\n\r"'
_QUOTED = rb'"(?:[^"]++|"")*+(?:"|\Z)'  # text may end inside the quotes
_LINE_BREAK = re.compile(rb"\r\n?|\n")
_LEADING_BOMS = re.compile(rb"(?<![^\r\n])(?:%s)+" % BOM_UTF8)  # left where files were joined
_BLANK_PROBE_BYTES = 4
_STRIP_BYTES = 1 << 18  # compared at a time, so that the work stays in the processor's cache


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
    filled = ends > starts
    starts, ends = starts[filled], ends[filled]
    dropped = sorted(_blank(text, starts, ends, delimiter) + _equal(text, starts, ends, header))
    kept = zip([0, *ends[dropped]], [*starts[dropped], cut], strict=True)
    block = Block(
        text=b"".join([text[start:stop] for start, stop in kept]),
        rows=len(starts) - len(dropped),
        lines=int(np.searchsorted(breaks, cut)),
        longest=int((ends - starts).max(initial=0)),
    )
    return block, text[cut:]


def _positions(text: bytes, byte: int) -> np.ndarray:
    codes = np.frombuffer(text, np.uint8)
    starts = range(0, len(codes) + 1, _STRIP_BYTES)
    return np.concatenate(
        [np.flatnonzero(codes[at : at + _STRIP_BYTES] == byte) + at for at in starts]
    )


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


def _blank(text: bytes, starts: np.ndarray, ends: np.ndarray, delimiter: bytes) -> list[int]:
    """The records that hold only delimiters, spaces and empty quotes."""
    filler = delimiter + b' \t\r"\x1a'
    codes, is_filler = np.frombuffer(text, np.uint8), np.zeros(256, bool)
    is_filler[list(filler)] = True
    rows = np.arange(len(starts))
    for step in range(_BLANK_PROBE_BYTES):
        rows = rows[is_filler[codes[np.minimum(starts[rows] + step, ends[rows] - 1)]]]
    return [row for row in rows.tolist() if not text[starts[row] : ends[row]].strip(filler)]


def _equal(text: bytes, starts: np.ndarray, ends: np.ndarray, header: bytes) -> list[int]:
    """The records that repeat the header, as where files were joined end to end."""
    if not header:
        return []
    codes, spare = np.frombuffer(text, np.uint8), ends - starts - len(header)
    rows = np.flatnonzero((spare == 0) | (spare == 1))
    rows = rows[codes[starts[rows] + len(header) - 1] == header[-1]]
    return [row for row in rows.tolist() if text[starts[row] : ends[row]].rstrip(b"\r") == header]
