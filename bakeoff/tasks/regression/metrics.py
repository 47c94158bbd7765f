"""The metrics that rank regressors, in the target's own unit."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bakeoff.statistics.metric import Floats, Metric, NumericPredictions, Terms


@dataclass(frozen=True)
class RootTerms(Terms):
    """RMSE is no mean over rows: a row's value is the tangent of the root at its squared error."""

    @property
    def squares(self) -> Floats:
        return self.mean * (2 * self.values - self.mean)

    def minus(self, other: Terms) -> Terms:
        """The test is then one of mean squared errors, and its mean the difference of roots."""
        assert isinstance(other, RootTerms)
        gains = (other.squares - self.squares) / (-(self.mean + other.mean) or 1)
        return replace(super().minus(other), values=gains)


def _squared_terms(predictions: NumericPredictions) -> Terms:
    squares = predictions.residuals**2
    root = math.sqrt(squares.mean())
    return RootTerms.of_rows(-(root + squares / (root or 1)) / 2, worst=-math.inf, best=-root / 2)


def _absolute_terms(predictions: NumericPredictions) -> Terms:
    return Terms.of_rows(-np.abs(predictions.residuals), worst=-math.inf, best=0)


def _over_constant(
    metric: Metric, predictions: NumericPredictions, centre: Callable[[Floats], object]
) -> Terms:
    """The best constant for these very rows, which no blind guess can beat."""
    guess = np.full(len(predictions.targets), centre(predictions.targets))
    return metric.terms(predictions).minus(metric.terms(replace(predictions, predicted=guess)))


RMSE = Metric(
    "rmse",
    "RMSE",
    _squared_terms,
    partial(_over_constant, centre=np.mean),
    baseline="always guessing the mean",
    higher_is_better=False,
    range=(0.0, math.inf),
    has_unit=True,
)
MAE = replace(
    RMSE,
    name="mae",
    title="MAE",
    terms=_absolute_terms,
    gains_over_baseline=partial(_over_constant, centre=np.median),
    baseline="always guessing the median",
)
NUMERIC_METRICS = (RMSE, MAE)
