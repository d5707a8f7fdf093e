"""Changes to a leaky table that have nothing to do with its leak. None if one does not apply."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold


def adding(leak, **columns):
    return replace(leak, table=leak.table.assign(**columns))


def with_options(leak, **options):
    return replace(leak, options=leak.options | options)


def rare_flag(leak, rng):
    return adding(leak, rare=leak.table.index == (leak.table.split == "test").idxmax())


def mark_of_the_side(leak, rng):
    return adding(leak, source=1 + (leak.table.split == "test"))


def amount_in_the_test_rows(leak, rng):
    return adding(leak, visits=(leak.table.split == "test") * rng.poisson(5, len(leak.table)))


def constant_and_empty_columns(leak, rng):
    return adding(leak, constant=7, empty=np.nan)


def noise_column(leak, rng):
    return adding(leak, noise=rng.normal(size=len(leak.table)).round(3))


def category_column(leak, rng):
    return adding(leak, colour=rng.choice(["red", "green", "blue"], len(leak.table)))


def id_columns(leak, rng):
    rows = len(leak.table)
    ids = {f"id{k}": rng.permutation(rows) + 1000 * k for k in range(2)}
    return adding(leak, name=[f"r{k}" for k in rng.permutation(rows)], **ids)


def counter_of_the_sides(leak, rng):
    return adding(leak, counter=(leak.table.split == "test").rank(method="first"))


def date_column(leak, rng):
    days = pd.to_timedelta(rng.integers(400, size=len(leak.table)), "D")
    return adding(leak, born=pd.Timestamp("1980") + days)


def widened(leak, values):
    wide = pd.DataFrame(values).add_prefix("w").join(leak.table)
    return None if leak.by_likeness else replace(leak, table=wide)


def many_text_columns(leak, rng):
    return widened(leak, rng.choice(["AA", "AG", "GG"], (len(leak.table), 320)))


def many_number_columns(leak, rng):
    return widened(leak, rng.normal(size=(len(leak.table), 520)).round(3))


def three_wrong_labels(leak, rng):
    y = leak.table.y.copy()
    for row in rng.choice(len(y), 3, replace=False):
        y[row] = rng.choice(y[y != y[row]])
    return adding(leak, y=y)


def a_misspelt_label(leak, rng):
    y, row = leak.table.y.copy(), rng.integers(len(leak.table))
    y[row] = y[row] + "x" if isinstance(y[row], str) else 1000 * y[row] + 11
    return adding(leak, y=y)


def accepting(leak, rule, **options):
    accepted = [{"rule": rule, "reason": "Intended."}]
    return None if rule in leak.rules else with_options(leak, accept=accepted, **options)


def an_accepted_group(leak, rng):
    """Each row is in the one group, so that finding blames every held-out row."""
    return accepting(adding(leak, site="main"), "group-overlap", group="site")


def an_accepted_time(leak, rng):
    if "time" in leak.options:
        return None
    return accepting(adding(leak, batch=leak.table.index % 2), "time-overlap", time="batch")


def a_second_leaky_column(leak, rng):
    return adding(leak, told=leak.table.y.rank(method="dense") * 3)


def a_third_of_the_rows_twice(leak, rng):
    if leak.rules[0] in ("fitted-on-all-rows", "noise-selection"):
        return None  # these are proven by the statistics of all the rows as they stand
    again = leak.table.sample(frac=1 / 3, random_state=rng)
    again = again.assign(split=rng.permutation(again.split))
    return replace(leak, table=pd.concat([leak.table, again], ignore_index=True))


def refolded(leak, cv):
    table = leak.table.drop(columns="split")
    return with_options(replace(leak, table=table), cv=cv) if leak.refoldable else None


def twenty_folds(leak, rng):
    return refolded(leak, KFold(20, shuffle=True, random_state=0))


def repeated_folds(leak, rng):
    return refolded(leak, RepeatedKFold(random_state=0))


def a_fold_for_each_row(leak, rng):
    return refolded(leak, LeaveOneOut()) if len(leak.table) <= 1000 else None


CHANGES = [
    rare_flag, mark_of_the_side, constant_and_empty_columns, noise_column, category_column,
    id_columns, counter_of_the_sides, date_column, many_text_columns, many_number_columns,
    three_wrong_labels, a_misspelt_label, an_accepted_group, an_accepted_time,
    a_second_leaky_column, a_third_of_the_rows_twice, twenty_folds, repeated_folds,
    a_fold_for_each_row, amount_in_the_test_rows,
]  # fmt: skip
