"""What `train` and `evaluate` leave on disk for the stages after them."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np

from bakeoff.config import layout
from bakeoff.config.files import read_json, write_json
from bakeoff.statistics.answers import Answers

ANSWER_COLUMNS = ("labels", "predicted", "probabilities")


@dataclass(frozen=True)
class Training:
    """models/NAME/training.json. A failed variant has this file alone."""

    status: Literal["ok", "failed"]
    cause: str | None = None
    # The digest of data, split, settings, code and libraries: every input but seed and threads.
    recipe: str = ""
    threads: int = 1
    parameters: int = 0  # Trainable weights, or tree nodes.
    temperature: float = 1.0
    # Each has name, kind, shape (text) and parameters.
    layers: list[dict[str, Any]] = field(default_factory=list)
    # Each has epoch, loss, accuracy, validation_loss and validation_accuracy; of the first fold.
    curves: list[dict[str, float]] = field(default_factory=list)
    # For images: held-out accuracy by the number of pixels moved, from "0" up.
    shifted: dict[str, float] = field(default_factory=dict)
    # For tables: the held-out accuracy lost by shuffling a column, largest first.
    importance: dict[str, float] = field(default_factory=dict)


def save_training(name: str, training: Training) -> None:
    write_json(layout.MODELS / name / "training.json", asdict(training))


def load_training(name: str) -> Training:
    return Training(**read_json(layout.MODELS / name / "training.json"))


@dataclass(frozen=True)
class Evaluation:
    """reports/variants/NAME/predictions.npz."""

    validation: list[Answers]  # One a repeat, each over `Split.held_out`.
    test: Answers


def save_evaluation(name: str, evaluation: Evaluation) -> None:
    folder = layout.VARIANT_REPORTS / name
    folder.mkdir(parents=True, exist_ok=True)
    parts = {f"validation_{repeat}": its for repeat, its in enumerate(evaluation.validation)}
    arrays = {
        f"{part}_{column}": getattr(answers, column)
        for part, answers in (parts | {"test": evaluation.test}).items()
        for column in ANSWER_COLUMNS
    }
    np.savez(folder / "predictions.npz", allow_pickle=False, **arrays)


def load_evaluation(name: str) -> Evaluation:
    with np.load(layout.VARIANT_REPORTS / name / "predictions.npz") as arrays:
        repeats = len(arrays) // len(ANSWER_COLUMNS) - 1
        *validation, test = (
            Answers(*(arrays[f"{part}_{column}"] for column in ANSWER_COLUMNS))
            for part in (*(f"validation_{repeat}" for repeat in range(repeats)), "test")
        )
    return Evaluation(validation, test)
