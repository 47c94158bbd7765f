"""The served part of classification: from a model's raw output to the columns that users read."""

import re
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .cells import Array

WHOLE = "0|-?[1-9][0-9]{0,17}"


@dataclass(frozen=True)
class ClassOutput:
    """Calibration makes the probabilities true. The decision rule sits on top of them."""

    spread: ClassVar[float] = 1.0  # The size of an output, by which a tolerance is scaled.
    decimals: ClassVar[int] = 4  # Of an explanation's effects.

    classes: list[str]
    temperature: float = 1.0
    threshold: float | None = None  # With two classes: from where the second is predicted.
    floor: float = 0.0  # No probability is less.
    offsets: list[float] | None = None  # Added to the logits, after the temperature.
    smoothing: float = 0.0  # Added to raw probabilities, for a model that gives zeros.
    positive: int | None = None  # With two classes: the position of the one that is looked for.
    # With more classes, the rule: a weight for each probability; or costs, by actual and predicted.
    weights: list[float] | None = None
    costs: list[list[float]] | None = None

    def calibrate(self, raw: Array) -> Array:
        if self.temperature != 1 or self.offsets or self.smoothing:
            raw = apply_temperature(raw + self.smoothing, self.temperature, self.offsets)
        if self.floor:
            raw = raw * (1 - len(self.classes) * self.floor) + self.floor
        return raw.astype(np.float32, copy=False)

    def decide(self, probabilities: Array) -> Array:
        """The position of each row's class."""
        if self.threshold is not None:
            return (probabilities[:, 1] >= self.threshold).astype(np.int64)
        if self.costs:
            return np.asarray(np.einsum("ra,ap->rp", probabilities, self.costs).argmin(axis=1))
        weighted = probabilities * self.weights if self.weights else probabilities
        return np.asarray(weighted.argmax(axis=1))

    @property
    def cut(self) -> float | None:
        """The probability of the positive class from which it is predicted."""
        if self.positive is None:
            return None
        second = 0.5 if self.threshold is None else self.threshold
        return second if self.positive else 1 - second

    def columns(self, probabilities: Array, label_type: str) -> dict[str, Array]:
        chosen = self.decide(probabilities)
        by_class = zip(self.classes, probabilities.T.copy(), strict=True)
        return {
            "prediction": typed_classes(self.classes, label_type)[chosen],
            "confidence": probabilities[np.arange(len(chosen)), chosen],
        } | {f"probability_{name}": column for name, column in by_class}

    def explained(self, probabilities: Array, label_type: str) -> tuple[Array, dict[str, Array]]:
        """The output that each row's reasons are about, and the column that names it."""
        towards = self.decide(probabilities)
        towards = towards if self.positive is None else np.full(len(towards), self.positive)
        return towards, {"explained_class": typed_classes(self.classes, label_type)[towards]}


def label_type_of(classes: list[str]) -> str:
    """The type that holds these classes and loses nothing. A leading zero shows text."""
    forms = {"bool": "(?i)true|false", "int": WHOLE, "float": rf"({WHOLE}|-0)(\.[0-9]+)?"}
    for name, form in forms.items():
        if all(re.fullmatch(form, text) for text in classes):
            return name if len(set(typed_classes(classes, name))) == len(classes) else "text"
    return "text"


def typed_classes(classes: list[str], label_type: str) -> Array:
    if label_type == "bool":
        return np.array([text.lower() == "true" for text in classes])
    types = {"text": object, "int": np.int64, "float": np.float64}
    return np.array(classes, object).astype(types[label_type])


def logits_of(probabilities: Array) -> Array:
    return np.asarray(np.log(np.maximum(probabilities, 1e-30)))


def apply_temperature(
    probabilities: Array, temperature: float, offsets: list[float] | None = None
) -> Array:
    logits = logits_of(probabilities) / temperature + np.array(offsets or 0, probabilities.dtype)
    return softmax(logits)


def softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
