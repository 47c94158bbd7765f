"""What is chosen on a regressor's held-out predictions: a blend's weights, and an offset."""

import math
from dataclasses import replace

import numpy as np

from bakeoff.serving.numeric_output import NumericOutput
from bakeoff.statistics.metric import Floats
from bakeoff.tasks.goal import Goal, OutputContext

PSEUDO_ROWS = 5  # They pull the weights towards even ones.
REWEIGHTINGS = 8
MAX_DEVIATION = 2.0  # In RMSEs of the variants' median.


def fit_output(context: OutputContext, raw: Floats, targets: Floats) -> NumericOutput:
    trained = context.trained
    output = NumericOutput(float(trained.std()) or 1.0, 0.0 if trained.min() >= 0 else None)
    if context.goal.metric_name != "mae" or context.calibrate is False or not len(targets):
        return output
    # Most models learn the mean, and MAE asks for the median.
    return replace(output, offset=float(np.median(targets - raw[:, 0])))


def max_deviation(sources: Floats, targets: Floats) -> float:
    """How far a variant may stray from the median of three or more.

    One model may be far off on an outlier. Such rows are too rare for the weights to allow for.
    """
    if len(sources) < 3 or not len(targets):
        return math.inf
    return MAX_DEVIATION * math.sqrt(np.mean((targets - np.median(sources[..., 0], axis=0)) ** 2))


def best_mix(sources: Floats, targets: Floats, goal: Goal) -> Floats:
    """The weights, summing to one, with the least error. `sources` is [variant, row, 1]."""
    residuals = targets - sources[..., 0]
    residuals /= math.sqrt(np.mean(residuals**2, axis=1).min()) or 1
    weights = _least_squares(residuals)
    for _ in range(REWEIGHTINGS * (goal.metric_name == "mae")):
        sizes = np.abs(np.einsum("s,sr->r", weights, residuals))
        sizes = np.maximum(sizes, max(sizes.mean() / 20, 1e-9))
        weights = _least_squares(residuals / np.sqrt(sizes * sizes.mean()))
    return weights


def _least_squares(residuals: Floats) -> Floats:
    """The solution on the simplex, which is the non-negative solution rescaled to sum to one."""
    from scipy.optimize import nnls

    count, rows = residuals.shape
    products = (np.einsum("sr,tr->st", residuals, residuals) + PSEUDO_ROWS * np.eye(count)) / rows
    values, vectors = np.linalg.eigh(products)
    root = (vectors * np.sqrt(values.clip(0))).T
    weights = nnls(np.vstack([root, np.ones(count)]), np.append(np.zeros(count), 1))[0]
    return np.asarray(weights / weights.sum())
