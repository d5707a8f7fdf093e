"""Steps that learnt from scored rows, beside programs that fit the same steps soundly."""

import pytest

from tests.commands.run.watched import audited, check

LEAKY = {
    "scaled, then columns dropped, cast and reordered": """
        z = pd.DataFrame(RobustScaler().fit_transform(features))  # warning fitted-on-all-rows
        report(z[[9, 3, 1]].astype("float32").assign(raw=features.f0).to_numpy())""",
    "fitted on all, applied to each side": """
        step = MinMaxScaler().fit(features)  # warning fitted-on-all-rows
        learner.fit(step.transform(x_fit), y_fit).score(step.transform(x_held), y_held)""",
    "fitted again on the test rows": """
        learner.fit(StandardScaler().fit_transform(x_fit), y_fit)
        z = StandardScaler().fit_transform(x_held)  # warning fitted-on-all-rows
        learner.score(z, y_held)""",
    "scaled in place": """
        values = features.to_numpy().copy()
        StandardScaler(copy=False).fit_transform(values)  # warning fitted-on-all-rows
        report(values)""",
    "scaled by a function": """
        report(scale(features))  # warning fitted-on-all-rows""",
    "one column at a time": """
        for name in ["f3", "f9"]:
            step = MinMaxScaler().fit(features[[name]])  # warning fitted-on-all-rows
            features[name] = step.transform(features[[name]])
        report(features)""",
    "through a stateless step and a sound one": """
        z = SimpleImputer().fit_transform(holed)  # warning fitted-on-all-rows
        x_fit, x_held, y_fit, y_held = cut(PolynomialFeatures().fit_transform(z[:, :5]))
        step = StandardScaler().fit(x_fit)
        learner.fit(step.transform(x_fit), y_fit).score(step.transform(x_held), y_held)""",
    "a column transformer on mixed types": """
        table = features.assign(town=draws.choice(list("abc"), len(label)))
        step = ColumnTransformer([("n", StandardScaler(), ["f3"]), ("t", OneHotEncoder(), ["town"])])
        report(step.fit_transform(table))  # warning fitted-on-all-rows""",
    "a table of few distinct rows": """
        coarse = draws.integers(0, 3, (len(label), 3))
        report(StandardScaler().fit_transform(coarse))  # warning fitted-on-all-rows""",
    "words beside numbers": """
        from scipy.sparse import hstack
        from sklearn.feature_extraction.text import TfidfVectorizer
        notes = [" ".join(f"t{n}" for n in draws.integers(0, 9000, 20)) for _ in label]
        weights = TfidfVectorizer().fit_transform(notes)  # warning fitted-on-all-rows
        report(hstack([features.to_numpy(), weights]))""",
    "windows of a scaled series": """
        level = (20 + 5 * np.sin(np.arange(900) / 9) + draws.normal(size=900)).round()
        z = MinMaxScaler().fit_transform(level[:, None])[:, 0]  # warning fitted-on-all-rows
        windows = np.lib.stride_tricks.sliding_window_view(z, 8)
        model = Ridge().fit(windows[:700, :-1], windows[:700, -1])
        r2_score(windows[700:, -1], model.predict(windows[700:, :-1]))""",
    "clusters as a feature": """
        from sklearn.cluster import KMeans
        groups = KMeans(4, n_init=1).fit(features).labels_  # warning fitted-on-all-rows
        report(features.assign(group=groups))""",
    "outliers removed": """
        from sklearn.neighbors import LocalOutlierFactor
        step = LocalOutlierFactor(contamination=0.1)
        usual = step.fit_predict(features) > 0  # warning fitted-on-all-rows
        report(features[usual], label[usual])""",
    "a loop of folds over scaled rows": """
        z = StandardScaler().fit_transform(features)  # warning fitted-on-all-rows
        for a, b in KFold(8).split(z):
            learner.fit(z[a], label[a]).score(z[b], label[b])""",
    "one row left out at a time": """
        z, y = PCA(3).fit_transform(features[:60]), label[:60]  # warning fitted-on-all-rows
        guesses = [learner.fit(z[a], y[a]).predict(z[b])[0] for a, b in LeaveOneOut().split(z)]
        accuracy_score(y, guesses)""",
    "selected": """
        z = SelectKBest(k=4).fit_transform(features, label)  # error noise-selection
        cross_val_score(learner, z, label)""",
    "selected by name, then scaled soundly": """
        step = SelectPercentile(percentile=25).fit(features, label)  # error noise-selection
        model = make_pipeline(StandardScaler(), learner)
        report(features[step.get_feature_names_out()[::-1]], model=model)""",
    "selected by a tree's importances": """
        tree = DecisionTreeClassifier().fit(features, label)  # error noise-selection
        report(features[pd.Series(tree.feature_importances_, features.columns).nlargest(5).index])""",
    "selected by a test of each column": """
        strength, _ = f_classif(features, label)  # error noise-selection
        report(features.to_numpy()[:, np.argsort(-strength)[:6]])""",
    "pruned without labels": """
        z = VarianceThreshold(4).fit_transform(features)  # warning noise-selection
        report(z)""",
    "discriminant components": """
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
        report(LDA().fit_transform(features, label))  # error target-encoding""",
    "partial least squares": """
        from sklearn.cross_decomposition import PLSRegression
        report(PLSRegression(2).fit_transform(features, label)[0])  # error target-encoding""",
    "a key's codes": """
        import category_encoders as ce
        key = pd.Series(draws.integers(0, 150, len(label)).astype(str), name="key")
        codes = ce.JamesSteinEncoder().fit_transform(key, label)  # error target-encoding
        report(features.join(codes))""",
    "stacked on predictions of classes": """
        first = KNeighborsClassifier(3).fit(features, label)  # error target-encoding
        report(features.assign(guess=first.predict(features)))""",
    "an imputer that has the label": """
        step = KNNImputer()
        z = step.fit_transform(holed.iloc[:, :3].assign(y=label))  # error target-imputation
        report(z[:, :3])""",
    "an imputer that has the label, though fitted on training rows": """
        x_fit, x_held, y_fit, y_held = cut(holed.assign(y=label))
        step = KNNImputer().fit(x_fit)
        learner.fit(step.transform(x_fit)[:, :-1], y_fit)
        z = step.transform(x_held)  # error target-imputation
        learner.score(z[:, :-1], y_held)""",
    "copies of the rare class": """
        from imblearn.over_sampling import RandomOverSampler
        report(*RandomOverSampler().fit_resample(features, label))  # error oversampled-rows""",
    "scaled, then oversampled": """
        from imblearn.over_sampling import SMOTE
        z = StandardScaler().fit_transform(features)  # warning fitted-on-all-rows
        cross_val_score(learner, *SMOTE().fit_resample(z, label))  # error oversampled-rows""",
    "a few hard rows cleaned away": """
        from imblearn.under_sampling import TomekLinks
        report(*TomekLinks().fit_resample(features, label))  # error oversampled-rows""",
    "rows that a model gets wrong cleaned away": """
        easy = cross_val_predict(learner, features, label) == label  # error oversampled-rows
        report(features[easy], label[easy])""",
    "the user's own transformer": """
        class Centre(TransformerMixin, BaseEstimator):
            def fit(self, X, y=None):
                self.middle_ = X.mean()
                return self
            def transform(self, X):
                return X - self.middle_
        report(Centre().fit_transform(features, label))  # warning fitted-on-all-rows""",
    "the user's own encoder, of no base class": """
        class Rates:
            def __init__(self):
                self.rates = {}
            def fit(self, X, y):
                self.rates.update(y.groupby(X.f0.round(1)).mean())
            def transform(self, X):
                return X.assign(rate=X.f0.round(1).map(self.rates))
        step = Rates()
        step.fit(features, label)  # error target-encoding
        report(step.transform(features))""",
    "a class that does it all within fit": """
        class Trainer:
            def fit(self, X, y):
                report(StandardScaler().fit_transform(X), y)  # warning fitted-on-all-rows
            def predict(self, X):
                return learner.predict(X)
        Trainer().fit(features, label)""",
    "scaled outside a search, with a clean test": """
        step = StandardScaler().fit(x_fit)  # info fitted-on-all-rows
        search = GridSearchCV(learner, {"alpha": [1, 9]}).fit(step.transform(x_fit), y_fit)
        search.best_estimator_.score(step.transform(x_held), y_held)""",
    "oversampled outside a cross-validation, with a clean test": """
        from imblearn.over_sampling import SMOTE
        more = SMOTE().fit_resample(x_fit, y_fit)  # warning oversampled-rows
        cross_val_score(learner, *more)
        learner.fit(*more).score(x_held, y_held)""",
    "a leak, then its repair": """
        report(SelectKBest(k=2).fit_transform(features, label))  # error noise-selection
        step = SelectKBest(k=2).fit(x_fit, y_fit)
        learner.fit(step.transform(x_fit), y_fit).score(step.transform(x_held), y_held)""",
}

SOUND = {
    "a pipeline with every kind of step": """
        from imblearn.over_sampling import SMOTE
        from imblearn.pipeline import make_pipeline
        steps = KNNImputer(), StandardScaler(), SMOTE(), SelectKBest(k=5), learner
        report(holed, model=make_pipeline(*steps))""",
    "steps fitted on the training rows": """
        x_fit, x_held, y_fit, y_held = cut(holed)
        for step in SimpleImputer(), StandardScaler(), PCA(5), SelectKBest(k=3):
            x_fit, x_held = step.fit_transform(x_fit, y_fit), step.transform(x_held)
        learner.fit(x_fit, y_fit).score(x_held, y_held)""",
    "steps whose output goes nowhere": """
        from imblearn.under_sampling import RandomUnderSampler
        from sklearn.cluster import KMeans
        KMeans(3, n_init=1).fit_predict(StandardScaler().fit_transform(features))
        RandomUnderSampler().fit_resample(features, label)
        SelectKBest(k=3).fit_transform(features, label)
        DecisionTreeClassifier().fit(features, label).feature_importances_
        report(features)""",
    "an imputer with nothing to fill": """
        table = features.assign(town=draws.choice(list("abc"), len(label)))
        parts = [("n", SimpleImputer(), ["f3", "f9"]), ("t", OneHotEncoder(), ["town"])]
        report(ColumnTransformer(parts).fit_transform(table))""",
    "an imputer whose rows are then dropped": """
        SimpleImputer().fit_transform(holed.iloc[:, :3])
        full = holed.iloc[:, :3].dropna()
        report(full, label[full.index])""",
    "a constant fill and plain codes": """
        import category_encoders as ce
        town = pd.Series(draws.choice(list("abcde"), len(label)), name="town")
        codes = ce.BinaryEncoder().fit_transform(town), LabelEncoder().fit_transform(town)
        report(np.column_stack([SimpleImputer(strategy="constant").fit_transform(holed), *codes]))""",
    "the user's own stateless transformer": """
        class Ratio(TransformerMixin, BaseEstimator):
            def fit(self, X, y):
                self.names_, self.is_fitted_ = list(X.columns), True
                return self
            def transform(self, X):
                return X.assign(ratio=X.f3 / X.f9)
        report(Ratio().fit_transform(features, label))""",
    "a mask chosen in each fold": """
        for a, b in KFold(4).split(features):
            mask = SelectKBest(k=2).fit(features.iloc[a], label[a]).get_support()
            z = features.loc[:, mask]
            learner.fit(z.iloc[a], label[a]).score(z.iloc[b], label[b])""",
    "a selector in each of more folds than are followed": """
        for a, b in LeaveOneOut().split(features[:220]):
            step = SelectKBest(k=2).fit(features.values[a], label[a])
            z = step.transform(features.values)
            learner.fit(z[a], label[a]).score(z[b], label[b])""",
    "few distinct rows, and a validation set the size of the test": """
        coarse = draws.integers(0, 3, (len(label), 2))
        step = StandardScaler().fit(coarse[:320])
        learner.fit(step.transform(coarse[:240]), label[:240])
        learner.score(step.transform(coarse[320:]), label[320:])""",
    "windows that reach back into the training period": """
        level = 20 + 5 * np.sin(np.arange(400) / 9) + draws.normal(size=400)
        z = MinMaxScaler().fit(level[:380, None]).transform(level[:, None])[:, 0]
        windows = np.lib.stride_tricks.sliding_window_view(z, 41)
        model = Ridge().fit(windows[:-20, :-1], windows[:-20, -1])
        r2_score(windows[-20:, -1], model.predict(windows[-20:, :-1]))""",
    "unlabelled rows scaled with the rest, and never scored": """
        unknown = pd.DataFrame(draws.normal(10, 2, (90, 16)), columns=features.columns)
        step = StandardScaler().fit(pd.concat([x_fit, unknown]))
        learner.fit(step.transform(x_fit), y_fit).score(step.transform(x_held), y_held)
        learner.predict(step.transform(unknown))""",
    "stacked on the training rows' own predictions": """
        first = KNeighborsClassifier(25).fit(x_fit, y_fit)
        a, b = (x.assign(p=first.predict_proba(x)[:, 1]) for x in (x_fit, x_held))
        learner.fit(a, y_fit).score(b, y_held)""",
    "the training rows resampled": """
        from imblearn.combine import SMOTEENN
        learner.fit(*SMOTEENN().fit_resample(x_fit, y_fit))
        learner.score(x_fit, y_fit), learner.score(x_held, y_held)""",
    "the training rows oversampled, in columns of few values": """
        from imblearn.over_sampling import SMOTE
        x_fit, x_held, y_fit, y_held = cut(features.round(1), label * draws.integers(2, size=400))
        learner.fit(*SMOTE(random_state=0).fit_resample(x_fit, y_fit)).score(x_held, y_held)""",
    "each row scaled by itself": """
        report(scale(features, axis=1))""",
    "the first few columns, which a ranking also favours": """
        graded = features @ 0.5 ** np.arange(16)
        LinearRegression().fit(features, graded)
        report(features.iloc[:, :5])""",
}


@pytest.mark.parametrize(("seed", "name"), [*enumerate(LEAKY)])
def test_a_leaky_step_is_found_at_its_line(name, seed):
    assert check(LEAKY[name], seed).findings


@pytest.mark.parametrize(("seed", "name"), [*enumerate(SOUND)])
def test_a_sound_program_passes(name, seed):
    assert check(SOUND[name], seed).verdict == "pass"


@pytest.mark.parametrize(
    "name",
    ["scaled, then columns dropped, cast and reordered", "selected", "copies of the rare class"],
)
def test_a_leak_shows_in_the_sample_of_a_large_matrix(name):
    (finding,) = check(LEAKY[name], rows=100_000, ignore="hidden-group").findings
    assert "about " in finding.message


def test_a_large_sound_program_passes():
    check(SOUND["steps fitted on the training rows"], rows=100_000)


def test_the_finding_counts_the_rows_and_names_both_lines():
    (finding,) = check("""
        step = StandardScaler().fit(pd.concat([x_fit, x_held[:50]]))  # warning fitted-on-all-rows
        guess = learner.fit(step.transform(x_fit), y_fit).predict(step.transform(x_held))
        accuracy_score(y_held, guess)""").findings
    assert finding.message.startswith("StandardScaler was fitted on 50 of the 120 rows that are")
    assert finding.location.code.startswith("step = StandardScaler()")
    assert finding.scored_at.code == "accuracy_score(y_held, guess)"


def test_columns_made_from_labels_have_an_impact():
    body = LEAKY["stacked on predictions of classes"]
    (finding,) = audited(body, impact=True).findings
    assert finding.impact.leaky > finding.impact.honest + 0.03
