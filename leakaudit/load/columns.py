"""Which columns the audit sees when the inputs do not all have the same ones."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from leakaudit.config.spec import Spec
from leakaudit.errors import InputError
from leakaudit.load.readers.base import Reader
from leakaudit.wording import listed


def shared_columns(readers: Sequence[Reader], spec: Spec) -> tuple[list[str], list[str]]:
    """The columns in the first input's order, and notes on those left out.

    A feature that one side lacks is set aside: the model cannot have used it there, and filling it
    with nulls would hide copied rows.
    """
    nested = _nested(readers, spec)
    every = [name for name in _union([r.header.columns for r in readers]) if name not in nested]
    notes = [f"Skipped nested columns: {listed(list(nested))}."] if nested else []
    indexes = {name for reader in readers for name in reader.header.saved_indexes}
    common = set(every).intersection(*(reader.header.columns for reader in readers))
    unmatched: dict[str, None] = {}
    for position, reader in enumerate(readers):
        present = set(reader.header.columns)
        absent = [name for name in every if name not in present]
        _refuse_renamed(reader, absent, common)
        _refuse_absent_roles(reader, absent, spec, is_first=position == 0)
        features = [name for name in absent if name not in indexes and not _is_aside(name, spec)]
        if features:
            notes.append(f"{reader.name} lacks {listed(features)}, so the audit left that out.")
        unmatched |= dict.fromkeys(features)
    kept = [name for name in every if name not in unmatched]
    if 2 * len(kept) < min(len(reader.header.columns) for reader in readers) and unmatched:
        raise InputError(
            f"{listed([reader.name for reader in readers])} share too few columns to be sides of "
            f"one table. Not in all of them: {listed(list(unmatched))}."
        )
    if not kept:
        raise InputError(f"{readers[0].name} has no columns that can be audited.")
    return kept, notes


def _union(lists: Sequence[Sequence[str]]) -> dict[str, None]:
    return dict.fromkeys(name for names in lists for name in names)


def key_columns(spec: Spec) -> set[str | None]:
    """The columns that every input must have."""
    return {*spec.group, *spec.series, spec.time, spec.split}


def _is_aside(name: str, spec: Spec) -> bool:
    """Whether a column is no feature, so that it may be null on one side."""
    is_excluded = any(name == glob or fnmatchcase(name, glob) for glob in spec.exclude)
    is_described = name in spec.available or name in (*spec.available.values(), spec.label_end)
    return is_excluded or is_described or name in (spec.target, spec.predictions)


def _nested(readers: Sequence[Reader], spec: Spec) -> dict[str, None]:
    nested = _union([reader.header.nested for reader in readers])
    for name in nested:
        if name in key_columns(spec) or name in (spec.target, spec.predictions):
            raise InputError(f"'{name}' holds lists or structures; a role needs plain values.")
    return nested


def _refuse_renamed(reader: Reader, absent: Sequence[str], common: set[str]) -> None:
    by_letters = {_letters(name): name for name in reader.header.columns if name not in common}
    for name in absent:
        if other := by_letters.get(_letters(name)):
            raise InputError(
                f"{reader.name} has a column '{other}' where another input has '{name}'. "
                "Give them one name."
            )


def _letters(name: str) -> str:
    return name.casefold().replace("_", "").replace(" ", "")


def _refuse_absent_roles(reader: Reader, absent: Sequence[str], spec: Spec, is_first: bool) -> None:
    needed = key_columns(spec) | ({spec.target} if is_first else set())
    if lacking := [name for name in absent if name in needed]:
        raise InputError(f"{reader.name} has no column '{lacking[0]}', which another input has.")
