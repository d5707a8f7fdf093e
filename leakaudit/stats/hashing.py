"""64-bit hashes that are the same in every process and for every way of batching the rows."""

import numpy as np

_ODD = np.uint64(0x9E3779B97F4A7C15)
_ALL_BITS = np.uint64(2**64 - 1)
MISSING = np.uint64(0x6A09E667F3BCC909)


def scramble(words: np.ndarray, salt: int = 0) -> np.ndarray:
    """A one-to-one mix of 64-bit words, different for each salt."""
    mixed = words.view(np.uint64) + np.uint64((salt + 1) * int(_ODD) % 2**64)
    mixed ^= mixed >> np.uint64(32)
    mixed *= np.uint64(0xD6E8FEB86659FD93)
    mixed ^= mixed >> np.uint64(32)
    mixed *= _ODD
    mixed ^= mixed >> np.uint64(29)
    return mixed


def uniform(words: np.ndarray, salt: int = 0) -> np.ndarray:
    """A number in [0, 1) for each word; equal words get equal numbers."""
    return (scramble(words, salt) >> np.uint64(11)) * 2.0**-53


def hash_strings(data: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Hash each `data[offsets[i]:offsets[i + 1]]`, eight bytes at a time."""
    lengths = np.diff(offsets).astype(np.int64)
    if not len(lengths):
        return np.zeros(0, np.uint64)
    padded = np.concatenate([data[: offsets[-1]], np.zeros(8, np.uint8)])
    word_at_byte = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    unused_bits = _ALL_BITS << ((lengths & 7) << 3).view(np.uint64)
    if lengths.max() < 8:  # one word each, as most categories and ids are
        return scramble(word_at_byte[offsets[:-1]] & ~unused_bits) + lengths.view(np.uint64)
    word_counts = lengths // 8 + 1
    ends = np.cumsum(word_counts)
    starts = ends - word_counts
    position = np.arange(ends[-1]) - np.repeat(starts, word_counts)
    words = word_at_byte[np.repeat(offsets[:-1], word_counts) + 8 * position]
    words[ends - 1] &= ~unused_bits
    mixed = scramble(words + scramble(position) * (position > 0))
    return np.add.reduceat(mixed, starts) + lengths.view(np.uint64)
