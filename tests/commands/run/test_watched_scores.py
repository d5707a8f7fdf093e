"""Models that were fitted on scored rows, and choices that were made on them."""

import pytest

from tests.commands.run.watched import audited, check

BOOSTED = """
        import lightgbm, xgboost
        x_inner, x_valid, y_inner, y_valid = cut(x_fit, y_fit)
        quiet = {"objective": "binary", "verbose": -1, "num_threads": 1}
        stop = [lightgbm.early_stopping(2, verbose=False)]"""

LEAKY = {
    "fitted on all rows": """
        learner.fit(features, label)  # error no-holdout
        accuracy_score(learner.predict(x_held), y_held)""",
    "refitted on all rows, then tested again": """
        report(features)
        learner.fit(features, label)  # error no-holdout
        learner.score(x_held, y_held)""",
    "fitted on the test rows": """
        learner.fit(x_fit, y_fit).score(x_held, y_held)
        KNeighborsClassifier().fit(x_held, y_held).score(x_held, y_held)  # error no-holdout""",
    "scored on rows of another split": """
        learner.fit(x_fit, y_fit)  # error no-holdout
        learner.score(features[:100], label[:100])""",
    "the user's own model": """
        class Majority:
            def fit(self, X, y):
                self.answer = round(y.mean())
            def predict(self, X):
                return np.full(len(X), self.answer)
        model = Majority()
        model.fit(features, label)  # error no-holdout
        (model.predict(x_held) == y_held).mean()""",
    "a training score, and predictions to hand in": """
        learner.fit(features, label).score(features, label)  # warning no-holdout
        learner.predict(pd.DataFrame(draws.normal(10, 2, (90, 16)), columns=features.columns))""",
    "stopped on the test rows": BOOSTED
    + """
        model = lightgbm.LGBMClassifier(n_estimators=9, **quiet)
        model.fit(x_fit, y_fit, eval_set=[(x_held, y_held)], callbacks=stop)  # error tuned-on-test
        roc_auc_score(y_held, model.predict_proba(x_held)[:, 1])""",
    "stopped on the test rows by XGBoost's train": BOOSTED
    + """
        a, b = xgboost.DMatrix(x_fit, y_fit), xgboost.DMatrix(x_held, label=y_held)
        watched = {"evals": [(a, "a"), (b, "b")], "early_stopping_rounds": 2, "verbose_eval": 0}
        booster = xgboost.train({"nthread": 1}, a, 9, **watched)  # error tuned-on-test
        accuracy_score(y_held, booster.predict(b) > 0.5)""",
    "stopped on each fold by LightGBM's train": BOOSTED
    + """
        guesses = np.zeros(len(label))
        for a, b in KFold(3).split(features):
            fit, held = (lightgbm.Dataset(features.iloc[at], label[at]) for at in (a, b))
            booster = lightgbm.train(quiet, fit, 9, [held], callbacks=stop)  # error tuned-on-test
            guesses[b] = booster.predict(features.iloc[b])
        roc_auc_score(label, guesses)""",
    "searched on all rows": """
        search = GridSearchCV(learner, {"alpha": [3, 300]}).fit(features, label)  # error tuned-on-test
        step = StandardScaler().fit(x_fit)
        model = RidgeClassifier(**search.best_params_).fit(step.transform(x_fit), y_fit)
        model.score(step.transform(x_held), y_held)""",
    "a search that is not nested": """
        search = GridSearchCV(learner, {"alpha": [1, 1e6]}).fit(features, label)  # error tuned-on-test
        cross_val_score(search.best_estimator_, features, label)""",
    "a search with nothing held out": """
        search = GridSearchCV(learner, {"alpha": range(1, 7)}, cv=2)
        search.fit(features, label).best_score_  # warning tuned-on-test""",
    "small searches of several models": """
        grids = {learner: {"alpha": [1, 2, 3]}, KNeighborsClassifier(): {"p": [1, 2]}}
        for model, grid in grids.items():
            GridSearchCV(model, grid, cv=2).fit(features, label)  # warning tuned-on-test""",
    "a sweep": """
        for k in range(1, 9):
            model = KNeighborsClassifier(k).fit(x_fit, y_fit)  # warning tuned-on-test
            np.mean(model.predict(x_held) != y_held)""",
    "a sweep of components": """
        for count in range(1, 7):
            step = PCA(count).fit(x_fit)
            learner.fit(step.transform(x_fit), y_fit)  # warning tuned-on-test
            learner.score(step.transform(x_held), y_held)""",
    "a few models compared": """
        for model in learner, KNeighborsClassifier(), DecisionTreeClassifier():
            model.fit(x_fit, y_fit).score(x_held, y_held)  # info tuned-on-test""",
    "another data set redeems nothing": """
        for k in range(1, 9):
            KNeighborsClassifier(k).fit(x_fit, y_fit).score(x_held, y_held)  # warning tuned-on-test
        report(draws.normal(size=(len(label), 3)), label[::-1])""",
}

SOUND = {
    "a training score beside the test's, and a final refit": """
        learner.fit(x_fit, y_fit).score(x_fit, y_fit), learner.score(x_held, y_held)
        learner.fit(features, label).score(features, label)
        learner.predict(x_held)""",
    "a training score, and the test's worked out by hand": """
        learner.fit(x_fit, y_fit).score(x_fit, y_fit)
        np.mean(learner.predict(x_held) == y_held)""",
    "two folds, each with a training score": """
        for a, b in KFold(2).split(features):
            learner.fit(features.iloc[a], label[a]).score(features.iloc[a], label[a])
            learner.score(features.iloc[b], label[b])""",
    "a walk forward": """
        guesses = [learner.fit(features[:n], label[:n]).predict(features[n:n + 1]) for n in range(380, 400)]
        accuracy_score(label[380:], np.concatenate(guesses))""",
    "the same days in another year": """
        day = np.arange(365)[:, None]
        first, second = np.sin(day[:, 0] / 58) + draws.normal(size=(2, 365))
        LinearRegression().fit(day, first).score(day[:100], second[:100])""",
    "a semi-supervised model": """
        from sklearn.semi_supervised import LabelSpreading
        model = LabelSpreading("knn").fit(features, label.mask(label.index.isin(x_held.index), -1))
        model.score(x_held, y_held)""",
    "a sweep on a validation set": """
        x_inner, x_valid, y_inner, y_valid = cut(x_fit, y_fit)
        merit = lambda k: KNeighborsClassifier(k).fit(x_inner, y_inner).score(x_valid, y_valid)
        KNeighborsClassifier(max(range(1, 9), key=merit)).fit(x_fit, y_fit).score(x_held, y_held)""",
    "a search on the training rows": """
        search = GridSearchCV(learner, {"alpha": range(2, 8)}, cv=2).fit(x_fit, y_fit)
        cross_val_score(search.best_estimator_, x_fit, y_fit)
        RidgeClassifier(**search.best_params_).fit(x_fit, y_fit).score(x_held, y_held)""",
    "a nested search, and a last one for the model to keep": """
        search = GridSearchCV(learner, {"alpha": range(2, 8)}, cv=2)
        cross_val_score(search, features, label, cv=2), search.fit(features, label)""",
    "a search in each of the user's folds": """
        for a, b in KFold(3).split(features):
            search = GridSearchCV(learner, {"alpha": [1e-3] * 5}, cv=2).fit(features.iloc[a], label[a])
            RidgeClassifier(**search.best_params_).fit(features.iloc[a], label[a]).score(features.iloc[b], label[b])""",
    "seeds, which are no settings": """
        for seed in range(8):
            DecisionTreeClassifier(random_state=seed).fit(x_fit, y_fit).score(x_held, y_held)""",
    "importances by permutation": """
        from sklearn.inspection import permutation_importance
        learner.fit(x_fit, y_fit).score(x_held, y_held)
        permutation_importance(learner, x_fit, y_fit, n_repeats=1)""",
    "stopped on a validation set": BOOSTED
    + """
        fit, valid = lightgbm.Dataset(x_inner, y_inner), lightgbm.Dataset(x_valid, y_valid)
        booster = lightgbm.train(quiet, fit, 9, [valid], callbacks=stop)
        roc_auc_score(y_valid, booster.predict(x_valid)), roc_auc_score(y_held, booster.predict(x_held))""",
    "test rows that are only watched": BOOSTED
    + """
        fit, held = lightgbm.Dataset(x_fit, y_fit), lightgbm.Dataset(x_held, y_held)
        roc_auc_score(y_held, lightgbm.train(quiet, fit, 5, [held]).predict(x_held))""",
    "a model that is saved and loaded": """
        import pickle
        pickle.loads(pickle.dumps(learner.fit(x_fit, y_fit))).score(x_held, y_held)""",
}  # fmt: skip


@pytest.mark.parametrize(("seed", "name"), [*enumerate(LEAKY)])
def test_it_is_found_at_its_line(name, seed):
    assert check(LEAKY[name], seed).findings


@pytest.mark.parametrize(("seed", "name"), [*enumerate(SOUND)])
def test_a_sound_program_passes(name, seed):
    assert check(SOUND[name], seed).verdict == "pass"


def test_a_sweep_says_what_luck_adds():
    (finding,) = audited(LEAKY["a sweep"]).findings
    assert finding.evidence["models_tried"] == 8
    # The best of 8 normal draws is 1.42 on average, and 120 coin flips have a deviation of 0.0456.
    assert finding.evidence["luck"] == pytest.approx(1.42 * 0.0456, abs=0.002)


def test_the_size_of_a_sweep_can_be_set():
    rules = {"tuned-on-test": {"thresholds": {"settings": 9}}}
    assert [f.severity for f in audited(LEAKY["a sweep"], rules=rules).findings] == ["info"]
