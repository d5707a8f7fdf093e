"""Missing values filled from the row's own label.

`models` and `donors` find fills that differ from row to row. A statistic of the class leaves each
class with one towering value at its own mean or median, which the other classes lack. One fill for
all rows, a zero or a cap is the same value in every class.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.candidate import Outcome, Thresholds
from leakaudit.analysis.screening import (
    features_of_kind,
    in_order,
    labelled_rows,
    shortlist,
)
from leakaudit.checks.target_imputation.donors import shared_fill
from leakaudit.checks.target_imputation.fills import Fill, candidate, counted_rows
from leakaudit.checks.target_imputation.models import modelled_fills
from leakaudit.checks.target_imputation.spikes import Spike, class_spikes, inflated_modes
from leakaudit.dataset import Dataset, Frame
from leakaudit.results.catalog import ALPHA
from leakaudit.stats.bands import changes
from leakaudit.stats.grouping import joint_codes
from leakaudit.stats.tails import normal_tail, poisson_tail

_MOST_COLUMNS = 500
_KEY_LEVELS = 20
_MOST_KEYS, _MOST_PAIRED = 15, 5
_MOST_CELLS = 200
_FEWEST_FOR_BANDS = 50
_ROW_SHARE = 0.6
_OWNED_CHANCE = 0.05


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    frame = labelled_rows(data)
    kinds = ("number", "text") if data.has_classes else ("number",)
    names = shortlist(data, features_of_kind(data, *kinds), _MOST_COLUMNS)
    fills = []
    for name in names:
        fill = None
        if len(tall := frame[name].fill_values):
            fill = _fill(data, name, tall)
        elif frame[name].kind == "text":
            fill = _mode_fill(frame, name)
        if fill:
            fills.append(fill)
    fills += modelled_fills(data, {fill.name for fill in fills}, rng)
    rest = {*names}.intersection(data.of_kind("number")) - {fill.name for fill in fills}
    fills += filter(None, (shared_fill(data, name) for name in sorted(rest)))
    errors = [fill for fill in fills if fill.proven and _reaches_test(data, fill)]
    warnings = [fill for fill in fills if fill.name not in {error.name for error in errors}]
    candidates = [candidate(data, group, group is errors) for group in (errors, warnings) if group]
    return Outcome(candidates, len(frame))


def _label_bands(frame: Frame, name: str, tall: np.ndarray) -> np.ndarray | None:
    """For a numeric label: its bands, if the commonest tall values each keep to one."""
    if frame[name].distinct < _FEWEST_FOR_BANDS:
        return None  # a coarse scale that rises with the label has a tall value in every band
    values = frame[name].values
    spans: list[tuple[float, float]] = []
    for rows in sorted((values == value for value in tall), key=np.sum, reverse=True):
        low, high = np.quantile(frame.y[rows], [0.1, 0.9])
        if all(high < start or low > end for start, end in spans):
            spans.append((low, high))
    edges = np.sort(np.ravel(spans))[1:-1].reshape(-1, 2).mean(axis=1)
    return np.searchsorted(edges, frame.y) if len(edges) else None


def _fill(data: Dataset, name: str, tall: np.ndarray) -> Fill | None:
    frame = data.labelled
    classes = frame.y.astype(int) if data.has_classes else _label_bands(frame, name, tall)
    if classes is None:
        return None
    fill = _fill_within(data, name, (), classes)
    if not data.has_classes:
        # These bands were drawn round the spikes, so every one of them must bear that out.
        return fill if fill and fill.proven and len(fill.spikes) > classes.max() else None
    if (fill and fill.proven) or _class_specific(frame[name].values, classes, tall) < 2:
        return fill
    keyed = filter(
        None, (_fill_within(data, name, each, classes) for each in _key_sets(data, name))
    )
    return max((f for f in keyed if f.proven), key=lambda f: len(f.rows), default=fill)


def _class_specific(values: np.ndarray, classes: np.ndarray, tall: np.ndarray) -> int:
    """How many tall values belong to one class more than chance allows."""
    rates = np.bincount(classes) / len(classes)
    which = np.searchsorted(tall, values).clip(max=len(tall) - 1)
    cells = (which * len(rates) + classes)[tall[which] == values]
    counts = np.bincount(cells, minlength=len(tall) * len(rates)).reshape(len(tall), -1)
    rate, rows = rates[counts.argmax(axis=1)], counts.sum(axis=1)
    scores = (counts.max(axis=1) - rate * rows) / np.sqrt(rate * (1 - rate) * rows)
    return sum(normal_tail(z) * len(tall) < _OWNED_CHANCE for z in scores.tolist())


def _key_sets(data: Dataset, filled: str) -> Iterator[tuple[str, ...]]:
    """Categories, alone and in pairs: the coarsest first."""
    levels = {name: data.labelled[name].distinct for name in data.of_kind("number", "text")}
    keys = [name for name in levels if name != filled and 1 < levels[name] <= _KEY_LEVELS]
    keys.sort(key=lambda name: (levels[name], name))
    yield from combinations(data.coverage.first(keys, _MOST_KEYS, "categories as keys"), 1)
    yield from combinations(data.coverage.first(keys, _MOST_PAIRED, "categories in pairs"), 2)


def _fill_within(
    data: Dataset, name: str, keys: tuple[str, ...], classes: np.ndarray
) -> Fill | None:
    frame = data.labelled
    strata = np.zeros(len(frame), int)
    for key in keys:
        strata = joint_codes(strata, frame[key].codes)
    cells = joint_codes(strata, classes)
    if keys and cells.max() >= _MOST_CELLS:
        data.coverage.leave_out(f"Passed over keys that give more than {_MOST_CELLS} cells.")
        return None
    values = np.where(counted_rows(frame), frame[name].values, np.nan)
    train = ~data.split.held_out(frame.side)
    spikes = []
    for stratum in range(strata.max() + 1):
        rows = np.flatnonzero(strata == stratum)
        found = class_spikes(values[rows], classes[rows], train[rows])
        spikes += [spike._replace(rows=rows[spike.rows]) for spike in found]
    spikes = [spike for spike in spikes if spike.precise or _is_scattered(frame, spike)]
    central = [spike for spike in spikes if spike.statistic != "mode"]
    precise = sum(spike.precise for spike in central)
    if precise >= (3 if keys else 1) or _is_widespread(central, cells, bool(keys)):
        return Fill(name, keys, central, proven=True)
    every_class = len({spike.value for spike in spikes}) > cells.max() > 0
    return Fill(name, keys, spikes, proven=False) if every_class else None


def _is_widespread(spikes: Sequence[Spike], cells: np.ndarray, keyed: bool) -> bool:
    """Real fills differ by cell and show in most of the table. Keys give luck more tries."""
    values, labels = {spike.value for spike in spikes}, {spike.label for spike in spikes}
    covered = np.isin(cells, [cells[spike.rows[0]] for spike in spikes]).mean()
    return len(labels) > 1 and len(values) >= (4 if keyed else 2) and covered >= _ROW_SHARE


def _is_scattered(frame: Frame, spike: Spike) -> bool:
    """A value that holds for a stretch of rows belongs to one entity, or to one spell."""
    inside = np.zeros(len(frame), bool)
    inside[spike.rows] = True
    return changes(inside[in_order(frame)]) >= len(spike.rows) / 2


def _mode_fill(frame: Frame, name: str) -> Fill | None:
    rows = np.flatnonzero(frame[name].present)
    found = inflated_modes(frame[name].codes[rows], frame.y[rows].astype(int))
    spikes = [spike._replace(rows=rows[spike.rows]) for spike in found]
    return Fill(name, (), spikes, proven=False) if spikes else None


def _reaches_test(data: Dataset, fill: Fill) -> bool:
    """Whether scored rows were filled too: in about their share, or else beyond chance."""
    scored = data.split.held_out(data.labelled.side)
    if scored[fill.rows].mean() >= 0.4 * scored.mean() > 0:
        return True
    count, expected = int(scored[fill.rows].sum()), sum(spike.expected for spike in fill.spikes)
    return count > 2 * expected > 0 and poisson_tail(count, expected) < ALPHA
