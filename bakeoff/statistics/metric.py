"""Predictions, and a metric as a weighted mean of one term a row, so that one test serves all."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bakeoff.statistics.amounts import amount_text

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Scores = dict[str, int | float | None]  # By their keys in metrics.json; None where undefined.


@dataclass(frozen=True)
class Predictions:
    """True and predicted class numbers [n], and probabilities [n, classes].

    `predicted` need not be the most probable class: a model may have a decision threshold.
    """

    labels: Integers
    predicted: Integers
    probabilities: Floats
    floor: float = 0.0  # The least probability that the model can give, on any row at all.

    def take(self, rows: NDArray[Any] | slice) -> "Predictions":
        """The predictions for some rows, given as indices, a mask or a slice."""
        return Predictions(
            self.labels[rows], self.predicted[rows], self.probabilities[rows], self.floor
        )

    @property
    def targets(self) -> Integers:
        return self.labels

    @property
    def strata(self) -> Integers:
        """The sets of rows that a metric may weigh differently."""
        return self.labels

    @property
    def outputs(self) -> Floats:
        return self.probabilities

    @property
    def correct(self) -> NDArray[np.bool_]:
        return np.asarray(self.labels == self.predicted)

    @property
    def class_sizes(self) -> Integers:
        return np.bincount(self.labels, minlength=self.probabilities.shape[1])

    def probability_of(self, classes: Integers) -> Floats:
        """Each row's probability for one class a row."""
        return self.probabilities[np.arange(len(classes)), classes].astype(np.float64)


@dataclass(frozen=True)
class NumericPredictions:
    """True and predicted values [n], and the ends of each prediction's interval [n, 2]."""

    targets: Floats
    predicted: Floats
    bounds: Floats  # It has no columns until the intervals are fitted.

    def take(self, rows: NDArray[Any] | slice) -> "NumericPredictions":
        return NumericPredictions(self.targets[rows], self.predicted[rows], self.bounds[rows])

    @property
    def strata(self) -> Integers:
        return np.zeros(len(self.targets), np.intp)

    @property
    def outputs(self) -> Floats:
        return np.column_stack([self.predicted, self.bounds])

    @property
    def residuals(self) -> Floats:
        return self.targets - self.predicted

    @property
    def low(self) -> Floats:
        return self.bounds[:, 0]

    @property
    def high(self) -> Floats:
        return self.bounds[:, 1]

    @property
    def covered(self) -> NDArray[np.bool_]:
        return (self.low <= self.targets) & (self.targets <= self.high)


AnyPredictions = Predictions | NumericPredictions


@dataclass(frozen=True)
class Terms:
    """`weights @ values` is the score, signed so that higher is better.

    The weights sum to one and depend on the labels alone, so two models' values can be subtracted.
    `worst` and `best` are the values that a row outside the sample could have. They may be
    infinite: see `bounds.sample_of`.
    """

    values: Floats
    weights: Floats
    worst: float
    best: float

    @classmethod
    def of_rows(cls, values: Floats, worst: float, best: float) -> "Terms":
        """For a plain mean."""
        return cls(values, np.full(len(values), 1 / len(values)), worst, best)

    @property
    def mean(self) -> float:
        return float(np.sum(self.weights * self.values))

    def minus(self, other: "Terms") -> "Terms":
        worst, best = self.worst - other.best, self.best - other.worst
        return Terms(self.values - other.values, self.weights, worst, best)


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    terms: Callable[[Any], Terms]  # From its task's kind of predictions.
    # Each row's gain over the best that a model can do without looking at the features.
    gains_over_baseline: Callable[["Metric", Any], Terms]
    baseline: str = "guessing blindly"
    higher_is_better: bool = True
    range: tuple[float, float] = (0.0, 1.0)
    in_percent: bool = False
    has_unit: bool = False  # The target's, so its scores may be of any size.
    needs_probabilities: bool = False
    is_share: bool = False  # Of the rows, so that an exact binomial interval applies.
    weighs_mistakes: bool = False  # It says how to trade one class's recall for another's.
    luck: float = 0.5  # The chance that an equal model wins on one unit.
    direct: Callable[[Any], float] | None = None  # The score, without the terms.

    def score(self, predictions: AnyPredictions) -> float:
        if self.direct:
            return self.direct(predictions)
        return self.as_score(self.terms(predictions).mean)

    def as_score(self, mean: float) -> float:
        """A mean of terms, with the metric's own sign and inside its range."""
        return self.clamp(self.merit(mean))

    def rounded(self, score: float) -> float:
        """So that equal scores stay equal, whatever the order of summation."""
        return float(f"{score:.12g}") if self.has_unit else round(score, 12)

    def text(self, value: float, like: float | None = None) -> str:
        """A score; or a difference or bound, with the score that it belongs to as `like`."""
        return amount_text(value, like) if self.has_unit else f"{value:.4f}"

    def shown(self, score: float, like: float | None = None) -> str:
        """As the leaderboard writes a score."""
        return f"{score:.2%}" if self.in_percent else self.text(score, like)

    def gain_text(self, gain: float, form: str = "+.3g") -> str:
        """With its sign, and never rounded to zero. `form` is for a metric without a unit."""
        return amount_text(gain, digits=3, signed=True) if self.has_unit else format(gain, form)

    def clamp(self, score: float) -> float:
        return min(max(self.range[0], score), self.range[1])

    def merit(self, score: float) -> float:
        """The score, signed so that higher is better."""
        return score if self.higher_is_better else -score

    @property
    def largest_difference(self) -> float:
        return self.range[1] - self.range[0]
