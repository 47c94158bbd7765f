"""Compare classifiers fairly, and promote the better one."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from os import PathLike

    from bakeoff.inference.runtime import Model


def load(source: "str | PathLike[str]" = ".", variant: str | None = None) -> "Model":
    """A model with `predict`, `predict_proba` and `classes`.

    load()                  # the champion of the project in this folder
    load("cnn")             # one of its variants
    load("project", "cnn")  # a variant, or without one the champion, of another project
    load("models/cnn")      # a model's folder
    """
    # By name, so that this file adds nothing to any stage's imports, or to its code digest.
    model: Model = import_module("bakeoff.commands.prediction.finding").find_model(source, variant)
    return model
