"""Confidence bounds for a mean, which hold for rare and lopsided outcomes too.

A bootstrap or t-test believes that what the sample does not show cannot happen. Here one more
unit (a row, or a group) with the worst possible value joins the sample, and the bound is a quantile
of the Bayesian bootstrap of that. This is Gaffke's bound. For right-or-wrong values it is
Clopper-Pearson's, and for their paired differences it excludes zero when the exact McNemar test
does. A saddlepoint formula gives the quantile, so nothing is drawn at random.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from bakeoff.statistics.answers import Floats, Integers
from bakeoff.statistics.terms import Terms


@dataclass(frozen=True)
class Sample:
    """Independent units: `counts` of them have each weight and each pull on the mean."""

    mean: float
    pulls: Floats
    weights: Floats
    counts: Floats
    unseen_weight: float
    unseen_down: float
    unseen_up: float

    @property
    def variance(self) -> float:
        return float(self.counts @ self.pulls**2)

    def negated(self) -> "Sample":
        unseen = self.unseen_weight, self.unseen_up, self.unseen_down
        return Sample(-self.mean, -self.pulls, self.weights, self.counts, *unseen)


def unit_numbers(groups: Integers | None, rows: int) -> Integers:
    """For each row, the number of its independent unit, counted from zero."""
    return np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]


def sample_of(terms: Terms, labels: Integers, units: Integers) -> Sample:
    mean = terms.mean
    row_pulls = terms.weights * (terms.values - mean)
    pulls, weights = np.bincount(units, row_pulls), np.bincount(units, terms.weights)
    # The unseen unit is a typical one of the class whose units weigh most.
    unseen = np.max(np.bincount(labels, weights[units]) / np.maximum(np.bincount(labels), 1))
    down = max(unseen * (mean - terms.worst), -row_pulls.min())
    up = max(unseen * (terms.best - mean), row_pulls.max())
    # Pooling units within a few percent of each other makes the cost independent of their number.
    size = np.rint(16 * np.log(np.maximum(np.abs(pulls) / max(down, up), 1e-6)))
    keys = (np.rint(8 * np.log(weights)) * 4096 + size) * 2 + (pulls > 0)
    pools = np.unique(keys, return_inverse=True)[1]
    counts = np.bincount(pools).astype(float)
    pulls, weights = np.bincount(pools, pulls) / counts, np.bincount(pools, weights) / counts
    return Sample(mean, pulls, weights, counts, float(unseen), float(down), float(up))


def lower_bound(sample: Sample, error: float) -> float:
    """The true mean is below this in at most a share `error` of samples."""
    pulls = np.append(sample.pulls, -sample.unseen_down)
    weights = np.append(sample.weights, sample.unseen_weight)
    counts = np.append(sample.counts, 1)
    farthest = float(np.max(-pulls / weights))
    if farthest < 1e-12:
        return sample.mean
    wanted = -float(ndtri(error))

    def shortfall(distance: float) -> tuple[float, float]:
        deviate, slope = _normal_deviate(pulls + distance * weights, weights, counts)
        return deviate - wanted, slope

    guess = sample.unseen_down + wanted * math.sqrt(counts @ pulls**2)
    return sample.mean - _root(shortfall, 0, farthest, guess)


def upper_bound(sample: Sample, error: float) -> float:
    return 0.0 - lower_bound(sample.negated(), error)


def growth_to_settle(sample: Sample, threshold: float, error: float) -> float:
    """How many times more units would put the mean clear of `threshold`, four times in five."""
    gap = abs(sample.mean - threshold)
    unseen = sample.unseen_down if sample.mean > threshold else sample.unseen_up
    deviate = float(ndtri(0.8) - ndtri(error))
    # Solves gap = unseen / g + deviate * sqrt(variance / g + (unseen / g)^2) for g.
    half = gap * unseen + deviate**2 * sample.variance / 2
    return (half + math.sqrt(half**2 + (gap * unseen) ** 2 * (deviate**2 - 1))) / gap**2


def _normal_deviate(sizes: Floats, weights: Floats, counts: Floats) -> tuple[float, float]:
    """How surely a sum of exponential variables times `sizes` is positive, as a z-score.

    Barndorff-Nielsen's r*, and roughly its slope as `sizes` grows by `weights`.
    """
    total, square = float(counts @ sizes), float(counts @ sizes**2)
    if total <= 1e-4 * math.sqrt(square):
        return -math.inf, 1.0
    if sizes.min() >= 0:
        return math.inf, 1.0

    def tilted_mean(tilt: float) -> tuple[float, float]:
        tilted = sizes / (1 + tilt * sizes)
        return -float(counts @ tilted), float(counts @ tilted**2)

    tilt = _root(tilted_mean, 0, -1 / float(sizes.min()), total / square)
    root = math.sqrt(2 * counts @ np.log1p(tilt * sizes))
    wald = tilt * math.sqrt(tilted_mean(tilt)[1])
    slope = tilt * float(counts @ (weights / (1 + tilt * sizes))) / root
    return root + math.log(wald / root) / root, slope


def _root(
    rising: Callable[[float], tuple[float, float]], low: float, high: float, guess: float
) -> float:
    """Newton's method inside a bracket; importing scipy.optimize would cost more than the test."""
    for _ in range(60):
        if not low < guess < high:
            guess = (low + high) / 2
        value, slope = rising(guess)
        if abs(value / slope) <= 1e-6 * guess:
            return guess
        low, high = (guess, high) if value < 0 else (low, guess)
        guess -= value / slope
    return (low + high) / 2
