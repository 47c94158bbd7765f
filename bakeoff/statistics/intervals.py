"""How sure a score is; and a model's gain over another, or over a blind guess, on the same rows."""

from dataclasses import dataclass

import numpy as np

from bakeoff.statistics.bounds import Sample, lower_bound, sample_of, unit_numbers, upper_bound
from bakeoff.statistics.metric import AnyPredictions, Integers, Metric, Terms


def interval(
    metric: Metric,
    predictions: AnyPredictions,
    units: Integers | None = None,
    confidence: float = 0.95,
) -> tuple[float, float]:
    """A two-sided interval for the score on all rows like these."""
    units = unit_numbers(units, len(predictions.strata))
    return terms_interval(metric, metric.terms(predictions), predictions.strata, units, confidence)


def terms_interval(
    metric: Metric, terms: Terms, strata: Integers, units: Integers, confidence: float
) -> tuple[float, float]:
    ends: list[float] = []
    exact = metric.is_share and np.isin(terms.values, (0, 1)).all()
    if exact:
        ends += clopper_pearson(int(terms.values.sum()), len(strata), confidence)
    if not exact or units.max() + 1 < len(units):
        sample, tail = sample_of(terms, strata, units), (1 - confidence) / 2
        ends += [metric.as_score(bound(sample, tail)) for bound in (lower_bound, upper_bound)]
    return min(ends), max(ends)


def clopper_pearson(right: int, rows: int, confidence: float = 0.95) -> tuple[float, float]:
    """The exact two-sided interval for a share."""
    from scipy.special import betaincinv

    tail = (1 - confidence) / 2
    low = betaincinv(right, rows - right + 1, tail) if right else 0.0
    high = betaincinv(right + 1, rows - right, 1 - tail) if right < rows else 1.0
    return float(low), float(high)


@dataclass(frozen=True)
class Difference:
    """Positive when the challenger is better. Each bound is one-sided, at the confidence asked."""

    difference: float
    low: float
    high: float
    sample: Sample


def paired_difference(
    metric: Metric,
    challenger: AnyPredictions,
    champion: AnyPredictions,
    confidence: float,
    units: Integers | None = None,
) -> Difference:
    if not np.array_equal(challenger.targets, champion.targets):
        raise ValueError("a paired test needs both models' predictions for the same rows")
    gains = metric.terms(challenger).minus(metric.terms(champion))
    units = unit_numbers(units, len(challenger.strata))
    return bounded_difference(metric, gains, challenger.strata, units, 1 - confidence)


def gain_over_baseline(
    metric: Metric, predictions: AnyPredictions, confidence: float, units: Integers | None = None
) -> Difference:
    gains, strata = metric.gains_over_baseline(metric, predictions), predictions.strata
    return bounded_difference(
        metric, gains, strata, unit_numbers(units, len(strata)), 1 - confidence
    )


def bounded_difference(
    metric: Metric, gains: Terms, strata: Integers, units: Integers, error: float
) -> Difference:
    sample, limit = sample_of(gains, strata, units), metric.largest_difference
    low, high = max(-limit, lower_bound(sample, error)), min(limit, upper_bound(sample, error))
    return Difference(metric.rounded(sample.mean) + 0.0, low, high, sample)
