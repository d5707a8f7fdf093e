"""Any statistic of the label by key, also with noise added or mixed with other columns."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np

from leakaudit.analysis.candidate import Thresholds
from leakaudit.checks.target_encoding.cancellation import Fit, Pairs, cancellation, clocks, fitted
from leakaudit.checks.target_encoding.screen import Comparison, Key, key_codes, labels_compete
from leakaudit.checks.target_encoding.suspects import (
    Dependence,
    Suspect,
    Table,
    additive_model,
    orthonormal,
    residual,
    tamed,
)
from leakaudit.dataset import Frame
from leakaudit.dataset.periods import follows_calendar
from leakaudit.results.findings import Severity
from leakaudit.stats.association import standardised
from leakaudit.stats.grouping import dense_codes, determines, group_means, joint_codes, successive
from leakaudit.stats.hashing import uniform
from leakaudit.stats.tails import gamma_lower_tail, normal_tail

_FEWEST_CATEGORIES = 20  # fewer cannot cancel by more than 3 standard errors
_ALIKE = 0.3  # a correlation within categories, 3 standard errors for the rows compared
_HINT_Z, _LEAST_ALIKE_Z = 1.5, 2
_LEFT_OF_TOTALS = 1 / 3  # an honest mean would need a feature that explains the rest of the label
# Shares of the rows, of the units, and of the variance within categories.
_ONCE, _FULL, _UNITS_DIFFER = 0.95, 0.7, 0.25
_NOTHING_LEFT = 1e-6  # of the label's variance, as where other columns determine it
_KEYS_PER_COLUMN = 3
_MOST_ROWS, _MOST_PARTNERS = 6000, 100
_SHARED = 0.5  # of its variance; a feature that the key explains so well may be another code


def _alike(suspects: Sequence[Suspect], compared: Sequence[Comparison]) -> list[list[Key]]:
    """For each column, the keys whose rows resemble each other in it."""
    both = np.array([part for each in suspects for part in (each.values, each.unexplained)]).T
    keys: list[list[Key]] = [[] for _ in suspects]
    for key, rows, others, categories in compared:
        if categories >= _FEWEST_CATEGORIES:
            one, other = both[rows].clip(-3, 3), both[others].clip(-3, 3)
            is_alike = 2 * (one * other).sum(axis=0) > _ALIKE * (one**2 + other**2).sum(axis=0)
            for index in np.flatnonzero(is_alike.reshape(-1, 2).any(axis=1)).tolist():
                if suspects[index].name not in key:
                    keys[index].append(key)
    return keys


def _categories(frame: Frame, key: Key) -> np.ndarray:
    """Dense codes, in which a row without a key stands alone."""
    present = np.all([frame[name].present for name in key], axis=0)
    return dense_codes(np.where(present, key_codes(frame, key), -1 - np.arange(len(frame))))


def _misses(suspect: Suspect) -> list[np.ndarray]:
    """What the column leaves of the label, as it is and apart from the other features."""
    forms = (suspect.form.values, suspect.values, suspect.unexplained)
    label, *columns = (tamed(each[:, None])[:, 0] for each in forms)
    return [label - column * (column @ label) / len(label) for column in columns]


def _hint(misses: Sequence[np.ndarray], codes: np.ndarray) -> float:
    """A rough, quick form of the test, on all pairs and without the other features."""
    weight, scores = 1 / np.bincount(codes), []
    for miss in misses:
        total, squares, fourths = (np.bincount(codes, x) for x in (miss, miss**2, (miss**2) ** 2))
        error = np.sqrt(2 * weight**2 @ (squares**2 - fourths))
        scores.append(float(weight @ (squares - total**2) / error))
    return max(scores)


def _pairs(codes: np.ndarray) -> tuple[Pairs, np.ndarray]:
    """The pairs within each category, and each row's place in its category."""
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    place = np.empty(len(codes), int)
    place[order] = np.arange(len(codes)) - (np.cumsum(sizes) - sizes)[codes[order]]
    lags = range(1, max(min(sizes.max(), _MOST_PARTNERS), 2))
    later = [np.flatnonzero(place[order] >= lag) for lag in lags]
    first = order[np.concatenate(later)]
    second = order[np.concatenate([at - lag for at, lag in zip(later, lags, strict=True)])]
    return Pairs(first, second, 1 / sizes[codes[first]]), place


def _whole_categories(table: Table, key: Key) -> Frame:
    """A sample of rows would hold few pairs."""
    data, share = table.data, _MOST_ROWS / table.data.rows
    names = [*table.names, *key, *filter(None, [data.roles.order])]
    if share >= 1 and not data.sampled:
        return table.frame

    if share < 1:
        data.coverage.leave_out(f"Tested possible codes on about {_MOST_ROWS:,} rows.")

    def is_chosen(frame: Frame) -> np.ndarray:
        has_key = np.all([frame[name].present for name in key], axis=0)
        return frame.is_labelled() & has_key & (uniform(frame.hashed(key)) < share)

    return data.fetch(names, is_chosen)


def _likeness(matrix: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each column's correlation between rows of one category."""
    one, other = (standardised(matrix[rows]) for rows in successive(codes))
    return np.where((one == other).all(axis=0), 1, (one * other).mean(axis=0))


def _totals(fit: Fit, codes: np.ndarray, scored: np.ndarray) -> tuple[float, float]:
    """The variance of the categories' total errors, as a share of that for independent rows.

    And its chance. Whatever the column knows of other rows, the scored rows add their own noise.
    """
    size, held = np.bincount(codes), np.bincount(codes, scored)
    if not (used := (size > 1) & (held > 0)).any():
        return np.inf, 1

    def squares(values: np.ndarray) -> tuple[float, np.ndarray]:
        """Between the categories, and within each."""
        mean = group_means(codes, values)
        within = np.bincount(codes, (values - mean[codes]) ** 2) / (size - 1)
        return (size * mean**2)[used].sum(), within[used]

    (seen, noise), (alone, own_noise) = squares(fit.label - fit.predicted), squares(fit.label)
    noise *= min(own_noise.sum() / noise.sum(), 1)  # the column's own scatter is no evidence
    of_scored = noise * (held / size)[used]
    levelled = sum(np.bincount(codes, term)[used] ** 2 / size[used] for term in fit.basis.T)
    kept = 1 - np.average(levelled, weights=noise + 1e-300)  # of the totals, after the fit
    if kept * used.sum() < _FEWEST_CATEGORIES / 2:
        return np.inf, 1
    seen /= min(alone / (kept * own_noise.sum()), 1)  # labels that compete cancel by themselves
    # The noise is an estimate too, which costs half the degrees of freedom.
    shape = kept * of_scored.sum() ** 2 / (of_scored @ of_scored) / 4
    left = seen / (kept * noise.sum())
    if not left < _LEFT_OF_TOTALS:
        return left, 1
    return left, gamma_lower_tail(shape, shape * seen / (kept * of_scored.sum()))


def _is_panel(label: np.ndarray, codes: np.ndarray, groupings: Sequence[np.ndarray]) -> bool:
    """Whether the categories hold the same units or seasons, once each, and these differ."""
    within = label - group_means(codes, label)[codes]
    for units in groupings:
        is_once = joint_codes(codes, units).max() + 1 > _ONCE * len(codes)
        is_full = np.bincount(codes)[codes].mean() > _FULL * np.count_nonzero(np.bincount(units))
        explained = group_means(units, within)[units].var() / within.var()
        if is_once and is_full and explained > _UNITS_DIFFER:
            return True
    return False


def _tested(
    table: Table, suspect: Suspect, key: Key, alpha: float, limits: Thresholds
) -> Dependence | None:
    frame = _whole_categories(table, key)
    frame = frame.take(~np.isnan(frame[suspect.name].values))
    codes = _categories(frame, key)
    y, (one, other) = suspect.form.of(frame), successive(codes)
    if len(np.unique(codes[one[y[one] != y[other]]])) < _FEWEST_CATEGORIES:
        return None  # equal labels cannot cancel
    if labels_compete(frame, key):
        return None
    column, sizes = frame[suspect.name], np.bincount(codes)[codes]
    label = tamed(y[:, None])[:, 0]
    names = [name for name in table.names if name not in (*key, suspect.name)]
    own, *others = _likeness(frame.matrix([suspect.name, *names]), codes)
    if own * np.sqrt(len(one)) < _LEAST_ALIKE_Z:
        return None
    discrete = (frame[name] for name in names if frame[name].is_discrete)
    crossed = [each.codes for each in discrete if not determines(codes, each.codes)]
    # Of a feature and its sum with a code, each unmixes the other. The sum is the more alike.
    names = [name for name, alike in zip(names, others, strict=True) if alike < min(own, _SHARED)]
    pairs, place = _pairs(codes)
    # A row's place stands for a season that no column names.
    basis, features = additive_model(frame, names, label, column.values, [place, *crossed])
    # Neither the mean of what the features predict is a leak, nor the number of rivals.
    expected = group_means(codes, label - residual(label, basis))[codes]
    basis = orthonormal(np.column_stack([basis, expected, 1 / sizes, sizes / sizes.mean()]))
    fit = fitted(label, column, basis, features)
    if np.var(fit.label - fit.predicted) < _NOTHING_LEFT:
        return None
    scored = table.data.split.held_out(frame.side)
    seen = cancellation(fit, pairs, scored, clocks(table.data, frame, names))
    left, chance = _totals(fit, codes, scored)
    chance = min(normal_tail(seen.z), chance if seen.is_mutual and seen.z > 0 else 1)
    if not (chance < alpha and left < 1):
        return None
    # The mean of a strong feature that was then dropped cancels a part of the totals too, and so
    # do the units of a panel if their effects change over time.
    is_sure = left < _LEFT_OF_TOTALS and not _is_panel(label, codes, [place, *crossed])
    matters = np.mean(1 / sizes) * limits["large_category"] > 1
    account = (
        f"{suspect.name} {'holds' if is_sure else 'seems to hold'} the labels of "
        f"each {' and '.join(key)}, the scored rows' included. Its errors cancel among rows that "
        f"share one: their totals have {left:.0%} of the variance that independent rows would "
        f"give ({scored.sum():,} scored rows tested)."
    )
    severity: Severity = "error" if is_sure and matters else "warning"
    return Dependence(suspect.name, severity, account, "errors cancel by key", key)


def _is_calendar(frame: Frame, name: str) -> bool:
    """A weekday gives the mean label of each date in a seasonal panel, and yet saw no label."""
    if frame.roles.kinds.get(frame.roles.order or "") != "date" or not frame[name].is_whole:
        return False
    known = ~np.isnan(frame[name].values + frame.time)
    return follows_calendar(frame[name].values[known], frame.time[known])


def by_key(
    table: Table, compared: Sequence[Comparison], limits: Thresholds
) -> Iterator[Dependence]:
    alike = _alike(table.suspects, compared) if table.suspects else []
    categories = cache(partial(_categories, table.frame))
    least = _HINT_Z * (2 if table.data.sampled else 1)  # a second pass is dear
    for suspect, keys in zip(table.suspects, alike, strict=True):
        if not keys or _is_calendar(table.frame, suspect.name):
            continue
        misses = _misses(suspect)
        hints = {key: _hint(misses, categories(key)) for key in keys}
        keys = sorted((key for key in keys if hints[key] > least), key=lambda key: -hints[key])
        # A finer key holds fewer of the same pairs.
        keys = [k for at, k in enumerate(keys) if not any(set(a) < set(k) for a in keys[:at])]
        keys = table.data.coverage.first(keys, _KEYS_PER_COLUMN, "keys of a column")
        alpha = limits["alpha"] / _KEYS_PER_COLUMN
        found = filter(None, (_tested(table, suspect, key, alpha, limits) for key in keys))
        yield from sorted(found, key=lambda each: each.severity != "error")[:1]
