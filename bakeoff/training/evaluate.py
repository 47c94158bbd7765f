"""Score a variant through the code that is stored with it, exactly as it will be served."""

import statistics
import timeit
from functools import partial
from typing import cast

import numpy as np

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import mark_generated, write_typed
from bakeoff.data.dataset import Dataset, load_dataset
from bakeoff.data.split import load_split
from bakeoff.data.units import independent_units
from bakeoff.estimators.base import EXPORT_TOLERANCE
from bakeoff.serving.cells import Array
from bakeoff.serving.class_output import ClassOutput
from bakeoff.serving.loading import load_model
from bakeoff.serving.model import Model
from bakeoff.serving.schema import Rows
from bakeoff.statistics.metric import AnyPredictions, Predictions, Scores
from bakeoff.statistics.ranking import score_with_interval
from bakeoff.tasks.classification.decision import HAVE_A_RULE
from bakeoff.tasks.classification.scores import confusion_matrix
from bakeoff.tasks.goal import Goal
from bakeoff.tasks.table import task_of
from bakeoff.training.embedding import use_cache
from bakeoff.training.results import (
    Confusion,
    Evaluation,
    Metrics,
    load_trained,
    load_training,
    save_evaluation,
    save_row_seconds,
)

TIMED_ROWS = 15


def evaluate_variant(name: str, confidence: float) -> bool:
    """Write reports/variants/NAME. False if the variant failed in training."""
    folder, training = layout.VARIANT_REPORTS / name, load_training(name)
    mark_generated(folder)
    if training.status == "failed":
        write_typed(folder / "metrics.json", Metrics("failed", training.cause))
        return False
    dataset, split = load_dataset(), load_split()
    model = load_model(layout.MODELS / name, training.threads)
    trained = load_trained(layout.MODELS / name)
    timed = trained.rows[: TIMED_ROWS // 3 if model.embedders else TIMED_ROWS]
    save_row_seconds(name, _seconds_a_row(model, dataset.rows.take(timed)))
    use_cache(model, dataset.rows.take(split.test))
    exported = model.score(dataset.rows.take(trained.rows))[:, : trained.outputs.shape[1]]
    _check_export(name, float(np.abs(exported - trained.outputs).max()) / model.output.spread)
    task, output = task_of(dataset.schema), model.output

    def as_served(rows: Array) -> AnyPredictions:
        outputs = score_as_served(model, dataset, dataset.rows.take(rows))
        return task.predicted(output, outputs, dataset.targets[rows])

    validation = [
        task.predictions(dataset.targets[split.held_out], *pair, output)
        for pair in zip(trained.predicted, trained.held_out, strict=True)
    ]
    is_plain = not (
        model.schema.is_regression or cast("ClassOutput", output).floor or training.weights
    )
    # Otherwise these rows trained the exported model, or chose its calibration, weights or rule.
    if len(split.folds) == 1 and is_plain and training.goal.metric_name not in HAVE_A_RULE:
        validation[0] = as_served(split.held_out)
    evaluation = Evaluation(validation, as_served(split.test))
    save_evaluation(name, evaluation)
    goal, one_fold = training.goal, np.zeros(len(split.test), np.intp)
    scores = [
        _scores(seeds, folds, goal, confidence, independent_units(dataset, rows))
        for rows, seeds, folds in (
            (split.held_out, validation, split.held_out_folds),
            (split.test, [evaluation.test], one_fold),
        )
    ]
    write_typed(folder / "metrics.json", Metrics("ok", None, *scores))
    parts = validation[0], evaluation.test
    if matrices := [confusion_matrix(own) for own in parts if isinstance(own, Predictions)]:
        confusion = Confusion(model.schema.classes, *matrices)
        write_typed(folder / "confusion.json", confusion, compact=True)
    return True


def _scores(
    seeds: list[AnyPredictions], folds: Array, goal: Goal, confidence: float, units: Array | None
) -> Scores:
    """Means over the seeds. The project's metric has the leaderboard's score and interval."""
    task = task_of(goal.metric)
    each = [task.summarize(predictions, goal) for predictions in seeds]
    scores = {key: _mean([own[key] for own in each]) for key in each[0]}
    for metric in {own.name: own for own in (*task.with_interval, goal.metric)}.values():
        keys = metric.name, f"{metric.name}_low", f"{metric.name}_high"
        scores |= zip(
            keys, score_with_interval(metric, seeds, folds, confidence, units), strict=True
        )
    return scores


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.mean(known) if len(known) == len(values) else None


def score_as_served(model: Model, dataset: Dataset, rows: Rows) -> Array:
    """Image files pass through the model's own change of polarity and range, as in `predict`."""
    if not (dataset.schema.image_files and model.schema.image and len(rows)):
        return model.score(rows)
    parts = []
    for batch in map(rows.take, rows.batches()):
        stack = batch.numbers.reshape(-1, *model.schema.image)
        parts.append(model.score(model.from_pictures(stack, batch.originals, lambda _: None)))
    return np.concatenate(parts)


def _seconds_a_row(model: Model, rows: Rows) -> float:
    calls = (partial(model.score, rows.take(slice(at, at + 1))) for at in range(len(rows)))
    return statistics.median(timeit.timeit(call, number=1) for call in calls)


def _check_export(name: str, difference: float) -> None:
    if not difference <= EXPORT_TOLERANCE:
        raise UserError(
            f"The exported model of {name} does not predict as the trained one did: outputs "
            f"differ by up to {difference:.2g}. A custom network may use a layer that ONNX cannot "
            "express, or one that stays random outside training."
        )
