"""Source + Spec -> Dataset."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from leakaudit.config.keywords import Folds
from leakaudit.config.spec import Spec
from leakaudit.dataset.collisions import KeyCollisions
from leakaudit.dataset.column import Column
from leakaudit.dataset.dataset import Dataset
from leakaudit.dataset.frame import Frame
from leakaudit.dataset.framer import Framer
from leakaudit.dataset.label import Label, read_label, stray_labels, with_positive
from leakaudit.dataset.regions import Regions
from leakaudit.dataset.roles import Roles, resolve_roles
from leakaudit.dataset.runners import Runner, Threads
from leakaudit.dataset.sides import (
    TRAIN,
    Split,
    given_split,
    holds_side_names,
    planned_split,
)
from leakaudit.dataset.summary import Summariser, Summary
from leakaudit.errors import InputError
from leakaudit.load.source import Chunk, LateTypeError, Source
from leakaudit.results.findings import Task
from leakaudit.results.metrics import metric_for
from leakaudit.wording import counted, listed

_FEWEST_UNITS = 100


def build_dataset(
    source: Source,
    input_sides: tuple[int, ...] = (TRAIN,),
    cv: Folds | None = None,
    runner: Runner | None = None,
) -> Dataset:
    """Read every row once. `input_sides` gives the side code of each input."""
    if cv is not None and (source.spec.split or len(input_sides) > 1):
        raise InputError("Give either cv or a split in the data, not both.")
    if isinstance(cv, Iterator):
        cv = list(cv)
    while True:
        try:
            return _build(source, input_sides, cv, runner or Threads())
        except LateTypeError as error:
            source = source.widened(error)


def _build(
    source: Source, input_sides: tuple[int, ...], cv: Folds | None, runner: Runner
) -> Dataset:
    spec = source.spec
    roles = resolve_roles(spec, source)
    chunks = source.chunks()
    first = list(islice(chunks, 2))
    read = [*Threads().map(_once_read, first[: 1 + runner.shares_memory])]
    first_read, head = read[0], read[0].read()
    if runner.shares_memory:
        first = read

    notes = [*source.notes]
    if indexes := [name for name in source.saved_indexes if name not in _used(roles)]:
        notes.append(f"Set aside as a saved index: {listed(indexes)}.")
    if not spec.split:
        more = len(first) > 1
        texts = [name for name in roles.features if roles.kinds[name] == "text"]
        found = [name for name in texts if holds_side_names(Column(name, head[name]), more)]
        roles, remarks = _with_found_split(roles, spec, found, cv is None and len(input_sides) == 1)
        notes += remarks

    framer, split = Framer(roles, input_sides, show_values=spec.show_values), None
    if cv is not None:
        from leakaudit.dataset.splitter import splitter_sides  # which needs pandas

        keys = list(filter(None, [roles.target, *roles.groups[:1]])) or source.schema.names[:1]
        whole = Frame.joined([*map(framer, source.chunks(keys))])
        row_sides, split = splitter_sides(cv, whole, source.stored_as_text, spec.task)
        framer = replace(framer, row_sides=row_sides)

    summariser = _summariser(framer(first_read), spec.seed)
    skipped: list[int] = []
    every_chunk = _noting_skipped(chain(first, chunks), skipped)
    summary, buckets = runner.summarise(lambda c: summariser(framer(c)), every_chunk)
    links = {
        key: KeyCollisions.joined([bucket.pop(key) for bucket in buckets]) for key in [*buckets[0]]
    }
    groups = {name: links.pop((name,)) for name in roles.groups}

    split = split or _split(summary, roles, spec, len(input_sides))
    if spec.cv and not split.plan:
        notes.append(f"--cv {spec.cv} was not used, because the data holds a split.")
    sample, ordered_sample, region = _samples(summary, spec)
    if sample.label and sample.label.strays:
        notes.append(_on_strays(sample.label, summary))
    rows = sum(summary.moments.rows.values())
    return Dataset(
        spec=spec,
        roles=roles,
        split=split,
        rows=rows,
        sampled=len(sample) < rows,
        features=roles.features,
        notes=tuple(notes),
        moments=summary.moments,
        groups=groups,
        copies=links,
        sample=sample,
        labelled=sample.take(sample.is_labelled()),
        ordered_sample=ordered_sample,
        region=region,
        regions=summariser.regions,
        source=source,
        framer=replace(framer, label=sample.label),
        runner=runner,
        skipped_lines=np.array(skipped, int),
    )


def _once_read(chunk: Chunk) -> Chunk:
    table = chunk.read()
    return replace(chunk, read=lambda: table)


def _noting_skipped(chunks: Iterable[Chunk], skipped: list[int]) -> Iterator[Chunk]:
    for chunk in chunks:
        skipped += chunk.skipped
        yield chunk


def _used(roles: Roles) -> set[str | None]:
    return {roles.target, roles.time, *roles.series, roles.split, *roles.groups}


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


def _summariser(head: Frame, seed: int) -> Summariser:
    roles = head.roles
    ids = {name for name in roles.features if head[name].is_unique}
    # Sorted, so that the order of the columns changes no sample.
    content = sorted(set(roles.features) - ids)
    regions = Regions.of(head, content, seed)
    if content and roles.series and roles.time:
        content += [*roles.series, roles.time]  # a series may stand still without being copied
    return Summariser(tuple(content), tuple(sorted(ids)), regions, seed)


def _split(summary: Summary, roles: Roles, spec: Spec, inputs: int) -> Split:
    if spec.split or inputs > 1 or summary.moments.has_sides:
        return given_split(summary.moments.rows, roles.split, timed=roles.time is not None)
    return planned_split(spec.cv or "shuffle")


def _label(frame: Frame, summary: Summary, name: str, task: Task | None) -> Label:
    """Unless the task is given, a few mistyped labels do not change it."""
    if task is None and (strays := stray_labels(summary.labels)):
        unread = Label(name, "multiclass", np.zeros(0, np.uint64), strays)
        label = read_label(replace(frame, label=unread)[name], None)
        if label.task != "numeric":
            return replace(label, strays=strays)
    return read_label(frame[name], task)


def _on_strays(label: Label, summary: Summary) -> str:
    rows = counted(sum(summary.labels[stray] for stray in label.strays), "row")
    return (
        f"Read the label as missing in {rows}, where {label.name} has a value too rare to be a "
        "class. If it is one, pass --task multiclass."
    )


def _samples(summary: Summary, spec: Spec) -> tuple[Frame, Frame, Frame]:
    """The sample, the ordered sample and the region, which now learn what the label is."""
    chosen = summary.by_unit.exact()
    if chosen.largest_unit * _FEWEST_UNITS > chosen.size:
        chosen = summary.by_row.exact()  # a few huge groups would crowd out the rest
    label = _label(chosen.frame, summary, spec.target, spec.task) if spec.target else None
    if label:
        metric_for(label.task, spec.metric)
        target = replace(chosen.frame, label=label)[label.name]
        label = with_positive(label, target, summary.labels, spec.positive)
    elif spec.positive is not None:
        raise InputError("--positive needs --target, the column that holds the class.")
    if label and label.task == "numeric":
        chosen = replace(chosen, strata=chosen.strata[:1]).exact()
    sample = replace(chosen.frame, label=label)
    if len(sample) == sum(summary.moments.rows.values()):
        return sample, sample, sample
    ordered, region = (each.exact().frame for each in (summary.by_time, summary.by_region))
    return sample, replace(ordered, label=label), replace(region, label=label)
