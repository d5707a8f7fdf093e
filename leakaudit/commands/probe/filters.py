"""Whether the rows that a function keeps depend on later rows, or only on limits that it fitted."""

from collections.abc import Mapping

import numpy as np

from leakaudit.commands.probe.holdout import Timeline
from leakaudit.commands.probe.lab import Lab, Run
from leakaudit.commands.probe.proofs import Cause, Proofs
from leakaudit.commands.probe.structure import rows_come_or_gone

ALTERED = "the held-out rows after some time altered"
CUT_OFF = "the held-out rows after some time cut off"


def _follows_the_cut(timeline: Timeline, turnover: Mapping[float, np.ndarray]) -> bool:
    """A fitted limit moves the rows that lie near it, wherever the cut is."""
    starts = [timeline.time[turnover[cut]].min() for cut in sorted(turnover)]
    is_near = not any(timeline.reaches_far_back(rows, cut) for cut, rows in turnover.items())
    return is_near and len(starts) > 1 and bool((np.diff(starts) > 0).all())


def _survivors(lab: Lab, timeline: Timeline, run: Run, cut: float) -> np.ndarray:
    """Early rows that are kept only for the later rows of their series."""
    rows = rows_come_or_gone(lab, run, timeline.time < cut)
    only_go = len(rows) and not run.present[rows].any()  # a random draw would take others instead
    return rows if only_go and timeline.reaches_far_back(rows, cut) else rows[:0]


def judge_filter(
    lab: Lab,
    timeline: Timeline,
    turnover: Mapping[float, np.ndarray],
    cut_off: Mapping[float, Run],
    proofs: Proofs,
) -> None:
    """By the earlier rows that came or went at each cut, and the runs without the later rows."""
    if turnover:
        is_ahead = timeline.certain and _follows_the_cut(timeline, turnover)
        cause = Cause.FILTERED_AHEAD if is_ahead else Cause.FILTERED
        proofs.add(cause, ALTERED, rows=np.concatenate([*turnover.values()]))
    elif timeline.certain and lab.alterer.roles.target:  # a label that it makes needs later rows
        for cut, run in cut_off.items():
            if len(rows := _survivors(lab, timeline, run, cut)):
                proofs.add(Cause.FILTERED_AHEAD, CUT_OFF, rows=rows)
