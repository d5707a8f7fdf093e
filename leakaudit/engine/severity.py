"""What a leak between rows does to the score, and so how severe it is."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from leakaudit.analysis.candidate import Candidate
from leakaudit.analysis.impact import Measurement, Repair, measure
from leakaudit.dataset import Frame
from leakaudit.engine.precedence import Judged, contains
from leakaudit.engine.search import Search, surplus_rows
from leakaudit.results.findings import Finding, Impact
from leakaudit.stats.grouping import group_means
from leakaudit.wording import listed

_NEGLIGIBLE_SHARE = 0.02
_FEWEST_MEASURED = 10  # a bootstrap over fewer rows gives too narrow an interval


class Scale:
    """Measures each candidate once, with the columns and copies of the others taken out."""

    def __init__(self, search: Search) -> None:
        self._search, self._is_planned = search, search.data.split.plan is not None
        self._measured: dict[Candidate, Measurement | None] = {}

    def ceiling(self, candidate: Candidate) -> Finding | None:
        """The finding at the most that a measurement could make of it; None if that is nothing.

        Under a planned split nothing is on two sides yet, so each doubt costs a level.
        """
        finding = candidate.finding
        if self._is_planned and candidate.needs_gain:
            return replace(finding, severity="warning")
        doubtful_copies = finding.severity == "warning" and len(candidate.surplus_rows)
        return None if self._is_planned and doubtful_copies else finding

    def weighed(self, candidate: Candidate, finding: Finding) -> Finding | None:
        if candidate.needs_gain:
            return self._confirmed(candidate, finding)
        if self._is_planned and candidate.repair and candidate.repair.is_between_rows:
            return self._downgrade_if_immaterial(candidate, finding, candidate.repair)
        if candidate.needs_many_rows and not self._may_move_score(candidate):
            message = f"{finding.message} They are too few to move the score materially."
            return replace(finding, severity="warning", message=message)
        return finding

    def impact(self, judged: Judged, leaks: Sequence[Candidate]) -> Impact | None:
        """The two scores to report. The honest one holds none of the other `leaks` either."""
        candidate, search = judged.candidate, self._search
        others = [other for other in leaks if other is not candidate]
        if candidate.impact:
            data = search.unexplained(np.zeros(0, int))
            impact = candidate.impact(data, search.rng(candidate.finding.rule + " impact"))
        elif not candidate.repair:
            return judged.finding.impact
        elif placements := [o.repair for o in others if _moves_rows(o)]:
            wider = reduce(Repair.along_with, filter(None, placements), candidate.repair)
            measured = self._measure(candidate, wider)
            impact = measured.impact if measured else None
        else:
            measured = None if judged.finding.impact else self._measurement(candidate)
            impact = measured.impact if measured else judged.finding.impact
        return replace(impact, set_aside=self._set_aside(candidate)) if impact else impact

    def _set_aside(self, candidate: Candidate) -> str:
        others = [other for other in self._search.candidates if other is not candidate]
        own = {*candidate.finding.columns, *(candidate.repair.drop if candidate.repair else ())}
        columns = dict.fromkeys(name for o in others for name in o.explains if name not in own)
        has_copies = not candidate.impact and len(surplus_rows(others))
        return listed([*(["the copied rows"] if has_copies else []), *columns])

    def _blamed(self, candidate: Candidate) -> tuple[Frame, np.ndarray]:
        """The rows that it was found in, and a mask of those that it blames."""
        frame = candidate.repair.frame if candidate.repair else None
        frame = self._search.data.labelled if frame is None else frame
        return frame, np.isin(frame.rows, candidate.finding.offenders.rows)

    def _may_move_score(self, candidate: Candidate) -> bool:
        """A model gains only on the blamed rows, so their share of the classes bounds that."""
        data, (frame, blamed) = self._search.data, self._blamed(candidate)
        if not (scored := data.split.held_out(frame.side)).any():
            return True
        y, blamed = frame.y[scored], blamed[scored]
        least = _NEGLIGIBLE_SHARE / (1 + data.sampled)  # a sample's edge parts some pairs
        if data.has_classes:
            return bool(np.nanmean(group_means(y.astype(int), blamed)) >= least)
        squares = (y - y.mean()) ** 2
        return bool(squares @ blamed >= least * squares.sum())

    def _confirmed(self, candidate: Candidate, finding: Finding) -> Finding | None:
        measured = self._measurement(candidate)
        if measured is None or not (measured.material or measured.likely):
            return None
        if self._is_planned:
            return _advised(finding, candidate, measured) if measured.material else None
        severity = finding.severity if measured.material else "warning"
        return replace(finding, severity=severity, impact=measured.impact)

    def _downgrade_if_immaterial(
        self, candidate: Candidate, finding: Finding, repair: Repair
    ) -> Finding:
        if repair.together and self._are_few(candidate):
            message = f"{finding.message} They are too few to show a material rise in the score."
            return replace(finding, severity="info", message=message)
        measured = self._measurement(candidate)
        if measured and not measured.material:
            measured = self._unmasked(candidate, repair) or measured
        finding = _advised(finding, candidate, measured)
        return finding if measured and measured.material else replace(finding, severity="info")

    def _are_few(self, candidate: Candidate) -> bool:
        """No model is trained for a few stray copies, which most tables have."""
        data, (frame, blamed) = self._search.data, self._blamed(candidate)
        if not len(frame):
            return False
        classes = frame.y.astype(int) if data.has_classes else np.zeros(len(frame), int)
        share = np.nanmax(group_means(classes, blamed))
        return bool(blamed.sum() < _FEWEST_MEASURED or share < _NEGLIGIBLE_SHARE)

    def _unmasked(self, candidate: Candidate, repair: Repair) -> Measurement | None:
        """Keeping copies together gains nothing while their patient is still on both sides.

        So a wider leak is repaired as well, and the candidate is credited with its own rows.
        """
        if candidate.related is None or repair.together is None:
            return None
        for other in self._search.candidates:
            if other is candidate or not (other.repair and other.repair.together):
                continue
            is_wider = len(candidate.surplus_rows) or contains(other, candidate)
            if is_wider and (measured := self._measurement(other)) and measured.material:
                wider = Repair(repair.phrase, together=repair.together).along_with(other.repair)
                measured = self._measure(candidate, wider, credited=candidate.related.rows)
                return measured if measured and measured.material else None
        return None

    def _measurement(self, candidate: Candidate) -> Measurement | None:
        if candidate.repair and candidate not in self._measured:
            self._measured[candidate] = self._measure(candidate, candidate.repair)
        return self._measured.get(candidate)

    def _measure(
        self, candidate: Candidate, repair: Repair, credited: np.ndarray | None = None
    ) -> Measurement | None:
        search = self._search
        others = surplus_rows([other for other in search.candidates if other is not candidate])
        rng = search.rng(candidate.finding.rule + " impact")
        return measure(search.unexplained(others), repair, rng, credited)


def _moves_rows(leak: Candidate) -> bool:
    """Copies need no more repair, since they are taken out."""
    return bool(leak.repair and leak.repair.is_between_rows and not len(leak.surplus_rows))


def _advised(finding: Finding, candidate: Candidate, measured: Measurement | None) -> Finding:
    """With what the planned split does to the score, and how to describe the real one."""
    if measured is None:
        effect = "Its effect on the score could not be measured."
    else:
        effect = f"That {'raises' if measured.material else 'does not raise'} the score materially."
    in_time_order = candidate.repair and candidate.repair.in_time_order
    plan = "--cv time" if in_time_order else "--cv group" if finding.columns else "--cv"
    return replace(
        finding,
        message=f"{finding.message} {effect}",
        fix=f"{finding.fix} Describe your real split with --split or {plan}.",
        impact=measured.impact if measured else None,
    )
