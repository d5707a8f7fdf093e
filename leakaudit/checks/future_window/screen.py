"""Which columns might have been made from which: cheap enough for every table.

A window leaves a column correlated with its own last value. A lead, however long, shows as a peak
in the cross-correlation with its source, which one FFT gives for every distance at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from leakaudit.checks.future_window.timeline import HOLE, Timeline
from leakaudit.dataset.coverage import Coverage
from leakaudit.stats.association import standardised

MOST_SLOTS = 2048
MOST_COLUMNS = 120
_MOST_PAIRS, _SOURCES_EACH = 400, 4
_SERIAL_Z, _PEAK_Z = 4.0, 5.7
_SERIAL_R, _PEAK_R = 0.4, 0.7  # enough in a table too short for the z-scores
_PERSISTENT, _RELATED, _ALMOST_SAME = 0.5, 0.4, 0.95
_CLIP, _SPARSE, _SPIKE = 4, 0.1, 2


@dataclass(frozen=True)
class Screen:
    """Square arrays are indexed by column, then source."""

    names: list[str]
    serial: np.ndarray  # goes with its own last value
    persistent: np.ndarray  # a level, whose changes carry the news
    lead: np.ndarray  # the distance at which the source's future fits best; 0 if it does not
    strength: np.ndarray  # the correlation at that distance
    candidate: np.ndarray  # the column may have been made from the source
    likely: np.ndarray  # and the pair is worth the time of the recipes


def screen(line: Timeline, features: Sequence[str], coverage: Coverage) -> Screen:
    label = line.frame.roles.target
    names, values = _head(line, [*features, *([label] if label else [])])
    continues = np.diff(line.series[: len(values)], prepend=-1) == 0
    memory = _autocorrelation(values, continues)
    kept = _most_promising(values, memory, names[-1:] == [label])
    coverage.first(names, MOST_COLUMNS, "columns, those that go most with their past or the label")
    names, values, memory = [names[i] for i in kept], values[:, kept], memory[kept]

    news = _news(values, continues)
    root = max(int(continues.sum()), 1) ** 0.5
    lead, strength = _peaks(news)
    present = (~np.isnan(values)).mean(axis=0)
    # Where two columns are seldom known together, a few large products make a peak.
    shared = np.outer(present, present)
    doubt = 1 + (shared < _SPARSE) + 2 * (shared < _SPARSE**2)
    lead[strength < np.minimum(_PEAK_Z / root * doubt, _PEAK_R)] = 0
    serial = _is_serial(values, continues, memory)
    together = np.abs(news.T @ news) / len(news)
    related = together > np.where(serial, _RELATED, _ALMOST_SAME if line.dated else np.inf)
    candidate = (lead > 0) | serial[:, None] | related
    if names[-1:] == [label]:
        candidate[:, -1] |= lead[-1] > 0  # it goes with an earlier label, so perhaps with its own
    np.fill_diagonal(candidate, serial)
    candidate[[name == label for name in names]] = False
    if candidate.sum() > _MOST_PAIRS:
        coverage.leave_out(
            f"Tried recipes for each column on its {_SOURCES_EACH} likeliest sources."
        )
    likely = _likeliest(candidate, news, strength)
    persistent, strength = memory > _PERSISTENT, np.where(lead, strength, 0)
    return Screen(names, serial, persistent, lead, strength, candidate, likely)


def serial_columns(line: Timeline, names: Sequence[str]) -> list[str]:
    """Those that go with their own last value, as any history does."""
    values = np.array([line.frame[name].values[line.positions] for name in names]).T
    continues = line.slots > line.first
    return list(compress(names, _is_serial(values, continues, _autocorrelation(values, continues))))


def _is_serial(values: np.ndarray, continues: np.ndarray, memory: np.ndarray) -> np.ndarray:
    pairs = (~np.isnan(np.diff(values, axis=0)) & continues[1:, None]).sum(axis=0)
    return np.abs(memory) * np.sqrt(pairs) > min(_SERIAL_Z, _SERIAL_R * continues.sum() ** 0.5)


def _likeliest(candidate: np.ndarray, news: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """Of many pairs, those in which the column's steps, or their sizes, come earliest."""
    if candidate.sum() <= _MOST_PAIRS:
        return candidate
    sizes = _peaks(standardised(np.abs(news)).astype(np.float32))[1]
    likely = np.zeros_like(candidate)
    for evidence in (strength, sizes):
        best = np.argsort(-evidence * candidate, axis=1, kind="stable")[:, : _SOURCES_EACH // 2]
        np.put_along_axis(likely, best, True, axis=1)
    return candidate & likely & (np.maximum(strength, sizes) > _SERIAL_Z / len(news) ** 0.5)


def _head(line: Timeline, names: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """The first slots of the columns that can take part: numbers and text."""
    positions = line.positions[:MOST_SLOTS]
    kinds = line.frame.roles.kinds
    head = line.frame.take(positions.clip(0))
    usable = [name for name in names if kinds[name] in ("number", "text")]
    values = head.matrix(usable)
    values[positions == HOLE] = np.nan
    return usable, _without_spikes(values)


def _without_spikes(values: np.ndarray) -> np.ndarray:
    """A few huge values, as a ratio has where its divisor nears 0, would swamp any correlation."""
    ordered, known = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    if not ordered.size:
        return values
    low, high = np.take_along_axis(ordered, np.outer([0.1, 0.9], known).astype(int), axis=0)
    reach = np.where(low < high, _SPIKE * (high - low), np.inf)
    return values.clip(low - reach, high + reach)


def _autocorrelation(values: np.ndarray, continues: np.ndarray) -> np.ndarray:
    scores = standardised(values)
    now, before = scores[1:] * continues[1:, None], scores[:-1]
    known = (np.abs(now * before) > 0).sum(axis=0)
    return np.einsum("ij,ij->j", now, before) / np.maximum(known, 1) * (scores != 0).mean(axis=0)


def _most_promising(values: np.ndarray, memory: np.ndarray, ends_with_label: bool) -> np.ndarray:
    """In a wide table, the columns that go most with their own past, or with the label."""
    if len(memory) <= MOST_COLUMNS:
        return np.arange(len(memory))
    promise = np.abs(memory)
    if ends_with_label:
        scores = standardised(values)
        promise = np.maximum(promise, 2 * np.abs(scores[:, -1] @ scores) / len(scores))
    return np.sort(np.argsort(-promise, kind="stable")[:MOST_COLUMNS])


def _news(values: np.ndarray, continues: np.ndarray) -> np.ndarray:
    """Each column differenced, up to twice, until its past says little about it."""
    values = values.copy()
    for _ in range(2):
        persistent = _autocorrelation(values, continues) > _PERSISTENT
        if not persistent.any():
            break  # saves the second pass
        changes = np.diff(values[:, persistent], axis=0, prepend=np.nan)
        values[:, persistent] = np.where(continues[:, None], changes, np.nan)
    return standardised(standardised(values).clip(-_CLIP, _CLIP)).astype(np.float32)


def _peaks(news: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each column and source, the best distance into the future and its correlation."""
    rows, columns = news.shape
    size = max(64, 1 << (rows - 1).bit_length())
    spectra = np.fft.rfft(np.ascontiguousarray(news.T), size)
    lead, strength = np.zeros((columns, columns), int), np.zeros((columns, columns))
    for one in range(columns - 1):
        fits = np.abs(np.fft.irfft(spectra[one].conj() * spectra[one + 1 :], size))
        others = np.arange(one + 1, columns)
        for pair, half in (
            ((one, others), fits[:, 1 : size // 2]),
            ((others, one), fits[:, : size // 2 : -1]),
        ):
            best = half.argmax(axis=1)
            lead[pair], strength[pair] = best + 1, half[np.arange(len(half)), best] / rows
    return lead, strength
