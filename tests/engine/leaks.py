"""One or more leaks for every rule. Each takes a generator and a number of rows."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE

from tests.tables import loans, with_split

NUMBERS = ["amount", "rate", "months", "balance"]
COPY_RULES = ("duplicate-rows", "near-duplicates")


@dataclass(frozen=True)
class Leak:
    table: pd.DataFrame
    rules: tuple[str, ...]  # the first is its own; a changed table may be named by another
    options: dict = field(default_factory=dict)
    severity: str = "error"
    by_likeness: bool = False  # hundreds of unrelated columns would make its rows unlike
    refoldable: bool = True  # it leaks under any shuffled folds


def shuffled(rng, rows, task="binary"):
    return with_split(loans(rng, rows, task), rng)


def patients(rng, rows):
    person = np.arange(rows) // 6
    values = rng.normal(size=(rows, 12))[person] + 0.3 * rng.normal(size=(rows, 12))
    table = pd.DataFrame(values.round(4)).add_prefix("m")
    y = rng.integers(2, size=rows)[person]
    return with_split(table.assign(patient=[f"P{k}" for k in person], y=y), rng)


def prices(rng, rows):
    close = pd.Series(100 + rng.normal(size=rows + 1).cumsum()).round(2)
    table = pd.DataFrame({"day": pd.date_range("2015", periods=rows + 1), "close": close})
    table = table.assign(volume=rng.integers(100, 900, rows + 1), y=close.diff(-1) < 0)[:-1]
    return table.astype({"y": int}).assign(
        split=np.where(table.index < 0.7 * rows, "train", "test")
    )


def late_value(rng, rows):
    options = {"available": {"rate": "after-outcome"}}
    return Leak(shuffled(rng, rows), ("late-feature",), options)


def encoding(rng, rows, task="binary"):
    table = shuffled(rng, rows, task).assign(town=rng.integers(rows // 4, size=rows).astype(str))
    table["town"] = "t" + table.town
    return Leak(table.assign(code=table.groupby("town").y.transform("mean")), ("target-encoding",))


def numeric_encoding(rng, rows):
    return encoding(rng, rows, "numeric")


def ranked_encoding(rng, rows):
    table = encoding(rng, rows, "numeric").table
    return Leak(table.assign(code=table.code.rank(method="dense")), ("target-encoding",))


def leave_one_out(rng, rows):
    table = shuffled(rng, rows).assign(town=[f"t{k}" for k in rng.integers(rows // 10, size=rows)])
    by_town = table.groupby("town").y
    code = (by_town.transform("sum") - table.y) / (by_town.transform("size") - 1)
    return Leak(table.assign(code=code), ("target-encoding",))


def centered_window(rng, rows):
    table = prices(rng, rows)
    table["gap"] = table.close - table.close.rolling(5, center=True).mean()
    return Leak(table, ("future-window",), {"time": "day"})


def class_fill(rng, rows, classes=2):
    table = shuffled(rng, rows).assign(y=rng.integers(classes, size=rows))
    known = (table.balance + 60 * (table.y % 5)).mask(rng.random(rows) < 0.3)
    table["balance"] = known.fillna(known.groupby(table.y).transform("mean"))
    return Leak(table.assign(y="c" + table.y.astype(str)), ("target-imputation",))


def fill_of_many_classes(rng, rows):
    return class_fill(rng, 5 * rows, classes=60)


def numbered_by_class(rng, rows):
    table = shuffled(rng, rows)
    table["number"] = rng.permutation(rows) + 5 * rows * table.y
    return Leak(table, ("identifier-leak",))


def total(rng, rows):
    table = shuffled(rng, rows)
    return Leak(table.assign(y=table.amount + 20 * table.balance), ("target-formula",))


def threshold_on_a_sum(rng, rows):
    table = shuffled(rng, rows)
    y = (table.amount + 10 * table.balance > 19_000).astype(int)
    return Leak(table.assign(y=y), ("target-formula",))


def copy_of_the_label(rng, rows):
    """The other columns predict the label well too, so only the copy's exactness tells."""
    table = shuffled(rng, rows)
    table["y"] = (table.rate + table.months / 4 + rng.normal(0, 1, rows) > 20).astype(int)
    return Leak(table.assign(status=table.y.map({0: "open", 1: "closed"})), ("target-proxy",))


def cut_of_a_score(rng, rows):
    table = shuffled(rng, rows)
    return Leak(table.assign(score=table.y + 0.999 * rng.random(rows)), ("target-proxy",))


def one_hot_label(rng, rows):
    table = shuffled(rng, rows, "multiclass")
    return Leak(table.join(pd.get_dummies(table.y, dtype=int)), ("target-proxy",))


def rescaled_label(rng, rows):
    table = shuffled(rng, rows, "numeric")
    return Leak(table.assign(cube=table.y**3), ("target-proxy", "target-formula"))


def chosen_noise(rng, rows):
    noise, y = rng.normal(size=(rows // 2, 2000)), rng.integers(2, size=rows // 2)
    best = np.argsort(-np.abs((y - y.mean()) @ (noise / noise.std(axis=0))))[:40]
    table = with_split(pd.DataFrame(noise[:, best]).add_prefix("g").assign(y=y), rng)
    return Leak(table, ("noise-selection",), by_likeness=True)


def nothing_held_out(rng, rows):
    table = loans(rng, rows).assign(split="train")
    return Leak(table, ("no-holdout",), {"split": "split"}, refoldable=False)


def declared_patients(rng, rows):
    return Leak(patients(rng, rows), ("group-overlap",), {"group": ["patient"]})


def shuffled_days(rng, rows):
    return Leak(with_split(prices(rng, rows), rng), ("time-overlap",), {"time": "day"})


def smote(rng, rows):
    table = loans(rng, rows)[NUMBERS]
    x, y = SMOTE(random_state=0).fit_resample(table, (rng.random(rows) < 0.2).astype(int))
    return Leak(with_split(x.assign(y=y), rng), ("oversampled-rows",), by_likeness=True)


def copies(rng, rows):
    table = loans(rng, rows)
    table = with_split(pd.concat([table, table[: rows // 5]], ignore_index=True), rng)
    return Leak(table, COPY_RULES, by_likeness=True)


def jittered_copies(rng, rows):
    table = copies(rng, rows).table
    table[NUMBERS] += rng.normal(0, 0.002, (len(table), 4)) * table[NUMBERS].std().to_numpy()
    return Leak(table, COPY_RULES[::-1], by_likeness=True)


def undeclared_patients(rng, rows):
    return Leak(patients(rng, rows), ("hidden-group",))


def unnamed_patients(rng, rows):
    return Leak(patients(rng, rows).drop(columns="patient"), ("hidden-group",), by_likeness=True)


def recording(rng, rows):
    table = pd.DataFrame(rng.normal(size=(rows, 5)).cumsum(axis=0)).add_prefix("channel")
    table["y"] = rng.integers(2, size=rows)[np.arange(rows) // 15]
    return Leak(with_split(table, rng), ("hidden-group",), by_likeness=True)


def scaled_on_all_rows(rng, rows):
    table = shuffled(rng, rows)
    table[NUMBERS] = (table[NUMBERS] - table[NUMBERS].mean()) / table[NUMBERS].std()
    return Leak(table, ("fitted-on-all-rows",), severity="warning")


def unlike_test_rows(rng, rows):
    table = loans(rng, rows)
    table["split"] = np.where(table.rate > 14, "test", "train")
    return Leak(table, ("split-shift",), severity="warning", refoldable=False)


def lucky_score(rng, rows):
    options = {"reported_score": 0.51, "models_tried": 1000}
    return Leak(shuffled(rng, rows), ("winners-curse",), options)


def memorising_model(rng, rows):
    table = shuffled(rng, rows)
    table["guess"] = table.y.where(table.split == "train", rng.integers(2, size=rows)) * 0.8 + 0.1
    options = {"predictions": "guess"}
    return Leak(table, ("overfit-gap",), options, severity="warning", refoldable=False)


LEAKS = [
    late_value, encoding, numeric_encoding, ranked_encoding, leave_one_out, centered_window,
    class_fill, fill_of_many_classes, numbered_by_class, total, threshold_on_a_sum,
    copy_of_the_label, cut_of_a_score, one_hot_label, rescaled_label, chosen_noise,
    nothing_held_out, declared_patients, shuffled_days, smote, copies, jittered_copies,
    undeclared_patients, unnamed_patients, recording, scaled_on_all_rows, unlike_test_rows,
    lucky_score, memorising_model,
]  # fmt: skip
