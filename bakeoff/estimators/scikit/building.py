"""From a variant's keys to an unfitted estimator."""

import inspect
from collections.abc import Collection
from functools import cache
from importlib import import_module
from typing import Any

from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import all_estimators

from bakeoff.config.errors import UserError, did_you_mean
from bakeoff.estimators.scikit import extras
from bakeoff.estimators.scikit.settings import Scikit
from bakeoff.workspace.custom import custom_function

SET_BY_BAKEOFF = {"random_state": "seed", "n_jobs": "threads"}
# Left alone, LightGBM times two ways to build histograms, and takes the quicker.
REPEATABLE_LIGHTGBM = {"deterministic": True, "force_col_wise": True, "verbosity": -1}


def build(settings: Scikit, seed: int = 0, threads: int = 1) -> Any:
    model = _from_function(settings) if settings.function else _from_name(settings)
    if settings.class_weight and not weight_argument(model):
        raise UserError(
            f"{type(last_step(model)).__name__} takes no sample weights, which class_weight "
            "needs. Remove class_weight, or balance the classes with rows_per_class."
        )
    parts = parts_of(model)
    # libsvm and liblinear have one random generator a process, which threads would draw on in turn.
    if any(
        _is_from(part, "sklearn.svm") or getattr(part, "solver", None) == "liblinear"
        for part in parts
    ):
        threads = 1
    for part in parts:
        own = part.get_params(deep=False)
        # An SVM can also score each pair of classes, which a softmax would misread.
        given = {"random_state": seed, "n_jobs": threads, "decision_function_shape": "ovr"}
        part.set_params(**{key: value for key, value in given.items() if key in own})
        if _is_from(part, "lightgbm") and not own.get("force_row_wise"):
            part.set_params(**REPEATABLE_LIGHTGBM)
    return model


def parts_of(model: Any) -> list[Any]:
    """The estimator, and all those inside it."""
    inner = model.get_params(deep=True).values()
    return [model, *(part for part in inner if isinstance(part, BaseEstimator))]


def last_step(model: Any) -> Any:
    return last_step(model[-1]) if isinstance(model, Pipeline) else model


def weight_argument(model: Any) -> str | None:
    """The keyword by which `fit` takes sample weights, if it does."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return (inner := weight_argument(last)) and f"{name}__{inner}"
    takes_any = inspect.getfullargspec(inspect.unwrap(model.fit)).varkw
    is_named = "sample_weight" in inspect.signature(model.fit).parameters
    return "sample_weight" if is_named or takes_any else None


def _is_from(part: Any, module: str) -> bool:
    return type(part).__module__.startswith(module)


@cache
def _own_classifiers() -> dict[str, Any]:
    return dict(all_estimators("classifier"))


def _classifier(name: str) -> Any:
    """Looked up in tables, so that a name in params.yaml never chooses what is imported."""
    own = _own_classifiers()
    modules = {key: ".".join(kind.__module__.split(".")[:2]) for key, kind in own.items()}
    modules |= extras.CLASSIFIERS
    known = [f"{module}.{key}" for key, module in modules.items()] if "." in name else list(modules)
    if name not in known:
        like = name.replace("Regressor", "Classifier").replace("SVR", "SVC")
        like = f"{name}Classifier" if f"{name}Classifier" in known else like
        raise UserError(
            f"{name!r} is not a classifier of scikit-learn, LightGBM or XGBoost. "
            + did_you_mean(like, known)
        )
    if (key := name.rpartition(".")[2]) in own:
        return own[key]
    extras.required_packages(modules[key])
    return getattr(import_module(modules[key]), key)


def _from_name(settings: Scikit) -> Any:
    kind = _classifier(str(settings.estimator_))
    arguments = inspect.signature(kind).parameters
    inner = arguments.get("estimator") or arguments.get("estimators")
    if inner and (inner.default is not None or kind.__name__ == "SelfTrainingClassifier"):
        raise UserError(
            f"{settings.title} wraps other estimators. Build it in a function in custom/, "
            "and name that with `function`."
        )
    for key in settings.options.keys() & SET_BY_BAKEOFF:
        raise UserError(f"options.{key} comes from the top-level key {SET_BY_BAKEOFF[key]}.")
    _refuse_unknown_options(settings, _options_of(kind()))
    return kind(**settings.options)


def _options_of(model: Any) -> list[str]:
    """LightGBM and XGBoost take any keyword, and ignore those that they do not know."""
    known = list(model.get_params(deep=False))
    if _is_from(model, "lightgbm"):  # Its class names only the commonest.
        aliases = import_module("lightgbm.basic")._ConfigAliases._get_all_param_aliases()
        known += [name for names in aliases.values() for name in names]
    return known


def _refuse_unknown_options(settings: Scikit, known: Collection[str]) -> None:
    for key in settings.options:
        if key not in known:
            raise UserError(f"{settings.title} has no option {key!r}. {did_you_mean(key, known)}")


def _from_function(settings: Scikit) -> Any:
    try:
        function = custom_function(settings.title)
        _check_arguments(settings, inspect.signature(function))
        model = function(**settings.options)
    except ModuleNotFoundError as error:
        if error.name in extras.CLASSIFIERS.values():
            extras.required_packages(str(error.name))
        raise UserError(f"{settings.title} cannot run: {error}.") from None
    if not (isinstance(model, BaseEstimator) and is_classifier(model)):
        raise UserError(
            f"{settings.title} must return an unfitted classifier, or a Pipeline that ends in "
            f"one; it returned {type(model).__name__}."
        )
    return clone(model)  # The function may return the same object each time.


def _check_arguments(settings: Scikit, signature: inspect.Signature) -> None:
    if all(one.kind != one.VAR_KEYWORD for one in signature.parameters.values()):
        _refuse_unknown_options(settings, signature.parameters)
    try:
        signature.bind(**settings.options)
    except TypeError as error:
        raise UserError(f"{settings.title} is called with its options alone: {error}.") from None
