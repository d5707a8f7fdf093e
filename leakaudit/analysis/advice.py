"""The `leakaudit split` command of a Fix, with everything that the user has declared."""

import shlex
from collections.abc import Sequence
from itertools import compress

import numpy as np

from leakaudit.dataset import Dataset
from leakaudit.wording import as_code


def runs_forward(data: Dataset, names: Sequence[str]) -> list[str]:
    """Those of the columns in which no training row is later than a row that is scored."""
    forward = np.full(len(names), bool(data.split.fits))
    for pair in data.split.fits:
        before, after = (data.moments.over(names, sides) for sides in (pair.train, pair.test))
        forward &= (before.high <= after.low) & (before.low < after.high)
        forward &= (before.count > 0) & (after.count > 0)
    return list(compress(names, forward))


def follows_the_file(data: Dataset) -> bool:
    """Whether the order of the rows stands for time, as under --cv time or TimeSeriesSplit."""
    rows, split = data.sample.rows, data.split
    folds = (pair.masks(data.sample.side) for pair in split.fits)
    forward = (rows[a].max(initial=0) <= rows[b].min(initial=data.rows) for a, b in folds)
    return split.promises_time_order or (split.has_folds and all(forward))


def unused_name(data: Dataset, name: str) -> str:
    """For a column that a Fix adds."""
    return unused_name(data, name + "_") if name in data.roles.kinds else name


def splitting(data: Dataset, groups: Sequence[str] = (), folds: int = 0) -> str:
    """Code for a new split that also keeps these groups whole. A split by time stays one."""
    spec, roles = data.spec, data.roles
    time = roles.time or next(iter(runs_forward(data, data.of_kind("date"))), None)
    first = ""
    if not time and follows_the_file(data):
        time = unused_name(data, "row")
        first = as_code(f"df[{time!r}] = np.arange(len(df))") + ", then "
    has_folds = data.split.has_folds and roles.split
    options = [
        ("target", roles.target),
        ("task", spec.task),
        ("positive", spec.positive),
        *(("group", name) for name in dict.fromkeys([*roles.groups, *groups])),
        ("time", time),
        *(("series", name) for name in roles.series),
        ("horizon", spec.horizon),
        ("label-end", spec.label_end),
        *(("exclude", name) for name in (*spec.exclude, spec.predictions)),
        ("date-order", spec.date_order),
        ("decimal", spec.decimal),
        ("split", roles.split),
        ("folds", folds or (len(data.split.fits) + bool(time) if has_folds else None)),
    ]
    words = [word for flag, value in options if value for word in (f"--{flag}", str(value))]
    command = as_code(shlex.join(["leakaudit", "split", "DATA", *words, "--out", "FILE"]))
    return first + command + (" on the files joined" if len(data.source.names) > 1 else "")
