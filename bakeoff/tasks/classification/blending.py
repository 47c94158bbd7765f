"""The weights of a blend: those whose mix of held-out probabilities has the least log loss."""

import numpy as np

from bakeoff.statistics.metric import Floats, Integers
from bakeoff.tasks.classification.metrics import LEAST_PROBABILITY

LEAST_WEIGHT = 0.05  # A variant with less adds more to the model's size than to its skill.
IMAGINED_ROWS = 2  # For each variant, so that few rows leave the weights nearly even.


def blend_weights(sources: Floats, labels: Integers) -> Floats:
    """`sources` holds probabilities by variant, row and class. The weights sum to one."""
    likelihoods = sources[:, np.arange(len(labels)), labels].astype(float) + LEAST_PROBABILITY
    kept = np.arange(len(sources))
    while (found := _likeliest_mix(likelihoods[kept])).min() < min(LEAST_WEIGHT, 1 / len(kept)):
        kept = np.delete(kept, found.argmin())
    weights = np.zeros(len(sources))
    weights[kept] = found.round(3) / found.round(3).sum()
    return weights


def _likeliest_mix(likelihoods: Floats) -> Floats:
    """Newton's method, which the imagined rows keep inside the simplex."""
    count, rows = likelihoods.shape
    weights = np.full(count, 1 / count)
    for _ in range(50):
        shares = likelihoods / np.einsum("s,sr->r", weights, likelihoods)
        # With this last term, the best weights sum to one by themselves.
        slope = shares.sum(axis=1) + IMAGINED_ROWS / weights - (rows + IMAGINED_ROWS * count)
        curvature = np.einsum("sr,tr->st", shares, shares) + np.diag(IMAGINED_ROWS / weights**2)
        step = np.linalg.solve(curvature, slope)
        weights = weights + step / max(1, np.max(-step / weights) / 0.9)
        if np.abs(step).max() < 1e-4:
            break
    return np.asarray(weights / weights.sum())
