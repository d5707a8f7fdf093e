"""Words in free text that go with one class only."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leakaudit.checks.target_proxy.search import (
    AMPLE_ROWS,
    FEW_LEVELS,
    FEWEST_IN_CLASS,
    ProxyCandidate,
    ProxySearch,
)
from leakaudit.dataset import Frame
from leakaudit.dataset.column import as_floats
from leakaudit.stats.bands import cross_table
from leakaudit.stats.grouping import joint_codes, representatives
from leakaudit.stats.tails import binomial_tail
from leakaudit.wording import counted

_MOST_BYTES = 1_000_000
_HEAD = 50
_PURITY = 0.99
_WORD_SHARE = 0.05  # of a class's texts, for a word to count at all
_WARN_SHARE = 0.25
_ERROR_SHARE = 0.98
_MOST_WORDS = 6  # for each class; honest text about a topic needs many
_MOST_CLASSES = 50


def candidates(search: ProxySearch) -> Iterator[ProxyCandidate]:
    frame = search.frame
    texts = [name for name in search.data.of_kind("text") if frame[name].distinct > FEW_LEVELS // 2]
    texts = [name for name in texts if _has_words(frame[name].array.take(search.probe))]
    if texts and search.classes.max() >= _MOST_CLASSES:
        search.data.coverage.leave_out(f"Read no words, with more than {_MOST_CLASSES} classes.")
        return
    yield from filter(None, (_class_words(search, name) for name in texts))


def _has_words(texts: pa.Array) -> bool:
    return bool(pc.any(pc.match_substring(texts.drop_null()[:_HEAD], " ")).as_py())


def _words(texts: pa.Array) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """Each use of a word by a text, once: the text's position, the word's code, and the words."""
    split = pc.ascii_split_whitespace(pc.utf8_lower(texts))
    words = pc.ascii_trim(pc.list_flatten(split), ".,;:!?()[]{}\"'").dictionary_encode()
    owners = pc.list_parent_indices(split).to_numpy()
    width = max(len(words.dictionary), 1)
    uses = np.unique(owners * width + words.indices.to_numpy())
    return uses // width, uses % width, words.dictionary


def _mentions(frame: Frame, name: str, words: Sequence[str]) -> np.ndarray:
    """For each row, 1 more than the position of a listed word that it uses; else 0."""
    owners, codes, known = _words(frame[name].array)
    listed = pc.index_in(known, value_set=pa.array(words))
    position = np.nan_to_num(as_floats(listed) + 1)[codes]
    found = np.zeros(len(frame))
    np.maximum.at(found, owners, position)
    return found


def _distinct_texts(search: ProxySearch, name: str) -> np.ndarray:
    """Probe rows within the budget, without repeats: a repeated text may be one entity."""
    column = search.frame[name]
    probe = search.probe[search.independent[search.probe]]
    rows = probe[np.sort(representatives(joint_codes(column.codes[probe], search.classes[probe])))]
    most = max(_MOST_BYTES * len(search.frame) // column.array.nbytes, AMPLE_ROWS)
    return np.array(search.data.coverage.first(rows.tolist(), most, f"texts in {name}"), int)


def _class_words(search: ProxySearch, name: str) -> ProxyCandidate | None:
    rows = _distinct_texts(search, name)
    owners, codes, words = _words(search.frame[name].array.take(rows))
    if not len(codes):
        return None
    classes = search.classes[rows]
    sizes, table = np.bincount(classes), cross_table(codes, classes[owners])
    label, hits, uses = table.argmax(axis=1), table.max(axis=1), table.sum(axis=1)
    common = hits >= np.maximum(FEWEST_IN_CLASS, _WORD_SHARE * sizes[label])
    pure = [
        word
        for word in np.flatnonzero(common & (hits >= _PURITY * uses)).tolist()
        if search.is_rare(
            binomial_tail(hits[word], uses[word], sizes[label[word]] / len(rows)) * len(words)
        )
    ]
    covered = np.zeros(len(rows), bool)
    chosen: list[int] = []
    for word in sorted(pure, key=lambda word: -hits[word] / sizes[label[word]]):
        users = owners[codes == word]
        if (~covered[users]).sum() >= FEWEST_IN_CLASS and (
            (label[chosen] == label[word]).sum() < _MOST_WORDS
        ):
            covered[users] = True
            chosen.append(word)
    shares = np.bincount(classes, covered)[sizes > 0] / sizes[sizes > 0]
    if shares.max() < _WARN_SHARE:
        return None
    proven = (shares < _ERROR_SHARE).sum() <= 1 and len(rows) >= AMPLE_ROWS
    return _candidate(search, name, [words[word].as_py() for word in chosen], proven, shares.max())


def _candidate(
    search: ProxySearch, name: str, words: list[str], proven: bool, share: float
) -> ProxyCandidate:
    used = _mentions(search.frame, name, words) > 0
    message = (
        f"{name} holds {counted(len(words), 'word')} that almost only one class uses, in "
        f"{search.matches(used)}. That gives away about {share:.0%} of one class."
    )
    return ProxyCandidate(
        "error" if proven else "warning",
        "words",
        (name,),
        message,
        search.frame.rows[used],
        {"words": len(words), "class_share_given_away": float(share)},
        exposed=lambda frame: {name: _mentions(frame, name, words)},
        values=tuple(words),
    )
