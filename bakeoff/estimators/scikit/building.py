"""From a variant's keys to an unfitted estimator."""

import inspect
from collections.abc import Collection
from functools import cache
from importlib import import_module
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import all_estimators, get_tags

from bakeoff.config.errors import UserError, did_you_mean
from bakeoff.estimators.scikit import extras
from bakeoff.estimators.scikit.settings import Scikit, regressor_like
from bakeoff.workspace.custom import custom_function

SET_BY_BAKEOFF = {"random_state": "seed", "n_jobs": "threads"}
# Left alone, LightGBM times two ways to build histograms, and takes the quicker.
REPEATABLE_LIGHTGBM = {"deterministic": True, "force_col_wise": True, "verbosity": -1}
KIND_OF_TASK = {"classification": "classifier", "regression": "regressor"}
# For the kind that was given, where the task needs the other.
OTHER_TASK = {
    "classifier": "A classifier needs classes, and the target is a number (`data.task`).",
    "regressor": "A regressor needs a numeric target, and `data.task: regression`.",
}
LOSSES_WITH_A_LOG_LINK = ("poisson", "gamma", "tweedie")


def build(settings: Scikit, task: str, seed: int = 0, threads: int = 1) -> Any:
    model = (_from_function if settings.function else _from_name)(settings, KIND_OF_TASK[task])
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


def takes_no_negative_target(model: Any) -> bool:
    return any(
        get_tags(part).target_tags.positive_only
        or any(
            str(getattr(part, key, "")).endswith(LOSSES_WITH_A_LOG_LINK)
            for key in ("loss", "objective", "criterion")
        )
        for part in parts_of(model)
    )


def _is_from(part: Any, module: str) -> bool:
    return type(part).__module__.startswith(module)


@cache
def _modules(kind: str) -> dict[str, str]:
    """The public module of each classifier, or of each regressor."""
    own = {key: ".".join(one.__module__.split(".")[:2]) for key, one in all_estimators(kind)}
    return own | {key: at for key, at in extras.ESTIMATORS.items() if key.lower().endswith(kind)}


def _class_named(name: str, kind: str) -> Any:
    """Looked up in tables, so that a name in params.yaml never chooses what is imported."""
    modules, short = _modules(kind), name.rpartition(".")[2]
    known = [f"{module}.{key}" for key, module in modules.items()] if "." in name else list(modules)
    if name not in known:
        like = name.replace("Regressor", "Classifier").replace("SVR", "SVC")
        like = regressor_like(name) if kind == "regressor" else like
        near = (name + kind.title(), name.replace("Classifier", ""))
        other = next(one for one in OTHER_TASK if one != kind)
        raise UserError(
            f"{name!r} is not a {kind} of scikit-learn, LightGBM or XGBoost. "
            + f"{OTHER_TASK[other]} " * (short in _modules(other))
            + did_you_mean(next((one for one in near if one in known), like), known)
        )
    if short in extras.ESTIMATORS:
        extras.required_packages(modules[short])
    return getattr(import_module(modules[short]), short)


def _from_name(settings: Scikit, kind: str) -> Any:
    named = _class_named(str(settings.estimator_), kind)
    arguments = inspect.signature(named).parameters
    inner = arguments.get("estimator") or arguments.get("estimators")
    if inner and (inner.default is not None or named.__name__ == "SelfTrainingClassifier"):
        raise UserError(
            f"{settings.title} wraps other estimators. Build it in a function in custom/, "
            "and name that with `function`."
        )
    for key in settings.options.keys() & SET_BY_BAKEOFF:
        raise UserError(f"options.{key} comes from the top-level key {SET_BY_BAKEOFF[key]}.")
    _refuse_unknown_options(settings, _options_of(named()))
    return named(**settings.options)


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


def _from_function(settings: Scikit, kind: str) -> Any:
    try:
        function = custom_function(settings.title)
        _check_arguments(settings, inspect.signature(function))
        model = function(**settings.options)
    except ModuleNotFoundError as error:
        if error.name in extras.ESTIMATORS.values():
            extras.required_packages(str(error.name))
        raise UserError(f"{settings.title} cannot run: {error}.") from None
    found = get_tags(model).estimator_type if isinstance(model, BaseEstimator) else None
    if found != kind:
        raise UserError(
            f"{settings.title} must return an unfitted {kind}, or a Pipeline that ends in "
            f"one; it returned {type(model).__name__}. {OTHER_TASK.get(str(found), '')}".rstrip()
        )
    return clone(model)  # The function may return the same object each time.


def _check_arguments(settings: Scikit, signature: inspect.Signature) -> None:
    if all(one.kind != one.VAR_KEYWORD for one in signature.parameters.values()):
        _refuse_unknown_options(settings, signature.parameters)
    try:
        signature.bind(**settings.options)
    except TypeError as error:
        raise UserError(f"{settings.title} is called with its options alone: {error}.") from None
