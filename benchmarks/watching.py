"""What `leakaudit run` adds to a program's time and memory. Needs Linux and XGBoost.

python -m benchmarks.watching [--runs 3]

"Watching" is the run with no rule about tables selected; the rest is the scan.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.speed import measured

START = """
import numpy as np
from sklearn import ensemble, linear_model, metrics, model_selection, pipeline, preprocessing

rng = np.random.default_rng(0)
X = rng.normal(size=({rows}, 30))
y = (X[:, :5].sum(axis=1) + rng.logistic(size=len(X)) > 0).astype(int)
train, test, y_train, y_test = model_selection.train_test_split(X, y, random_state=0)
"""
SCALED = """
scaler = preprocessing.StandardScaler().fit(train)
model = linear_model.LogisticRegression().fit(scaler.transform(train), y_train)
metrics.roc_auc_score(y_test, model.predict_proba(scaler.transform(test))[:, 1])
"""
FOREST = """
search = model_selection.GridSearchCV(ensemble.RandomForestClassifier(30), {"max_depth": [3, 6]})
search.fit(train, y_train).score(test, y_test)
"""
FOLDS = """
for fit, held in model_selection.RepeatedKFold(n_splits=10, n_repeats=30).split(X):
    scaler = preprocessing.StandardScaler().fit(X[fit])
    model = linear_model.LogisticRegression().fit(scaler.transform(X[fit]), y[fit])
    metrics.f1_score(y[held], model.predict(scaler.transform(X[held])))
"""
BOOSTED = """
import xgboost
xgboost.XGBClassifier(n_estimators=30).fit(train, y_train).score(test, y_test)
"""
PROGRAMS = {
    "Scaler and logistic regression, 1,000 x 30": (1_000, SCALED),
    "Search over forests, 5,000 x 30": (5_000, FOREST),
    "Loop of 300 folds, 2,000 x 30": (2_000, FOLDS),
    "Scaler and logistic regression, 1,000,000 x 30": (1_000_000, SCALED),
    "XGBoost, 1,000,000 x 30": (1_000_000, BOOSTED),
}
RUN = [sys.executable, "-m", "leakaudit", "run", "train.py"]
COMMANDS = [[sys.executable, "train.py"], [*RUN, "--select", "tuned-on-test"], RUN]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    print("| Program | Alone | Watching | With the scan | Memory alone | With the scan |")
    print("| --- " * 6 + "|")
    for name, (rows, code) in PROGRAMS.items():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "train.py").write_text(START.format(rows=rows) + code)
            rounds = [[measured(each, Path(folder), 0) for each in COMMANDS] for _ in range(runs)]
        (alone, memory), (watching, _), (whole, peak) = (
            map(statistics.median, zip(*results, strict=True))
            for results in zip(*rounds, strict=True)
        )
        times = f"{alone:.2f} s | {watching / alone:.2f} times | {whole:.2f} s"
        print(f"| {name} | {times} | {memory:,.0f} MB | {peak / memory:.2f} times |", flush=True)


if __name__ == "__main__":
    main()
