"""Words, substrings and formats of a text column that go with one class only."""

from collections.abc import Iterator, Sequence
from string import ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leakaudit.checks.target_proxy.search import (
    AMPLE_ROWS,
    FEW_LEVELS,
    FEWEST_IN_CLASS,
    STRAYS_IN_LEVEL,
    ProxyCandidate,
    ProxySearch,
)
from leakaudit.dataset import Frame
from leakaudit.stats.bands import cross_table
from leakaudit.stats.grouping import joint_codes, representatives
from leakaudit.stats.tails import binomial_tail
from leakaudit.wording import counted

_MOST_BYTES = 300_000
_PIECE_SHARE = 0.05  # of a class's texts, for a piece to count at all
_WARN_SHARE = 0.25
_ERROR_SHARE = 0.98
_MOST_PIECES = 6  # for each class; honest text about a topic needs many
_MOST_FRAGMENTS = 2  # for an error: a handful of substrings can cover a whole vocabulary
_MOST_CLASSES = 50
_PUNCTUATION = b".,;:!?()[]{}\"'\t\r\n\0"
# What each form makes of a byte. A text starts and ends with a zero byte.
_FORMS = {
    "word": bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION)),
    "substring": bytes.maketrans(b"", b""),
    "format": bytes.maketrans(
        (ascii_lowercase + ascii_uppercase + digits).encode(), b"a" * 26 + b"A" * 26 + b"9" * 10
    ),
}
_LENGTHS = {"substring": (1, 2, 3, 4, 6), "format": (1, 2, 4, 6)}  # with a row, they fit in 64 bits


class Piece(NamedTuple):
    form: str
    text: bytes

    def used(self, texts: pa.Array) -> np.ndarray:
        return np.array([self.text in text for text in _written(texts, self.form)])


class Uses(NamedTuple):
    """Each use of a piece by a text, once."""

    form: str
    owners: np.ndarray
    codes: np.ndarray
    pieces: Sequence[bytes] | np.ndarray  # substrings are packed into integers

    def piece(self, code: int) -> Piece:
        text = self.pieces[code]
        if isinstance(text, bytes):
            return Piece(self.form, b" " + text + b" ")
        return Piece(self.form, int(text).to_bytes(7, "big").lstrip(b"\0")[1:])


def _written(texts: pa.Array, form: str) -> list[bytes]:
    cells = (pc.utf8_lower(texts) if form == "word" else texts).cast(pa.binary()).to_pylist()
    return [b"" if cell is None else (b"\0%b\0" % cell).translate(_FORMS[form]) for cell in cells]


def uses(texts: pa.Array, with_digits: bool) -> Iterator[Uses]:
    """For up to 2**14 texts, whose positions are packed beside the pieces."""
    if pc.any(pc.match_substring(texts, " ")).as_py():
        words: dict[bytes, int] = {}
        used = [
            (row, words.setdefault(word, len(words)))
            for row, text in enumerate(_written(texts, "word"))
            for word in dict.fromkeys(text.split())
        ]
        owners, codes = np.array(used, int).reshape(-1, 2).T
        yield Uses("word", owners, codes, [*words])
    written = _written(texts, "substring")
    rows = np.repeat(np.arange(len(written)), [len(text) for text in written])
    for form, lengths in _LENGTHS.items():
        data = np.frombuffer(b"".join(written).translate(_FORMS[form]), np.uint8)
        skipped = (data >= ord("0")) & (data <= ord("9")) & (form != "format" and not with_digits)
        packed, keys = np.ones(len(data), np.int64), []  # the leading 1 keeps the length
        is_whole = np.ones(len(data), bool)
        for length in range(1, min(max(lengths), len(data)) + 1):
            count = len(data) - length + 1
            packed = packed[:count] << 8 | data[length - 1 :]
            is_whole = is_whole[:count] & (rows[:count] == rows[length - 1 :])
            is_whole &= ~skipped[length - 1 :]
            if length in lengths:
                keys.append((packed << 14 | rows[:count])[is_whole])
        ordered = np.sort(np.concatenate([np.zeros(0, np.int64), *keys]))
        ordered = ordered[np.diff(ordered, prepend=0) > 0]
        is_new = np.diff(ordered >> 14, prepend=0) > 0
        yield Uses(form, ordered & (2**14 - 1), is_new.cumsum() - 1, ordered[is_new] >> 14)


def varied_texts(search: ProxySearch) -> list[str]:
    """With fewer levels, each is judged whole."""
    frame = search.frame
    return [n for n in search.data.of_kind("text") if frame[n].distinct > FEW_LEVELS // 2]


def read(search: ProxySearch, name: str) -> tuple[np.ndarray, Iterator[Uses]]:
    """Probe rows within the budget, and what they use. A repeated text may be one entity."""
    column = search.frame[name]
    probe = search.probe[search.independent[search.probe]]
    classes = search.classes[probe] if len(search.classes) else np.zeros(len(probe), int)
    rows = probe[np.sort(representatives(joint_codes(column.codes[probe], classes)))]
    most = max(_MOST_BYTES * len(search.frame) // column.array.nbytes, AMPLE_ROWS)
    rows = np.array(search.data.coverage.first(rows.tolist(), most, f"texts in {name}"), int)
    # The numbers in an id are left to identifier-leak.
    return rows, uses(column.array.take(rows), with_digits=not column.is_id)


def candidates(search: ProxySearch) -> Iterator[ProxyCandidate]:
    texts = varied_texts(search)
    if texts and search.classes.max() >= _MOST_CLASSES:
        search.data.coverage.leave_out(f"Read no words, with more than {_MOST_CLASSES} classes.")
        return
    yield from filter(None, (_class_pieces(search, name) for name in texts))


def _pure(
    search: ProxySearch, used: Uses, classes: np.ndarray
) -> Iterator[tuple[Piece, int, np.ndarray]]:
    """The pieces that all but only one class uses, each with that class and the texts."""
    if not len(used.codes):
        return
    sizes, table = np.bincount(classes), cross_table(used.codes, classes[used.owners])
    label, hits, total = table.argmax(axis=1), table.max(axis=1), table.sum(axis=1)
    rate = sizes[label] / len(classes)
    is_common = hits >= np.maximum(FEWEST_IN_CLASS, _PIECE_SHARE * sizes[label])
    is_pure = total - hits <= STRAYS_IN_LEVEL * total * (1 - rate)
    # The chance of no stray at all is a quick bound, which spares most scans SciPy.
    may_be_rare = rate**total * len(table) < search.limits["alpha"]
    for code in np.flatnonzero(is_common & is_pure & may_be_rare).tolist():
        if search.is_rare(binomial_tail(hits[code], total[code], rate[code]) * len(table)):
            yield used.piece(code), label[code], used.owners[used.codes == code]


def _class_pieces(search: ProxySearch, name: str) -> ProxyCandidate | None:
    rows, forms = read(search, name)
    classes = search.classes[rows]
    sizes = np.bincount(classes)
    pure = [each for used in forms for each in _pure(search, used, classes)]
    guess = np.full(len(rows), -1)
    chosen: dict[Piece, int] = {}
    # A word is the plainer account, and its substrings pick up a few more texts by chance.
    pure.sort(
        key=lambda each: -len(each[2]) / sizes[each[1]] * (1 + 0.1 * (each[0].form == "word"))
    )
    for piece, label, users in pure:
        is_new = (guess[users] < 0).sum() >= FEWEST_IN_CLASS
        if is_new and [*chosen.values()].count(label) < _MOST_PIECES:
            guess[users], chosen[piece] = label, label
    shares = np.bincount(classes, guess == classes) / sizes.clip(1)
    if shares.max() < _WARN_SHARE:
        return None
    fragments = np.array([label for piece, label in chosen.items() if piece.form != "word"], int)
    guessed = np.bincount(guess[guess >= 0], minlength=len(sizes))
    is_given = (shares >= _ERROR_SHARE) & (shares * sizes >= _ERROR_SHARE * guessed)
    is_given &= np.bincount(fragments, minlength=len(sizes)) <= _MOST_FRAGMENTS
    proven = np.count_nonzero(sizes[~is_given]) <= 1 and len(rows) >= AMPLE_ROWS
    pieces = [piece for piece, label in chosen.items() if is_given[label] or not is_given.any()]
    return _candidate(search, name, pieces, bool(proven), shares.max())


def _candidate(
    search: ProxySearch, name: str, pieces: list[Piece], proven: bool, share: float
) -> ProxyCandidate:
    def mentions(frame: Frame) -> np.ndarray:
        """For each row, 1 more than the position of a piece that it uses; else 0."""
        return np.max([(i + 1.0) * p.used(frame[name].array) for i, p in enumerate(pieces)], 0)

    used, forms = mentions(search.frame) > 0, {piece.form for piece in pieces}
    what = counted(len(pieces), forms.pop() if len(forms) == 1 else "spelling")
    message = (
        f"{name} holds {what} that almost only one class uses, in "
        f"{search.matches(used)}. That gives away about {share:.0%} of one class."
    )
    return ProxyCandidate(
        "error" if proven else "warning",
        "words",
        (name,),
        message,
        search.frame.rows[used],
        {"words": len(pieces), "class_share_given_away": float(share)},
        exposed=lambda frame: {name: mentions(frame)},
        values=tuple(piece.text.strip(b"\0 ").decode(errors="replace") for piece in pieces),
    )
