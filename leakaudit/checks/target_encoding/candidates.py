"""Proofs and tests -> findings. Columns of one severity share one, each with its own account."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from leakaudit.analysis.candidate import Candidate, offenders
from leakaudit.analysis.impact import Repair
from leakaudit.checks.target_encoding.proofs import Proof
from leakaudit.checks.target_encoding.suspects import Dependence
from leakaudit.dataset import Dataset, Frame
from leakaudit.results.findings import Chart, Finding, Severity
from leakaudit.stats.grouping import group_means
from leakaudit.stats.sampling import thinned
from leakaudit.wording import counted, dropping, listed, spelt_out

_CHART_POINTS = 200
_CROSS_FOLDS = 5


def own_label_weight(proof: Proof) -> float:
    """The share that a scored row's own label has in its code, on average."""
    sizes = proof.match.category_sizes[proof.tally.scored_rows & proof.match.reproduced]
    return 1.0 if proof.match.leaves_own_label_out else float(np.mean(1 / sizes))


def _chart(proof: Proof) -> Chart | None:
    """Ranks, since a code and a mean of few labels are as good as cell values."""
    tally = proof.tally
    if proof.match.leaves_own_label_out:
        return None
    mean, code = (
        np.argsort(np.lexsort(keys))
        for keys in ((tally.code, tally.mean), (tally.mean, tally.code))
    )
    shown = thinned(np.argsort(mean), _CHART_POINTS)
    points = np.column_stack([mean[shown], code[shown]]) / (len(mean) - 1)
    title = f"Each category's {proof.column} against its mean label"
    rounded = tuple(map(tuple, points.round(3).tolist()))
    return Chart("scatter", title, rounded, "rank of the mean label", "rank of the code")


def _account(proof: Proof) -> str:
    category = f"each {' and '.join(proof.key)}" if proof.key else "each category of a dropped key"
    reproduced = proof.match.reproduced[proof.tally.scored_rows]
    rows = f"{len(reproduced):,} {'scored' if proof.scope.leaks else 'training'} rows"
    tested = f"{reproduced.sum():,} of {rows} match" if proof.match.row_by_row else f"{rows} tested"
    return (
        f"{proof.column} is {proof.match.recipe} of {category}, computed on {proof.scope.name} "
        f"({tested})."
    )


def _consequence(proof: Proof, severity: Severity, alone: int) -> str:
    if not proof.scope.leaks:
        return "It was not cross-fitted, so a model can learn to trust the column too much."
    if proof.match.leaves_own_label_out:
        return (
            "Within a category it falls as the row's own label rises, which gives that label away."
        )
    if severity != "error":
        return "Its categories are large, so a row's own label is a small part of its code."
    if not (alone and proof.key):  # without the key, sizes are only estimates
        return "Each scored row's code holds part of its own label."
    return f"For {counted(alone, 'scored row')}, the category holds no label but their own."


def _fix(data: Dataset, proofs: Sequence[Proof] | Sequence[Dependence]) -> str:
    keys = dict.fromkeys(" with ".join(proof.key) or "the original category" for proof in proofs)
    how = "with sklearn.preprocessing.TargetEncoder inside the model's Pipeline"
    if data.is_timed:
        how = "only from labels that were already known at each row's time"
    columns = [proof.column for proof in proofs]
    them = "it" if len(columns) == 1 else "them"
    return f"Drop {them}: {dropping(columns)}. If you need a code, encode {listed([*keys])} {how}."


def _reencoded(
    data: Dataset, proofs: Sequence[Proof], frame: Frame, train: np.ndarray
) -> dict[str, np.ndarray]:
    """Cross-fitted means from every training row of the table, also those outside `frame`."""
    columns = {}
    for proof in proofs:
        tally, rows = proof.tally, proof.rows
        fitted = ~np.isin(rows, frame.rows[~train])
        if data.split.has_holdout:
            fitted &= ~tally.scored_rows
        fold = np.where(fitted, np.arange(len(rows)) % _CROSS_FOLDS, _CROSS_FOLDS)
        position = np.searchsorted(rows, frame.rows).clip(max=len(rows) - 1)
        codes = np.full(len(frame), np.nan)
        for k in range(_CROSS_FOLDS + 1):
            others = fitted & (fold != k)
            if not others.any():  # the code is on held-out rows only
                continue
            labels = tally.outcomes.values[others]
            means = group_means(tally.category[others], labels, len(tally.size))
            wanted = (fold[position] == k) & (rows[position] == frame.rows)
            codes[wanted] = np.nan_to_num(means, nan=labels.mean())[
                tally.category[position[wanted]]
            ]
        columns[proof.column] = codes
    return columns


def candidate(data: Dataset, proofs: Sequence[Proof], severity: Severity) -> Candidate:
    proof = max(proofs, key=own_label_weight)
    columns = tuple(each.column for each in proofs)
    blamed = proof.tally.scored_rows & proof.match.reproduced
    alone = int((blamed & (proof.match.category_sizes == 1)).sum())
    accounts = {each.column: _account(each) for each in (proof, *proofs)}
    consequence = _consequence(proof, severity, alone)
    message = spelt_out(accounts | {proof.column: f"{accounts[proof.column]} {consequence}"})
    finding = Finding(
        rule="target-encoding",
        severity=severity,
        columns=columns,
        message=message,
        fix=_fix(data, proofs),
        evidence={
            "recipe": proof.match.recipe,
            "key": list(proof.key),
            "fitted_on": proof.scope.name,
            "rows_matched": int(blamed.sum()),
            "rows_with_own_label": alone,
            "log10_chance": round(-proof.match.neg_log_p / np.log(10), 1),
            "accounts": accounts,
        },
        rows_affected=int(blamed.sum()),
        offenders=offenders(proof.rows[blamed]),
        chart=_chart(proof),
    )
    keyed = [each for each in proofs if each.key and each.scope.fitted.all()]
    repair = Repair.dropping(columns)
    if keyed:
        keys = tuple(name for each in keyed for name in each.key)
        refit = partial(_reencoded, data, keyed)
        repair = Repair("when encoded within the folds", columns, refit=refit, unused=keys)
    return Candidate(finding, repair, explains=columns)


def _general_fix(data: Dataset, columns: Sequence[str], severity: Severity) -> str:
    it = "it" if len(columns) == 1 else "them"
    rows = "from training rows only, and out-of-fold for those"
    if data.is_timed:
        rows = "only from labels that were already known at each row's time"
    fix = f"{it}: {dropping(columns)}. If you need {it}, compute {it} {rows}."
    if severity == "error":
        return f"Drop {fix}"
    check = "Check the feature code with leakaudit run or leakaudit probe."
    return f"{check} If it used these labels, drop {fix}"


def from_tests(data: Dataset, seen: Sequence[Dependence]) -> Candidate:
    columns, severity = tuple(each.column for each in seen), seen[0].severity
    accounts = {each.column: each.account for each in seen}
    is_keyed = severity == "error" and all(each.key for each in seen)
    finding = Finding(
        rule="target-encoding",
        severity=severity,
        columns=columns,
        message=spelt_out(accounts),
        fix=_fix(data, seen) if is_keyed else _general_fix(data, columns, severity),
        evidence={"recipe": seen[0].recipe, "key": list(seen[0].key), "accounts": accounts},
    )
    # A column that is only suspected stays, since a later rule may prove more.
    explains = columns if severity == "error" else ()
    return Candidate(finding, Repair.dropping(columns), explains=explains)
