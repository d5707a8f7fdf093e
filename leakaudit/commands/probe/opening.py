"""The first calls, which show whether the function makes the label or the split itself."""

from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd
from msgspec import structs

from leakaudit.commands.probe.alterations import Alterer
from leakaudit.commands.probe.caller import MOST_CALLS, Caller
from leakaudit.commands.probe.holdout import Holdout, choose_holdout
from leakaudit.commands.probe.lab import Lab
from leakaudit.config.spec import SPLIT_COLUMN, Spec
from leakaudit.dataset import Dataset
from leakaudit.dataset.roles import resolve_roles
from leakaudit.dataset.sides import PURGED, TEST, TRAIN
from leakaudit.errors import InputError
from leakaudit.load import Source
from leakaudit.stats.grouping import dense_codes, determines
from leakaudit.stats.monotone import is_sorted


def for_the_raw_table(source: Source) -> Spec:
    """Without the roles and declarations that name what the function has yet to make."""
    spec, names = source.spec, source.schema.names
    available = {
        key: when
        for key, when in spec.available.items()
        if any(name == key or fnmatchcase(name, key) for name in names)
    }
    spec = structs.replace(
        spec, available=available, split=spec.split if spec.split in names else None
    )
    return spec if spec.target in names else structs.replace(spec, target=None, positive=None)


def _is_remade(lab: Lab, target: str) -> bool:
    """Whether the returned label is another row's, as after a shift, and no mere recoding."""
    if target not in lab.baseline.output.columns or not lab.holdout.timeline:
        return False
    raw, returned = lab.alterer.numbers[target], lab.baseline[target]
    known = ~np.isnan(raw + returned)
    raw, returned = raw[known], returned[known]
    if not determines(dense_codes(raw), dense_codes(returned)):
        return True
    return target in lab.alterer.measures and not is_sorted(returned[np.argsort(raw)])


def _own_sides(lab: Lab, data: Dataset) -> np.ndarray | None:
    first = lab.baseline
    if first.held_out is None:
        return None
    if data.split.plan and not lab.is_matched:
        raise InputError(
            "The function makes its own split, but nothing in its output says which row is which. "
            "Return frames that keep the input's index, or have it follow a split column."
        )
    is_given = (first.held_out == lab.holdout.held_out)[first.present].all()
    if (is_given and not data.split.plan) or not first.held_out.any():
        return None
    return np.where(first.present, np.where(first.held_out, TEST, TRAIN), PURGED)


def open_lab(caller: Caller, data: Dataset, table: pd.DataFrame, asked: Spec) -> Lab:
    """`asked` may name a target or a split that `data` lacks."""
    roles, rng = data.roles, np.random.default_rng(data.spec.seed)
    if len(data.source.names) > 1 and not roles.split:
        roles = replace(roles, split=SPLIT_COLUMN)
    ignored = {
        *filter(
            None,
            (
                caller.target,
                roles.split,
                asked.split,
                *roles.excluded,
                roles.label_end,
            ),
        )
    }
    keys = (*caller.axes.levels, *(name for name in data.features if data.sample[name].is_id))

    def opened(holdout: Holdout) -> Lab:
        caller.most_calls = caller.calls + MOST_CALLS
        return Lab(caller, Alterer(table, roles, holdout, rng, keys), ignored)

    lab = opened(holdout := choose_holdout(data, rng))
    output, own = lab.baseline.output, _own_sides(lab, data)
    lacks_label = asked.target and not roles.target and caller.target not in output.columns
    if lacks_label or (asked.split and not roles.split and own is None):
        resolve_roles(structs.replace(asked, available={}), data.source)  # names the missing column
    if own is not None:
        holdout = choose_holdout(data, rng, own)
        ignored.add(caller.split)
    if caller.target and (not roles.target or _is_remade(lab, caller.target)):
        roles, holdout = (
            replace(roles, target=None),
            replace(holdout, y=lab.baseline[caller.target]),
        )
    if holdout is not lab.holdout:
        lab = opened(holdout)
    lab.repeat()
    if caller.target in output.columns:
        made = (
            ""
            if roles.target
            else " The function makes it, so only what it is made from was altered."
        )
        lab.notes.append(f"The returned column {caller.target} is the label, and no feature.{made}")
    return lab
