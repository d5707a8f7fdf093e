"""A column computed from the labels of the rows to be scored.

A sample is screened for columns that could be codes. Each candidate is then rebuilt from the labels
of whole categories, on all rows. It is blamed only if the rebuilt codes depend on scored labels.
The columns that no formula rebuilds are tested for what any statistic or model of those labels
leaves behind.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.candidate import Outcome, Thresholds
from leakaudit.analysis.screening import labelled_rows
from leakaudit.checks.target_encoding.candidates import candidate, from_tests, own_label_weight
from leakaudit.checks.target_encoding.keyed import by_key
from leakaudit.checks.target_encoding.keyless import without_key
from leakaudit.checks.target_encoding.proofs import Proof, prove
from leakaudit.checks.target_encoding.screen import EncodingCandidate, comparisons, screened
from leakaudit.checks.target_encoding.suspects import Table
from leakaudit.checks.target_encoding.tally import label_forms
from leakaudit.dataset import Dataset, Frame
from leakaudit.results.findings import Severity

_TRIES_PER_COLUMN = 20
_CELLS_PER_PASS = 20_000_000


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    sample_forms = label_forms(labelled_rows(data), data.coverage)
    compared = list(comparisons(data))
    found = list(screened(data, sample_forms, compared))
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
    table = Table(data, sample_forms, [name for each in candidates for name in each.explains])
    seen = list(by_key(table, compared, limits))
    if seen:
        table = replace(table, explained=[*table.explained, *(each.column for each in seen)])
    seen += without_key(table, limits["alpha"], rng)
    for severity in dict.fromkeys(each.severity for each in seen):
        candidates.append(from_tests(data, [each for each in seen if each.severity == severity]))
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
