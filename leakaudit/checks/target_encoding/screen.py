"""A cheap screen, on the sample, for columns that could be codes and for their keys."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np

from leakaudit.analysis.related.space import highest_cardinality
from leakaudit.analysis.screening import features_of_kind, shortlist
from leakaudit.checks.target_encoding.leave_one_out import resembles_mean
from leakaudit.checks.target_encoding.tally import Outcomes
from leakaudit.dataset import Dataset, Frame
from leakaudit.dataset.label import MISTYPED_SHARE
from leakaudit.stats.association import standardised
from leakaudit.stats.grouping import (
    determines,
    group_means,
    joint_codes,
    representatives,
    successive,
)
from leakaudit.stats.sampling import thinned

Key = tuple[str, ...]

_MOST_COLUMNS, _MOST_KEYS, _MOST_PAIRED = 200, 200, 12
_PROBE_ROWS, _COMPARED_ROWS, _FEWEST_COMPARED = 3000, 120, 8
_LEAST_Z = 2.5  # K categories of noise give a code a z-score near the root of K
_KEYS_PER_COLUMN = 3
_MOST_DISTINCT = 0.85
_FIXED_SHARE = 0.8  # there are dead heats, and races that lost a row


class Comparison(NamedTuple):
    """A few rows, each with the first row of its category."""

    key: Key
    rows: np.ndarray
    firsts: np.ndarray
    categories: int


@dataclass(frozen=True)
class EncodingCandidate:
    name: str
    keys: tuple[Key, ...]  # within whose categories the column is constant
    falling_keys: tuple[Key, ...]  # within whose categories it falls as the label rises
    has_more_keys: bool

    @property
    def all_keys(self) -> tuple[Key, ...]:
        return self.falling_keys + self.keys


def key_codes(frame: Frame, key: Key) -> np.ndarray:
    return reduce(joint_codes, (frame[name].codes for name in key))


def labels_compete(frame: Frame, key: Key) -> bool:
    """Whether a category's size fixes its labels, as in a race with one winner or with places."""
    category = key_codes(frame, key)
    mean = group_means(category, frame.y)
    is_mixed = group_means(category, np.abs(frame.y - mean[category])) > 1e-9 * np.abs(mean)
    size = np.bincount(category)
    one, other = (each[size[each] > 1] for each in successive(size))
    is_fixed = np.isclose(mean[one], mean[other]) & is_mixed[one]
    return len(one) >= _FEWEST_COMPARED and is_fixed.mean() > _FIXED_SHARE


def _keys(data: Dataset) -> Iterator[tuple[Key, np.ndarray]]:
    """Single columns, then pairs of categories; the coarsest first."""
    frame, roles = data.labelled, data.roles
    others = [name for name in roles.kinds if name not in (roles.target, roles.split)]
    whole = [name for name in others if roles.kinds[name] != "number" or frame[name].is_whole]
    whole = highest_cardinality(data, whole, _MOST_KEYS, "as keys")
    singles = sorted((n for n in whole if frame[n].distinct > 1), key=lambda n: frame[n].distinct)
    for name in singles:
        yield (name,), frame[name].codes
    paired = sorted(singles, key=lambda name: roles.kinds[name] != "text")
    paired = data.coverage.first(paired, _MOST_PAIRED, "categories in pairs")
    for a, b in combinations(paired, 2):
        yield (a, b), joint_codes(frame[a].codes[:_PROBE_ROWS], frame[b].codes[:_PROBE_ROWS])


def comparisons(data: Dataset) -> Iterator[Comparison]:
    for key, codes in _keys(data):
        first = representatives(codes)[codes]
        later = np.flatnonzero(first != np.arange(len(codes)))
        if len(later) >= _FEWEST_COMPARED:  # every column is constant within an id
            rows = thinned(later, _COMPARED_ROWS)
            yield Comparison(key, rows, first[rows], len(codes) - len(later))


def _keys_by_column(
    names: Sequence[str],
    values: np.ndarray,
    forms: Sequence[Outcomes],
    compared: Sequence[Comparison],
) -> list[list[list[Key]]]:
    """Each column's constant and falling keys."""
    found: list[list[list[Key]]] = [[[], []] for _ in names]
    for key, rows, firsts, _ in compared:
        change = np.nan_to_num(values[rows] - values[firsts])
        level, falls = ~change.any(axis=0), np.zeros(len(names), bool)
        for form in forms:
            opposite = -np.sign(form.values[rows] - form.values[firsts])[:, None]
            falls |= (np.sign(change) == opposite).mean(axis=0) > 0.95
        kind = np.select([level, falls], [0, 1], -1)
        for index in np.flatnonzero(kind >= 0).tolist():
            known = found[index][kind[index]]
            # A pair adds only time where one of its columns is a key already.
            if names[index] not in key and not any(set(k) < set(key) for k in known):
                known.append(key)
    return found


def _follows_label(values: np.ndarray, forms: Sequence[Outcomes]) -> np.ndarray:
    labels = np.column_stack([form.values for form in forms])
    # Clipped as well, since one mistyped amount can swamp a correlation.
    clipped = labels.clip(*np.quantile(labels, [MISTYPED_SHARE, 1 - MISTYPED_SHARE], axis=0))
    labels = standardised(np.hstack([labels, clipped]))
    z = np.abs(standardised(values).T @ labels).max(axis=1) / np.sqrt(len(values))
    return z > _LEAST_Z


def screened(
    data: Dataset, forms: Sequence[Outcomes], compared: Sequence[Comparison]
) -> Iterator[EncodingCandidate]:
    """The columns that are worth the time of a proof. Passing this screen is no evidence."""
    frame = data.labelled
    names = shortlist(data, features_of_kind(data, "number"), _MOST_COLUMNS)
    values = frame.matrix(names)
    for name, follows, by_kind in zip(
        names,
        _follows_label(values, forms),
        _keys_by_column(names, values, forms, compared),
        strict=True,
    ):
        column = frame[name]
        known = ~np.isnan(column.values)
        constant, falling = (tuple(keys[:_KEYS_PER_COLUMN]) for keys in by_kind)
        keys = tuple(
            k for k in constant if determines(key_codes(frame, k)[known], column.codes[known])
        )
        like_mean = not column.is_whole and any(
            resembles_mean(column.values[known], form.values[known]) for form in forms
        )
        if data.sampled:  # a second pass is dear, so only a few fractional values are worth one
            repeats = not column.is_whole and column.distinct < len(frame) / 10
        else:
            repeats = 2 < column.distinct < _MOST_DISTINCT * known.sum()
        if falling or like_mean or (follows and (keys or repeats)):
            has_more = any(
                len(every) > len(tried) == _KEYS_PER_COLUMN
                for every, tried in zip(by_kind, (keys, falling), strict=True)
            )
            yield EncodingCandidate(name, keys, falling, has_more)
