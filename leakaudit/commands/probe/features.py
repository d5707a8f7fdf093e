"""The experiments that change held-out features: all of them, or those after some time.

Only held-out rows are ever altered, so a step that is fitted on the training rows never moves.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from leakaudit.commands.probe.alterations import Push
from leakaudit.commands.probe.filters import ALTERED, CUT_OFF, judge_filter
from leakaudit.commands.probe.holdout import Timeline
from leakaudit.commands.probe.lab import Lab, Run, SplitMoved
from leakaudit.commands.probe.proofs import Cause, Proofs
from leakaudit.commands.probe.rescaling import is_refit
from leakaudit.commands.probe.structure import by_position, reselected, rows_come_or_gone
from leakaudit.commands.probe.user_code import UserCodeError

_ALL = "only the held-out features changed"
_PUSHES: tuple[Push, ...] = ("up", "down", "together")
_SPREAD_CUTS = (0, 0.2, 0.4, 0.55, 0.7, 0.85)
_TRUNCATED = (2, 5)  # these cuts are tried both ways
_PHASES = 12  # cuts fall at different places within an hour, a week or a quarter
_EARLIEST_CUT = 0.3
_MOST_AIMED_CUTS = 3
_RARE = 0.1


@dataclass(frozen=True)
class _Move:
    experiment: str
    cut: float
    rows: np.ndarray
    refit: bool


def _observe(
    lab: Lab, run: Run, watched: np.ndarray, experiment: str, proofs: Proofs
) -> dict[str, np.ndarray]:
    """Record changes of structure, and return the changes of value."""
    swapped = reselected(lab, lab.baseline, run)
    if Cause.SELECTED_BY_LABELS not in proofs:
        for name in swapped:
            proofs.add(Cause.SELECTED_BY_FEATURES, experiment, name)
    if swapped and by_position(lab.baseline, run):
        return {}
    moves = lab.moved(run, watched)
    steady = [name for name in lab.comparable if name not in moves]
    if not lab.holdout.timeline and not swapped and lab.extra_rows_differ(run, steady):
        proofs.add(Cause.RESAMPLED, experiment)
    return moves


def change_features(lab: Lab, proofs: Proofs) -> None:
    holdout = lab.holdout
    altered, watched = holdout.held_out, holdout.training
    if holdout.only_folds:
        altered = holdout.held_out & (np.cumsum(holdout.held_out) % 2 == 0)
        watched = holdout.held_out & ~altered
    for push in _PUSHES:
        run = lab.run_on_features(altered, push, _ALL)
        for name, rows in _observe(lab, run, watched, _ALL, proofs).items():
            proofs.add(Cause.FITTED, _ALL, name, rows)
        if len(turnover := rows_come_or_gone(lab, run, watched)) and Cause.RESAMPLED not in proofs:
            proofs.add(Cause.FILTERED, _ALL, rows=turnover)


def _possible_cuts(lab: Lab, timeline: Timeline) -> np.ndarray:
    times = np.intersect1d(timeline.time[lab.holdout.held_out], timeline.moments[1:])
    late = times[times >= np.quantile(timeline.moments, _EARLIEST_CUT)]
    return late if len(late) else times


def _spread_cuts(cuts: np.ndarray) -> list[float]:
    places = (np.array(_SPREAD_CUTS) * len(cuts)).astype(int)
    if len(cuts) > _PHASES * len(places):
        places += (np.arange(len(places)) - places) % _PHASES
    return cuts[places.clip(max=len(cuts) - 1)].tolist()


def _rare_rows(lab: Lab) -> Iterator[np.ndarray]:
    """Rows where reading ahead may show and nowhere else: imputed values, and rare signals."""
    for name in lab.alterer.alterable:
        yield np.isnan(lab.alterer.numbers[name])
    for name in lab.comparable:
        values = lab.baseline[name]
        known = values[~np.isnan(values)]
        unusual = ~np.isnan(values) & (values != (np.median(known) if len(known) else np.nan))
        if name not in lab.alterer.numbers and unusual.mean() < _RARE:
            yield unusual


def _aimed_cuts(lab: Lab, timeline: Timeline, cuts: np.ndarray) -> list[float]:
    """Cuts right after rare rows, each serving as many columns as it can."""
    following = []
    for mask in _rare_rows(lab):
        after = np.searchsorted(timeline.moments, timeline.time[mask], "right")
        following.append(np.intersect1d(np.append(timeline.moments, np.nan)[after], cuts))
    chosen: list[float] = []
    while (following := [f for f in following if len(f)]) and len(chosen) < _MOST_AIMED_CUTS:
        times, counts = np.unique(np.concatenate(following), return_counts=True)
        chosen.append(float(times[counts.argmax()]))
        following = [each for each in following if chosen[-1] not in each]
    return chosen


def _truncated(
    lab: Lab, timeline: Timeline, cut: float
) -> tuple[Run, dict[str, np.ndarray]] | None:
    """Shows what altering cannot: counts of later rows, and their times and keys."""
    later = lab.holdout.held_out & (timeline.time >= cut)
    if not (lab.holdout.held_out & ~later).any():
        return None
    try:
        run = lab.run(lab.alterer.table[~later], CUT_OFF)
    except SplitMoved:
        return None
    except UserCodeError as error:
        if (note := f"{error} Those rows were only altered instead.") not in lab.notes:
            lab.notes.append(note)
        return None
    if by_position(lab.baseline, run) and reselected(lab, lab.baseline, run):
        return None
    # With fewer rows, seeded random draws land on other rows: far back, and in both directions.
    moves = lab.moved(run, timeline.time < cut)
    for name, rows in [*moves.items()]:
        change = run[name][rows] - lab.baseline[name][rows]
        if timeline.reaches_far_back(rows, cut) and change.min() < 0 < change.max():
            del moves[name]
    return run, moves


def refitted(lab: Lab, run: Run, name: str, watched: np.ndarray) -> bool:
    rows = watched & run.present & lab.baseline.present
    inputs = [lab.alterer.numbers[each][rows] for each in lab.alterer.alterable]
    return is_refit(lab.baseline[name][rows], run[name][rows], inputs)


def _judge(timeline: Timeline, name: str, moves: list[_Move], proofs: Proofs) -> None:
    """A window moves the rows before each cut; a fit moves the same rows wherever the cut is."""
    starts = [int(move.rows[timeline.time[move.rows].argmin()]) for move in moves]
    same_start = len({*starts}) == 1 and len({move.cut for move in moves}) > 2
    far_back = any(timeline.reaches_far_back(move.rows, move.cut) for move in moves)
    rows = np.concatenate([move.rows for move in moves])
    refit = (far_back or same_start) and all(move.refit for move in moves)
    if refit or (far_back and not timeline.certain):
        proofs.add(Cause.FITTED, moves[0].experiment, name, rows)
    else:
        ahead = max(timeline.rows_ahead(s, m.cut) for s, m in zip(starts, moves, strict=True))
        cause = Cause.WHOLE_SERIES if far_back else Cause.LATER_ROWS
        proofs.add(cause, moves[0].experiment, name, rows, ahead)


def _built_from_the_known(lab: Lab) -> set[str]:
    """Features of planned columns and of the calendar, which may miss the rows that are cut off."""
    alterer = lab.alterer
    known = {name for name in lab.comparable if alterer.is_calendar(lab.baseline[name])}
    if any(name in alterer.roles.available for name in alterer.known_ahead):
        everywhere = np.ones(len(alterer.table), bool)
        with suppress(UserCodeError, SplitMoved):
            table = alterer.features(everywhere, "down", alterer.known_ahead)
            known.update(lab.moved(lab.run(table, "the planned columns changed"), everywhere))
    return known


def change_later_rows(lab: Lab, timeline: Timeline, proofs: Proofs) -> None:
    cuts = _possible_cuts(lab, timeline)
    spread, aimed = _spread_cuts(cuts), _aimed_cuts(lab, timeline, cuts)
    moves: dict[str, list[_Move]] = defaultdict(list)

    turnover: dict[float, np.ndarray] = {}
    cut_off: dict[float, Run] = {}
    doubtful: dict[str, list[_Move]] = defaultdict(list)

    def record(run: Run, found: dict[str, np.ndarray], experiment: str, cut: float) -> None:
        for name, rows in found.items():
            refit = refitted(lab, run, name, timeline.time < cut)
            kept = moves if experiment == ALTERED else doubtful
            kept[name].append(_Move(experiment, cut, rows, refit))

    for turn, cut in enumerate(spread):
        later = lab.holdout.held_out & (timeline.time >= cut)
        run = lab.run_on_features(later, _PUSHES[turn % len(_PUSHES)], ALTERED)
        record(run, _observe(lab, run, timeline.time < cut, ALTERED, proofs), ALTERED, cut)
        if len(rows := rows_come_or_gone(lab, run, timeline.time < cut)):
            turnover[cut] = np.union1d(turnover.get(cut, rows), rows)
    for cut in dict.fromkeys([*aimed, *(spread[turn] for turn in _TRUNCATED)]):
        if lab.caller.calls < lab.caller.most_calls - 1 and (
            truncated := _truncated(lab, timeline, cut)
        ):
            record(*truncated, CUT_OFF, cut)
            cut_off[cut] = truncated[0]
    known = _built_from_the_known(lab) if doubtful.keys() - moves.keys() else set()
    for name in doubtful:
        if name in moves or name not in known:
            moves[name] += doubtful[name]
    if Cause.RESAMPLED not in proofs:
        judge_filter(lab, timeline, turnover, cut_off, proofs)
    for name, each in moves.items():
        _judge(timeline, name, each, proofs)
