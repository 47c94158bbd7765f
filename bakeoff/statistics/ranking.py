"""The order of the variants, and which of them cannot be told from the leader."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bakeoff.statistics.bounds import unit_numbers
from bakeoff.statistics.intervals import bounded_difference, terms_interval
from bakeoff.statistics.metric import AnyPredictions, Floats, Integers, Metric, Terms


@dataclass(frozen=True)
class Standing:
    name: str
    score: float  # on all held-out rows, as a mean over seeds
    low: float
    high: float
    spread: float | None  # the standard deviation over folds and seeds
    tied_with_best: bool
    behind: float  # the difference from the leader, never negative
    behind_low: float  # at or below zero for a tie
    behind_high: float


@dataclass(frozen=True)
class _Variant:
    terms: Terms  # averaged over seeds
    seed_variance: float  # of that average
    seeds: int


def rank_variants(
    metric: Metric,
    held_out: Mapping[str, Sequence[AnyPredictions]],
    folds: Integers,
    confidence: float,
    units: Integers | None = None,
) -> list[Standing]:
    """Best first; equal scores keep their order. Each list has an entry a training seed."""
    if not held_out:
        return []
    strata = next(iter(held_out.values()))[0].strata
    units = unit_numbers(units, len(strata))
    folds = np.unique(folds, return_inverse=True)[1]
    variants = {name: _over_seeds(metric, seeds) for name, seeds in held_out.items()}
    order = sorted(variants, key=lambda name: -metric.rounded(variants[name].terms.mean))
    leader, tail = variants[order[0]], (1 - confidence) / 2
    # Any variant could have come first, so every ordered pair counts as a comparison.
    error = (1 - confidence) / max(2, len(order) * (len(order) - 1))
    standings = []
    for name in order:
        variant = variants[name]
        behind = behind_low = behind_high = 0.0
        if variant is not leader:
            gains = leader.terms.minus(variant.terms)
            difference = bounded_difference(metric, gains, strata, units, error)
            noise = _training_noise(gains, [leader, variant], folds, units, tail, error)
            behind = max(0.0, difference.difference)
            behind_low, behind_high = _widened(behind, difference.low, difference.high, noise)
            behind_low = max(behind_low, -metric.largest_difference)
            behind_high = min(behind_high, metric.largest_difference)
        mean, low, high = _with_interval(metric, variant, strata, folds, units, confidence)
        spread, tied = _spread(metric, held_out[name], folds), bool(behind_low <= 0)
        standings.append(
            Standing(name, mean, low, high, spread, tied, behind, behind_low, behind_high)
        )
    return standings


def score_with_interval(
    metric: Metric,
    seeds: Sequence[AnyPredictions],
    folds: Integers,
    confidence: float,
    units: Integers | None = None,
) -> tuple[float, float, float]:
    """The mean score over seeds, and bounds that allow for the luck of rows, folds and seeds."""
    strata = seeds[0].strata
    units, folds = unit_numbers(units, len(strata)), np.unique(folds, return_inverse=True)[1]
    return _with_interval(metric, _over_seeds(metric, seeds), strata, folds, units, confidence)


def _with_interval(
    metric: Metric,
    variant: _Variant,
    strata: Integers,
    folds: Integers,
    units: Integers,
    confidence: float,
) -> tuple[float, float, float]:
    tail = (1 - confidence) / 2
    mean = metric.as_score(metric.rounded(variant.terms.mean))
    low, high = terms_interval(metric, variant.terms, strata, units, confidence)
    noise = _training_noise(variant.terms, [variant], folds, units, tail, tail)
    low, high = map(metric.clamp, _widened(mean, low, high, noise))
    return mean, low, high


def _over_seeds(metric: Metric, seeds: Sequence[AnyPredictions]) -> _Variant:
    each = [metric.terms(predictions) for predictions in seeds]
    worst, best = np.mean([(terms.worst, terms.best) for terms in each], axis=0)
    values = np.mean([terms.values for terms in each], axis=0)
    mean = replace(each[0], values=values, worst=float(worst), best=float(best))
    variance = np.var([terms.mean for terms in each], ddof=1) / len(each) if each[1:] else 0.0
    return _Variant(mean, float(variance), len(each))


def _training_noise(
    terms: Terms,
    variants: list[_Variant],
    folds: Integers,
    units: Integers,
    tail: float,
    error: float,
) -> float:
    """The half-width that training adds to a bound, on top of the sampling of rows.

    `error` is `tail` after the correction for the number of comparisons.
    """
    from scipy.special import ndtri, stdtrit

    def allowance(variance: float, freedom: float) -> float:
        # Student's tails pay once for the few fits behind a variance, not once a comparison.
        few_fits = stdtrit(freedom, tail) ** 2 - ndtri(tail) ** 2
        return float(variance * (ndtri(error) ** 2 + few_fits))

    square, count = 0.0, int(folds.max()) + 1
    if count > 1:
        pulls = terms.weights * (terms.values - terms.mean)
        row_variance = _sum_of_squares(units, pulls)
        # Nadeau and Bengio's allowance for folds that share most of their training rows, or more
        # if the folds differ by more than their rows explain, which is the luck of single fits.
        overlap = ndtri(error) ** 2 * row_variance * count / (count - 1)
        excess = _sum_of_squares(folds, pulls) * count / (count - 1) - row_variance
        square += max(overlap, allowance(excess, count - 1))
    if noisy := [variant for variant in variants if variant.seed_variance > 1e-24]:
        variance = sum(variant.seed_variance for variant in noisy)
        welch = variance**2 / sum(each.seed_variance**2 / (each.seeds - 1) for each in noisy)
        square += allowance(variance, welch)
    return math.sqrt(square)


def _sum_of_squares(parts: Integers, pulls: Floats) -> float:
    return float(np.sum(np.bincount(parts, pulls) ** 2))


def _widened(centre: float, low: float, high: float, noise: float) -> tuple[float, float]:
    return centre - math.hypot(centre - low, noise), centre + math.hypot(high - centre, noise)


def _spread(metric: Metric, seeds: Sequence[AnyPredictions], folds: Integers) -> float | None:
    if len(seeds) == 1 and not folds.any():
        return None
    parts = [np.flatnonzero(folds == fold) for fold in range(int(folds.max()) + 1)]
    scores = [metric.score(predictions.take(rows)) for predictions in seeds for rows in parts]
    return float(np.std(scores, ddof=1))
