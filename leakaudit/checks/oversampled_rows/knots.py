"""Synthetic rows that rounding or categories have moved off their lines: a class comes in knots.

However they were made, such rows resemble their sources more than strangers do. A class can look
knotted by its shape too, so the closest match must also give the label away.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.candidate import Candidate, Thresholds, offenders
from leakaudit.analysis.impact import Repair, measure
from leakaudit.analysis.related.candidates import RESAMPLE_AFTER_SPLIT, whole_classes
from leakaudit.analysis.related.chance import TESTS
from leakaudit.analysis.related.relatives import (
    RANKS,
    RING,
    Ranking,
    RelativeSearch,
    compared_columns,
)
from leakaudit.analysis.related.space import entity_keys
from leakaudit.analysis.screening import probe_values
from leakaudit.checks.oversampled_rows.density import dense_against_thin, is_large
from leakaudit.dataset import Dataset, Frame
from leakaudit.results.findings import Finding, Impact
from leakaudit.stats.coincidence import unexplained_columns
from leakaudit.stats.sampling import thinned
from leakaudit.stats.tails import binomial_tail
from leakaudit.wording import counted

_MOST_CLASSES = 10
_GROWN = 1 / 3  # of the largest class; dropping the copies shrinks a class that was made as large
_EXCESS = 1
_LINKED = -1.7  # which leaves about as many rows as SMOTE was given
_SHARE = 0.1  # of the probes
_PROBES = 600
_OWN_VARIANCE = 0.2
_GIVEN_AWAY = 0.75  # how often the closest match has another label at most, against the next ones
_THINNING, _FEWEST_COMPARED = 3, 200  # among fewer rows, natural kinds would look like knots
_KEY_LEVELS, _KEY_SHARE = 50, 0.9


class _Class(NamedTuple):
    at: np.ndarray  # positions in the labelled sample
    search: RelativeSearch
    ranking: Ranking

    @property
    def is_close(self) -> np.ndarray:
        """For each probe, whether a row across the split is closer than a stranger should be."""
        return self.ranking.best_excess() > _EXCESS

    @property
    def share(self) -> float:
        return float(self.is_close.mean())

    @property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        ranking, close = self.ranking, self.is_close
        return self.at[ranking.rows[close]], self.at[ranking.positions[close, 0]]

    def refined(self) -> "_Class":
        self.search.learn(self.ranking)
        return _probed(self.at, self.search, _PROBES)


def _probed(at: np.ndarray, search: RelativeSearch, count: int) -> _Class:
    """The knots of a class that was grown manyfold stand out only among fewer of its rows."""
    probes = thinned(search.scored, count)
    tries = [_Class(at, search, search.across(probes))]
    while tries[-1].ranking.compared.min() >= _THINNING * _FEWEST_COMPARED:
        tries.append(_Class(at, search, search.across(probes, _THINNING ** len(tries))))
    return max(tries, key=lambda each: each.share)


def _own_columns(frame: Frame, at: np.ndarray, names: list[str]) -> list[str]:
    """Where columns follow from others within a class, one coincidence would count many times."""
    values = probe_values(frame, names, thinned(at, _PROBES)).T
    levels = np.array([frame[name].distinct for name in names])
    kept = unexplained_columns(values, np.argsort(-levels, kind="stable"), _OWN_VARIANCE)
    # Censored times equal each other in only some of the rows, which no correlation shows.
    fine = kept[levels[kept] >= _KEY_LEVELS]
    cells = np.where(values == 0, np.nan, values).T[fine]
    echoes = np.triu((cells[:, None] == cells).mean(axis=2) > _SHARE, 1).any(axis=0)
    return [names[i] for i in kept[~np.isin(kept, fine[echoes])]]


def _large_classes(data: Dataset) -> list[_Class]:
    frame = data.labelled
    sizes = np.bincount(frame.y.astype(int))
    large = [c for c in np.argsort(-sizes, kind="stable") if sizes[c] >= _GROWN * sizes.max()]
    if len(large) < 2 or not (names := compared_columns(data)):
        return []
    large = data.coverage.first(large, _MOST_CLASSES, "large classes for knots")
    members = [np.flatnonzero(frame.originals & (frame.y == label)) for label in large]
    members = [at for at in members if len(at) > RANKS]
    for at in members:
        names = _own_columns(frame, at, names)
    searches = [(at, RelativeSearch(data, frame, at, names)) for at in members]
    return [
        _probed(at, search, max(search.screen_size // len(members), RANKS // 2))
        for at, search in searches
        if len(search.scored)
    ]


def _control(classes: list[_Class]) -> _Class:
    """A class that was grown can have as many different rows as the largest, but hardly more."""
    largest = [each for each in classes if len(each.at) >= 0.9 * max(len(c.at) for c in classes)]
    return sorted(largest, key=lambda each: each.share)[(len(largest) - 1) // 3]


def _is_knotted(each: _Class, control: _Class, limits: Thresholds) -> bool:
    usual = (control.is_close.sum() + 1) / len(control.is_close)
    tail = binomial_tail(each.is_close.sum(), len(each.is_close), 1.5 * usual)
    return each.share >= max(_SHARE, limits["crowding"] * usual) and tail < limits["alpha"] / TESTS


def _share_a_key(data: Dataset, each: _Class) -> bool:
    """Records of one entity, or edited copies, keep a value that a sampler would have mixed."""
    first, second = each.pairs
    return any(
        np.mean(column.values[first] == column.values[second]) >= _KEY_SHARE
        and 2 * np.bincount(column.codes[first]).max() <= len(first)  # so it is no default
        for column in map(data.labelled.__getitem__, data.features)
        if column.distinct >= _KEY_LEVELS
    )


def _gives_class_away(data: Dataset, each: _Class, limits: Thresholds) -> bool:
    """Whether a row's closest match in any class has its label more often than the next do.

    A class with a shape of its own, such as a subspace, gives all of those its label.
    """
    frame = data.labelled
    at = np.flatnonzero(frame.originals)
    search = RelativeSearch(data, frame, at, compared_columns(data))
    ranking = search.across(np.searchsorted(at, each.at[each.ranking.rows]))
    differs = frame.y[at[ranking.positions]] != frame.y[each.at[0]]
    count, nearest, others = len(differs), differs[:, 0].sum(), differs[:, RING:].mean()
    tail = binomial_tail(count - nearest, count, 1 - others)
    return bool(nearest < _GIVEN_AWAY * others * count and tail < TESTS * limits["alpha"])


def knots(data: Dataset, limits: Thresholds, rng: Generator) -> Candidate | None:
    if data.is_timed or entity_keys(data):
        return None  # records of an entity, and neighbours in time, come in knots too
    classes = _large_classes(data)
    if len(classes) < 2:
        return None
    if max(each.share for each in classes) < max(_SHARE, 1.5 * _control(classes).share):
        return None
    control = _control(classes := [each.refined() for each in classes])
    knotted = [
        c
        for c in classes
        if _is_knotted(c, control, limits)
        and not _share_a_key(data, c)
        and _gives_class_away(data, c, limits)
    ]
    return _candidate(data, knotted, control, rng) if knotted else None


def _surplus(each: _Class, rng: Generator) -> np.ndarray:
    """The rows that resemble a rarer one. Mixing draws rows to the middle, so sources are rare."""
    links = each.search.links(rng)
    rarity = each.search.linkage.expected_log_odds(np.arange(len(each.at)))
    first, second = (side[links.excess > _LINKED] for side in (links.first, links.second))
    return each.at[np.unique(np.where(rarity[first] < rarity[second], first, second))]


def _candidate(data: Dataset, knotted: list[_Class], control: _Class, rng: Generator) -> Candidate:
    frame = data.labelled
    first, second = map(np.concatenate, zip(*(each.pairs for each in knotted), strict=True))
    probes = sum(len(each.is_close) for each in knotted)
    related = whole_classes(data, frame.y[first])
    finding = Finding(
        rule="oversampled-rows",
        severity="error",
        columns=(),
        message=(
            f"In {counted(len(knotted), 'class', 'classes')}, the rows come in tight knots, as "
            f"SMOTE leaves them in categories and rounded numbers. In a sample of "
            f"{counted(probes, data.split.nouns[0])}, {len(first) / probes:.0%} are unusually "
            f"close to a different row to learn from, against {control.share:.0%} in another class."
        ),
        fix=RESAMPLE_AFTER_SPLIT,
        evidence={
            "classes": len(knotted),
            "nearness": len(first) / probes,
            "usual_nearness": control.share,
        },
        sides=related.crossed_sides(data.split),
        rows_affected=len(first),
        offenders=offenders(frame.rows[first], frame.rows[second]),
    )
    copies = np.flatnonzero(np.isin(frame.y, frame.y[first]) & ~frame.originals)
    surplus = frame.rows[np.concatenate([copies, *(_surplus(each, rng) for each in knotted)])]

    def impact(whole: Dataset, rng: Generator) -> Impact | None:
        if is_large(whole):
            return dense_against_thin(surplus, whole, rng)
        measured = measure(whole, Repair("with the knots thinned out", discard=surplus), rng)
        return measured.impact if measured else None

    # No repair, since the synthetic rows that stay can keep the score up and excuse the leak.
    return Candidate(finding, surplus_rows=surplus, related=related, impact=impact)
