"""Small families with no key: a row shares its label with the row most like it, and no further.

The null hypothesis is that the label is a smooth function of the features, plus noise. Labels then
part no faster among a row's first neighbours than among the later ones. A label that is a rough
function fails that as well, so an error also needs more close pairs than strangers would form.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.advice import splitting
from leakaudit.analysis.related.relatives import (
    RANKS,
    RING,
    Links,
    Ranking,
    RelativeSearch,
    compared_columns,
)
from leakaudit.checks.hidden_group.grouping import Grouping, Trait, whole_families
from leakaudit.dataset import Dataset
from leakaudit.stats.grouping import dense_codes
from leakaudit.stats.neighbours import bounded_components
from leakaudit.stats.sampling import stratified
from leakaudit.stats.tails import binomial_tail
from leakaudit.wording import counted

_RINGS = (4, RING)  # for pairs, and for larger families
_LEARNING_PROBES, _PROBES, _ROUNDS = 256, 1500, 3
_SCREEN_SIGMAS, _SIGMAS = 2, 4.5  # several rings and shares of the rows are tried
_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)
_EXCESSES = (1, 2, 4)
_TOO_MANY = 0.01  # the chance of so many close pairs; the label's test is passed already
_FEWEST_PAIRS = 8
_SHARED, _KEPT = 0.6, 0.25  # how much relatives' labels differ at most, against the ring's
_RELATED_SHARE = 0.2  # weaker links are followed while so many of them are to relatives

_WORTH = 3  # in labels that agree; luck gives a rank less


class _Step(NamedTuple):
    sigmas: float
    pairs: int
    likeness: float  # of a row's label and its closest match's
    ratio: float  # how much those differ, over how much the next closest rows' do
    label: Trait


def _one_each(ranking: Ranking, ring: int) -> np.ndarray:
    """The probes that stand out most first, and one of each family, whose rows move together."""
    order = np.argsort(-ranking.best_excess(ring), kind="stable")
    odds = ranking.log_odds[:, :ring]
    is_close = odds >= (odds[:, :1] + odds[:, -1:]) / 2
    family = np.where(is_close, ranking.positions[:, :ring], ranking.rows[:, None]).min(axis=1)
    family = np.minimum(family, ranking.rows)
    return order[np.sort(np.unique(family[order], return_index=True)[1])]


def _steps(ranking: Ranking, label: Trait, most_reach: float = np.inf) -> Iterator[_Step]:
    """For each ring and share of the rows, how much faster labels part within the ring."""
    differences = label.differences(ranking.rows[:, None], ranking.positions)
    for ring in _RINGS:
        ordered = differences[_one_each(ranking, ring)]
        first, near = ordered[:, 0], ordered[:, ring - 1 : 2 * ring].mean(axis=1)
        far = ordered[:, -RING:].mean(axis=1)
        noise = np.maximum(ordered[:, ring - 1 :].var(axis=1), (near - first) ** 2)
        # Distances grow with the log of the rank, here that of the middle of each band.
        reach = np.log(1.5 * ring) / np.log((RANKS - RING / 2) / (1.5 * ring))
        for count in (int(share * len(ordered)) for share in _SHARES):
            one, two, three, variance = (each[:count].sum() for each in (first, near, far, noise))
            if count >= _FEWEST_PAIRS and one < two:
                step = two - one - min(reach, most_reach) * max(three - two, 0)
                yield _Step(step / np.sqrt(variance), count, 1 - one / count, one / two, label)


def _sharpest(ranking: Ranking, labels: list[Trait]) -> _Step | None:
    steps = [step for label in labels for step in _steps(ranking, label) if step.sigmas >= _SIGMAS]
    steps = [step for step in steps if step.ratio < _SHARED]
    return max(steps, key=lambda step: step.sigmas, default=None)


def _are_records(ranking: Ranking, search: RelativeSearch, y: np.ndarray) -> bool:
    """Whether rows that are rare enough to tell have a close row too often, with the same label."""
    expected = search.linkage.expected_log_odds(ranking.rows)[:, None]
    differs = y[ranking.rows, None] != y[ranking.positions]
    for ring in _RINGS:
        best, room = ranking.best_excess(ring), ranking.excess(expected, ring)[:, 0]
        counts = np.isin(np.arange(len(best)), _one_each(ranking, ring))
        for excess in _EXCESSES:
            rare = counts & (room > excess - 1)
            close = rare & (best > excess)
            if (
                close.sum() >= _FEWEST_PAIRS
                and differs[close, 0].mean() < _KEPT * differs[close, ring - 1 : 2 * ring].mean()
                and binomial_tail(close.sum(), rare.sum(), np.exp(-excess)) < _TOO_MANY
            ):
                return True
    return False


def _linked(links: Links, label: Trait) -> np.ndarray:
    """A code for each row. For each rank, the labels say down to which excess links are true."""
    related, strange = (label.differences(links.first, b) for b in (links.second, links.stranger))
    order = np.argsort(-links.excess, axis=0, kind="stable")
    worth = np.take_along_axis((1 - _RELATED_SHARE) * strange - related, order, 0).cumsum(axis=0)
    last = np.take_along_axis(order, worth.argmax(axis=0)[None], 0)
    true = (links.excess >= np.take_along_axis(links.excess, last, 0)) & (
        worth.max(axis=0) > _WORTH
    )
    best = np.argsort(-links.excess[true], kind="stable")
    first, second = links.first[true][best], links.second[true][best]
    return bounded_components(len(label.values), first, second, 2 * RING)


def families(data: Dataset, rows: np.ndarray, rng: Generator) -> Iterator[Grouping]:
    if len(rows) <= RANKS or not (names := compared_columns(data)):
        return
    frame = data.labelled
    search = RelativeSearch(data, frame, rows, names)
    if not len(scored := search.scored):
        return
    labels = [Trait(dense_codes(frame.y[rows]), nominal=True)]
    if not data.has_classes:  # relatives may have the same number, or only a close one
        labels.append(Trait(Trait.label(data, frame).values[rows], nominal=False))
    priority = rng.random(len(scored))
    classes = [labels[0].values[scored]] if data.has_classes else []

    def ranked(count: int) -> Ranking:
        """A rare class gets its share of the probes, since its labels agree least by chance."""
        return search.across(scored[stratified(priority, count, classes, count)])

    ranking = ranked(search.screen_size)
    # So few probes give too noisy a slope to carry far.
    screened = (step for label in labels for step in _steps(ranking, label, most_reach=1))
    if not any(step.sigmas >= _SCREEN_SIGMAS for step in screened):
        return
    for count in [_LEARNING_PROBES] * (_ROUNDS - 1) + [_PROBES]:
        search.learn(ranking)
        ranking = ranked(count)
    if not (step := _sharpest(ranking, labels)):
        return
    found = _linked(search.links(rng), step.label)
    yield Grouping(
        frame,
        whole_families(data, rows, found, with_copies=True),
        seen="Rows come in small groups that share their label, as records of one entity do. For "
        f"{counted(step.pairs, data.split.nouns[0])}, the label of the closest match differs "
        f"{1 - step.ratio:.0%} less from theirs than those of the next closest rows do.",
        fix="If rows were joined, augmented or entered twice, split before that step, or restore "
        "the id and declare it with --group. Without one, keep the groups whole: "
        f"{splitting(data)}.",
        phrase="with similar rows on one side",
        likeness=step.likeness,
        certain=_are_records(ranking, search, frame.y[rows]),
    )
