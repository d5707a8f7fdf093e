"""The experiments that change only held-out labels."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from leakaudit.commands.probe.holdout import Timeline
from leakaudit.commands.probe.lab import Lab, Run
from leakaudit.commands.probe.output import as_numbers
from leakaudit.commands.probe.proofs import ROWS_KEPT, Cause, Proofs
from leakaudit.commands.probe.structure import by_position, reselected, rows_come_or_gone, sources
from leakaudit.stats.association import standardised

_ALL = "only the held-out labels changed"
_FROM_A_TIME = "the held-out labels changed from some time on"
_MOST_CUTS = 3
_BACKED = 3

Moves = dict[str, np.ndarray]


def _against_selection(lab: Lab, proofs: Proofs) -> None:
    """A clear selection may survive any held-out labels, so first make it a close one.

    The held-out features are replaced by loud noise. Then only the labels change, to follow a
    column that the function left out.
    """
    alterer, held_out = lab.alterer, lab.holdout.held_out
    returned = lab.features_of(lab.baseline.output)
    used = {*returned, *sources(lab, lab.baseline, returned)}
    unused = [n for n in alterer.alterable if n not in used and n in alterer.measures]
    if not unused or used.isdisjoint(alterer.alterable):
        return
    noisy = lab.run_on_features(held_out, "up", "the held-out features changed")
    # A few at once, since some may have been left out by name and can never be chosen.
    backing = [unused[i] for i in alterer.rng.permutation(len(unused))[:_BACKED]]
    scores = np.array([as_numbers(noisy.given[name])[held_out] for name in backing])
    backed = alterer.labels_favouring(noisy.given, held_out, standardised(scores.T).sum(axis=1))
    for name in reselected(lab, noisy, lab.run_on_labels(backed, _ALL)):
        proofs.add(Cause.SELECTED_BY_LABELS, _ALL, name)


def _observe(lab: Lab, run: Run, watched: np.ndarray, proofs: Proofs) -> Moves:
    """Record changes of structure, and return the changes of value."""
    holdout, swapped = lab.holdout, reselected(lab, lab.baseline, run)
    for name in swapped:
        proofs.add(Cause.SELECTED_BY_LABELS, _ALL, name)
    if swapped and by_position(lab.baseline, run):
        return {}
    moves = lab.moved(run, watched)
    steady = [] if holdout.timeline else [name for name in lab.comparable if name not in moves]
    turnover = rows_come_or_gone(lab, run, holdout.training)
    added = run.repeats != lab.baseline.repeats or lab.extra_rows_differ(run, steady)
    if len(turnover) or (added and not swapped):
        proofs.add(Cause.RESAMPLED, _ALL, rows=turnover)
    return moves | _filtered(lab, run, watched)


def _filtered(lab: Lab, run: Run, watched: np.ndarray) -> Moves:
    """The held-out rows that came or went. Dropping duplicates depends on labels harmlessly."""
    rows = rows_come_or_gone(lab, run, watched & lab.holdout.held_out)
    if len(rows):
        roles = lab.alterer.roles
        cells = pd.DataFrame(lab.alterer.numbers).drop(
            columns=[roles.target, roles.split], errors="ignore"
        )
        rows = rows[~cells.duplicated(keep=False).to_numpy()[rows]]
    return {ROWS_KEPT: rows} if len(rows) else {}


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
            ahead = (
                None
                if (timeline.usable > timeline.time).any()
                else timeline.rows_ahead(earliest, cut)
            )
            proofs.add(Cause.LATER_LABELS, _FROM_A_TIME, name, rows, ahead)


def _in_time(lab: Lab, timeline: Timeline, moves: Moves, proofs: Proofs) -> None:
    """A feature may use labels that were known by its time, so each suspect gets a closer look."""
    time, held_out = timeline.time, lab.holdout.held_out
    first = np.nanmin(time[held_out])
    for name, rows in moves.items():
        early = rows[time[rows] < first]
        if len(early) and timeline.reaches_far_back(early, first):
            if timeline.certain and timeline.are_first_rows(early, first):
                proofs.add(Cause.ACROSS_SERIES, _ALL, name, early)
            else:
                proofs.add(Cause.HELD_OUT_LABELS, _ALL, name, rows)
    tried: set[float] = set()
    for _ in range(_MOST_CUTS):
        suspects = {name: rows for name, rows in moves.items() if not proofs.blames(name)}
        cut = next((c for c in _cuts(timeline, suspects) if max(c, first) not in tried), None)
        if cut is None:
            return
        tried.add(cut := max(cut, first))
        unknown = (time >= cut) | (timeline.usable > cut)
        run = lab.run(lab.alterer.labels(held_out & unknown), _FROM_A_TIME)
        moved = lab.moved(run, time <= cut) | _filtered(lab, run, time <= cut)
        found = {name: rows for name, rows in moved.items() if name in suspects}
        _judge_in_time(timeline, cut, found, proofs)


def change_labels(lab: Lab, proofs: Proofs) -> Run:
    """Returns the run on shuffled held-out labels, which can owe the real ones nothing."""
    holdout, alterer = lab.holdout, lab.alterer
    held_out, everything = holdout.held_out, np.ones(len(holdout.y), bool)
    watched = held_out if holdout.only_folds and not holdout.timeline else everything
    copies = alterer.labels(held_out), alterer.labels_shuffled(held_out)
    runs = [(lab.run_on_labels(table, _ALL), watched) for table in copies]
    shuffled = runs[-1][0]
    if holdout.fold is not None and not holdout.only_folds and not holdout.timeline:
        runs.append((lab.run(alterer.labels(holdout.fold), _ALL), holdout.fold))
    moves: Moves = {}
    for run, rows_watched in runs:
        for name, rows in _observe(lab, run, rows_watched, proofs).items():
            moves[name] = np.union1d(moves.get(name, rows), rows)
    if Cause.RESAMPLED in proofs:
        moves.pop(ROWS_KEPT, None)
    if Cause.SELECTED_BY_LABELS not in proofs:
        _against_selection(lab, proofs)
    if holdout.timeline:
        _in_time(lab, holdout.timeline, moves, proofs)
    else:
        for name, rows in moves.items():
            proofs.add(Cause.HELD_OUT_LABELS, _ALL, name, rows)
    return shuffled
