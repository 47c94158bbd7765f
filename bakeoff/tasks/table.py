"""The tasks, and what the pipeline asks of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bakeoff.serving.cells import Array
from bakeoff.serving.class_output import ClassOutput
from bakeoff.serving.schema import Schema
from bakeoff.statistics.metric import Metric, Predictions, Scores
from bakeoff.tasks.classification.blending import blend_weights
from bakeoff.tasks.classification.calibration import fit_output
from bakeoff.tasks.classification.goal import Goal
from bakeoff.tasks.classification.metrics import class_metrics
from bakeoff.tasks.classification.scores import curve_point, recall_fall, summarize


@dataclass(frozen=True)
class Task:
    metrics: Sequence[Metric]
    # From each row's target to the stratum whose share a split keeps.
    strata: Callable[[Array], Array]
    # The loss, and whatever else the learning curves show, from raw output, targets and weights.
    curve_point: Callable[[Array, Array, Array | None], dict[str, float]]
    # Calibration, the decision rule and the output columns, as `serving.model.OUTPUTS` has them.
    fit_output: Callable[[ClassOutput, Goal, Array, Array, Array, Array, bool | None], ClassOutput]
    # From several variants' held-out output, and the targets.
    blend_weights: Callable[[Array, Array], Array]
    summarize: Callable[[Predictions, Goal, Array | None], Scores]
    # Why the gate must hold a challenger that wins on the metric, if it must.
    objection: Callable[
        [Metric, Predictions, Predictions, Sequence[str], float, Array | None], str | None
    ]


TASKS = {
    "classification": Task(
        class_metrics(), np.asarray, curve_point, fit_output, blend_weights, summarize, recall_fall
    ),
}
# For names, titles and directions. To score, take `Goal.metric`, which knows the project's costs.
METRICS = {metric.name: metric for task in TASKS.values() for metric in task.metrics}


def task_of(subject: Schema | Metric) -> Task:
    if isinstance(subject, Metric):
        return next(task for task in TASKS.values() if METRICS[subject.name] in task.metrics)
    return TASKS[subject.task]
