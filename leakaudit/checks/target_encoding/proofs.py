"""Try each way of making a candidate column, on each set of rows that it could be fitted on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from leakaudit.checks.target_encoding import leave_one_out
from leakaudit.checks.target_encoding.extremes import extremes
from leakaudit.checks.target_encoding.ordering import orderings
from leakaudit.checks.target_encoding.recipes import known_recipes
from leakaudit.checks.target_encoding.screen import (
    EncodingCandidate,
    Key,
    key_codes,
    labels_compete,
)
from leakaudit.checks.target_encoding.tally import Match, Outcomes, Overall, Tally
from leakaudit.dataset import Frame
from leakaudit.dataset.sides import Split

_FEWEST_ROWS = 8
_TRIAL_ROWS, _TRIAL_CODES = 30_000, 200


@dataclass(frozen=True)
class Scope:
    """Rows that an encoder was fitted on, and those among them whose labels it must not know."""

    name: str
    fitted: np.ndarray
    scored: np.ndarray
    leaks: bool = True


@dataclass(frozen=True)
class Proof:
    column: str
    key: Key
    scope: Scope
    match: Match
    tally: Tally
    rows: np.ndarray  # the row number of each of the tally's rows


def scopes(frame: Frame, split: Split) -> list[Scope]:
    """The leaking scopes first."""
    held_out = split.held_out(frame.side)
    found = [Scope("all rows", np.ones(len(frame), bool), held_out)]
    if not split.has_holdout:
        return found
    for pair in split.pairs:
        train, test = pair.masks(frame.side)
        if len(split.pairs) > 1:
            found.append(Scope(" and ".join(pair.names), train | test, test))
        if pair.names[0] == "train":
            found.append(Scope(f"the {pair.names[1]} rows", test, test))
    train = split.fits[0].masks(frame.side)[0]
    return [*found, Scope("the training rows", train, train, leaks=False)]


def _matches(
    frame: Frame, candidate: EncodingCandidate, key: Key, tally: Tally
) -> Iterator[Match | None]:
    column = frame[candidate.name]
    tolerance = column.tolerance if column.step < 1 else 1e-9
    if key in candidate.falling_keys:
        yield leave_one_out.with_key(tally, tolerance)
        return
    yield from known_recipes(tally, tolerance)
    if (frame.roles.order,) not in candidate.keys:  # a trend orders periods honestly
        yield from orderings(tally)
    yield from extremes(tally, tolerance)
    if not key:
        yield leave_one_out.without_key(tally, tolerance)


def _proofs(
    frame: Frame,
    candidate: EncodingCandidate,
    scope: Scope,
    forms: Sequence[Outcomes],
    among: np.ndarray,
) -> Iterator[Proof]:
    column = frame[candidate.name]
    fitted = (form.values[scope.fitted] for form in forms)
    overalls = [Overall(labels.mean(), labels.var(), len(labels)) for labels in fitted]
    for key in (*candidate.all_keys, ()):
        used = among[scope.fitted[among]]
        for name in key:
            used = used[frame[name].present[used]]
        scored, codes = scope.scored[used], column.values[used]
        if scored.sum() < _FEWEST_ROWS:
            continue
        category = _dense_subset(key_codes(frame, key) if key else column.codes, used)
        for form, overall in zip(forms, overalls, strict=True):
            outcomes = replace(form, values=form.values[used])
            tally = Tally(category, codes, outcomes, overall, scored, keyed=bool(key))
            for match in filter(None, _matches(frame, candidate, key, tally)):
                yield Proof(candidate.name, key, scope, match, tally, frame.rows[used])


def _dense_subset(codes: np.ndarray, used: np.ndarray) -> np.ndarray:
    """The codes at these positions, renumbered to leave no gaps."""
    return (np.cumsum(np.bincount(codes[used]) > 0) - 1)[codes[used]]


def prove(
    frame: Frame,
    candidate: EncodingCandidate,
    split: Split,
    forms: Sequence[Outcomes],
    needed: float,
) -> Proof | None:
    """The first account of the column that is too surprising for chance."""
    if any(labels_compete(frame, key) for key in candidate.keys):
        return None
    column = frame[candidate.name]
    rounds = [np.flatnonzero(~np.isnan(column.values))]
    thinning = min(len(frame) // _TRIAL_ROWS, column.distinct // _TRIAL_CODES)
    # A trial on a few codes saves time, but would break up categories whose codes vary.
    if thinning > 1 and candidate.all_keys == candidate.keys:
        rounds.insert(0, rounds[0][column.codes[rounds[0]] % thinning == 0])
    for scope in scopes(frame, split):
        for among in rounds:
            proofs = _proofs(frame, candidate, scope, forms, among)
            proof = next((each for each in proofs if each.match.neg_log_p > needed), None)
            if proof is None:
                break
        if proof:
            return proof
    return None
