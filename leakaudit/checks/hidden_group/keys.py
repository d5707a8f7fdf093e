"""An undeclared key: rows with the same value are alike, and rows with the next value are not.

The second half sets a key apart from a measurement, whose effect is smooth.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.advice import splitting, unused_name
from leakaudit.analysis.candidate import Thresholds
from leakaudit.analysis.impact.measure import MOST_ROWS
from leakaudit.analysis.related.clusters import FEWEST_GROUPS
from leakaudit.analysis.screening import shortlist
from leakaudit.checks.hidden_group.fragments import tears
from leakaudit.checks.hidden_group.grouping import Grouping, Trait
from leakaudit.dataset import Dataset, Frame
from leakaudit.stats.grouping import dense_codes, successive
from leakaudit.stats.hashing import uniform
from leakaudit.stats.sampling import lowest
from leakaudit.wording import as_code, counted, listed

_SCREEN_ROWS, _MOST_TRAITS, _MOST_CANDIDATES = 6000, 100, 6
_FEWEST_PAIRS, _SAMPLED_PAIRS = 20, 200  # the latter of a key with two rows for each value
_SCREEN_SIGMAS = 5  # stricter than SURE, since every column is tried
_FAINT, _CLEAR = 0.08, 0.3  # how much more alike the rows of one value are than those of two
_MANY_GROUPS, _SMALL_GROUP = 25, 60
_STATIC_COLUMNS = 3
_RECOGNISABLE = 8  # so many shared features mark an entity, however many others there are


@dataclass(frozen=True)
class _Key:
    name: str
    same: tuple[np.ndarray, np.ndarray]  # pairs of rows with one value
    next: tuple[np.ndarray, np.ndarray]  # pairs of rows with neighbouring values

    def contrast(self, trait: Trait) -> float:
        return trait.likeness(*self.same) - max(trait.likeness(*self.next), 0)


def _screened(data: Dataset, names: list[str], label: Trait, rows: np.ndarray) -> list[_Key]:
    """The columns whose equal values surely share labels, the likeliest keys first."""
    frame, ranked = data.labelled, []
    for name in names:
        values = frame[name].values[rows]
        order = np.argsort(values)
        steps, ordered = np.diff(values[order]), rows[order]
        tied, apart = np.flatnonzero(steps == 0), np.flatnonzero(steps > 0)
        if len(tied) < _FEWEST_PAIRS or (np.diff(tied) > 1).sum() < FEWEST_GROUPS - 1:
            continue
        key = _Key(name, (ordered[tied], ordered[tied + 1]), (ordered[apart], ordered[apart + 1]))
        differences = label.differences(*key.same)
        likeness = 1 - differences.mean()
        if likeness > max(_FAINT, _SCREEN_SIGMAS * differences.std() / np.sqrt(len(tied))):
            worth = likeness + key.contrast(label) / 10 + _naming(frame, name) / 5
            ranked.append((-worth, len(apart), key))
    likeliest = [key for *_, key in sorted(ranked, key=lambda each: each[:2])]
    return data.coverage.first(likeliest, _MOST_CANDIDATES, "columns that could be keys")


def _naming(frame: Frame, name: str) -> float:
    """How much a column looks like a name: text most, then whole numbers."""
    column = frame[name]
    return 1.0 if column.kind == "text" else 0.5 * column.is_whole


def keys(data: Dataset, rows: np.ndarray, limits: Thresholds, rng: Generator) -> Iterator[Grouping]:
    frame = data.labelled
    label = Trait.label(data, frame)
    names = data.of_kind("text", "number")
    screened = max(_SCREEN_ROWS, int(np.sqrt(2 * _SAMPLED_PAIRS * data.rows)))
    rows = rng.permutation(rows[lowest(rng.random(len(rows)), screened)])
    candidates = _screened(data, names, label, rows)
    if not candidates:
        return
    varied = [name for name in names if frame[name].distinct > 1]
    varied = shortlist(data, varied, _MOST_TRAITS, "for what a key's rows share")
    traits = {name: Trait.feature(frame, name) for name in varied}
    for key in candidates:
        if grouping := _single(data, key, label, traits, limits):
            yield grouping
    if grouping := _composite(data, candidates[0], label, varied, rows, limits):
        yield grouping


def _single(
    data: Dataset, key: _Key, label: Trait, traits: dict[str, Trait], limits: Thresholds
) -> Grouping | None:
    likeness, column = label.likeness(*key.same), data.labelled[key.name]
    if likeness < limits["label_likeness"]:
        return None
    others = [trait for name, trait in traits.items() if name != key.name]
    marked = sum(key.contrast(trait) > _CLEAR for trait in others)
    recognisable = marked >= np.clip(len(others) / 2, 2, _RECOGNISABLE)
    many = column.distinct >= _MANY_GROUPS
    small = many and np.median(column.counts[column.codes]) <= _SMALL_GROUP
    named = (
        column.kind == "text" or marked >= 2 or (column.is_whole and key.contrast(label) > _CLEAR)
    )
    if not recognisable and not (small and named and likeness >= limits["constant_likeness"]):
        return None
    if data.has_classes and column.distinct < 3 * len(np.unique(label.values)):
        return None  # kinds of a class, not members of it
    if not column.is_discrete and 2 * column.distinct > column.present.sum():
        return None  # a measurement with a few ties

    constant = likeness >= limits["constant_likeness"]
    frame = _whole_groups(data, key.name)
    alike = f"their label and {counted(marked, 'feature')}" if marked else "their label"
    return Grouping(
        frame,
        frame.group_codes(key.name),
        seen=f"{key.name} looks like an undeclared group: rows with the same value resemble "
        f"each other in {alike}.",
        fix=f"Declare it with --group and split by it: {splitting(data, [key.name])}. If the "
        "model is meant for entities that it already knows, declare it with --series.",
        phrase=f"when split by {key.name}",
        likeness=likeness,
        certain=likeness >= limits["certain_likeness"]
        and (many or (constant and marked > _STATIC_COLUMNS)),
        columns=(key.name,),
        together=lambda rows: rows.group_codes(key.name),
    )


def _whole_groups(data: Dataset, name: str) -> Frame:
    """Rows to score on. A sample of rows would hold too little of each group to show the leak."""
    if not data.sampled or np.median(data.labelled[name].counts) >= _FEWEST_PAIRS:
        return data.labelled
    share = MOST_ROWS / data.rows
    names = [*data.features, *data.declared_keys, *filter(None, [data.roles.time])]

    def keep(frame: Frame) -> np.ndarray:
        return frame.is_labelled() & frame[name].present & (uniform(frame[name].hashes) < share)

    return data.fetch(names, keep)


def _unchanging(frame: Frame, static: list[str], label: Trait) -> list[str]:
    """Without the attributes that change now and then, as an age does, and so split an entity."""
    family = dense_codes(frame.hashed(static))
    for name in [*static]:
        others = [other for other in static if other != name]
        wider = dense_codes(frame.hashed(others))
        if len(others) >= _STATIC_COLUMNS and tears(family, wider, label, 1):
            static, family = others, wider
    return static


def _composite(
    data: Dataset, key: _Key, label: Trait, names: list[str], rows: np.ndarray, limits: Thresholds
) -> Grouping | None:
    """Attributes that stay the same for an entity, and that name it only together."""
    frame, shared = data.labelled, key.contrast(label)
    if shared < _FAINT:
        return None  # the label is a smooth function of the column

    def stays(name: str) -> bool:
        trait = Trait(frame[name].codes, nominal=True)
        noise = trait.differences(*key.same).std() / np.sqrt(len(key.same[0]))
        return key.contrast(trait) > max(_SCREEN_SIGMAS * noise, shared / 2)

    static = [name for name in names if stays(name)]
    if not _STATIC_COLUMNS <= len(static) < len(names):
        return None
    family = dense_codes(frame.hashed(static))
    first, second = (rows[at] for at in successive(family[rows]))
    likeness = label.likeness(first, second)
    groups = len(np.unique(family[first]))
    if (
        likeness < limits["constant_likeness"]
        or groups < _MANY_GROUPS
        or 3 * len(first) < len(rows)
    ):
        return None
    static = _unchanging(frame, static, label)
    family = dense_codes(frame.hashed(static))
    groups = int((np.bincount(family) > 1).sum())
    entity = unused_name(data, "entity")
    return Grouping(
        frame,
        family,
        seen=f"{listed(static)} together look like an undeclared group: {groups:,} of "
        f"their combinations recur{' in a sample' * data.sampled}, with labels that are alike.",
        fix="Restore the id of the entity and split by it, or make one from these columns: "
        f"{as_code(f'df[{entity!r}] = df.groupby({static!r}, dropna=False).ngroup()')}, then "
        f"{splitting(data, [entity])}.",
        phrase="when split by those columns",
        likeness=likeness,
        certain=np.median(np.bincount(family)[family]) <= _SMALL_GROUP,
        together=lambda rows: dense_codes(rows.hashed(static)),
    )
