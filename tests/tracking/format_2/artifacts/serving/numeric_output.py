"""The served part of regression: from a model's raw output to a prediction and its interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .cells import Array

NAMES = ("prediction", "low", "high")


@dataclass(frozen=True)
class NumericOutput:
    """A raw row holds a value in the target's unit, then the typical size of its error."""

    spread: float  # The standard deviation of the training targets.
    least: float | None = None  # Zero, if none of them was negative.
    offset: float = 0.0
    reach: Sequence[float] = (0.0, 0.0)  # To the interval's ends, in typical errors.

    def calibrate(self, raw: Array) -> Array:
        """The columns `NAMES`; or the first alone, for raw rows that lack an error's size."""
        values = raw[:, :1] + self.offset
        if raw.shape[1] > 1:
            values = np.hstack([values, self.clipped(values) + raw[:, 1:] * np.array(self.reach)])
        return self.clipped(values)

    def clipped(self, values: Array) -> Array:
        return values if self.least is None else np.maximum(values, self.least)

    def decide(self, outputs: Array) -> Array:
        return outputs[:, 0]

    def columns(self, outputs: Array, label_type: str) -> dict[str, Array]:
        """To a millionth of the spread: a model computes in float32, so more digits are noise."""
        decimals = self.decimals + 2
        return {name: outputs[:, at].round(decimals) + 0.0 for at, name in enumerate(NAMES)}

    @property
    def decimals(self) -> int:
        """Of an explanation's effects."""
        return 4 - math.floor(math.log10(self.spread))

    def explained(self, outputs: Array, label_type: str) -> tuple[Array, dict[str, Array]]:
        return np.zeros(len(outputs), np.intp), {}
