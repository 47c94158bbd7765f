"""What `train` and `evaluate` leave on disk for the stages after them."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from bakeoff.config import layout
from bakeoff.config.files import read_json, write_json


@dataclass(frozen=True)
class Training:
    """models/NAME/training.json. A failed variant has this file alone."""

    status: Literal["ok", "failed"]
    cause: str | None = None
    # The digest of data, split, settings, code and libraries: every input but seed and threads.
    recipe: str = ""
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
