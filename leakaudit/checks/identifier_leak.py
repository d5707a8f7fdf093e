"""An id that predicts the label: by its range, its prefix or a number within it.

Ids are cut into blocks in their own order, and the blocks' label means are scored. The null
hypothesis is that the label does not depend on the block. An id that follows time is a clock, and
one that follows the file is a row counter, which counts only in a file sorted by class.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from numpy.random import Generator

from leakaudit.analysis.candidate import Candidate, Outcome, Skip, Thresholds
from leakaudit.analysis.impact import Repair
from leakaudit.analysis.screening import (
    in_order,
    independent,
    labelled_rows,
    probe_rows,
)
from leakaudit.dataset import Dataset, Frame
from leakaudit.dataset.column import Column, as_floats
from leakaudit.dataset.profile import on_main_side
from leakaudit.results.findings import Chart, Finding, Severity
from leakaudit.stats.association import label_columns, strongest_correlation
from leakaudit.stats.grouping import dense_codes, group_means
from leakaudit.stats.monotone import is_sorted, monotone_pairs
from leakaudit.stats.tails import gamma_lower_tail
from leakaudit.wording import dropping, listed, spelt_out

_PROBE_ROWS = 3000
_FEWEST_ROWS = 30
_ROWS_PER_BLOCK = 12
_MOST_BLOCKS = 30
_FOLLOWS = 0.98
_MOST_IDS = 2  # more columns of this kind are ranks of measurements
_MARGIN = 1e-3  # the chi-square tail is only approximate
_NUMBERS = {
    "first number": r"^\D*(?P<number>\d{1,15})",
    "last number": r"(?P<number>\d{1,15})\D*$",
}


class IdCandidate(NamedTuple):
    """One part of an id, and the share of the label's variance that it explains."""

    explained: float
    name: str
    part: str
    severity: Severity
    chart: Chart


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    frame = labelled_rows(data)
    ids = [name for name in data.features if frame[name].is_id]
    if not ids:
        return Outcome([], len(frame))
    probe = np.sort(probe_rows(data, _PROBE_ROWS, rng))
    frame = frame.take(probe[independent(frame)[probe]])
    if len(frame) < _FEWEST_ROWS:
        raise Skip(f"fewer than {_FEWEST_ROWS} independent rows")
    numbered = sum(data.roles.kinds[name] == "number" for name in ids)
    if numbered > _MOST_IDS:
        data.coverage.leave_out(f"Took {numbered} id-like numbers for ranks, unless nearly exact.")
    found = []
    for name in ids:
        may_be_rank = numbered > _MOST_IDS and data.roles.kinds[name] == "number"
        parts = [
            part
            for part in _id_candidates(data, frame, name, limits, len(ids))
            if not may_be_rank or part.explained > 0.9
        ]
        found += sorted(parts, key=lambda part: (part.severity, -part.explained))[:1]
    groups = [[part for part in found if part.severity == each] for each in ("error", "warning")]
    return Outcome([_merged(data, group, len(frame)) for group in groups if group], len(probe))


def _parts(column: Column) -> dict[str, np.ndarray]:
    """The parts of an id, each as numbers to sort by."""
    if column.kind == "number":
        return {"range": column.values}
    parts = {"beginning": column.values}
    for part, pattern in _NUMBERS.items():
        digits = pc.struct_field(pc.extract_regex(column.array, pattern), "number")
        parts[part] = as_floats(digits)
    letters = Column(column.name, pc.replace_substring_regex(column.array, r"\d+", ""))
    if letters.distinct <= _MOST_BLOCKS:
        parts["lettering"] = letters.values
    return {part: key for part, key in parts.items() if np.isfinite(key).mean() > 0.5}


def _id_candidates(
    data: Dataset, frame: Frame, name: str, limits: Thresholds, ids: int
) -> Iterator[IdCandidate]:
    parts = _parts(frame[name])
    counters = {part for part, key in parts.items() if _is_counter(data, frame, key)}
    if counters:
        counters.add("beginning")  # text sorts by the same number; a prefix shows as lettering
    for part, key in parts.items():
        counts_rows = part in counters and part != "lettering" and not _jumps_with_label(frame, key)
        if counts_rows and (data.is_timed or not data.has_classes):
            continue
        blocks = _blocks(key)
        explained, chance = _explained(data, frame, blocks)
        if chance * ids * len(parts) > limits["alpha"] * _MARGIN:
            continue
        strong = explained >= limits["error_explained"]
        if explained < limits["warning_explained"] or (counts_rows and not strong):
            continue
        if not data.has_classes and part == "range" and _is_rank(key, frame.y):
            continue  # left to target-proxy
        proven = strong or (data.has_classes and _has_pure_block(frame.y, blocks))
        chart = _chart(data, frame, blocks)
        kind = "row counter" if counts_rows else part
        yield IdCandidate(explained, name, kind, "error" if proven else "warning", chart)


def _is_rank(key: np.ndarray, y: np.ndarray) -> bool:
    known = ~np.isnan(key)
    on_curve, pairs = monotone_pairs(key[known], y[known])
    return on_curve == pairs


def _is_counter(data: Dataset, frame: Frame, key: np.ndarray) -> bool:
    """Whether the id follows time or, where there is no declared time, the file."""
    if len(np.unique(key)) <= _MOST_BLOCKS / 2:
        return False  # a few batches, one after another
    main = on_main_side(frame.side) & ~np.isnan(key)
    position = np.argsort(in_order(frame))
    clocks = [position, frame.time, *([] if data.roles.time else [frame.rows])]
    ranks = np.column_stack([dense_codes(clock[main]) for clock in clocks]).astype(float)
    closest = strongest_correlation(ranks, dense_codes(key[main]).astype(float), False).max()
    return closest >= _FOLLOWS or is_sorted(key[np.argsort(position)])


def _jumps_with_label(frame: Frame, key: np.ndarray) -> bool:
    """Whether the numbering leaps just where the class changes, which no row counter does."""
    order = np.argsort(key)[: np.isfinite(key).sum()]
    steps = np.diff(key[order])
    if frame.label is None or frame.label.task == "numeric":
        return False  # it changes in every row, and a date such as 20201231 leaps
    at_change = np.diff(frame.y[order]) != 0
    leaps = steps > 50 * steps[~at_change].max(initial=1)
    return bool((leaps & at_change).any())


def _blocks(key: np.ndarray) -> np.ndarray:
    """Runs of neighbouring ids of about equal size, in which equal ids stay together."""
    codes = dense_codes(key)
    count = min(_MOST_BLOCKS, len(key) // _ROWS_PER_BLOCK)
    if codes.max() < _MOST_BLOCKS // 2:
        return codes
    return dense_codes(np.cumsum(np.bincount(codes))[codes] * count // (len(key) + 1))


def _block_means(blocks: np.ndarray, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    means = [group_means(blocks[rows], each[rows], blocks.max() + 1) for each in labels.T]
    return np.where(np.isnan(means), labels[rows].mean(axis=0)[:, None], means).T


def _explained(data: Dataset, frame: Frame, blocks: np.ndarray) -> tuple[float, float]:
    """The variance that the blocks explain in rows to be scored, and the chance of as much."""
    y = frame.y if data.has_classes else frame[str(data.roles.target)].ranks
    labels, everything = label_columns(y, data.has_classes), np.ones(len(frame), bool)

    def gain(train: np.ndarray, test: np.ndarray) -> float:
        miss = labels - _block_means(blocks, labels, train)[blocks]
        return float(1 - (miss[test] ** 2).sum() / (labels[test].var(axis=0).sum() * test.sum()))

    fitted, freedom = gain(everything, everything), max(labels.shape[1] - 1, 1)
    chance = 1 - gamma_lower_tail(
        blocks.max() * freedom / 2, np.nan_to_num(fitted) * len(y) * freedom / 2
    )
    explained = 1 - (1 - fitted) * (len(y) - 1) / max(len(y) - blocks.max() - 1, 1)
    for fit in data.split.fits[-1:]:
        train, test = fit.masks(frame.side)
        if train.any() and test.sum() >= _FEWEST_ROWS and gain(train, test) < explained / 2:
            explained = gain(train, test)  # the sides have other ids, so little carries over
    return explained, chance


def _has_pure_block(y: np.ndarray, blocks: np.ndarray) -> bool:
    """Whether a block is all of a class that is otherwise rare: rows added under new ids."""
    means = _block_means(blocks, label_columns(y, classes=True), np.ones(len(y), bool))
    pure = (means == 1) & (np.bincount(blocks)[:, None] >= _FEWEST_ROWS)
    mixed = means[~pure.any(axis=1)]
    return bool(len(mixed) and (pure.any(axis=0) & (np.quantile(mixed, 0.85, axis=0) < 0.6)).any())


def _chart(data: Dataset, frame: Frame, blocks: np.ndarray) -> Chart:
    if data.has_classes:
        y, title = label_columns(frame.y, classes=True)[:, 0], "share of the commonest class"
    else:
        y, title = frame[str(data.roles.target)].ranks, "mean rank of the label"
    points = tuple((str(i + 1), mean) for i, mean in enumerate(group_means(blocks, y).tolist()))
    return Chart("bars", "The label along the ids", points, "block of ids", title)


def _account(data: Dataset, part: IdCandidate) -> str:
    label = data.roles.target if data.has_classes else f"the rank of {data.roles.target}"
    share = f"explains about {part.explained:.0%} of the variance of {label}"
    if part.part == "row counter":
        return f"{part.name} counts the rows of a file whose order follows the class, and {share}."
    return f"{part.name} looks like an id, yet its {part.part} {share}."


def _merged(data: Dataset, parts: list[IdCandidate], rows: int) -> Candidate:
    """One finding for all the ids of one severity, the strongest first."""
    parts = sorted(parts, key=lambda part: (-part.explained, part.name))
    best, columns = parts[0], tuple(part.name for part in parts)
    accounts = {part.name: _account(data, part) for part in parts}
    message = spelt_out(accounts)
    message += " An arbitrary id would explain none."
    if rows < data.rows:
        message += f" This was measured on {rows:,} of the {data.rows:,} rows."
    finding = Finding(
        rule="identifier-leak",
        severity=best.severity,
        columns=columns,
        message=message,
        fix=f"Drop {listed(columns)} from the features: {dropping(columns)}. Or use --exclude.",
        evidence={"part": best.part, "variance_explained": best.explained, "accounts": accounts},
        rows_affected=data.rows,
        chart=best.chart,
    )

    def id_parts(frame: Frame) -> dict[str, np.ndarray]:
        return {f"{n} {part}": key for n in columns for part, key in _parts(frame[n]).items()}

    repair = Repair(Repair.dropping(columns).phrase, columns, id_parts)
    return Candidate(finding, repair, columns if best.severity == "error" else ())
