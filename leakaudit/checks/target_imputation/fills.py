"""Columns that were filled from the label -> one finding, which says what was seen in each."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leakaudit.analysis.candidate import Candidate, offenders
from leakaudit.analysis.impact import Repair
from leakaudit.analysis.screening import rows_affected
from leakaudit.checks.target_imputation.spikes import Spike
from leakaudit.dataset import Dataset, Frame
from leakaudit.results.findings import Finding
from leakaudit.wording import counted, dropping, listed, spelt_out


class Fill(NamedTuple):
    name: str
    keys: tuple[str, ...]  # the categories within which each class was filled
    spikes: list[Spike]
    proven: bool
    seen: str = ""  # for fills that differ from row to row, which are one Spike

    @classmethod
    def modelled(cls, name: str, rows: np.ndarray, seen: str, how: str, proven: bool) -> "Fill":
        return cls(name, (), [Spike(0, np.nan, rows, how, precise=False)], proven, seen)

    @property
    def rows(self) -> np.ndarray:
        return np.concatenate([spike.rows for spike in self.spikes])

    @property
    def statistic(self) -> str:
        return Counter(spike.statistic for spike in self.spikes).most_common(1)[0][0]


def counted_rows(frame: Frame) -> np.ndarray:
    """Copies of a row would look like a spike, unless the table is so narrow that fills do too."""
    return frame.originals | (len(frame.roles.features) < 3)


def _account(data: Dataset, fill: Fill) -> str:
    if fill.seen:
        return f"In {fill.name}, {fill.seen}."
    frame = data.labelled
    unit = "class" if data.has_classes else f"band of {data.roles.target}"
    noun = "sampled row" if data.sampled else "row"
    if frame[fill.name].kind != "text" and not counted_rows(frame).all():
        noun = f"distinct {noun}"
    statistics = sorted({spike.statistic for spike in fill.spikes})
    place = "at" if all(spike.precise for spike in fill.spikes) else "near"
    centre = "" if "mode" in statistics else f", {place} its {' or '.join(statistics)},"
    within = f" within their {listed(fill.keys)}" if fill.keys else ""
    held_out = ""
    if data.split.has_holdout:
        held_out = f" ({data.split.held_out(frame.side)[fill.rows].sum():,} held out)"
    return (
        f"In {fill.name}, {counted(len(fill.rows), noun)}{held_out} hold a value that is common "
        f"in their own {unit}{within}{centre} and rarer in another {unit}."
    )


def candidate(data: Dataset, fills: Sequence[Fill], is_error: bool) -> Candidate:
    frame = data.labelled
    fills = sorted(fills, key=lambda fill: (not fill.proven, -len(fill.rows), fill.name))
    first, columns = fills[0], tuple(fill.name for fill in fills)
    accounts = {fill.name: _account(data, fill) for fill in fills}
    message = spelt_out(accounts)
    how = "from the label" if any(fill.seen for fill in fills) else "by class"
    message += f" Filling missing values {how} does this, and so does an update after the outcome"
    message += "." if all(fill.proven for fill in fills) else ", but a real pattern can too."
    filled = np.unique(np.concatenate([fill.rows for fill in fills]))
    them = "it" if len(columns) == 1 else "them"
    finding = Finding(
        rule="target-imputation",
        severity="error" if is_error else "warning",
        columns=columns,
        message=message,
        fix=(
            f"Rebuild {them} from what is known before the outcome, and fill missing values with a "
            f"SimpleImputer inside the Pipeline. Until then, drop {them}: {dropping(columns)}."
            + ("" if is_error else " leakaudit run shows whether an imputer is given the label.")
        ),
        evidence={
            "statistic": first.statistic,
            "within": list(first.keys),
            "fill_values": len(np.unique(frame[first.name].values[first.rows]))
            if first.seen
            else len(first.spikes),
            "rows_filled": {fill.name: len(fill.rows) for fill in fills},
            "accounts": accounts,
        },
        rows_affected=rows_affected(data, filled),
        offenders=offenders(frame.rows[filled]),
        values=frame[first.name].shown(np.array([spike.rows[0] for spike in first.spikes])),
    )
    return Candidate(finding, _repair(fills), columns if is_error else ())


def _repair(fills: Sequence[Fill]) -> Repair:
    columns = tuple(fill.name for fill in fills)
    if any(fill.seen for fill in fills):
        return Repair.dropping(columns)  # not every filled row is known

    def is_filled(frame: Frame, fill: Fill) -> np.ndarray:
        return np.isin(frame[fill.name].values, [spike.value for spike in fill.spikes])

    def which_fill(frame: Frame) -> dict[str, np.ndarray]:
        return {
            f"{fill.name} fill": np.where(is_filled(frame, fill), frame[fill.name].values, np.nan)
            for fill in fills
        }

    def emptied(frame: Frame, train: np.ndarray) -> dict[str, np.ndarray]:
        return {f.name: np.where(is_filled(frame, f), np.nan, frame[f.name].values) for f in fills}

    return Repair("with the fills taken out", columns, exposed=which_fill, refit=emptied)
