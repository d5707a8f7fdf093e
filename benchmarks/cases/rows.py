"""Rows that tie the sides together, and preprocessing that saw both."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from imblearn.over_sampling import ADASYN, SMOTE, RandomOverSampler
from numpy.random import Generator
from sklearn.decomposition import PCA
from sklearn.preprocessing import MinMaxScaler, PowerTransformer, RobustScaler, StandardScaler

from benchmarks.cases.base import Case, admissions, shuffled

MEASURES = ["age", "bmi", "pressure", "marker", "cost"]
COPIES = ("duplicate-rows", "near-duplicates")
HIDDEN = ("hidden-group", "near-duplicates")


def copies(rng: Generator, task: str) -> Iterator[Case]:
    table = admissions(rng, task)
    again = table[table.split == "train"].sample(25, random_state=rng).assign(split="test")
    yield Case(f"no copies, {task}", table)
    copied = pd.concat([table, again], ignore_index=True)
    yield Case(
        f"copies with new ids, {task}", copied.assign(id=[f"s{i}" for i in copied.index]), COPIES
    )
    jitter = rng.normal(0, 0.002, (len(again), len(MEASURES))) * table[MEASURES].std().to_numpy()
    jittered = again.assign(**(again[MEASURES] + jitter))
    yield Case(f"jittered copies, {task}", pd.concat([table, jittered]), COPIES)
    coarse = table.assign(age=table.age // 15, bmi=table.bmi // 5)
    yield Case(f"coincidences, {task}", coarse.drop(columns=["pressure", "marker", "cost"]))


def resampling(rng: Generator) -> Iterator[Case]:
    table = admissions(rng)[[*MEASURES, "y", "split"]]
    train, test = table[table.split == "train"], table[table.split == "test"]
    for sampler in (SMOTE, ADASYN, RandomOverSampler):
        resample = sampler(random_state=0).fit_resample
        x, y = resample(table[MEASURES], table.y)
        rules = ("oversampled-rows",)
        yield Case(f"{sampler.__name__} on all rows", shuffled(x.assign(y=y), rng), rules)
        x, y = resample(train[MEASURES], train.y)
        honest = pd.concat([x.assign(y=y, split="train"), test])
        yield Case(f"{sampler.__name__} on train", honest, may_warn=True)


def repeat_visits(rng: Generator, task: str) -> Iterator[Case]:
    people = admissions(rng, task, rows=250).assign(person=lambda table: table.index + 1000)
    visits = people.loc[people.index.repeat(rng.integers(2, 9, len(people)))]
    drift = rng.normal(0, 0.12, (len(visits), len(MEASURES))) * people[MEASURES].std().to_numpy()
    visits = visits.assign(**(visits[MEASURES] + drift).round(2))
    mixed, declared = shuffled(visits, rng), {"group": "person"}
    yield Case(f"people on both sides, {task}", mixed, ("group-overlap",), options=declared)
    yield Case(f"undeclared people, {task}", mixed, HIDDEN)
    yield Case(f"people without ids, {task}", mixed.drop(columns="person"), HIDDEN)
    yield Case(f"people kept apart, {task}", visits, options=declared)
    yield Case(f"undeclared people kept apart, {task}", visits, may_warn=True)


def preprocessing(rng: Generator) -> Iterator[Case]:
    table = admissions(rng)
    steps = StandardScaler(), MinMaxScaler(), RobustScaler(), PowerTransformer("box-cox"), PCA()
    for step in steps:
        for name, fit in (("all rows", table), ("train", table[table.split == "train"])):
            values = step.fit(fit[MEASURES]).transform(table[MEASURES])
            prepared = table.assign(**dict(zip(MEASURES, values.T, strict=True)))
            rules = ("fitted-on-all-rows",) if name == "all rows" else ()
            yield Case(f"{type(step).__name__} on {name}", prepared, rules, severity="warning")
    sicker = table.assign(split=np.where(table.marker > 5, "test", "train"))
    yield Case("test set of sicker patients", sicker, ("split-shift",), "marker", "warning")
    options = {"split": "split"}
    yield Case("nothing held out", table.assign(split="train"), ("no-holdout",), options=options)


def cases(rng: Generator) -> Iterator[Case]:
    for task in ("binary", "multiclass", "numeric"):
        yield from copies(rng, task)
        yield from repeat_visits(rng, task)
    yield from resampling(rng)
    yield from preprocessing(rng)
