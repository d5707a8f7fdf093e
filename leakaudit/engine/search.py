"""Run the checks from the most specific on, each on what the earlier ones leave unexplained."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from leakaudit.analysis.candidate import Candidate, Check, Skip
from leakaudit.dataset import Dataset
from leakaudit.dataset.coverage import Coverage
from leakaudit.dataset.runners import Progress
from leakaudit.engine.verdict import thresholds_of
from leakaudit.errors import InputError, described, is_out_of_memory
from leakaudit.results import catalog
from leakaudit.results.findings import RuleRun


def surplus_rows(candidates: Sequence[Candidate]) -> np.ndarray:
    return np.unique(np.concatenate([np.zeros(0, int), *(c.surplus_rows for c in candidates)]))


class Search:
    """What has been found so far, and how each rule fared."""

    def __init__(self, data: Dataset, checks: Mapping[str, Check], progress: Progress) -> None:
        self.data, self._checks, self._progress = data, checks, progress
        self.rules = [rule for rule in catalog.rules().values() if rule.id in checks]
        self.candidates: list[Candidate] = []
        self.runs: dict[str, RuleRun] = {}

    def rng(self, purpose: str) -> np.random.Generator:
        """Each purpose has its own stream, so that no rule's draws depend on another's."""
        return np.random.default_rng([self.data.spec.seed, zlib.crc32(purpose.encode())])

    def unexplained(self, rows: np.ndarray) -> Dataset:
        """The data without these rows, and without every column that has been explained."""
        explained = {name for candidate in self.candidates for name in candidate.explains}
        return self.data.without_columns(explained).without_rows(rows)

    @contextmanager
    def guard(self, rule: str) -> Iterator[None]:
        """One broken rule must neither hide the others nor pass."""
        try:
            with np.errstate(all="ignore"):
                yield
        except Exception as error:
            if isinstance(error, InputError) or is_out_of_memory(error):
                raise
            self.runs[rule] = RuleRun(rule, "errored", described(error, self.data.spec.show_values))

    def run(self) -> list[Candidate]:
        for done, rule in enumerate(self.rules):
            self._progress(f"Checking {rule.id}", done, len(self.rules))
            # The other rules test identities that hold on all rows, copies included.
            rows = surplus_rows(self.candidates if rule.blames == "rows" else [])
            with self.guard(rule.id):
                self.runs[rule.id], found = self._examine(rule, rows)
                self.candidates += found
        return self.candidates

    def run_again_without(self, rows: np.ndarray) -> list[Candidate]:
        """Errors in columns that these rows hid, as copies spoil a window or a category's mean."""
        known = len(self.candidates)
        for rule in self.rules:
            if rule.blames == "columns":
                with self.guard(rule.id):
                    _, found = self._examine(rule, rows)
                    self.candidates += [c for c in found if c.finding.severity == "error"]
        return self.candidates[known:]

    def _examine(self, rule: catalog.Rule, rows: np.ndarray) -> tuple[RuleRun, Sequence[Candidate]]:
        limits = thresholds_of(rule, self.data.spec)
        data = replace(self.unexplained(rows), coverage=Coverage())
        try:
            outcome = self._checks[rule.id](data, limits, self.rng(rule.id))
        except Skip as skip:
            return RuleRun(rule.id, "skipped", str(skip), enable_with=skip.enable_with), ()
        if not outcome.rows_examined:
            return RuleRun(rule.id, "skipped", "no rows to examine"), ()
        # Rows that were taken out are accounted for, so they do not make the rest a sample.
        examined = min(outcome.rows_examined + len(self.data.sample) - len(data.sample), data.rows)
        run = RuleRun(rule.id, "passed", "", int(examined), left_out=data.coverage.left_out)
        return run, outcome.candidates
