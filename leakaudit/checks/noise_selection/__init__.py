"""Columns chosen on all rows; and, on a wide table, what such a choice would score on noise."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.candidate import Candidate, Outcome, Skip, Thresholds
from leakaudit.analysis.impact import Repair, measure
from leakaudit.checks.noise_selection.baseline import baseline
from leakaudit.checks.noise_selection.bunching import FEWEST_COLUMNS, Bunching, Scores, bunching
from leakaudit.checks.noise_selection.pool import best_noise, share_above
from leakaudit.dataset import Dataset, Frame
from leakaudit.results.findings import Chart, Finding, Impact
from leakaudit.results.metrics import metric_for
from leakaudit.stats.association import strongest_correlation
from leakaudit.stats.sampling import spaced, thinned
from leakaudit.wording import as_code

_FEWEST_ROWS, _ROWS_PER_CLASS, _MOST_CLASSES = 16, 4, 50
_FEWEST_WIDE_COLUMNS = 50
_MOST_CELLS = 30_000_000
_SCREENED_COLUMNS = 200
_CLEAR_SIGNAL = 0.8  # of the way from the right order's score on noise to the wrong order's


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    frame, names = data.labelled, data.of_kind("number")
    if len(names) < FEWEST_COLUMNS:
        raise Skip(f"fewer than {FEWEST_COLUMNS} number features")
    classes = len(np.unique(frame.y)) if data.has_classes else 0
    if len(frame) < max(_FEWEST_ROWS, _ROWS_PER_CLASS * classes):
        raise Skip("too few rows for each class" if classes else "too few rows")
    if classes > _MOST_CLASSES:
        raise Skip(f"more than {_MOST_CLASSES} classes")
    candidate = None
    if _could_be_chosen(data, names, limits):
        frame = data.fetch(names, Frame.is_labelled)
        candidate = _already_chosen(data, frame, names, limits, rng)
    if not candidate and len(names) >= max(_FEWEST_WIDE_COLUMNS, limits["wide_ratio"] * data.rows):
        candidate = _yet_to_choose(data, names, rng)
    return Outcome([candidate] if candidate else [], len(frame))


def _fix(data: Dataset, kept: int) -> str:
    test = "f_classif" if data.has_classes else "f_regression"
    code = (
        f"from sklearn.feature_selection import SelectKBest, {test}; "
        f"best = SelectKBest({test}, k={kept}).fit(raw[train].fillna(raw[train].mean()), "
        f"df.loc[train, {data.roles.target!r}]).get_feature_names_out(); "
        "df = df.drop(columns=raw.columns, errors='ignore').join(raw[best])"
    )
    return (
        "Choose on the training rows only; with folds, inside the model's Pipeline. "
        f"With raw as all the columns to choose from: {as_code(code)}."
    )


def _could_be_chosen(data: Dataset, names: Sequence[str], limits: Thresholds) -> bool:
    """Most columns go with the label, but no more than the best of a huge pool would."""
    frame = data.labelled
    matrix = frame.matrix([names[at] for at in spaced(len(names), _SCREENED_COLUMNS)])
    correlation = np.median(strongest_correlation(matrix, frame.y, data.has_classes))
    if not data.sampled:
        return bool(correlation * np.sqrt(len(frame)) > 1.5)
    within_reach = correlation * np.sqrt(data.rows) < 2 * np.sqrt(np.log(limits["largest_pool"]))
    could_be = bool(correlation * np.sqrt(len(frame)) > 1 and within_reach)
    if could_be and data.rows * len(names) > _MOST_CELLS:
        raise Skip(f"more than {_MOST_CELLS:,} numbers to hold at once")
    return could_be


def _sharpest(
    data: Dataset, frame: Frame, names: Sequence[str], rng: Generator
) -> tuple[Bunching, Scores, str] | None:
    """The rows on which the scores bunch most are those that the columns were chosen on."""
    scopes = {"all rows": np.ones(len(frame), bool)}
    if data.split.has_holdout:
        train, test = data.split.pairs[0].masks(frame.side)
        scopes["train"] = train
        if len(data.split.pairs) > 1:
            scopes[" and ".join(data.split.pairs[0].names)] = train | test
    matrix, found = frame.matrix(names), []
    for scope, rows in scopes.items():
        if rows.sum() >= _FEWEST_ROWS:
            scores = Scores.of(matrix[rows], frame.y[rows], data.has_classes)
            if bunch := bunching(scores, rng):
                found.append((bunch, scores, scope))
    return min(found, key=lambda each: each[0].spread, default=None)


def _already_chosen(
    data: Dataset, frame: Frame, names: Sequence[str], limits: Thresholds, rng: Generator
) -> Candidate | None:
    sharpest = _sharpest(data, frame, names, rng)
    if not sharpest or sharpest[0].chance > limits["alpha"] or sharpest[2] == "train":
        return None
    bunch, scores, scope = sharpest
    share = share_above(scores.correlation[bunch.chosen[0]], len(scores.columns), scores.freedom)
    if share * limits["largest_pool"] < len(bunch.chosen):
        return None  # too strong to be the best of any noise: the signal is real
    columns = tuple(names[index] for index in np.sort(bunch.chosen))
    pool, z = int(float(f"{len(columns) / share:.2g}")), scores.z[bunch.chosen]
    bars = enumerate(thinned(z, 40).round(2).tolist(), 1)
    finding = Finding(
        rule="noise-selection",
        severity="error",
        columns=columns,
        message=(
            f"These {len(columns):,} columns look chosen on {scope}, like the best of about "
            f"{pool:,} columns of noise: their "
            f"z-scores against the label bunch just above {z[0]:.1f}, with {bunch.spread:.0%} of "
            f"the spread that sampling noise gives (p = {max(bunch.chance, 1e-300):.0e})."
        ),
        fix=_fix(data, len(columns)),
        evidence={"estimated_pool": pool, "cut_off_z": float(z[0]), "p_value": bunch.chance},
        rows_affected=int(data.split.held_out(frame.side).sum()),
        chart=Chart(
            "bars", "z-scores, weakest first", tuple((str(i), v) for i, v in bars), "", "z"
        ),
    )
    return Candidate(finding, impact=partial(_against_noise, columns, share))


def _against_noise(
    columns: tuple[str, ...], share: float, data: Dataset, rng: Generator
) -> Impact | None:
    """The discarded columns are gone, so the second score is that of equally well chosen noise."""
    frame = data.labelled
    noise = best_noise(frame.y, data.has_classes, len(columns), share, rng)

    def as_noise(scored: Frame, train: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(columns, noise[np.searchsorted(frame.rows, scored.rows)].T, strict=True))

    measured = measure(replace(data, features=()), Repair("", columns, refit=as_noise), rng)
    if measured is None:
        return None
    both = measured.impact
    return Impact(both.metric, both.leaky, None, noise_baseline=both.honest, rows=both.rows)


def _yet_to_choose(data: Dataset, names: Sequence[str], rng: Generator) -> Candidate | None:
    assert data.task is not None
    metric, frame = metric_for(data.task), data.labelled
    result = baseline(frame, frame.matrix(names), metric.name, rng)
    if result is None or result.shuffled.honest is None:
        data.coverage.leave_out("Passed over selection still to come, which could not be scored.")
        return None
    wrong, right = result.shuffled.leaky, result.shuffled.honest
    clear = result.real > right + _CLEAR_SIGNAL * (wrong - right)
    finding = Finding(
        rule="noise-selection",
        severity="info" if clear else "warning",
        columns=(),
        message=(
            f"With {len(names):,} columns for {data.rows:,} rows, keeping the best {result.kept} "
            f"before cross-validating gives {metric.title} {wrong:.2f} on shuffled labels. "
            f"Selected within the folds, the real labels give {result.real:.2f}"
            + (
                ", which that choice cannot explain."
                if clear
                else ", so a higher score may be selection alone."
            )
        ),
        fix=_fix(data, result.kept),
        evidence={
            "columns_kept": result.kept,
            "shuffled_wrong_order": wrong,
            "shuffled_right_order": right,
            "real_right_order": result.real,
        },
        impact=result.shuffled,
    )
    return Candidate(finding)
