"""The genes are chosen on the training rows, so the score is that of a guess."""

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

rng = np.random.default_rng(0)
genes, diagnosis = rng.normal(size=(200, 2000)), rng.integers(2, size=200)

x_train, x_test, y_train, y_test = train_test_split(genes, diagnosis, random_state=0)
model = make_pipeline(SelectKBest(k=20), LogisticRegression()).fit(x_train, y_train)
print(f"Accuracy: {model.score(x_test, y_test):.2f}")
