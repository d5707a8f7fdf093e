"""The impact of a proven leak: the reference model, on the features that the function returned."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.random import Generator

from leakaudit.analysis.impact import Repair, measure
from leakaudit.analysis.impact.leaning import reference
from leakaudit.commands.probe.lab import Lab, Run
from leakaudit.config.spec import Spec
from leakaudit.dataset import Dataset
from leakaudit.dataset.build import build_dataset
from leakaudit.load import open_source
from leakaudit.results.findings import Impact, Reference


def _as_dataset(
    data: Dataset, lab: Lab, names: Mapping[str, str]
) -> tuple[Dataset, np.ndarray] | None:
    """These returned columns under their aliases, and a mask of the rows that can be scored."""
    holdout, first = lab.holdout, lab.baseline
    rows = first.present & ~np.isnan(holdout.y) & (holdout.training | holdout.held_out)
    if len(np.unique(holdout.y[rows])) < 2 or len(np.unique(holdout.held_out[rows])) < 2:
        return None
    columns = {alias: first[name] for name, alias in names.items()}
    columns |= {"y": holdout.y, "split": holdout.held_out}
    if groups := data.roles.groups:
        columns["group"] = pd.factorize(lab.alterer.table[groups[0]])[0]
    label = data.sample.label if lab.alterer.roles.target else None
    spec = Spec(
        target="y",
        task=data.task if label else data.spec.task,
        positive=str(label.positive) if label and label.task == "binary" else None,
        split="split",
        group=("group",) if groups else (),
        metric=data.spec.metric,
        seed=data.spec.seed,
    )
    return build_dataset(open_source([pd.DataFrame(columns)[rows]], spec)), rows


def _aliases(names: Iterable[str]) -> dict[str, str]:
    """Numbered names cannot clash with the three roles that are added."""
    return {name: f"x{number}" for number, name in enumerate(dict.fromkeys(names))}


def reference_of(data: Dataset, lab: Lab) -> Reference | None:
    names = _aliases(data.features)
    if not data.spec.impact or not (made := _as_dataset(data, lab, names)):
        return None
    with_aliases = reference(made[0], np.random.default_rng(data.spec.seed))
    named = {alias: name for name, alias in names.items()}
    return with_aliases and replace(
        with_aliases,
        leans_on=tuple(
            replace(e, columns=(*map(named.__getitem__, e.columns),)) for e in with_aliases.leans_on
        ),
    )


def _impact(
    data: Dataset,
    lab: Lab,
    honest: dict[str, np.ndarray],
    blamed: Collection[str],
    phrase: str,
    rng: Generator,
) -> Impact | None:
    """The blamed columns against the honest ones, beside the features that no finding names."""
    names = _aliases([*data.features, *blamed])
    if not (made := _as_dataset(data, lab, names)):
        return None
    scored, rows = made
    repair = Repair(
        phrase,
        drop=tuple(names[name] for name in blamed),
        refit=lambda frame, _: {name: each[rows][frame.rows] for name, each in honest.items()},
    )
    measured = measure(scored, repair, rng)
    return measured.impact if measured else None


def impact_of_columns(
    lab: Lab, columns: Collection[str], data: Dataset, rng: Generator
) -> Impact | None:
    return _impact(data, lab, {}, columns, Repair.dropping([*columns]).phrase, rng)


def impact_of_selection(lab: Lab, blind: Run, data: Dataset, rng: Generator) -> Impact | None:
    """`blind` is the run in which the held-out labels were shuffled."""
    honest = {name: blind[name] for name in lab.features_of(blind.output)}
    chosen = lab.features_of(lab.baseline.output)
    return _impact(data, lab, honest, chosen, "when chosen without the held-out labels", rng)
