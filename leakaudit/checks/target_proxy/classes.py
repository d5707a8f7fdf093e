"""Single columns that give every class: by level, by being missing, or by bands of values."""

import math
from collections.abc import Collection, Iterator

import numpy as np
import pyarrow.compute as pc

from leakaudit.checks.target_proxy.search import ProxyCandidate, ProxySearch
from leakaudit.checks.target_proxy.verdicts import (
    Classifier,
    allowed_error,
    beats_luck,
    by_strength,
    by_structure,
)
from leakaudit.dataset.column import Column
from leakaudit.stats.bands import (
    balanced_error,
    class_weights,
    guess_by_band,
    guess_by_level,
)

_SCREEN_AGREEMENT = 0.7
_STATUS_LEVELS = 12  # more levels than this, beyond the classes, and a column may be an entity
_ROWS_PER_LEVEL = {"text": 5, "number": 20, "date": math.inf}


def candidates(search: ProxySearch) -> Iterator[ProxyCandidate]:
    limits = search.limits
    strong: list[Classifier] = []
    predictive: set[str] = set()
    for name in _screen(search):
        classifiers = [
            classifier
            for classifier in _classifiers(search, name)
            if classifier.error <= limits["strong_error"] and beats_luck(search, classifier)
        ]
        if not classifiers:
            continue
        predictive.add(name)
        if candidate := next(filter(None, (by_structure(search, r) for r in classifiers)), None):
            yield candidate
        else:
            strong.append(min(classifiers, key=lambda classifier: classifier.error))
    nearly_perfect = [
        classifier for classifier in strong if classifier.error <= allowed_error(search, classifier)
    ]
    if len(strong) > len(nearly_perfect) + 1:
        strong = nearly_perfect  # several strong columns are each other's rivals
    if strong:
        rivals = search.rival_error(search.classes, predictive)
        yield from filter(None, (by_strength(search, classifier, rivals) for classifier in strong))


def _screen(search: ProxySearch) -> Collection[str]:
    """The columns in whose order neighbouring rows mostly share a class."""
    classes = search.classes[search.probe]
    order = np.argsort(np.nan_to_num(search.probed, nan=np.inf), axis=1)
    ordered, weights = classes[order], class_weights(classes)[order]
    agreement = ((ordered[:, 1:] == ordered[:, :-1]) * weights[:, 1:]).sum(axis=1)
    unavoidable = len(np.unique(classes)) / len(classes)
    passed = agreement + unavoidable >= _SCREEN_AGREEMENT
    # That order cannot tell infinities from each other or from missing values.
    passed |= np.isin(search.names, [p.name for p in search.partitions if "infinite" in p.states])
    return [search.names[i] for i in np.flatnonzero(passed)]


def _classifiers(search: ProxySearch, name: str) -> list[Classifier]:
    column, classes = search.frame[name], search.classes
    if column.is_id and column.is_whole:
        return []  # left to identifier-leak
    partitions = [(p.by, p.subject, p.codes) for p in search.partitions if p.name == name]
    kinds = len(np.unique(classes))
    if column.distinct <= kinds + 1:
        partitions.append(("levels", name, column.codes))
    elif column.kind == "text":
        # A grade such as B3. More initials are entities, and unique values are ids.
        initials = Column(name, pc.utf8_slice_codeunits(column.array, 0, 1))
        if initials.distinct <= kinds and column.distinct < len(classes) / 2:
            partitions.append(("levels", f"The first character of {name}", initials.codes))
    classifiers = []
    for by, subject, codes in partitions:
        levels = int(np.count_nonzero(np.bincount(codes)))
        is_status = levels * _ROWS_PER_LEVEL[column.kind] <= len(codes)
        if levels <= kinds + 1 or (is_status and levels <= kinds + _STATUS_LEVELS):
            guess = guess_by_level(codes, classes)
            error = balanced_error(guess, classes)
            pattern = "missing" if by == "missing" else "relabelling"
            classifiers.append(
                Classifier((name,), pattern, subject, guess == classes, error, levels)
            )
    if column.kind != "text":
        classifiers += _cuts(search, name, kinds)
    return classifiers


def _cuts(search: ProxySearch, name: str, kinds: int) -> Iterator[Classifier]:
    values = search.frame[name].values
    known = ~np.isnan(values)
    classes = search.classes[known]
    if known.mean() < 0.5:  # a verdict counts all the rows as evidence
        if len(np.unique(classes)) > 1:
            search.data.coverage.leave_out(f"Passed over cuts of {name}, which is mostly missing.")
        return
    forms = [(f"A threshold on {name}" if kinds == 2 else f"Cutting {name} into bands", values)]
    if kinds == 2:  # one class may be the values within a range
        inner = min((values[known][classes == c] for c in np.unique(classes)), key=np.ptp)
        forms.append((f"A range of {name}", np.abs(values - (inner.min() + inner.max()) / 2)))
    for extra, (subject, cut) in enumerate(forms):
        guess = guess_by_band(cut[known], classes)
        right = np.zeros(len(values), bool)
        right[known] = guess == classes
        error = balanced_error(guess, classes)
        yield Classifier((name,), "threshold", subject, right, error, kinds + 3 * extra, cut)
