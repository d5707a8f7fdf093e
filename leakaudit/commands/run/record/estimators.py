"""What an estimator is and what it learnt, read from its attributes. None of its code is run."""

import dis
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from inspect import Parameter, signature, unwrap
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from leakaudit.commands.run.record.events import Learning, Setting

_LIBRARIES = {"sklearn", "imblearn", "category_encoders", "xgboost", "lightgbm"}
_CONTAINERS = {"Pipeline", "ColumnTransformer", "FeatureUnion"}
# What these learn is the shape of the input, or its categories.
_STATELESS = {
    "AdditiveChi2Sampler", "Binarizer", "DictVectorizer", "FeatureHasher", "FunctionTransformer",
    "GaussianRandomProjection", "HashingVectorizer", "MissingIndicator", "MultiLabelBinarizer",
    "Normalizer", "OneHotEncoder", "OrdinalEncoder", "PolynomialCountSketch", "PolynomialFeatures",
    "RBFSampler", "SkewedChi2Sampler", "SparseRandomProjection",
}  # fmt: skip
_LABEL_CODERS = {"LabelEncoder", "LabelBinarizer"}
_NO_SETTINGS = {"random_state", "seed", "n_jobs", "nthread", "verbose", "verbosity", "self"}
_DEEPEST, _MOST_PARTS = 5, 50

State = Mapping[str, tuple[object, int]]


def is_a(estimator: object, *names: str) -> bool:
    return any(base.__name__ in names for base in type(estimator).__mro__)


def _package(estimator: object) -> str:
    return type(estimator).__module__.partition(".")[0]


def attributes(estimator: object) -> dict[str, Any]:
    return getattr(estimator, "__dict__", {})


def is_label_coder(estimator: object) -> bool:
    return is_a(estimator, *_LABEL_CODERS)


def is_wrapper(estimator: object) -> bool:
    """A class outside scikit-learn's family may split, fit and score all within its `fit`."""
    return _package(estimator) not in _LIBRARIES and not is_a(estimator, "BaseEstimator")


def final_step(estimator: Any) -> Any:
    """What makes the predictions of a pipeline or a search."""
    if is_search(estimator):
        return final_step(attributes(estimator).get("best_estimator_", estimator.estimator))
    return final_step(estimator.steps[-1][1]) if is_a(estimator, "Pipeline") else estimator


def is_search(estimator: object) -> bool:
    return type(estimator).__name__.endswith("SearchCV") and "estimator" in attributes(estimator)


def predicts(estimator: object) -> bool:
    return hasattr(type(final_step(estimator)), "predict")


def _parts(value: Any, depth: int = 0) -> Iterator[Any]:
    """The estimators within an attribute's value."""
    if hasattr(type(value), "fit"):
        yield value
    elif isinstance(value, list | tuple | dict) and depth < _DEEPEST:
        for each in [*(value.values() if isinstance(value, dict) else value)][:_MOST_PARTS]:
            yield from _parts(each, depth + 1)


@cache
def _parameters(function: Any) -> Mapping[str, Parameter]:
    with suppress(TypeError, ValueError):  # compiled
        return signature(function).parameters
    return {}


def _settings(cls: Any) -> Mapping[str, Parameter]:
    return _parameters(cls.__init__)


def arguments_of(function: Any, args: tuple, kwargs: Mapping[str, Any]) -> dict[Any, Any]:
    """Each argument by its name, and also by its position."""
    names = [*_parameters(function)]
    named = dict(zip(names, args, strict=False)) | dict(kwargs)
    return (
        named | {at: named[n] for at, n in enumerate(names) if n in named} | dict(enumerate(args))
    )


def plain_values(values: Mapping[str, Any]) -> Setting:
    """The settings that can be compared, under the last part of their names."""
    return frozenset(
        (name, repr(value.item() if isinstance(value, np.generic) else value))
        for key, value in values.items()
        if (name := str(key).rpartition("__")[2]) not in _NO_SETTINGS
        and isinstance(value, Number | str | tuple | np.generic | None)
    )


def setting_of(estimator: Any, depth: int = 0) -> Setting:
    """Its parameters, and those of its parts."""
    own = attributes(estimator)
    names = [name for base in type(estimator).__mro__[:-1] for name in _settings(base)]
    values = {name: own[name] for name in names if name in own} | own.get("_other_params", {})
    parts = _parts([*values.values()]) if depth < _DEEPEST else ()
    return plain_values(values).union(*(setting_of(part, depth + 1) for part in parts))


def choice_of(estimator: Any) -> Setting:
    """What a fitted search chose, apart from defaults, which any later model may have."""
    own = attributes(estimator)
    if type(estimator).__name__.endswith("CV") and "alpha_" in own:
        return plain_values({"alpha": own["alpha_"]})
    parameters = _settings(type(final_step(estimator))).values()
    defaults = plain_values({each.name: each.default for each in parameters})
    return plain_values(own.get("best_params_", {})) - defaults


def stopped_early(estimator: Any) -> bool:
    """Whether the rows that a fitted model watched chose its number of rounds."""
    model = final_step(estimator)
    if _package(model) == "xgboost" or is_a(model, "XGBModel"):
        return hasattr(model, "best_score")
    signs = ("best_iteration_", "best_iteration", "do_early_stopping_")
    return any(getattr(model, name, None) for name in signs)


def state_of(estimator: object) -> State:
    """Enough to tell afterwards which attributes a fit has set or filled."""
    sized = (dict, list, set)
    return {n: (v, len(v) if isinstance(v, sized) else 0) for n, v in attributes(estimator).items()}


def _is_statistic(value: Any) -> bool:
    """As opposed to a flag, a count of columns or their names."""
    if isinstance(value, dict | list | tuple):
        return any(map(_is_statistic, value.values() if isinstance(value, dict) else value))
    if isinstance(value, np.ndarray):
        return value.dtype.kind == "f"
    return isinstance(value, float | np.floating | pd.Series | pd.DataFrame)


@cache
def _reads_labels(fit: Any) -> bool:
    """Whether the code of a `fit` ever loads its second argument."""
    code = getattr(unwrap(fit), "__code__", None)
    if code is None or code.co_argcount < 3:
        return False
    loads = (each for each in dis.get_instructions(code) if "LOAD_FAST" in each.opname)
    labels = code.co_varnames[2]
    return labels in code.co_cellvars or any(labels in np.ravel(each.argval) for each in loads)


def _library_step(step: Any, has_gaps: bool) -> Iterator[Learning]:
    module, labels = type(step).__module__, _parameters(type(step).fit).get("y")
    needs_labels = bool(labels and labels.default is Parameter.empty)
    if hasattr(type(step), "fit_resample"):
        yield Learning("resampling", uses_labels=True)
    elif is_a(step, "SelectorMixin"):
        yield Learning("selection", uses_labels=not is_a(step, "VarianceThreshold"))
    elif module.startswith("sklearn.impute"):
        if has_gaps and attributes(step).get("strategy") != "constant":
            yield Learning("imputation", mixes_columns=not is_a(step, "SimpleImputer"))
    elif _package(step) == "category_encoders":
        is_supervised = needs_labels or is_a(step, "SupervisedTransformerMixin", "SummaryEncoder")
        if is_supervised or is_a(step, "CountEncoder"):
            yield Learning("encoding", uses_labels=is_supervised)
    else:
        is_supervised = needs_labels or is_a(step, "ClassifierMixin", "RegressorMixin")
        yield Learning("encoding", is_supervised, not module.startswith("sklearn.preprocessing"))


def learning_of(step: Any, before: State, has_gaps: bool, depth: int = 0) -> Iterator[Learning]:
    """What a fitted step and its parts took from the rows. `before` is its state before the fit."""
    if type(step).__name__ in _STATELESS | _LABEL_CODERS or depth > _DEEPEST:
        return
    is_container = is_a(step, *_CONTAINERS)
    if _package(step) in _LIBRARIES and not is_container:
        yield from _library_step(step, has_gaps)
        return
    parts = [*_parts([*attributes(step).values()])]
    for part in parts:
        yield from learning_of(part, {}, has_gaps, depth + 1)
    learnt = [
        value
        for name, (value, size) in state_of(step).items()
        if name not in _settings(type(step))
        and not (name in before and before[name][0] is value and before[name][1] == size)
    ]
    has_statistics = any(map(_is_statistic, learnt))
    # One that only holds other steps passes its labels on to them, whether they use them or not.
    uses_labels = _reads_labels(type(step).fit) and (has_statistics or not parts)
    if not is_container and (has_statistics or (uses_labels and learnt)):
        yield Learning("resampling" if hasattr(step, "fit_resample") else "encoding", uses_labels)


def read_columns(estimator: Any, table: Any) -> np.ndarray | None:
    """The positions of the columns that a pipeline passes on; None if its own code decides."""
    first = estimator.estimator if is_search(estimator) else estimator
    while is_a(first, "Pipeline"):
        first = first.steps[0][1]
    everything = pd.Series(np.arange(table.shape[1]), getattr(table, "columns", None))
    if not is_a(first, "ColumnTransformer"):
        is_users = _package(first) not in _LIBRARIES or is_a(first, "FunctionTransformer")
        return None if is_users and first is not final_step(estimator) else everything.to_numpy()
    named, passed = np.zeros((2, len(everything)), bool)
    for _, step, columns in first.transformers:
        if is_a(columns, "make_column_selector"):
            columns = columns(table.head(1))
        if callable(columns):
            return None
        sample = [columns.start, columns.stop] if isinstance(columns, slice) else np.ravel(columns)
        is_by_name = any(isinstance(each, str) for each in sample)
        at = np.ravel((everything.loc if is_by_name else everything.iloc)[columns])
        named[at], passed[at] = True, passed[at] | (step != "drop")
    return np.flatnonzero(passed | (~named & (first.remainder != "drop")))
