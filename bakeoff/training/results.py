"""The typed files that `train`, `evaluate` and `compare` leave for the stages after them."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Literal

import numpy as np

from bakeoff.config import layout
from bakeoff.config.files import (
    hash_file,
    mark_generated,
    read_json,
    read_typed,
    write_json,
    write_typed,
)
from bakeoff.estimators.base import Layer
from bakeoff.serving.cells import Array
from bakeoff.statistics.metric import AnyPredictions, NumericPredictions, Predictions, Scores
from bakeoff.statistics.ranking import Standing
from bakeoff.tasks.classification.scores import ConfusionMatrix
from bakeoff.tasks.goal import Goal


@dataclass(frozen=True)
class Training:
    """models/NAME/training.json. A failed variant has this file alone."""

    status: Literal["ok", "failed"]
    cause: str | None = None
    # The digest of data, split, settings, custom code and releases: all but seed and threads.
    recipe: str = ""
    threads: int = 1
    parameters: int = 0  # Trainable weights, or tree nodes.
    temperature: float = 1.0
    layers: list[Layer] = field(default_factory=list)
    # Each has epoch, loss, and accuracy or rmse; and these with validation_. Of the first fold.
    curves: list[dict[str, float]] = field(default_factory=list)
    # For images: held-out accuracy by the number of pixels moved, from "0" up.
    shifted: dict[str, float] = field(default_factory=dict)
    # For tables: what the metric loses on held-out rows by shuffling a column, largest first.
    importance: dict[str, float] = field(default_factory=dict)
    device: str = "CPU"  # Or such as "GPU (NVIDIA A10)", if that trained any member.
    support: str | None = None  # The column that carries nearly all of its skill, if one does.
    goal: Goal = field(default_factory=Goal)
    weights: dict[str, float] = field(default_factory=dict)  # A blend's, by variant.
    log_weight: float = 0.0  # For regression: of the fit that learned the target's logarithm.
    chosen: dict[str, str] = field(default_factory=dict)  # The settings that training chose.
    inputs: str = ""  # The digest by which a blend knows that this result is current.


def save_training(name: str, training: Training, parent: Path = layout.MODELS) -> None:
    mark_generated(parent / name)
    write_typed(parent / name / "training.json", training)


def load_training(name: str, parent: Path = layout.MODELS) -> Training:
    return read_typed(parent / name / "training.json", Training)


@dataclass(frozen=True)
class Trained:
    """models/NAME/predictions.npz. All outputs are calibrated."""

    rows: Array  # A few training rows, on which the export is checked against `outputs`.
    outputs: Array
    held_out: Array  # Outputs by repeat, over `Split.held_out`; see `cross_fitted`.
    predicted: Array  # Their classes or values.
    blendable: Array  # The same rows, calibrated as the exported model is.
    probed: Array  # See `Probes.run`.


def load_trained(folder: Path) -> Trained:
    with np.load(folder / "predictions.npz") as arrays:
        return Trained(**arrays)


def save_training_seconds(inputs: str, seconds: float) -> None:
    """By `Training.inputs`, and outside DVC's outputs, whose bytes hold no clock."""
    write_json(layout.TIMINGS / f"{inputs}.json", {"training_seconds": round(seconds, 3)})


def training_seconds(name: str) -> float | None:
    """Of the variant's present model, if it was trained on this machine."""
    if not (record := layout.MODELS / name / "training.json").is_file():
        return None
    path = layout.TIMINGS / f"{read_json(record).get('inputs')}.json"
    return float(read_json(path)["training_seconds"]) if path.is_file() else None


def save_row_seconds(name: str, seconds: float) -> None:
    write_json(_row_timing(name), {"row_seconds": float(f"{seconds:.3g}")})


def row_seconds(name: str) -> float | None:
    """What the model takes to score one row, if `evaluate` has timed it on this machine."""
    if not (layout.MODELS / name / "model.onnx").is_file() or not _row_timing(name).is_file():
        return None
    return float(read_json(_row_timing(name))["row_seconds"])


def _row_timing(name: str) -> Path:
    """By content, since DVC may bring an earlier model back from its cache."""
    return layout.TIMINGS / "rows" / f"{hash_file(layout.MODELS / name / 'model.onnx')[:32]}.json"


@dataclass(frozen=True)
class Metrics:
    """reports/variants/NAME/metrics.json."""

    status: Literal["ok", "failed"]
    cause: str | None = None
    validation: Scores = field(default_factory=dict)
    test: Scores = field(default_factory=dict)


def load_metrics(name: str) -> Metrics:
    return read_typed(layout.VARIANT_REPORTS / name / "metrics.json", Metrics)


@dataclass(frozen=True)
class Confusion:
    """reports/variants/NAME/confusion.json."""

    classes: list[str]
    validation: ConfusionMatrix
    test: ConfusionMatrix


def load_confusion(name: str) -> Confusion:
    return read_typed(layout.VARIANT_REPORTS / name / "confusion.json", Confusion)


@dataclass(frozen=True)
class Evaluation:
    """reports/variants/NAME/predictions.npz."""

    validation: list[AnyPredictions]  # One a repeat, each over `Split.held_out`.
    test: AnyPredictions


def save_evaluation(name: str, evaluation: Evaluation) -> None:
    folder = layout.VARIANT_REPORTS / name
    folder.mkdir(parents=True, exist_ok=True)
    parts = {f"validation_{repeat}": part for repeat, part in enumerate(evaluation.validation)}
    arrays = {
        f"{part}_{column}": values
        for part, predictions in (parts | {"test": evaluation.test}).items()
        for column, values in vars(predictions).items()
    }
    np.savez(folder / "predictions.npz", allow_pickle=False, **arrays)


def load_evaluation(name: str) -> Evaluation:
    with np.load(layout.VARIANT_REPORTS / name / "predictions.npz") as arrays:
        kind = Predictions if "test_labels" in arrays else NumericPredictions
        repeats = len(arrays) // len(fields(kind)) - 1
        *validation, test = (
            kind(*(arrays[f"{part}_{column.name}"][()] for column in fields(kind)))
            for part in (*(f"validation_{repeat}" for repeat in range(repeats)), "test")
        )
    return Evaluation(validation, test)


@dataclass(frozen=True)
class Ranked(Standing):
    test_score: float | None
    parameters: int
    bytes: int
    optimistic: bool  # It was tuned on the rows that rank it.
    status: Literal["ok"] = "ok"


@dataclass(frozen=True)
class Failed:
    name: str
    cause: str
    status: Literal["failed"] = "failed"
    tied_with_best: bool = False


@dataclass(frozen=True)
class Leaderboard:
    summary: str
    caveats: list[str]
    metric: str
    best: str
    confidence: float
    rows: int
    test_rows: int
    folds: int
    repeats: int
    beats_guessing: bool
    variants: list[Ranked | Failed]  # Best first.
    question: str | None = None  # For the user, about the leader. It quotes a column's name.
    baseline: float | None = None  # The blind guess's score on the same rows.

    @property
    def ranked(self) -> list[Ranked]:
        return [entry for entry in self.variants if isinstance(entry, Ranked)]

    @property
    def failed(self) -> list[Failed]:
        return [entry for entry in self.variants if isinstance(entry, Failed)]

    @property
    def ties(self) -> list[Ranked]:
        """The other variants that cannot be told from the leader."""
        return [entry for entry in self.ranked[1:] if entry.tied_with_best]


def load_leaderboard() -> Leaderboard:
    return read_typed(layout.LEADERBOARD, Leaderboard)
