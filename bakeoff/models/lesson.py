"""What a learner is given, and what it can do. Keras and scikit-learn models both fit this."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from bakeoff.config.variants import SingleModel
from bakeoff.data.dataset import Dataset
from bakeoff.data.splitting import hold_out
from bakeoff.inference.runtime import Array, Rows, State, encode

if TYPE_CHECKING:
    from onnx import ModelProto

Point = dict[str, float]
CURVE_ROWS = {"": 2_000, "validation_": 10_000}


class Diverged(Exception):
    """Training blew up. The variant is marked as failed, and the others go on."""


@dataclass(frozen=True)
class Lesson:
    """One fit of one model."""

    dataset: Dataset
    state: State
    train: Array
    validation: Array  # Only ever watched: nothing is fitted or stopped on these rows.
    seed: int
    watch: Callable[[Point], None] | None = None  # Gets each point of the learning curves.
    progress: Callable[[float], None] = lambda share: None

    def encode(self, rows: Rows, form: str) -> Array:
        """The runtime's encoding, a batch at a time to bound its float64 scratch space."""
        schema = self.dataset.schema
        first = encode(schema, self.state, rows.take(slice(1)), form)
        if first.dtype == np.uint8:
            return rows.numbers
        encoded = np.empty((len(rows), first.shape[1]), np.float32)
        for batch in rows.batches():
            encoded[batch] = encode(schema, self.state, rows.take(batch), form)
        return encoded

    def training_rows(self, settings: SingleModel) -> Array:
        if settings.rows_per_class is None:
            return self.train
        labels = self.dataset.labels[self.train]
        firsts = [np.flatnonzero(labels == its)[: settings.rows_per_class] for its in set(labels)]
        return self.train[np.sort(np.concatenate(firsts))]

    def stopping_slice(self, rows: Array) -> tuple[Array, Array]:
        """The rows to fit, and a tenth of them to stop on."""
        return hold_out(self.dataset, rows, 0.1, self.seed)

    def class_weights(self, settings: SingleModel, rows: Array) -> Array:
        classes = self.dataset.schema.classes
        if settings.class_weight == "balanced":
            counts = np.bincount(self.dataset.labels[rows], minlength=len(classes))
            return np.asarray(len(rows) / np.count_nonzero(counts) / np.maximum(counts, 1))
        return np.array([(settings.class_weight or {}).get(name, 1.0) for name in classes])

    def curve_rows(self, train: Array) -> dict[str, Array]:
        """The rows behind each learning curve, by the prefix of its name."""
        parts = {"": train, "validation_": self.validation}
        return {prefix: rows[: CURVE_ROWS[prefix]] for prefix, rows in parts.items()}


def curve_point(
    prefix: str, probabilities: Array, labels: Array, class_weights: Array | None = None
) -> Point:
    true = probabilities[np.arange(len(labels)), labels].astype(np.float64)
    weights = None if class_weights is None else class_weights[labels]
    return {
        f"{prefix}loss": round(
            float(np.average(-np.log(np.maximum(true, 1e-15)), weights=weights)), 6
        ),
        f"{prefix}accuracy": round(float(np.mean(probabilities.argmax(axis=1) == labels)), 6),
    }


class Learner(Protocol):
    """Fits one model again and again, each time from scratch, and answers for the latest fit."""

    def fit(self, lesson: Lesson) -> None: ...

    def predict(self, rows: Rows) -> Array: ...

    def layers(self) -> list[dict[str, Any]]: ...

    def export(self, keras_path: Path) -> "ModelProto":
        """A graph from one of the runtime's input forms to probabilities."""
