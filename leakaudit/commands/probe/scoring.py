"""The impact of a proven leak: the reference model, on the features that the function returned."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from leakaudit.analysis.impact import Repair, measure
from leakaudit.commands.probe.lab import Lab, Run
from leakaudit.config.spec import Spec
from leakaudit.dataset import Dataset
from leakaudit.dataset.build import build_dataset
from leakaudit.load import open_source
from leakaudit.results.findings import Impact


def _impact(
    data: Dataset, lab: Lab, honest: dict[str, np.ndarray], blamed: Collection[str], phrase: str
) -> Impact | None:
    """The blamed columns against the honest ones, beside the features that neither names."""
    layout, first = lab.layout, lab.baseline
    rows = first.present & ~np.isnan(layout.y) & (layout.training | layout.held_out)
    if len(np.unique(layout.y[rows])) < 2 or len(np.unique(layout.held_out[rows])) < 2:
        return None
    # Numbered names cannot clash with the three roles that are added here.
    names = {name: f"x{number}" for number, name in enumerate(lab.features_of(first.output))}
    columns = {alias: first[name] for name, alias in names.items()}
    columns |= {"y": layout.y, "split": layout.held_out}
    if groups := data.roles.groups:
        columns["group"] = pd.factorize(lab.alterer.table[groups[0]])[0]
    spec = Spec(
        target="y",
        task=data.task,
        split="split",
        group=("group",) if groups else (),
        metric=data.spec.metric,
        seed=data.spec.seed,
    )
    scored = build_dataset(open_source([pd.DataFrame(columns)[rows]], spec), spec)
    repair = Repair(
        phrase,
        drop=tuple(names[name] for name in blamed),
        refit=lambda frame, _: {name: each[rows][frame.rows] for name, each in honest.items()},
    )
    measured = measure(scored, repair, np.random.default_rng(data.spec.seed))
    return measured.impact if measured else None


def impact_of_columns(data: Dataset, lab: Lab, columns: Collection[str]) -> Impact | None:
    return _impact(data, lab, {}, columns, Repair.dropping([*columns]).phrase)


def impact_of_selection(data: Dataset, lab: Lab, blind: Run) -> Impact | None:
    """`blind` is the run in which the held-out labels were shuffled."""
    honest = {name: blind[name] for name in lab.features_of(blind.output)}
    chosen = lab.features_of(lab.baseline.output)
    return _impact(data, lab, honest, chosen, "when chosen without the held-out labels")
