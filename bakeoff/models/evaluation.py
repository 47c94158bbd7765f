"""Score a variant through its stored runtime, exactly as it will be served."""

from typing import Any

import numpy as np

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import write_json
from bakeoff.data.dataset import Dataset, load_dataset
from bakeoff.data.split import load_split
from bakeoff.inference.runtime import Array, Model, Rows
from bakeoff.inference.stored import load_model
from bakeoff.models.results import Evaluation, load_training, save_evaluation
from bakeoff.statistics.answers import Answers
from bakeoff.statistics.confusion import class_statistics, confusion_counts, overall_statistics
from bakeoff.statistics.metrics import summarize

EXPORT_TOLERANCE = 2e-3


def evaluate_variant(name: str) -> bool:
    """Write reports/variants/NAME. False if the variant failed in training."""
    folder, training = layout.VARIANT_REPORTS / name, load_training(name)
    if training.status == "failed":
        write_json(folder / "metrics.json", {"status": "failed", "cause": training.cause})
        return False
    dataset, split = load_dataset(), load_split()
    model = load_model(layout.MODELS / name, training.threads)
    with np.load(layout.MODELS / name / "answers.npz") as trained:
        exported = model.score(dataset.rows.take(trained["rows"]))
        _check_export(name, exported, trained["probabilities"])
        held_out = list(trained["held_out"])
    if len(split.folds) == 1:  # Otherwise the exported model has trained on these rows.
        held_out[0] = score_as_served(model, dataset, dataset.rows.take(split.held_out))

    def answers(rows: Array, probabilities: Array) -> Answers:
        return Answers(dataset.labels[rows], model.decide(probabilities), probabilities)

    evaluation = Evaluation(
        validation=[answers(split.held_out, probabilities) for probabilities in held_out],
        test=answers(split.test, score_as_served(model, dataset, dataset.rows.take(split.test))),
    )
    save_evaluation(name, evaluation)
    metrics: dict[str, Any] = {"status": "ok"}
    confusion: dict[str, Any] = {"classes": model.classes}
    for part, rows, its in (
        ("validation", split.held_out, evaluation.validation[0]),
        ("test", split.test, evaluation.test),
    ):
        metrics[part] = summarize(its, dataset.groups_of(rows))
        counts = confusion_counts(its)
        confusion[part] = {
            "counts": counts.tolist(),
            "overall": overall_statistics(counts),
            "by_class": class_statistics(counts),
        }
    write_json(folder / "metrics.json", metrics)
    write_json(folder / "confusion.json", confusion, compact=True)
    return True


def score_as_served(model: Model, dataset: Dataset, rows: Rows) -> Array:
    """Image files pass through the model's own change of polarity and range, as in `predict`."""
    if not (dataset.schema.image_files and model.schema.image and len(rows)):
        return model.score(rows)
    stacks = (rows.numbers[batch].reshape(-1, *model.schema.image) for batch in rows.batches())
    return np.concatenate([model.score(model.from_pictures(its, lambda _: None)) for its in stacks])


def _check_export(name: str, exported: Array, trained: Array) -> None:
    gap = np.abs(exported - trained).max()
    if not gap <= EXPORT_TOLERANCE:
        raise UserError(
            f"The exported model of {name} does not answer as the trained one did: probabilities "
            f"differ by up to {gap:.2g}. A custom network may use a layer that ONNX cannot "
            "express, or one that stays random outside training."
        )
