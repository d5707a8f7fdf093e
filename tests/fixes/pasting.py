"""Apply a Fix as it is printed, and score a table as a user would."""

import re
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.metrics import r2_score, roc_auc_score

from tests.shell import leakaudit


def snippets(finding):
    return re.findall(r"`([^`]+)`", finding.fix)


def pasted(finding, table, **names):
    """The table after the Fix's code has run. `names` are what its sentence asks the user for."""
    assert snippets(finding), finding.fix
    scope = {"df": table.copy(), "np": np, "pd": pd, **names}
    for code in snippets(finding):
        if "split" in scope["df"]:
            scope["train"] = scope["df"].split == "train"
        if code.startswith("leakaudit split"):
            scope["df"] = _split_again(code, scope["df"])
        else:
            exec(code, scope)
    return scope["df"]


def _split_again(command, table):
    with TemporaryDirectory() as folder:
        data, out = Path(folder, "data.parquet"), Path(folder, "out.parquet")
        table.to_parquet(data)
        paths = {"DATA": str(data), "FILE": str(out)}
        words = [paths.get(word, word) for word in shlex.split(command)[1:]]
        run = leakaudit(shlex.join(words))
        assert run.code == 0, run.out + run.err
        return pd.read_parquet(out)


def held_out_score(table, without=()):
    """ROC AUC, or R² for a numeric `y`, of a forest that can memorise whatever leaks."""
    features = table.drop(columns=["y", "split", *without])
    x = features.apply(_as_numbers).to_numpy(float)
    train, test = (table.split == "train").to_numpy(), (table.split == "test").to_numpy()
    if table.y.nunique() > 2:
        model = ExtraTreesRegressor(30, random_state=0).fit(x[train], table.y[train])
        return r2_score(table.y[test], model.predict(x[test]))
    model = ExtraTreesClassifier(40, max_features=0.5, random_state=0).fit(x[train], table.y[train])
    return roc_auc_score(table.y[test], model.predict_proba(x[test])[:, 1])


def _as_numbers(column):
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float).replace([np.inf, -np.inf], [1e30, -1e30]).fillna(-1e9)
    return column.rank(method="dense").fillna(0)
