"""What a run shows of its variant's mistakes and layers. None of it is a raw row."""

from dataclasses import astuple, dataclass, fields, replace
from typing import Any

import numpy as np

from bakeoff.estimators.base import Layer
from bakeoff.statistics.metric import NumericPredictions
from bakeoff.tasks.regression.scores import largest_misses
from bakeoff.training.results import Training, load_confusion, load_evaluation

MOST_MISSES = 10
PICTURE_KEYS = {"classification": "confusion matrix", "regression": "residuals"}


@dataclass(frozen=True)
class Artifacts:
    picture: str  # This and `files` are in reports/variants/NAME.
    files: list[str]
    tables: dict[str, Any]  # In the form that MLflow's UI shows and `load_table` reads.


def artifacts_of(name: str, training: Training) -> Artifacts:
    held_out = load_evaluation(name).validation[0]
    own = _of_values(held_out) if isinstance(held_out, NumericPredictions) else _of_classes(name)
    layers = {
        "columns": [field.name for field in fields(Layer)],
        "data": list(map(astuple, training.layers)),
    }
    return replace(own, tables=own.tables | {"layers.json": layers})


def _of_classes(name: str) -> Artifacts:
    confusion = load_confusion(name)
    classes, test = confusion.classes, confusion.test
    tables = {
        "per_class.json": {
            "columns": ["class", *test.by_class],
            "data": list(zip(classes, *test.by_class.values(), strict=True)),
        },
        "confusion_counts.json": {
            "columns": ["true class", *(f"predicted {label}" for label in classes)],
            "data": [[label, *row] for label, row in zip(classes, test.counts, strict=True)],
        },
    }
    return Artifacts("confusion.png", ["confusion.json"], tables)


def _of_values(held_out: NumericPredictions) -> Artifacts:
    """The misses name no file, row or feature, and are rounded: reports/index.html has the rest."""
    worst = held_out.take(largest_misses(held_out, MOST_MISSES))
    rows = np.column_stack([worst.targets, worst.outputs, worst.residuals]).tolist()
    misses = {
        "columns": ["actual", "prediction", "low", "high", "residual"],
        "data": [[_rounded(value, row[-1]) for value in row] for row in rows],
    }
    return Artifacts("residuals.png", [], {"largest_misses.json": misses})


def _rounded(value: float, miss: float) -> float:
    """To the third digit of the miss."""
    return round(value, 2 - int(np.floor(np.log10(abs(miss)))))
