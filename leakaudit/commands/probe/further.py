"""The experiments on further tables: their rows after some time are cut off, or altered."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from leakaudit.commands.probe.alterations import Alterer
from leakaudit.commands.probe.caller import FurtherRows, flattened
from leakaudit.commands.probe.features import refitted
from leakaudit.commands.probe.frames import collected, conversion
from leakaudit.commands.probe.holdout import Timeline
from leakaudit.commands.probe.lab import Lab, SplitMoved
from leakaudit.commands.probe.proofs import Cause, Proofs
from leakaudit.commands.probe.structure import by_position, reselected, rows_come_or_gone
from leakaudit.commands.probe.user_code import FeatureFunction, UserCodeError
from leakaudit.config.spec import Spec
from leakaudit.dataset import Dataset
from leakaudit.dataset.build import build_dataset
from leakaudit.dataset.column import DAY
from leakaudit.errors import InputError
from leakaudit.load import Input, open_source, read_pandas, rereadable
from leakaudit.stats.sampling import thinned
from leakaudit.wording import counted

_CUTS = 4


def read_further(
    function: FeatureFunction, data: Dataset, inputs: Mapping[str, Input]
) -> dict[str, FurtherRows]:
    if inputs and not data.roles.time:
        raise InputError("--table needs --time, to tell which of its rows come later.")
    further = {}
    for name, given in inputs.items():
        spec = Spec(
            time=data.spec.tables[name].time,
            date_order=data.spec.date_order,
            decimal=data.spec.decimal,
        )
        try:
            table = rereadable(collected(given))
            rows = build_dataset(open_source([table], spec))
        except InputError as error:
            raise InputError(f"Table {name}: {error}") from error
        column, kind = str(rows.roles.time), data.roles.kinds[str(data.roles.time)]
        if rows.roles.kinds[column] != kind:
            raise InputError(
                f"Table {name}: '{column}' must hold {kind}s, like '{data.roles.time}'."
            )
        frame, time = read_pandas(table, rows.spec), rows.fetch([column]).time
        further[name] = FurtherRows(frame, column, time, conversion(function, given, name))
    return further


def _cuts(lab: Lab, known_until: np.ndarray, events: np.ndarray) -> np.ndarray:
    """Times of prediction that are the last before some row of the further table.

    From the last training row on if there are any, so that a step fitted on those stays still.
    """
    moments = np.unique(known_until[~np.isnan(known_until)])
    before = np.searchsorted(moments, events[~np.isnan(events)]) - 1
    cuts = moments[np.unique(before[before >= 0])]
    late = cuts[cuts >= np.nanmax(known_until[lab.holdout.training], initial=-np.inf)]
    return thinned(late, _CUTS) if len(late) else cuts[-_CUTS:]


def _altered(lab: Lab, rows: FurtherRows, later: np.ndarray) -> pd.DataFrame:
    """Only measurements are, since another key or period might move a row into the past."""
    table, axes = flattened(rows.table)
    timeline = Timeline(rows.time, np.zeros(len(table)), rows.time, certain=True)
    holdout = replace(lab.holdout, timeline=timeline, time=rows.time)
    keys = (rows.column, *axes.levels, *lab.alterer.numbers)
    alterer = Alterer(table, lab.alterer.roles, holdout, lab.alterer.rng, keys)
    names = [name for name in alterer.alterable if name in alterer.measures]
    return axes.restored(alterer.features(later, "up", names)).set_axis(rows.table.index)


def _copies(
    lab: Lab, rows: FurtherRows, cuts: np.ndarray
) -> Iterator[tuple[str, float, pd.DataFrame]]:
    for cut in cuts:
        yield "cut off", cut, rows.table[~(rows.time > cut)]
    for cut in cuts[:1]:
        yield "altered", cut, _altered(lab, rows, rows.time > cut)


def change_further_table(lab: Lab, name: str, rows: FurtherRows, proofs: Proofs) -> None:
    time, roles = lab.holdout.time, lab.alterer.roles
    # A bare date stands for its whole day.
    is_date = roles.kinds[str(roles.time)] == "date" and not (np.nan_to_num(time) % DAY).any()
    known_until = time + is_date * (DAY - 1e-3)
    if undated := int(np.isnan(rows.time).sum()):
        lab.notes.append(f"Left {counted(undated, 'row')} of {name} with no time unaltered.")
    if not len(cuts := _cuts(lab, known_until, rows.time)):
        lab.notes.append(f"No row of {name} is later than a prediction, so none was altered.")
    for how, cut, table in _copies(lab, rows, cuts):
        experiment, watched = f"the rows of {name} after some time {how}", known_until <= cut
        try:
            run = lab.run(lab.alterer.table, experiment, {name: table})
        except (UserCodeError, SplitMoved) as error:
            lab.notes.append(f"{error} That experiment was left out.")
            continue
        if by_position(lab.baseline, run) and reselected(lab, lab.baseline, run):
            continue
        spares_training = watched[lab.holdout.training].all()
        for column, moved in lab.moved(run, watched).items():
            if not refitted(lab, run, column, watched):
                proofs.add(Cause.LATER_EVENTS, experiment, column, moved)
            elif spares_training:
                proofs.add(Cause.FITTED, experiment, column, moved)
        if roles.target and len(turnover := rows_come_or_gone(lab, run, watched)):
            proofs.add(Cause.FILTERED_AHEAD, experiment, rows=turnover)
