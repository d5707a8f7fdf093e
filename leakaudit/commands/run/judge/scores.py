"""Which predictions were scores, and whether the model had been fitted on their rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from leakaudit.commands.run.judge.join import Overlap
from leakaudit.commands.run.judge.lineage import Lineage
from leakaudit.commands.run.judge.origins import Use
from leakaudit.commands.run.record.events import Fit, Score
from leakaudit.commands.run.record.labels import label_bits
from leakaudit.commands.run.record.log import Log
from leakaudit.commands.run.record.places import Site

_NEARLY_ALL = 0.9
_ROUNDS, _ENOUGH_ROWS = 5, 50  # of a loop, as many as it takes to see what it does
_MOST_RIVALS = 12


def use_of(score: Score) -> Use:
    return Use(score.matrix, score.time, score.training)


def training_of(fit: Fit) -> Use:
    return Use(fit.matrix, fit.time)


def by_site(scores: Iterable[Score]) -> dict[Site, list[Score]]:
    groups = defaultdict(list)
    for score in scores:
        groups[score.site].append(score)
    return groups


def first_rounds(scores: Sequence[Score]) -> Sequence[Score]:
    rows = np.cumsum([len(score.matrix) for score in scores])
    return scores[: max(_ROUNDS, int(np.searchsorted(rows, _ENOUGH_ROWS)) + 1)]


class Scores:
    """The scores of a run, from some time on."""

    def __init__(self, log: Log, since: int) -> None:
        self.log, self.since, self.lineage = log, since, Lineage(log)
        self.in_training = cache(self._in_training)
        every = [score for score in log.scores if score.time > since]
        measured = [score for score in every if score.is_measured]
        others = [s for s in every if not s.is_measured and s.fit and s.fit.is_supervised]
        # The program may work its metric out by hand. Without labels, it more likely only predicts.
        labelled = [score for score in others if score.labels]
        self._unmeasured = [*filter(self.is_held_out, labelled)]
        has_metric = any(s.kind != "monitoring" and self.is_held_out(s) for s in measured)
        assumed = [] if has_metric else self._unmeasured
        if not measured:
            assumed = labelled if assumed else [*labelled, *filter(self.is_held_out, others)]
        self.are_assumed = bool(assumed)
        self.all = sorted([*measured, *assumed], key=lambda score: score.time)
        self.held_out = [*filter(self.is_held_out, self.all)]

    def _in_training(self, score: Score) -> Overlap:
        """The scored rows whose features the model was fitted on."""
        fit, training = score.fit, score.training
        link = self.lineage.link(score.matrix, training) if training else None
        if not fit or not link:
            return Overlap(0, len(score.matrix))
        return (link if fit.unlabelled is None else link.within(~fit.unlabelled)).overlap

    def is_held_out(self, score: Score) -> bool:
        return not self.in_training(score).is_shown or self._has_other_labels(score)

    def _has_other_labels(self, score: Score) -> bool:
        """Then they are other rows with the same features, as next year's days of the year are."""
        fit = score.fit
        link = self.lineage.link(score.matrix, fit.matrix) if fit else None
        if not (fit and link and fit.labels and score.labels) or score.matrix is fit.matrix:
            return False
        learnt = label_bits(fit.labels, fit.matrix)[link.rows]
        agrees = (learnt == label_bits(score.labels, score.matrix))[link.is_found]
        return bool(agrees.mean() < _NEARLY_ALL - link.chance)

    def has_untouched(self, score: Score, touched: Use, after: int = 0) -> bool:
        """Whether the same work is also scored on rows that are neither these nor trained on."""
        rivals = {
            other.matrix: other
            for other in (*self._unmeasured, *self.held_out)
            if other.time > after and other.kind in ("prediction", "cross-validation")
        }
        newest = [*rivals.values()][::-1]
        newest.sort(key=lambda other: other.fit is not score.fit)
        spent = [touched, *([training_of(score.fit)] if score.fit else [])]
        return any(self._is_fresh(other, spent) for other in newest[:_MOST_RIVALS])

    def _is_fresh(self, score: Score, spent: Sequence[Use]) -> bool:
        if any(self._meet(use_of(score), each) for each in spent):
            return False
        # A score on other data altogether redeems nothing.
        return not score.fit or any(self._meet(training_of(score.fit), each) for each in spent)

    def _meet(self, one: Use, other: Use) -> bool:
        return self.lineage.shared(one, other).is_shown or self.lineage.shared(other, one).is_shown
