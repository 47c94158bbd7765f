"""The weights of a blend: those whose mix of held-out probabilities has the least log loss."""

import numpy as np

from bakeoff.statistics.metric import Floats, Integers
from bakeoff.tasks.classification.metrics import LEAST_PROBABILITY
from bakeoff.tasks.goal import Goal

PSEUDO_ROWS = 2  # A Dirichlet prior: with few rows, the weights stay nearly even.


def likeliest_mix(sources: Floats, labels: Integers, goal: Goal) -> Floats:
    """By Newton's method, which the pseudo-rows keep inside the simplex.

    `sources` holds probabilities by variant, row and class.
    """
    likelihoods = sources[:, np.arange(len(labels)), labels].astype(float) + LEAST_PROBABILITY
    count, rows = likelihoods.shape
    weights = np.full(count, 1 / count)
    for _ in range(50):
        shares = likelihoods / np.einsum("s,sr->r", weights, likelihoods)
        # With this last term, the best weights sum to one by themselves.
        slope = shares.sum(axis=1) + PSEUDO_ROWS / weights - (rows + PSEUDO_ROWS * count)
        curvature = np.einsum("sr,tr->st", shares, shares) + np.diag(PSEUDO_ROWS / weights**2)
        step = np.linalg.solve(curvature, slope)
        weights = weights + step / max(1, np.max(-step / weights) / 0.9)
        if np.abs(step).max() < 1e-4:
            break
    return np.asarray(weights / weights.sum())
