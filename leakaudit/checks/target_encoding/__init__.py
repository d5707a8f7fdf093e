"""A column computed from the labels of the rows to be scored.

A sample is screened for columns that could be codes. Each candidate is then rebuilt from the labels
of whole categories, on all rows. It is blamed only if the rebuilt codes depend on scored labels.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.candidate import Outcome, Thresholds
from leakaudit.analysis.screening import labelled_rows
from leakaudit.checks.target_encoding.candidates import candidate, own_label_weight
from leakaudit.checks.target_encoding.proofs import Proof, prove
from leakaudit.checks.target_encoding.screen import EncodingCandidate, screened
from leakaudit.checks.target_encoding.tally import label_forms
from leakaudit.dataset import Dataset, Frame
from leakaudit.results.findings import Severity

_TRIES_PER_COLUMN = 20
_CELLS_PER_PASS = 20_000_000


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    found = list(screened(data, label_forms(labelled_rows(data), data.coverage)))
    needed = math.log(_TRIES_PER_COLUMN * max(len(found), 1) / limits["alpha"])
    alike: dict[tuple[Severity, bool], list[Proof]] = {}
    for frame, batch in _with_all_rows(data, found):
        forms = label_forms(frame, data.coverage)
        for each in batch:
            if proof := prove(frame, each, data.split, forms, needed):
                alike.setdefault((_severity(proof, limits), proof.scope.leaks), []).append(proof)
            elif each.has_more_keys:
                data.coverage.leave_out("Passed over the finer keys of columns that have many.")
    candidates = [candidate(data, proofs, severity) for (severity, _), proofs in alike.items()]
    return Outcome(candidates, data.rows if found else len(data.sample))


def _severity(proof: Proof, limits: Thresholds) -> Severity:
    matters = own_label_weight(proof) * limits["large_category"] > 1
    if proof.scope.leaks:
        return "error" if matters else "warning"
    return "warning" if matters else "info"


def _with_all_rows(
    data: Dataset, found: Sequence[EncodingCandidate]
) -> Iterator[tuple[Frame, Sequence[EncodingCandidate]]]:
    """Batches of candidates, each with every labelled row of their columns and keys."""
    per_pass = max(1, _CELLS_PER_PASS // (2 * data.rows))
    for start in range(0, len(found), per_pass):
        batch = found[start : start + per_pass]
        keys = [name for each in batch for key in each.all_keys for name in key]
        names = [*(each.name for each in batch), *keys]
        yield data.fetch(names, lambda frame: ~np.isnan(frame.y)), batch
