"""What a project asks of its models: the metric, the class looked for, and mistakes' costs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bakeoff.config.errors import UserError, did_you_mean, listed
from bakeoff.serving.cells import Array
from bakeoff.serving.columns.category import level_key
from bakeoff.statistics.metric import Integers, Metric
from bakeoff.tasks.classification.metrics import class_metrics
from bakeoff.tasks.regression.metrics import NUMERIC_METRICS

ClassName = str | bool  # YAML reads `true` as a boolean.
NEED_A_POSITIVE = ("f1", "average_precision")


@dataclass(frozen=True)
class Goal:
    metric_name: str = "accuracy"
    positive: int | None = None  # Its position. None unless there are two classes.
    costs: list[list[float]] | None = None  # By actual class, then predicted.

    @property
    def metric(self) -> Metric:
        metrics = class_metrics(1 if self.positive is None else self.positive, self.costs)
        metrics += NUMERIC_METRICS
        return next(metric for metric in metrics if metric.name == self.metric_name)


@dataclass(frozen=True)
class OutputContext:
    """What fitting a model's `Output` needs, besides the held-out rows."""

    goal: Goal
    classes: list[str]
    trained: Array  # The targets of the training rows.
    calibrate: bool | None
    threshold: float | None
    prior_shift: Array  # By class: the log of its weighted share in training over its real share.


def settle_goal(
    metric: str,
    positive: ClassName | None,
    costs: Mapping[ClassName, Mapping[ClassName, float]],
    classes: Sequence[str],
    sizes: Integers,
) -> Goal:
    """From the keys of params.yaml, and the number of training rows in each class."""
    if len(classes) != 2 and (positive is not None or metric in NEED_A_POSITIVE):
        key = "data.positive" if positive is not None else f"metric: {metric}"
        raise UserError(
            f"{key} needs two classes, and the data has {listed(classes)}. "
            "With more, use `metric: macro_f1`, `balanced_accuracy` or `cost`."
        )
    position = None
    if positive is not None:
        position = _position(positive, classes, "data.positive")
    elif len(classes) == 2:
        position = int(sizes[1] <= sizes[0])
    return Goal(metric, position, _cost_matrix(costs, classes) if costs else None)


def _cost_matrix(
    costs: Mapping[ClassName, Mapping[ClassName, float]], classes: Sequence[str]
) -> list[list[float]]:
    matrix = 1 - np.eye(len(classes))
    for actual, row in costs.items():
        at = _position(actual, classes, "costs")
        for predicted, cost in row.items():
            matrix[at, _position(predicted, classes, f"costs.{actual}")] = cost
        if matrix[at].min() < matrix[at, at]:
            raise UserError(
                f"costs.{actual}: predicting {classes[matrix[at].argmin()]!r} costs "
                "less than being right. Write {ACTUAL: {PREDICTED: COST}}; a mistake that is not "
                "listed costs 1."
            )
    if (matrix == matrix.diagonal()[:, None]).all():
        raise UserError("costs: no mistake costs more than being right.")
    return [row.tolist() for row in matrix]


def _position(name: ClassName, classes: Sequence[str], key: str) -> int:
    text = str(name)
    alike = [own for own in classes if level_key(own) == level_key(text)]
    if text not in classes and len(alike) != 1:
        raise UserError(f"{key}: there is no class {text!r}. {did_you_mean(text, classes)}")
    return classes.index(text if text in classes else alike[0])
