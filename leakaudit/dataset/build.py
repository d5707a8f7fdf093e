"""Source + Spec -> Dataset."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pyarrow.compute as pc

from leakaudit.config.keywords import Folds
from leakaudit.config.spec import Spec
from leakaudit.dataset.column import Column
from leakaudit.dataset.dataset import Dataset
from leakaudit.dataset.frame import Frame
from leakaudit.dataset.framer import Framer
from leakaudit.dataset.label import read_label
from leakaudit.dataset.links import Links
from leakaudit.dataset.reservoir import Reservoir
from leakaudit.dataset.roles import Roles, resolve_roles
from leakaudit.dataset.runners import Runner, Threads
from leakaudit.dataset.sides import (
    TRAIN,
    Split,
    given_split,
    holds_side_names,
    planned_split,
)
from leakaudit.dataset.splitter import splitter_sides
from leakaudit.dataset.summary import Summariser, Summary
from leakaudit.errors import InputError
from leakaudit.load.source import Chunk, LateTypeError, Source
from leakaudit.results.metrics import metric_for
from leakaudit.stats.grouping import joint_codes
from leakaudit.wording import listed

_ID_PROBE = 2000
_PROSE_SPACES = 3
_LONGEST_ID = 72  # bytes, on average: room for a SHA-256 digest
_FEWEST_UNITS = 100


def build_dataset(
    source: Source,
    spec: Spec,
    input_sides: tuple[int, ...] = (TRAIN,),
    cv: Folds | None = None,
    runner: Runner | None = None,
) -> Dataset:
    """Read every row once. `input_sides` gives the side code of each input."""
    if cv is not None and (spec.split or len(input_sides) > 1):
        raise InputError("Give either cv or a split in the data, not both.")
    if isinstance(cv, Iterator):
        cv = list(cv)
    while True:
        try:
            return _build(source, spec, input_sides, cv, runner or Threads())
        except LateTypeError as error:
            source = source.widened(error)


def _build(
    source: Source, spec: Spec, input_sides: tuple[int, ...], cv: Folds | None, runner: Runner
) -> Dataset:
    roles = resolve_roles(spec, source.schema, source.saved_indexes)
    chunks = source.chunks()
    first = list(islice(chunks, 2))
    head = first[0].read()
    first_read = Chunk(0, 0, lambda: head)
    if runner.shares_memory:
        first[0] = first_read

    notes = [*source.notes]
    if indexes := [name for name in source.saved_indexes if name not in _used(roles)]:
        notes.append(f"Set aside as a saved index: {listed(indexes)}.")
    if not spec.split:
        more = len(first) > 1
        texts = [name for name in roles.features if roles.kinds[name] == "text"]
        found = [name for name in texts if holds_side_names(Column(name, head[name]), more)]
        roles, remarks = _with_found_split(roles, spec, found, cv is None and len(input_sides) == 1)
        notes += remarks

    framer, split = Framer(roles, input_sides), None
    if cv is not None:
        keys = list(filter(None, [roles.target, *roles.groups[:1]])) or source.schema.names[:1]
        row_sides, split = splitter_sides(cv, Frame.joined([*map(framer, source.chunks(keys))]))
        framer = replace(framer, row_sides=row_sides)

    summariser = _summariser(framer(first_read), spec.seed)
    summary, buckets = runner.summarise(lambda c: summariser(framer(c)), chain(first, chunks))
    links = {key: Links.joined([bucket.pop(key) for bucket in buckets]) for key in [*buckets[0]]}
    groups = {name: links.pop((name,)) for name in roles.groups}

    split = split or _split(summary, roles, spec, len(input_sides))
    if spec.cv and not split.plan:
        notes.append(f"--cv {spec.cv} was not used, because the data holds a split.")
    sample, run = _samples(summary, spec)
    return Dataset(
        spec=spec,
        roles=roles,
        split=split,
        rows=sum(summary.profile.rows.values()),
        features=roles.features,
        notes=tuple(notes),
        profile=summary.profile,
        groups=groups,
        copies=links,
        sample=sample,
        labelled=sample.take(sample.is_labelled()),
        run=run,
        source=source,
        framer=replace(framer, label=sample.label),
        runner=runner,
    )


def _used(roles: Roles) -> set[str | None]:
    return {roles.target, roles.time, roles.series, roles.split, *roles.groups}


def _with_found_split(
    roles: Roles, spec: Spec, found: list[str], usable: bool
) -> tuple[Roles, list[str]]:
    """Columns that hold only the names of sides are never features; a sole one is the split."""
    if not found:
        return roles, []
    roles = replace(roles, features=tuple(name for name in roles.features if name not in found))
    if not usable:
        return roles, [f"Set aside as another split: {listed(found)}."]
    if len(found) > 1:
        raise InputError(f"Columns {listed(found)} each look like a split. Name one with --split.")
    note = f"Column {found[0]} holds only the names of sides, so it is used as the split."
    return replace(roles, split=found[0]), [note]


def _spaces(column: Column) -> int:
    return int(pc.sum(pc.count_substring(column.array, " ")).as_py() or 0)


def _looks_like_id(frame: Frame, name: str) -> bool:
    """Whole numbers, text or times that never repeat within a side. Prose is content."""
    column = frame[name]
    if column.array.null_count or column.array.nbytes > _LONGEST_ID * len(frame):
        return False
    if column.kind == "number" and (np.rint(head := column.values[:_ID_PROBE]) != head).any():
        return False
    probe = Column(name, column.array[:_ID_PROBE])
    if column.kind == "text" and _spaces(probe) >= _PROSE_SPACES * len(probe.array):
        return False
    return all(
        joint_codes(part.codes, frame.side[: len(part.codes)]).max() + 1 == len(part.codes)
        for part in (probe, column)
    )


def _summariser(head: Frame, seed: int) -> Summariser:
    roles = head.roles
    ids = {name for name in roles.features if _looks_like_id(head, name)}
    # Sorted, so that the order of the columns changes no sample.
    content = sorted(set(roles.features) - ids)
    if content and roles.series and roles.time:
        content += [roles.series, roles.time]  # a series may stand still without being copied
    return Summariser(tuple(content), tuple(sorted(ids)), seed)


def _split(summary: Summary, roles: Roles, spec: Spec, inputs: int) -> Split:
    if spec.split or inputs > 1 or summary.profile.has_sides:
        return given_split(summary.profile.rows, roles.split, timed=roles.time is not None)
    return planned_split(spec.cv or "shuffle")


def _samples(summary: Summary, spec: Spec) -> tuple[Frame, Frame]:
    """The sample and the run, which now learn what the label is."""
    chosen = summary.by_unit
    if chosen.largest_unit * _FEWEST_UNITS > chosen.size:
        chosen = summary.by_row  # a few huge groups would crowd out the rest
    label = read_label(chosen.frame[spec.target], spec.task) if spec.target else None
    if label:
        metric_for(label.task, spec.metric)
    if label and label.task == "numeric":
        chosen = Reservoir.merged([replace(chosen, strata=chosen.strata[:1])])
    sample = replace(chosen.frame, label=label)
    whole = len(sample) == sum(summary.profile.rows.values()) == len(summary.by_time.frame)
    return sample, sample if whole else replace(summary.by_time.frame, label=label)
