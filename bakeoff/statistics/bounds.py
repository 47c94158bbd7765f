"""Confidence bounds for a mean, which hold for rare and lopsided outcomes too.

A bootstrap or t-test believes that what the sample does not show cannot happen. Here one more
unit (a row, or a group) with the worst possible value joins the sample, and the bound is a quantile
of the Bayesian bootstrap of that. This is Gaffke's bound. For right-or-wrong values it is
Clopper-Pearson's, and for their paired differences it excludes zero when the exact McNemar test
does. A saddlepoint formula gives the quantile, so nothing is drawn at random.

An error in a numeric target has no worst value. The unit that joins is then several times as far
out as the farthest in the sample: see docs/decisions.md for what that covers.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from bakeoff.statistics.metric import Floats, Integers, Terms

CERTAIN = 40.0  # As a z-score.
BEYOND = 3.0  # That many times.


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


def unit_numbers(units: Integers | None, rows: int) -> Integers:
    """For each row, the number of its independent unit, from zero. None: each is its own."""
    return np.arange(rows) if units is None else np.unique(units, return_inverse=True)[1]


def sample_of(terms: Terms, strata: Integers, units: Integers) -> Sample:
    mean = terms.mean
    row_pulls = terms.weights * (terms.values - mean)
    pulls, weights = np.bincount(units, row_pulls), np.bincount(units, terms.weights)
    # The unseen unit is a typical one of the class whose units weigh most.
    unseen = np.max(np.bincount(strata, weights[units]) / np.maximum(np.bincount(strata), 1))
    down = max(unseen * (mean - terms.worst), -row_pulls.min())
    up = max(unseen * (terms.best - mean), row_pulls.max())
    least = max(abs(mean), float(np.abs(row_pulls).max())) * 1e-12 or 1e-300  # If all are equal.
    down = down if math.isfinite(down) else max(BEYOND * -pulls.min(), least)
    up = up if math.isfinite(up) else max(BEYOND * pulls.max(), least)
    # Pooling units within a few percent of each other makes the cost independent of their number.
    size = np.rint(16 * np.log(np.maximum(np.abs(pulls) / max(down, up), 1e-6)))
    keys = (np.rint(8 * np.log(weights)) * 4096 + size) * 2 + (pulls > 0)
    pools = np.unique(keys, return_inverse=True)[1]
    counts = np.bincount(pools).astype(float)
    pulls, weights = np.bincount(pools, pulls) / counts, np.bincount(pools, weights) / counts
    return Sample(mean, pulls, weights, counts, float(unseen), float(down), float(up))


def lower_bound(sample: Sample, error: float) -> float:
    """The true mean is below this in at most a share `error` of samples."""
    from scipy.optimize import brentq

    pulls = np.append(sample.pulls, -sample.unseen_down)
    weights = np.append(sample.weights, sample.unseen_weight)
    counts = np.append(sample.counts, 1)
    farthest = float(np.max(-pulls / weights))
    if farthest <= 1e-11 * abs(sample.mean) or farthest < 1e-100:
        return sample.mean
    wanted = -NormalDist().inv_cdf(error)

    def shortfall(distance: float) -> float:
        if distance >= farthest:
            return CERTAIN
        return _normal_deviate((pulls + distance * weights) / max(farthest, 1), counts) - wanted

    if shortfall(0) >= 0:
        return sample.mean
    return sample.mean - float(
        brentq(shortfall, 0, farthest, xtol=2e-12 * min(farthest, 1), rtol=1e-6)
    )


def upper_bound(sample: Sample, error: float) -> float:
    return 0.0 - lower_bound(sample.negated(), error)


def growth_to_settle(sample: Sample, threshold: float, error: float) -> float:
    """How many times more units would put the mean clear of `threshold`, four times in five."""
    difference = abs(sample.mean - threshold)
    unseen = sample.unseen_down if sample.mean > threshold else sample.unseen_up
    deviate = NormalDist().inv_cdf(0.8) - NormalDist().inv_cdf(error)
    # Solves difference = unseen / g + deviate * sqrt(variance / g + (unseen / g)^2) for g.
    half = difference * unseen + deviate**2 * sample.variance / 2
    return (
        half + math.sqrt(half**2 + (difference * unseen) ** 2 * (deviate**2 - 1))
    ) / difference**2


def _normal_deviate(sizes: Floats, counts: Floats) -> float:
    """How surely a sum of exponentials times `sizes` is positive (Barndorff-Nielsen's r*)."""
    from scipy.optimize import brentq

    least = float(sizes.min())
    if counts @ sizes <= 1e-4 * math.sqrt(counts @ sizes**2):
        return -CERTAIN
    if least >= 0:
        return CERTAIN

    def tilted_mean(tilt: float) -> float:
        """Scaled so that it has no pole at the end of the bracket."""
        return float(counts @ (sizes / (1 + tilt * sizes))) * (1 + tilt * least)

    last = (1e-12 - 1) / least
    tilt = last if tilted_mean(last) >= 0 else brentq(tilted_mean, 0, last, rtol=1e-7)
    root = math.sqrt(2 * counts @ np.log1p(tilt * sizes))
    wald = tilt * math.sqrt(counts @ (sizes / (1 + tilt * sizes)) ** 2)
    return root + math.log(wald / root) / root
