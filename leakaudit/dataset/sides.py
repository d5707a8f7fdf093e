"""Which side each row is on, and which sides are compared."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from leakaudit.config.spec import Plan
from leakaudit.dataset.column import Column
from leakaudit.errors import InputError
from leakaudit.stats.grouping import representatives
from leakaudit.wording import counted, listed

PURGED, TRAIN, VALID, TEST, FIRST_FOLD = range(5)
NAMES = {TRAIN: "train", VALID: "valid", TEST: "test", PURGED: "purged"}
MOST_FOLDS = 1000
_SPLIT_PROBE, _MOST_TYPOS = 20, 0.1
_SPELLINGS = {
    TRAIN: "train training trn",
    VALID: "valid validation validate val dev",
    TEST: "test testing tst holdout hold-out hold_out heldout held-out held_out",
    PURGED: "purged",
}
_NAMED = {word: side for side, words in _SPELLINGS.items() for word in words.split()}
_FLAGS = {"false": "0", "no": "0", "true": "1", "yes": "1"}
_FOLD = re.compile(r"(?:fold[ _-]?)?(\d{1,6})(?:\.0*)?")


@dataclass(frozen=True)
class Pair:
    """Sides that a model learns from, and sides that it is scored on."""

    names: tuple[str, ...]  # of the two; none for sides that are only planned
    train: tuple[int, ...]
    test: tuple[int, ...]

    def masks(self, side: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.isin(side, self.train), np.isin(side, self.test)

    @property
    def mixes_rows(self) -> bool:
        """Whether any row may be on either side."""
        return self.train == self.test


@dataclass(frozen=True)
class Split:
    description: str
    sizes: Mapping[str, int]
    pairs: tuple[Pair, ...] = ()  # every two sides that must not leak
    fits: tuple[Pair, ...] = ()  # how a model is scored: train against the rest, or each fold
    plan: Plan | None = None  # set where the data holds no split

    @property
    def has_folds(self) -> bool:
        return len(self.fits) > 1

    @property
    def has_holdout(self) -> bool:
        """Whether one set of rows is for training, and is never scored."""
        return len(self.fits) == 1

    @property
    def promises_time_order(self) -> bool:
        return self.plan == "time"

    def separates(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Whether a model may learn from a row on one side and be scored on one on the other."""
        return (one != other) | bool(self.plan)

    def pairs_across(self, rows_by_side: Iterable[int]) -> float:
        """How many pairs of rows the split separates."""
        counts = np.array([*rows_by_side], float)
        return float(counts.sum() ** 2 - (0 if self.plan else counts @ counts)) / 2

    def straddling_chance(self, side: np.ndarray) -> float:
        """The chance that a shuffle into sides of these sizes separates two given rows."""
        return self.pairs_across(np.bincount(side)) / (len(side) ** 2 / 2)

    def sides_of(self, pairs: Sequence[Pair]) -> tuple[str, ...]:
        """`Finding.sides` for these pairs. Folds count as one, so a refresh keeps the name."""
        names = (
            ("folds",) if self.has_folds and pair in self.fits else pair.names for pair in pairs
        )
        return tuple(dict.fromkeys(name for each in names for name in each))

    @property
    def nouns(self) -> tuple[str, str]:
        """What messages call a row that is scored, and one that it can leak from."""
        return ("row", "an earlier row") if self.plan else ("held-out row", "a training row")

    @property
    def scored_rows(self) -> str:
        """Completes "100 ..."."""
        assumed = "rows, assuming that each was scored once in cross-validation"
        return assumed if self.plan else "held-out rows"

    def spanning(self, sides: Sequence[str], rows: int) -> str:
        """Completes "The group has ...", given `sides_of` and the scored rows affected."""
        if self.plan:
            return "several rows, which the planned split can put on both sides"
        where = ("both " if len(sides) == 2 else "more than one of ") + listed(sides)
        where = "more than one fold" if len(sides) == 1 else where
        return f"rows in {where}, which affects {counted(rows, 'held-out row')}"

    def held_out(self, side: np.ndarray) -> np.ndarray:
        """The rows that get scored. Under a planned split, any row may be."""
        if self.plan:
            return side != PURGED
        return np.isin(side, [code for pair in self.fits for code in pair.test])


def _spellings(column: Column) -> list[str]:
    shown = column.shown(representatives(column.codes)[: column.distinct])
    return [text.strip().lower() for text in shown]


def holds_side_names(column: Column, more_rows: bool) -> bool:
    """Whether a column's first rows are enough like a split for it to be used unasked.

    A few typos or missing values still count, so that they are reported, not the split ignored.
    """
    probe = Column(column.name, column.array[:_SPLIT_PROBE])
    if not _NAMED.keys() & _spellings(probe):
        return False
    sides = np.array([*(_NAMED.get(text, -1) for text in _spellings(column)), -1])[column.codes]
    named = set(np.unique(sides[sides >= 0]).tolist())
    if (sides < 0).any():
        return TRAIN in named and len(named) > 1 and bool((sides < 0).mean() <= _MOST_TYPOS)
    return len(named) > 1 or (more_rows and named != {VALID})


def _side_of(text: str) -> int | None:
    if text in _NAMED:
        return _NAMED[text]
    if text == "-1":  # scikit-learn's PredefinedSplit: in no test fold
        return TRAIN
    fold = _FOLD.fullmatch(_FLAGS.get(text, text))
    return FIRST_FOLD + int(fold[1]) if fold else None


def read_sides(column: Column, rows: np.ndarray, show_values: bool = False) -> np.ndarray:
    """The side code of each row. Whether numbers are flags or folds is settled later."""
    spellings = _spellings(column)
    sides = [*map(_side_of, spellings), None]
    unknown = np.array([side is None for side in sides])[column.codes]
    if unknown.any():
        first = int(unknown.argmax())
        code = column.codes[first]
        problem = "a missing value"
        if code < len(spellings):
            problem = f"the value '{spellings[code][:30]}'" if show_values else "an unknown value"
        raise InputError(
            f"Split column '{column.name}' has {problem} in row {rows[first]}. Use train, valid, "
            "test and purged, a test flag (0 and 1), or three or more fold numbers."
        )
    return np.array([side or 0 for side in sides], np.int32)[column.codes]


def planned_split(plan: Plan) -> Split:
    """Any row may be learnt from and any may be scored, so one side is paired with itself."""
    return Split(f"planned {plan}", {}, (Pair((), (TRAIN,), (TRAIN,)),), plan=plan)


def _named_split(description: str, counts: Mapping[int, int], role: Mapping[int, int]) -> Split:
    members = {side: tuple(c for c in counts if role.get(c, c) == side) for side in NAMES}
    sizes = {NAMES[side]: sum(counts[c] for c in codes) for side, codes in members.items() if codes}
    present = [side for side in (TRAIN, VALID, TEST) if members[side]]
    pairs = tuple(
        Pair((NAMES[a], NAMES[b]), members[a], members[b]) for a, b in combinations(present, 2)
    )
    if len(present) < 3:
        return Split(description, sizes, pairs, pairs)
    fit = Pair(("train", "valid and test"), members[TRAIN], members[VALID] + members[TEST])
    return Split(description, sizes, pairs, (fit,))


def _fold_split(counts: Mapping[int, int], folds: Sequence[int], timed: bool) -> Split:
    if len(folds) > MOST_FOLDS:
        raise InputError(f"The split column holds {len(folds):,} folds; the limit is {MOST_FOLDS}.")
    always = (TRAIN,) if TRAIN in counts else ()
    names = {code: f"fold {code - FIRST_FOLD}" for code in folds} | NAMES
    rest = "earlier folds" if timed else "other folds"
    fits = []
    for fold in folds:
        train = always + tuple(f for f in folds if (f < fold if timed else f != fold))
        if train:
            fits.append(Pair((rest, names[fold]), train, (fold,)))
    final = [
        Pair(("folds", NAMES[s]), (*always, *folds), (s,)) for s in (VALID, TEST) if s in counts
    ]
    sizes = {name: counts[code] for code, name in names.items() if code in counts}
    return Split(f"{len(folds)} folds", sizes, (*fits, *final), tuple(fits))


def given_split(counts: Mapping[int, int], column: str | None, timed: bool) -> Split:
    """The split that a column or the files hold, from the number of rows with each side code."""
    description = "column split" if column else "separate files"
    numbers = sorted(code - FIRST_FOLD for code in counts if code >= FIRST_FOLD)
    if len(numbers) >= 3 or (numbers and TRAIN in counts and TEST not in counts):
        return _fold_split(counts, [FIRST_FOLD + number for number in numbers], timed)
    if set(numbers) <= {0, 1}:
        return _named_split(description, counts, {FIRST_FOLD: TRAIN, FIRST_FOLD + 1: TEST})
    raise InputError(
        f"Split column '{column}' holds {counted(len(numbers), 'number')}, which does not say "
        "which rows are the test. Use train and test, 0 and 1, or three or more fold numbers."
    )
