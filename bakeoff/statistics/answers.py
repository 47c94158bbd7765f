"""What a model said about some labelled rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class Answers:
    """True and predicted class numbers [n], and probabilities [n, classes].

    `predicted` need not be the most probable class: a model may have a decision threshold.
    """

    labels: Integers
    predicted: Integers
    probabilities: Floats

    def take(self, rows: NDArray[Any] | slice) -> "Answers":
        """The answers for some rows, given as indices, a mask or a slice."""
        return Answers(self.labels[rows], self.predicted[rows], self.probabilities[rows])

    @property
    def correct(self) -> NDArray[np.bool_]:
        return np.asarray(self.labels == self.predicted)

    @property
    def class_sizes(self) -> Integers:
        return np.bincount(self.labels, minlength=self.probabilities.shape[1])

    def probability_of(self, classes: Integers) -> Floats:
        """Each row's probability for one class a row."""
        return self.probabilities[np.arange(len(classes)), classes].astype(np.float64)
