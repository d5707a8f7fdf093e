"""Columns that know the label."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from benchmarks.cases.base import Case, admissions, shuffled

GIVEAWAY = ("target-proxy", "target-formula", "identifier-leak")


def encodings(rng: Generator, task: str) -> Iterator[Case]:
    table = admissions(rng, task)
    table["doctor"] = rng.integers(0, len(table) // 4, len(table))
    train, key = table.split == "train", table[["doctor"]]
    kind = "continuous" if task == "numeric" else task
    encoder = TargetEncoder(target_type=kind, cv=KFold(shuffle=True, random_state=0))
    on_all = table.assign(new=encoder.fit(key, table.y).transform(key)[:, 0])
    blame = ("target-encoding",), "new"
    yield Case(f"encoder on all rows, {task}", on_all, *blame)
    yield Case(f"encoder, key dropped, {task}", on_all.drop(columns="doctor"), *blame)
    crossed = table.assign(new=0.0)
    crossed.loc[train, "new"] = encoder.fit_transform(key[train], table.y[train])[:, 0]
    crossed.loc[~train, "new"] = encoder.transform(key[~train])[:, 0]
    yield Case(f"encoder cross-fitted, {task}", crossed)


def fills(rng: Generator, task: str) -> Iterator[Case]:
    table = admissions(rng, task)
    gappy = table.marker.where(rng.random(len(table)) > 0.25)
    by_class = gappy.fillna(gappy.groupby(table.y).transform("mean"))
    rule = ("target-imputation",)
    yield Case(f"filled by class, {task}", table.assign(marker=by_class), rule, "marker")
    on_train = gappy.fillna(gappy[table.split == "train"].median())
    yield Case(f"filled from train, {task}", table.assign(marker=on_train))
    yield Case(f"gaps left, {task}", table.assign(marker=gappy))


def class_proxies(rng: Generator) -> Iterator[Case]:
    table = admissions(rng)
    rows, ill = len(table), table.y == 1
    dates = pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 700, rows), "D")
    errors = {
        "days until return": np.where(ill, rng.integers(1, 31, rows), rng.integers(31, 400, rows)),
        "closing code": np.where(ill, rng.choice(["R1", "R2"], rows), rng.choice([*"ABC"], rows)),
        "return date": pd.Series(dates).where(ill),
        "id with a prefix": [f"{'RE' if y else 'AD'}-{i:05}" for i, y in enumerate(ill)],
        "model output": 1 / (1 + np.exp(-rng.normal(10 * table.y - 5, 1.2))),
    }
    for name, values in errors.items():
        least = "warning" if name == "id with a prefix" else "error"
        yield Case(name, table.assign(new=values), GIVEAWAY, "new", least)
    bill = np.where(ill & (rng.random(rows) < 0.2), rng.gamma(2, 500, rows).round(2), 0)
    yield Case("second bill", table.assign(new=bill), GIVEAWAY, "new", "warning")
    yield Case("strong biomarker", table.assign(new=rng.normal(2 * table.y).round(2)))
    yield Case("sorted by class", table.sort_values("y"))
    yield Case(
        "sorted and numbered", table.sort_values("y").assign(new=range(rows)), GIVEAWAY, "new"
    )
    yield Case("random ids", table.assign(new=[f"AD-{i:05}" for i in rng.permutation(rows)]))

    table = admissions(rng, "multiclass")
    level = table.y.map({"home": 0, "rehab": 1, "nursing": 2})
    banded = (10 * level + rng.uniform(0, 10, len(table))).round(2)
    yield Case("score behind the classes", table.assign(new=banded), GIVEAWAY, "new")
    yield Case("classes renumbered", table.assign(new=7 - 2 * level), GIVEAWAY, "new")


def amounts(rng: Generator) -> Iterator[Case]:
    table = admissions(rng, "numeric")
    y, noise = table.y, rng.normal(size=len(table))
    errors = {
        "other units": (y * 1.8 + 32).round(1),
        "square root": np.sqrt(y).round(3),
        "rank of the label": y.rank(),
        "label less a column": (y - table.bmi).round(2),
        "label times a column": (y * table.marker).round(3),
    }
    for name, values in errors.items():
        yield Case(name, table.assign(new=values), GIVEAWAY, "new")
    yield Case(
        "deciles", table.assign(new=pd.qcut(y, 10, labels=False)), GIVEAWAY, "new", "warning"
    )
    yield Case("last year's value", table.assign(new=(y + 0.4 * y.std() * noise).round(2)))
    yield Case("ratio of two features", table.assign(new=table.cost / table.age))


def selections(rng: Generator, classes: int) -> Iterator[Case]:
    rows = int(rng.integers(80, 250))
    genes = pd.DataFrame(rng.normal(size=(rows, 2500)).round(4)).add_prefix("g")
    table = shuffled(genes.assign(y=np.arange(rows) % classes), rng)
    for name, fit in (("all rows", table), ("train", table[table.split == "train"])):
        kept = SelectKBest(k=30).fit(fit[genes.columns], fit.y).get_support()
        chosen = table.drop(columns=genes.columns[~kept])
        rules = ("noise-selection",) if name == "all rows" else ()
        yield Case(f"selected on {name}, {classes} classes", chosen, rules, may_warn=True)


def cases(rng: Generator) -> Iterator[Case]:
    for task in ("binary", "multiclass", "numeric"):
        yield from encodings(rng, task)
    for task in ("binary", "multiclass"):
        yield from fills(rng, task)
    yield from class_proxies(rng)
    yield from amounts(rng)
    for classes in (2, 3):
        yield from selections(rng, classes)
