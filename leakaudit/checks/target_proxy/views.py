"""Numbers that are derived from columns, and then searched as if they were columns.

They are the difference and the ratio of two columns, and how one is written: its length, its
decimals, its time of day.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from leakaudit.analysis.screening import probe_values
from leakaudit.checks.target_proxy import spelling
from leakaudit.checks.target_proxy.search import AMPLE_ROWS, ProxySearch
from leakaudit.dataset import Frame
from leakaudit.dataset.column import DAY, as_floats
from leakaudit.stats.association import association, standardised, strongest_correlation
from leakaudit.stats.grouping import group_means

_RELATED = 0.7  # a correlation: only in such a pair can a difference show what neither column does
_MOST_PAIRS, _MOST_VIEWS = 30, 20
_STRONGEST = 3
_SIGMAS = 5
_GAIN = 1.2  # or it only repeats one of its columns, as decimals follow size
_ROWS_PER_TEXT = 10  # with more, a length stands for a few categories
_MOST_DECIMALS = 6
_DIGITS = 9  # of a difference or a ratio; further ones are the noise of floats
_FEWEST_USERS = 20


class View(NamedTuple):
    name: str
    columns: tuple[str, ...]
    compute: Callable[..., np.ndarray]  # from the columns' values, or from the Arrow array of text
    may_be_partial: bool = True  # whether settling only some rows counts

    def values(self, frame: Frame, rows: np.ndarray | None = None) -> np.ndarray:
        inputs = [
            frame[n].array if frame[n].kind == "text" else frame[n].values for n in self.columns
        ]
        values = self.compute(*(each if rows is None else each.take(rows) for each in inputs))
        return np.where(np.isfinite(values), values, np.nan)


def _decimals(values: np.ndarray) -> np.ndarray:
    return sum((values.round(d) != values for d in range(_MOST_DECIMALS)), 0.0 * values)


def _difference(first: np.ndarray, second: np.ndarray, unit: int = 1) -> np.ndarray:
    return ((first - second) / unit).round(_DIGITS)


def _pairs(search: ProxySearch) -> list[tuple[str, str]]:
    """Dates, the most alike of the other columns, and the few that go most with the label."""
    frame, probe = search.frame, search.probe
    varied = [i for i in search.numbers if search.levels_probed[i] > 2]
    names, values = [search.names[i] for i in varied], search.probed[varied].T
    scaled = standardised(values)
    is_date = np.array([frame[name].kind == "date" for name in names], bool)
    worth = scaled.T @ scaled / len(probe) + 2 * np.outer(is_date, is_date)
    strength = strongest_correlation(values, frame.y[probe], search.data.has_classes)
    strongest = [i for i in np.argsort(-strength)[:_STRONGEST] if _is_sure(search, strength[i])]
    for pair in combinations(sorted(strongest), 2):
        worth[pair] += 2
    pairs = np.argwhere(np.triu((worth > _RELATED) & (is_date[:, None] == is_date), 1))
    ranked = pairs[np.argsort(-worth[tuple(pairs.T)], kind="stable")].tolist()
    kept = search.data.coverage.first(ranked, _MOST_PAIRS, "pairs of alike columns")
    return [(names[second], names[first]) for first, second in kept]


def _is_sure(search: ProxySearch, strength: float) -> bool:
    return bool(strength * np.sqrt(len(search.probe)) > _SIGMAS)


def _telling_piece(search: ProxySearch, name: str) -> Iterator[View]:
    """For a numeric label, the word, substring or format that goes most with its rank."""
    rows, forms = spelling.read(search, name)
    ranks = standardised(search.frame[search.target].ranks[rows, None])[:, 0]
    best, piece = 0.0, None
    for used in forms:
        counts = np.bincount(used.codes)
        sigmas = np.abs(group_means(used.codes, ranks[used.owners]))
        sigmas *= np.sqrt(counts / np.maximum(1 - counts / len(rows), 1e-9)) * (
            counts >= _FEWEST_USERS
        )
        if sigmas.max(initial=0) > max(best, _SIGMAS):
            best, piece = sigmas.max(), used.piece(int(sigmas.argmax()))
    if piece:
        yield View(f"the use of one {piece.form} in {name}", (name,), piece.used)


def _all_views(search: ProxySearch) -> Iterator[View]:
    frame = search.frame
    for pair in _pairs(search):
        is_date = frame[pair[0]].kind == "date"
        yield View(" - ".join(pair), pair, partial(_difference, unit=DAY if is_date else 1))
        if not is_date and frame[pair[1]].values.all():
            yield View(" / ".join(pair), pair, lambda a, b: (a / b).round(_DIGITS))
    decimals = _decimals(search.probed[search.numbers]).T
    strength = strongest_correlation(decimals, frame.y[search.probe], search.data.has_classes)
    for index, each in zip(search.numbers, strength, strict=True):
        if frame[name := search.names[index]].kind == "date":
            yield View(f"the time of day of {name}", (name,), lambda seconds: seconds % DAY)
        elif _is_sure(search, each):
            # Synthetic rows have more decimals too, and are part of one class.
            yield View(f"the number of decimals of {name}", (name,), _decimals, False)
    for name in spelling.varied_texts(search):
        if frame[name].distinct * _ROWS_PER_TEXT >= len(frame):
            yield View(f"the length of {name}", (name,), lambda t: as_floats(pc.utf8_length(t)))
        if not search.data.has_classes:
            yield from _telling_piece(search, name)


def _alone(search: ProxySearch, view: View) -> float:
    """How much the strongest of its columns goes with the label."""
    values = probe_values(search.frame, view.columns, search.probe).T
    return float(association(values, search.frame.y[search.probe], search.data.has_classes).max())


def telling_views(search: ProxySearch) -> list[View]:
    """Those that go with the label, the strongest first."""
    if len(search.frame) < AMPLE_ROWS:
        return []
    views = [view for view in _all_views(search) if view.name not in search.data.roles.kinds]
    if not views:
        return []
    probed = np.array([view.values(search.frame, search.probe) for view in views], float).T
    strength = association(probed, search.frame.y[search.probe], search.data.has_classes)
    sure = [i for i in np.argsort(-strength) if _is_sure(search, strength[i])]
    ranked = [views[i] for i in sure if strength[i] > _GAIN * _alone(search, views[i])]
    return search.data.coverage.first(ranked, _MOST_VIEWS, "differences, ratios and formats")
