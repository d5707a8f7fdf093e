"""The experiments that change only held-out labels."""

from collections.abc import Iterator

import numpy as np

from leakaudit.probing.lab import Lab, Run
from leakaudit.probing.layout import Timeline
from leakaudit.probing.proofs import Cause, Proofs
from leakaudit.probing.structure import reselected, rows_come_or_gone
from leakaudit.stats.association import standardised

_ALL = "only the held-out labels changed"
_FROM_A_TIME = "the held-out labels changed from some time on"
_MOST_CUTS = 4

Moves = dict[str, np.ndarray]


def _against_selection(lab: Lab) -> np.ndarray:
    """A score that backs an input column which the function left out, and undoes the real signal.

    Shuffled labels may leave a clear selection as it was; labels that follow this score do not.
    """
    alterer, y = lab.alterer, standardised(lab.layout.y[:, None])[:, 0]
    unused = [name for name in alterer.alterable if name not in lab.baseline.output.columns]
    if not unused:
        return -y
    columns = standardised(np.column_stack([alterer.numbers[name] for name in unused]))
    links = y @ columns
    # An array names no column, so any may be in use: the weakest is the surest to be left out.
    pick = np.abs(links).argmax() if lab.baseline.output.named else np.abs(links).argmin()
    return np.copysign(1, links[pick]) * columns[:, pick] - y / 2


def _observe(lab: Lab, run: Run, watched: np.ndarray, proofs: Proofs) -> Moves:
    """Record changes of structure, and return the changes of value."""
    layout, swapped = lab.layout, reselected(lab, run)
    for name in swapped:
        proofs.add(Cause.SELECTED_BY_LABELS, _ALL, name)
    if swapped and not lab.baseline.output.named:
        return {}
    moves = lab.moved(run, watched)
    steady = [] if layout.timeline else [name for name in lab.comparable if name not in moves]
    turnover = rows_come_or_gone(lab, run, layout.training)
    if len(turnover) or (not swapped and lab.extra_rows_differ(run, steady)):
        proofs.add(Cause.RESAMPLED, _ALL, rows=turnover)
    return moves


def _cuts(timeline: Timeline, moves: Moves) -> Iterator[float]:
    """Times at which a column moved: if a label from then on is the cause, it will move again."""
    known = [timeline.time[rows][~np.isnan(timeline.time[rows])] for rows in moves.values()]
    for share in (0.5, 0, 0.8, 0.25):
        yield from (float(np.quantile(t, share, method="lower")) for t in known if len(t))


def _judge_in_time(timeline: Timeline, cut: float, moves: Moves, proofs: Proofs) -> None:
    for name, rows in moves.items():
        earliest = rows[timeline.time[rows].argmin()]
        if not timeline.certain or timeline.reaches_far_back(rows, cut):
            proofs.add(Cause.HELD_OUT_LABELS, _FROM_A_TIME, name, rows)
        elif timeline.time[earliest] == cut:
            proofs.add(Cause.OWN_LABEL, _FROM_A_TIME, name, rows)
        else:
            ahead = None if timeline.horizon else timeline.rows_ahead(earliest, cut)
            proofs.add(Cause.LATER_LABELS, _FROM_A_TIME, name, rows, ahead)


def _in_time(lab: Lab, timeline: Timeline, moves: Moves, proofs: Proofs) -> None:
    """A feature may use labels that were known by its time, so each suspect gets a closer look."""
    time, held_out = timeline.time, lab.layout.held_out
    first = np.nanmin(time[held_out])
    for name, rows in moves.items():
        early = rows[time[rows] < first]
        if len(early) and timeline.reaches_far_back(early, first):
            proofs.add(Cause.HELD_OUT_LABELS, _ALL, name, rows)
    tried: set[float] = set()
    for _ in range(_MOST_CUTS):
        suspects = {name: rows for name, rows in moves.items() if not proofs.blames(name)}
        cut = next((c for c in _cuts(timeline, suspects) if max(c, first) not in tried), None)
        if cut is None:
            return
        tried.add(cut := max(cut, first))
        unknown = (time >= cut) | (time + timeline.horizon > cut)
        run = lab.run(lab.alterer.labels(held_out & unknown), _FROM_A_TIME)
        found = {
            name: rows for name, rows in lab.moved(run, time <= cut).items() if name in suspects
        }
        _judge_in_time(timeline, cut, found, proofs)


def change_labels(lab: Lab, proofs: Proofs) -> Run:
    """Returns the run on shuffled held-out labels, which can owe the real ones nothing."""
    layout, alterer = lab.layout, lab.alterer
    held_out, everything = layout.held_out, np.ones(len(layout.y), bool)
    watched = held_out if layout.only_folds and not layout.timeline else everything
    copies = (
        alterer.labels(held_out),
        alterer.labels_favouring(held_out, _against_selection(lab)),
        alterer.labels_shuffled(held_out),
    )
    runs = [(lab.run(table, _ALL), watched) for table in copies]
    shuffled = runs[-1][0]
    if layout.fold is not None and not layout.only_folds and not layout.timeline:
        runs.append((lab.run(alterer.labels(layout.fold), _ALL), layout.fold))
    moves: Moves = {}
    for run, rows_watched in runs:
        for name, rows in _observe(lab, run, rows_watched, proofs).items():
            moves[name] = np.union1d(moves.get(name, rows), rows)
    if layout.timeline:
        _in_time(lab, layout.timeline, moves, proofs)
    else:
        for name, rows in moves.items():
            proofs.add(Cause.HELD_OUT_LABELS, _ALL, name, rows)
    return shuffled
