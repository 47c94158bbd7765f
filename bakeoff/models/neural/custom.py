"""The user's own network, from a function in custom/."""

import importlib
import sys
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.config import layout
from bakeoff.config.errors import UserError, did_you_mean
from bakeoff.config.variants import Custom
from bakeoff.models.neural.backend import keras


def apply_custom(features: Any, settings: Custom, classes: int) -> Any:
    """The logits of the user's network, whether it ends in logits or in probabilities."""
    shape = tuple(features.shape[1:])
    network = _function(settings.function)(shape, classes, **settings.options)
    if not isinstance(network, keras.Model):
        raise UserError(
            f"{settings.function} must return a keras.Model; it returned {type(network).__name__}."
        )
    scores = network(features)
    if tuple(scores.shape[1:]) not in [(classes,), (1,) if classes == 2 else None]:
        raise UserError(
            f"{settings.function} must give one score for each of {classes} classes; "
            f"its output has shape {tuple(scores.shape)}."
        )
    probes = np.random.default_rng(0).normal(0, 30, (64, *shape)).astype(np.float32)
    answers = np.asarray(network(probes))
    if scores.shape[1] == 1:
        ending = getattr(network.layers[-1], "activation", None)
        if ending is keras.activations.sigmoid:
            return _log(scores) - _log(1 - scores)
    elif answers.min() >= 0 and np.allclose(answers.sum(axis=1), 1, atol=1e-3):
        return _log(scores)
    return scores


def _log(probabilities: Any) -> Any:
    return keras.ops.log(keras.ops.maximum(probabilities, 1e-30))


def _function(name: str) -> Any:
    file, _, function = name.partition(".")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    module = importlib.import_module(f"{layout.CUSTOM}.{file}")
    known = [its for its, value in vars(module).items() if callable(value)]
    if function not in known:
        raise UserError(
            f"{layout.CUSTOM / file}.py has no function {function!r}. "
            f"{did_you_mean(function, known)}"
        )
    return getattr(module, function)
