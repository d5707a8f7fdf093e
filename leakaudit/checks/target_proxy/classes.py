"""Single columns that give every class: by level, by being missing, or by bands of values."""

import math
from collections.abc import Collection, Iterator

import numpy as np

from leakaudit.checks.target_proxy.codes import are_codes
from leakaudit.checks.target_proxy.search import ProxyCandidate, ProxySearch
from leakaudit.checks.target_proxy.verdicts import (
    Classifier,
    allowed_error,
    beats_luck,
    by_strength,
    by_structure,
)
from leakaudit.stats.bands import (
    balanced_error,
    changes,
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
    ordered, weights = classes[search.ascending], class_weights(classes)[search.ascending]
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
    partitions = [
        (p.by, p.subject, p.codes) for p in search.partitions if p.name == name and p.by != "levels"
    ]
    kinds = len(np.unique(classes))
    classifiers = []
    for by, subject, codes in [*partitions, ("levels", name, column.codes)]:
        levels = int(np.count_nonzero(np.bincount(codes)))
        is_status = levels * _ROWS_PER_LEVEL[column.kind] <= len(codes)
        is_few = levels <= kinds + (_STATUS_LEVELS if is_status else 1)
        if not (is_few or are_codes(search, name)):
            continue
        guess = guess_by_level(codes, classes)
        # Many numbers that keep to a band for each class are a scale, and are judged as a cut.
        if is_few or column.kind == "text" or changes(guess[np.argsort(codes)]) > 2 * kinds:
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
