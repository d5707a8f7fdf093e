"""Cleaning arrays of strings, and grouping them by shape."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_PADDING = " \t\r\n\0\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}\ufeff\u200b"
# Combining accents, kana voicing marks and Hangul letters, which macOS keeps apart.
_DECOMPOSED = "[\u0300-\u036f\u3099\u309a\u1161-\u11c2]"
_DIGITS_AS_NINES = bytes.maketrans(b"012345678", b"9" * 9)
_LONGEST_SHAPE = 48  # longer cells are text, which spares prose the patterns


class Shape(NamedTuple):
    """Cells that differ only in their digits, so that each field lies at fixed positions."""

    match: re.Match[bytes]
    rows: np.ndarray
    cells: pa.Array

    def has(self, name: str) -> bool:
        return name in self.match.re.groupindex and self.match[name] is not None

    def field(self, name: str) -> pa.Array:
        """What a group of the pattern covers in each cell."""
        return pc.binary_slice(self.cells, *self.match.span(name)).view(pa.string())


def shapes(
    cells: pa.Array, recognise: Callable[[bytes], re.Match[bytes] | None]
) -> Iterator[Shape]:
    """The shapes that `recognise` accepts. It sees each once, with every digit written as 9."""
    short = masked(cells, pc.greater(pc.binary_length(cells), _LONGEST_SHAPE))
    encoded = translated(short, _DIGITS_AS_NINES).dictionary_encode()
    matches = [recognise(shape) for shape in encoded.dictionary.view(pa.binary()).to_pylist()]
    if not any(matches):
        return
    order = pc.array_sort_indices(encoded.indices).to_numpy()  # nulls come last
    ends = np.bincount(encoded.indices.drop_null()).cumsum()
    for match, rows in zip(matches, np.split(order, ends), strict=False):
        if match:
            yield Shape(match, rows, cells.take(rows).view(pa.binary()))


def content(cells: pa.Array) -> bytes:
    """All the cells end to end, for searches that Arrow would start anew in each cell."""
    return pa.concat_arrays([cells]).buffers()[2].to_pybytes()  # a slice shares a longer buffer


def translated(cells: pa.Array, table: bytes) -> pa.Array:
    """As `bytes.translate`, for which Arrow has no kernel."""
    validity, offsets, data = pa.concat_arrays([cells]).buffers()
    changed = pa.py_buffer(data.to_pybytes().translate(table))
    return pa.Array.from_buffers(pa.string(), len(cells), [validity, offsets, changed])


def masked(cells: pa.Array, mask: pa.BooleanArray) -> pa.Array:
    """The cells, null where `mask` is true."""
    if not mask.true_count:
        return cells
    # pc.if_else with a null garbles sliced strings in older versions of pyarrow.
    return cells.take(pc.if_else(mask, None, np.arange(len(cells))))


def normalize(cells: pa.Array, missing: frozenset[str] = frozenset()) -> pa.Array:
    """Trimmed cells with one form of accents and line ends; null where empty or `missing`."""
    text = content(cells)
    if not text.isascii() or any(byte in text for byte in b" \t\r\n\0"):
        cells = pc.utf8_trim(cells, _PADDING)
    if b"\r" in text:
        cells = pc.replace_substring(cells, "\r\n", "\n")
    if not text.isascii():
        # pc.utf8_normalize does not compose.
        decomposed = pc.match_substring_regex(cells, _DECOMPOSED)
        composed = [unicodedata.normalize("NFC", c) for c in cells.filter(decomposed).to_pylist()]
        cells = pc.replace_with_mask(cells, decomposed, pa.array(composed, pa.string()))
    return masked(cells, is_in(cells, missing | {""}))


def is_in(cells: pa.Array, words: frozenset[str]) -> pa.BooleanArray:
    return pc.is_in(cells, options=_lookup(words))


@cache
def _lookup(words: frozenset[str]) -> pc.SetLookupOptions:
    return pc.SetLookupOptions(pa.array(words, pa.string()))
