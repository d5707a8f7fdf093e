"""The genes are chosen on all rows, so noise seems to predict the diagnosis."""

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

rng = np.random.default_rng(0)
genes, diagnosis = rng.normal(size=(200, 2000)), rng.integers(2, size=200)

chosen = SelectKBest(k=20).fit_transform(genes, diagnosis)
x_train, x_test, y_train, y_test = train_test_split(chosen, diagnosis, random_state=0)
model = LogisticRegression().fit(x_train, y_train)
print(f"Accuracy: {model.score(x_test, y_test):.2f}")
