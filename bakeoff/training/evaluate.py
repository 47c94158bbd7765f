"""Score a variant through the code that is stored with it, exactly as it will be served."""

import numpy as np

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import mark_generated, write_typed
from bakeoff.data.dataset import Dataset, load_dataset
from bakeoff.data.split import load_split
from bakeoff.data.units import independent_units
from bakeoff.estimators.base import EXPORT_TOLERANCE
from bakeoff.serving.cells import Array
from bakeoff.serving.loading import load_model
from bakeoff.serving.model import Model
from bakeoff.serving.schema import Rows
from bakeoff.statistics.metric import Predictions
from bakeoff.tasks.classification.scores import confusion_matrix
from bakeoff.tasks.table import task_of
from bakeoff.training.results import Confusion, Evaluation, Metrics, load_training, save_evaluation


def evaluate_variant(name: str) -> bool:
    """Write reports/variants/NAME. False if the variant failed in training."""
    folder, training = layout.VARIANT_REPORTS / name, load_training(name)
    mark_generated(folder)
    if training.status == "failed":
        write_typed(folder / "metrics.json", Metrics("failed", training.cause))
        return False
    dataset, split = load_dataset(), load_split()
    model = load_model(layout.MODELS / name, training.threads)
    with np.load(layout.MODELS / name / "predictions.npz") as trained:
        exported = model.score(dataset.rows.take(trained["rows"]))
        _check_export(name, exported, trained["probabilities"])
        held_out = list(trained["held_out"])
    if len(split.folds) == 1:  # Otherwise the exported model has trained on these rows.
        held_out[0] = score_as_served(model, dataset, dataset.rows.take(split.held_out))

    def decided(rows: Array, probabilities: Array) -> Predictions:
        predicted = model.output.decide(probabilities)
        return Predictions(dataset.labels[rows], predicted, probabilities, model.output.floor)

    evaluation = Evaluation(
        validation=[decided(split.held_out, probabilities) for probabilities in held_out],
        test=decided(split.test, score_as_served(model, dataset, dataset.rows.take(split.test))),
    )
    save_evaluation(name, evaluation)
    parts = (split.held_out, evaluation.validation[0]), (split.test, evaluation.test)
    summarize = task_of(dataset.schema).summarize
    scores = [summarize(part, independent_units(dataset, rows)) for rows, part in parts]
    write_typed(folder / "metrics.json", Metrics("ok", None, *scores))
    confusion = Confusion(model.schema.classes, *(confusion_matrix(part) for _, part in parts))
    write_typed(folder / "confusion.json", confusion, compact=True)
    return True


def score_as_served(model: Model, dataset: Dataset, rows: Rows) -> Array:
    """Image files pass through the model's own change of polarity and range, as in `predict`."""
    if not (dataset.schema.image_files and model.schema.image and len(rows)):
        return model.score(rows)
    stacks = (rows.numbers[batch].reshape(-1, *model.schema.image) for batch in rows.batches())
    return np.concatenate(
        [model.score(model.from_pictures(stack, lambda _: None)) for stack in stacks]
    )


def _check_export(name: str, exported: Array, trained: Array) -> None:
    difference = np.abs(exported - trained).max()
    if not difference <= EXPORT_TOLERANCE:
        raise UserError(
            f"The exported model of {name} does not predict as the trained one did: probabilities "
            f"differ by up to {difference:.2g}. A custom network may use a layer that ONNX cannot "
            "express, or one that stays random outside training."
        )
