"""Models that were fitted on the rows that they are scored on."""

from collections.abc import Iterator

from leakaudit.commands.run.judge.join import Overlap
from leakaudit.commands.run.judge.leak import Leak, evidence_of, rows_among
from leakaudit.commands.run.judge.scores import Scores, by_site
from leakaudit.commands.run.record.events import Score
from leakaudit.results.findings import Finding

_NEARLY_ALL, _LARGEST_TEST = 0.9, 0.5  # of the training rows
_FIX = "Fit on the training rows only, and score on the others. Refit on all rows after that."


def _passes_for_a_test(scores: Scores, score: Score) -> bool:
    """As opposed to a training score, which programs print beside a held-out one."""
    fit, overlap = score.fit, scores.in_training(score)
    assert fit is not None
    tests = [each for each in scores.held_out if each.kind == "prediction"]
    if any(each.fit is fit for each in tests):
        return False
    if score.matrix is fit.matrix:  # the rows that a larger model was tested on
        return any(
            each.matrix is fit.matrix and each.training and each.training.size > fit.matrix.size
            for each in tests
        )
    share = score.matrix.size * overlap.share / fit.matrix.size
    return share <= _LARGEST_TEST or (not scores.held_out and share * overlap.share < _NEARLY_ALL)


def models_fitted_on_scored_rows(scores: Scores) -> Iterator[Leak]:
    supervised = [s for s in scores.all if s.training and s.fit and s.fit.is_supervised]
    has_found = False
    for loop in by_site(supervised).values():
        seen = [s for s in loop if not scores.is_held_out(s) and _passes_for_a_test(scores, s)]
        # In a loop over single rows, one of them may have a natural twin.
        if not seen or (len(seen[0].matrix) == 1 and 2 * len(seen) < len(loop)):
            continue
        score, fit = seen[0], seen[0].fit
        assert fit is not None
        overlap = sum({s.matrix: scores.in_training(s) for s in seen}.values(), Overlap())
        message = (
            f"{fit.name} was fitted on {rows_among(overlap, fit, score)} that it is scored on."
        )
        finding = Finding("no-holdout", "error", (), message, _FIX, evidence_of(fit.name, overlap))
        has_found = True
        yield Leak(finding, fit.site, score)
    if supervised and not scores.held_out and not has_found and (fit := supervised[-1].fit):
        message = f"{fit.name} is scored on its training rows, and no held-out score was seen."
        fix = "Hold rows out with train_test_split, or score with cross_val_score."
        finding = Finding("no-holdout", "warning", (), message, fix, {"step": fit.name})
        yield Leak(finding, fit.site, supervised[-1])
