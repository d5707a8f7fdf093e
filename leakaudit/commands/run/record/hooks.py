"""Stand-ins for estimators' methods and for a few functions, put in place as they are defined.

A stand-in pickles as the function that it stands for, so a saved model holds no trace of it.
Nothing numeric is imported here: a program may set thread counts before it imports NumPy.
"""

import builtins
import operator
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial, update_wrapper
from importlib.machinery import SourceFileLoader
from inspect import unwrap
from types import FunctionType, MethodType, ModuleType
from typing import Any

from leakaudit.commands.run.record.recorder import Recorder

_FITTING = ("fit", "partial_fit", "fit_transform", "fit_predict", "fit_resample")
_APPLYING = (
    "transform", "predict", "predict_proba", "predict_log_proba", "decision_function",
    "score_samples", "inplace_predict",
)  # fmt: skip
_METHODS = dict.fromkeys(_FITTING, "fit") | dict.fromkeys(_APPLYING, "apply") | {"score": "score"}
_METHODS["feature_importances_"] = "importances"
_NATIVE_METHODS = {
    "Booster": _METHODS,
    **{name: {"__init__": "native_data"} for name in ("DMatrix", "QuantileDMatrix", "Dataset")},
}
_NATIVE = {"train": "native_train", "cv": "native_cv"}
_FUNCTIONS = {
    "xgboost": _NATIVE,
    "lightgbm": _NATIVE,
    "sklearn.inspection": {"permutation_importance": "nothing", "partial_dependence": "nothing"},
    "sklearn.preprocessing": dict.fromkeys(("scale", "minmax_scale", "robust_scale"), "scaling"),
    "sklearn.feature_selection": dict.fromkeys(
        ("chi2", "f_classif", "f_regression", "mutual_info_classif", "mutual_info_regression"),
        "column_scores",
    ),
    "sklearn.model_selection": dict.fromkeys(
        (
            "cross_val_score", "cross_validate", "cross_val_predict", "learning_curve",
            "validation_curve", "permutation_test_score",
        ),
        "cross_validation",
    ),
}  # fmt: skip
_METRICS = "sklearn.metrics"
_TRUTHS = (("y_true",), ("y1",))  # what a metric calls its first parameter

_recorders: list[Recorder] = []  # at most one; stand-ins that outlive it only pass calls on


class _Function:
    """Calls the original, under the eyes of the named observer."""

    def __init__(self, original: Callable[..., Any], observer: str) -> None:
        update_wrapper(self, original, updated=())
        self._original, self._observer = original, observer

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if not _recorders:
            return self._original(*args, **kwargs)
        return _recorders[0].call(self._observer, self._original, args, kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, ((self._original,), 0)

    def __repr__(self) -> str:
        return repr(self._original)


class _Method(_Function):
    """Binds as the original does, which may be a property or only conditionally available."""

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        original: Any = self._original
        if instance is None:
            return original.__get__(None, owner)
        if isinstance(original, property):
            return _Function(original.__get__, self._observer)(instance)
        bound = original.__get__(instance, owner)
        if not isinstance(bound, MethodType):
            return bound
        return MethodType(_Function(bound.__func__, self._observer), instance)


def _defined(cls: type, name: str) -> bool:
    return any(name in vars(base) for base in cls.__mro__)


def _methods_of(cls: type) -> dict[str, str]:
    if cls.__name__ in _NATIVE_METHODS and cls.__module__.partition(".")[0] in _FUNCTIONS:
        return _NATIVE_METHODS[cls.__name__]
    is_estimator = _defined(cls, "fit") and any(
        map(partial(_defined, cls), _FITTING[2:] + _APPLYING)
    )
    return _METHODS if is_estimator else {}


def _is_metric(value: object) -> bool:
    return isinstance(value, FunctionType) and unwrap(value).__code__.co_varnames[:1] in _TRUTHS


def _descendants(cls: type) -> Iterator[type]:
    found, waiting = {id(cls)}, [cls]
    while waiting:
        children: list[type] = type.__subclasses__(waiting.pop())
        for child in children:
            if id(child) not in found:
                found.add(id(child))
                waiting.append(child)
                yield child


class _Patches(ExitStack):
    """Undone when it closes."""

    def replace(self, holder: object, name: str, value: object) -> None:
        # Past any metaclass or module that watches its own attributes.
        put = type.__setattr__ if isinstance(holder, type) else object.__setattr__
        names = vars(holder)
        undo = partial(put, holder, name, names[name]) if name in names else None
        put(holder, name, value)
        undo = undo or partial(delattr, holder, name)
        # What the program has patched since then stays as the program left it.
        self.callback(lambda: undo() if vars(holder).get(name) is value else None)

    def adopt_class(self, cls: Any) -> None:
        with suppress(Exception):  # a compiled class, or whatever a metaclass made of one
            for name, observer in _methods_of(cls).items():
                for base in cls.__mro__[:-1]:
                    method = vars(base).get(name)
                    is_bindable = hasattr(type(method), "__get__") and not getattr(
                        method, "fset", 0
                    )
                    if is_bindable and not isinstance(method, _Method | staticmethod | classmethod):
                        self.replace(base, name, _Method(method, observer))

    def adopt_module(self, module: ModuleType) -> dict[int, _Function]:
        """The stand-ins, by the id of their originals."""
        names = vars(module)
        observers = _FUNCTIONS.get(names.get("__name__", ""), {})
        if names.get("__name__") == _METRICS:
            observers = {name: "metric" for name, value in names.items() if _is_metric(value)}
        made = {}
        for name, observer in observers.items():
            if isinstance(original := names.get(name), FunctionType):
                made[id(original)] = _Function(original, observer)
                self.replace(module, name, made[id(original)])
        return made

    def adopt_what_exists(self) -> None:
        for cls in _descendants(object):
            self.adopt_class(cls)
        modules = [each for each in [*sys.modules.values()] if type(each) is ModuleType]
        made = {key: new for each in modules for key, new in self.adopt_module(each).items()}
        # After `from sklearn.metrics import f1_score`. A function stays as it is where it was
        # defined, since pickle looks it up there.
        for module in modules if made else ():
            for name, value in [*vars(module).items()]:
                if id(value) in made and value.__module__ != vars(module).get("__name__"):
                    self.replace(module, name, made[id(value)])

    def adopt_what_comes(self) -> None:
        build_class, exec_module = builtins.__build_class__, SourceFileLoader.exec_module

        def build_and_adopt(*args: Any, **kwargs: Any) -> Any:
            cls = build_class(*args, **kwargs)
            self.adopt_class(cls)
            return cls

        def execute_and_adopt(loader: SourceFileLoader, module: ModuleType) -> None:
            exec_module(loader, module)
            self.adopt_module(module)

        self.replace(builtins, "__build_class__", build_and_adopt)
        self.replace(SourceFileLoader, "exec_module", execute_and_adopt)


@contextmanager
def recording() -> Iterator[Recorder]:
    """Record within the block. One inside another shares the outer one's recorder."""
    if _recorders:
        yield _recorders[0]
        return
    with _Patches() as patches:
        patches.adopt_what_exists()
        patches.adopt_what_comes()
        _recorders.append(Recorder())
        patches.callback(_recorders.clear)
        yield _recorders[0]
