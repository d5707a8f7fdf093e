"""Arrays of strings, handled through their bytes so that clean columns cost almost nothing."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leakaudit import arrays

_SPACE, _ASCII_END = 0x20, 0x80
_PADDING = " \t\r\n\0\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}\ufeff\u200b"
# Combining accents, kana voicing marks and Hangul letters, which macOS keeps apart.
_DECOMPOSED = "[\u0300-\u036f\u3099\u309a\u1161-\u11c2]"
_DIGITS_AS_NINES = bytes.maketrans(b"012345678", b"9" * 9)
_LONGEST_SHAPE = 48


def offsets(cells: pa.Array) -> np.ndarray:
    """Where each cell starts in `content(cells)`, and where the last one ends."""
    bounds = arrays.raw_values(cells, np.int32, extra=1)
    return bounds - bounds[0] if bounds[0] else bounds


def content(cells: pa.Array) -> np.ndarray:
    """The bytes of all the cells, end to end."""
    bounds = arrays.raw_values(cells, np.int32, extra=1)
    if bounds[0] == bounds[-1]:
        return np.zeros(0, np.uint8)
    return np.frombuffer(cells.buffers()[2], np.uint8, bounds[-1] - bounds[0], bounds[0])


def translated(cells: pa.Array, table: bytes) -> pa.Array:
    """The cells with each byte replaced as `bytes.translate` would."""
    return _rebuilt(cells, content(cells).tobytes().translate(table), arrays.present(cells))


def nulled(cells: pa.Array, mask: np.ndarray) -> pa.Array:
    return _rebuilt(cells, content(cells), arrays.present(cells) & ~mask) if mask.any() else cells


def replaced(cells: pa.Array, mask: np.ndarray, change: Callable[[str], str]) -> pa.Array:
    """The cells, with those under `mask` changed one by one."""
    if not mask.any():
        return cells
    chosen = arrays.from_numpy(mask)
    changed = arrays.from_strings([change(cell) for cell in cells.filter(chosen).to_pylist()])
    return pc.replace_with_mask(cells, chosen, changed)


def normalize(cells: pa.Array) -> pa.Array:
    """Cells without padding, with one form of accents and line ends, and null where empty."""
    codes = content(cells)
    lowest, highest = codes.min(initial=_ASCII_END), codes.max(initial=0)
    if lowest <= _SPACE or highest >= _ASCII_END:
        cells = pc.utf8_trim(cells, _PADDING)
    if lowest < _SPACE:
        cells = pc.replace_substring(cells, "\r\n", "\n")
    if highest >= _ASCII_END:
        decomposed = arrays.to_mask(pc.match_substring_regex(cells, _DECOMPOSED))
        cells = replaced(cells, decomposed, lambda cell: unicodedata.normalize("NFC", cell))
    bounds = offsets(cells)
    return nulled(cells, bounds[1:] == bounds[:-1])


def initials(cells: pa.Array) -> np.ndarray:
    """The first byte of each cell; any byte for an empty one."""
    codes = content(cells)
    return (
        codes.take(offsets(cells)[:-1], mode="clip")
        if len(codes)
        else np.zeros(len(cells), np.uint8)
    )


def start_with(cells: pa.Array, letters: bytes) -> bool:
    """Whether any cell may start with one of these bytes."""
    return len(initials(cells).tobytes().translate(None, letters)) < len(cells)


def among(cells: pa.Array, words: frozenset[str]) -> np.ndarray:
    """True where a cell is one of `words`."""
    choices, letters = _lookup(words)
    if not start_with(cells, letters):
        return np.zeros(len(cells), bool)
    return arrays.to_mask(pc.is_in(cells, value_set=choices))


def shapes(
    cells: pa.Array, recognise: Callable[[bytes], re.Match[bytes] | None]
) -> Iterator[tuple[re.Match[bytes], np.ndarray, np.ndarray]]:
    """Group the cells by shape, which is their text with every digit written as 9.

    A column has few shapes, and within one each field lies at fixed positions. So a pattern is
    matched once a shape, and the fields are cut from a matrix. For each shape that `recognise`
    accepts, this yields the match, the cells' positions, and their bytes with a row for each.
    """
    codes, bounds = content(cells), offsets(cells)
    short = nulled(cells, np.diff(bounds) > _LONGEST_SHAPE)
    encoded = translated(short, _DIGITS_AS_NINES).dictionary_encode()
    matches = [recognise(shape) for shape in encoded.dictionary.cast(pa.binary()).to_pylist()]
    if not any(matches):
        return
    shape_of = np.where(arrays.present(short), arrays.raw_values(encoded.indices, np.int32), -1)
    order = np.argsort(shape_of, kind="stable")
    edges = np.searchsorted(shape_of[order], np.arange(len(matches) + 1))
    for match, start, stop in zip(matches, edges[:-1], edges[1:], strict=True):
        if match:
            rows = order[start:stop]
            windows = np.lib.stride_tricks.sliding_window_view(codes, len(match.string))
            yield match, rows, windows[bounds[rows]]


def _rebuilt(cells: pa.Array, data: bytes | np.ndarray, valid: np.ndarray) -> pa.Array:
    buffers = [np.packbits(valid, bitorder="little"), offsets(cells), data]
    return pa.Array.from_buffers(pa.string(), len(cells), [*map(pa.py_buffer, buffers)])


@cache
def _lookup(words: frozenset[str]) -> tuple[pa.Array, bytes]:
    return arrays.from_strings(sorted(words)), bytes({word.encode()[0] for word in words})
