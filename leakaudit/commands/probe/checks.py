"""The proofs as checks, so that the engine judges them as it does a table's."""

from dataclasses import dataclass, replace
from functools import partial

from numpy.random import Generator

from leakaudit.analysis.candidate import Candidate, Check, Outcome, Skip, Thresholds
from leakaudit.commands.probe.lab import Lab, Run
from leakaudit.commands.probe.proofs import SELECTIONS, Cause, Proof, Proofs
from leakaudit.commands.probe.scoring import impact_of_columns, impact_of_selection
from leakaudit.commands.probe.verdicts import finding_for, rule_of
from leakaudit.dataset import Dataset
from leakaudit.wording import listed


@dataclass(frozen=True)
class Experiments:
    lab: Lab
    proofs: Proofs
    blind: Run | None  # the run on shuffled held-out labels, if there are any
    why_not_blind: str = ""

    def checks(self) -> dict[str, Check]:
        """Each expects the function's output as the dataset's features."""
        return {rule: partial(self._check, rule) for rule in map(rule_of, Cause)}

    def _check(self, rule: str, data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
        unexplained, candidates = set(data.features), []
        for cause, proof in self.proofs.items():
            if rule_of(cause) != rule:
                continue
            if proof.columns and cause not in SELECTIONS:
                columns = {name: m for name, m in proof.columns.items() if name in unexplained}
                if not columns:
                    continue
                proof = replace(proof, columns=columns)
                unexplained -= columns.keys()
            candidates.append(self._candidate(cause, proof))
        if not candidates:
            self._require_experiment(rule, data)
        if unjudged := sorted(self.lab.random.difference(self.lab.comparable)):
            data.coverage.leave_out(f"Passed over {listed(unjudged)} as random from run to run.")
        return Outcome(candidates, data.rows)

    def _require_experiment(self, rule: str, data: Dataset) -> None:
        lab = self.lab
        if rule == "future-window" and not (lab.holdout.timeline or lab.caller.further):
            raise Skip("no time column", "--time")
        if rule == "target-encoding" and not self.blind:
            if self.why_not_blind:
                raise Skip(self.why_not_blind)
            raise Skip("no held-out labels", "" if data.roles.target else "--target")
        if {"noise-selection": lab.random_columns, "oversampled-rows": lab.random_rows}.get(rule):
            raise Skip("random from run to run")

    def _candidate(self, cause: Cause, proof: Proof) -> Candidate:
        lab, blind = self.lab, self.blind
        finding = finding_for(cause, proof, lab.alterer.roles, lab.holdout.timeline)
        if cause is Cause.SELECTED_BY_LABELS and blind:
            return Candidate(finding, impact=partial(impact_of_selection, lab, blind))
        if cause in SELECTIONS or not finding.columns:
            return Candidate(finding)
        impact = partial(impact_of_columns, lab, finding.columns)
        return Candidate(finding, explains=finding.columns, impact=impact)
