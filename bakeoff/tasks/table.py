"""The tasks, and what the pipeline asks of each."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bakeoff.serving.cells import Array
from bakeoff.serving.model import Output
from bakeoff.serving.schema import Schema
from bakeoff.statistics.metric import (
    AnyPredictions,
    Metric,
    NumericPredictions,
    Predictions,
    Scores,
)
from bakeoff.tasks.classification import blending, calibration
from bakeoff.tasks.classification import scores as class_scores
from bakeoff.tasks.classification.metrics import ACCURACY, class_metrics
from bakeoff.tasks.goal import Goal, OutputContext
from bakeoff.tasks.regression import fitting, quantiles
from bakeoff.tasks.regression import scores as numeric_scores
from bakeoff.tasks.regression.metrics import NUMERIC_METRICS


@dataclass(frozen=True)
class Task:
    metrics: Sequence[Metric]  # The first is the default.
    with_interval: Sequence[Metric]  # In metrics.json, besides the project's own.
    # From each row's target to the stratum whose share a split keeps.
    strata: Callable[[Array], Array]
    # What turns raw output into the served columns, from that output on held-out rows.
    fit_output: Callable[[OutputContext, Array, Array], Output]
    # Weights that sum to one, from several models' held-out output, and the targets.
    best_mix: Callable[[Array, Array, Goal], Array]
    # From the targets, what was predicted, the calibrated output, and the `Output` that gave it.
    predictions: Callable[[Array, Array, Array, Any], AnyPredictions]
    summarize: Callable[[Any, Goal], Scores]
    # From outputs by probe and row, their targets and training's: skills, and the rows' weights.
    skill: Callable[[Array, Array, Array], tuple[Array, Array]]
    # Why the gate must hold a challenger that wins on the metric, if it must.
    objection: Callable[[Metric, Any, Any, Sequence[str], float, Array | None], str | None] = (
        lambda *_: None
    )
    # From several models' held-out output and the targets: see `postprocessing.clipped_to_median`.
    max_deviation: Callable[[Array, Array], float] = lambda *_: math.inf

    def predicted(self, output: Output, outputs: Array, targets: Array) -> AnyPredictions:
        return self.predictions(targets, output.decide(outputs), outputs, output)


TASKS = {
    "classification": Task(
        class_metrics(),
        [ACCURACY],
        np.asarray,
        calibration.fit_output,
        blending.likeliest_mix,
        lambda labels, chosen, outputs, output: Predictions(labels, chosen, outputs, output.floor),
        class_scores.summarize,
        class_scores.skill,
        class_scores.recall_fall,
    ),
    "regression": Task(
        NUMERIC_METRICS,
        NUMERIC_METRICS,
        quantiles.strata,
        fitting.fit_output,
        fitting.best_mix,
        lambda targets, values, outputs, _: NumericPredictions(targets, values, outputs[:, 1:]),
        numeric_scores.summarize,
        numeric_scores.skill,
        max_deviation=fitting.max_deviation,
    ),
}
# For names, titles and directions. To score, take `Goal.metric`, which knows the project's costs.
METRICS = {metric.name: metric for task in TASKS.values() for metric in task.metrics}
TASK_OF_METRIC = {metric.name: name for name, task in TASKS.items() for metric in task.metrics}


def task_of(subject: Schema | Metric) -> Task:
    return TASKS[TASK_OF_METRIC[subject.name] if isinstance(subject, Metric) else subject.task]
