"""How much better one model is than another, or than a blind guess, on the same rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bakeoff.statistics.answers import Answers, Integers
from bakeoff.statistics.bounds import Sample, lower_bound, sample_of, unit_numbers, upper_bound
from bakeoff.statistics.terms import Terms, row_terms


@dataclass(frozen=True)
class Difference:
    """Positive when the challenger is better. Each bound is one-sided, at the confidence asked."""

    difference: float
    low: float
    high: float
    samples: tuple[Sample, ...]


def paired_difference(
    metric: str,
    challenger: Answers,
    champion: Answers,
    confidence: float,
    groups: Integers | None = None,
) -> Difference:
    if not np.array_equal(challenger.labels, champion.labels):
        raise ValueError("a paired test needs both models' answers for the same rows")
    gains = paired_gains(metric, row_terms(metric, challenger), row_terms(metric, champion))
    units = unit_numbers(groups, len(challenger.labels))
    return bounded_difference(metric, gains, challenger.labels, units, 1 - confidence)


def gain_over_guessing(
    metric: str, answers: Answers, confidence: float, groups: Integers | None = None
) -> Difference:
    """The gain over the best that a model can score without looking at the features."""
    terms, sizes, rows = row_terms(metric, answers), answers.class_sizes, len(answers.labels)
    if metric == "accuracy":
        commonest = (answers.labels == sizes.argmax()).astype(float)
        gains = [terms.minus(Terms(commonest, terms.weights, 0, 1))]
    elif metric == "log_loss":
        # Clipped at a fifth of the class's share: any limit under 1/e leaves a guess no gain.
        values = terms.values - np.log(sizes[answers.labels] / rows)
        worst, best = -math.log(5), math.log(rows / sizes[sizes > 0].min())
        gain = Terms(values, terms.weights, worst, best, clip=worst)
        gains = [gain, gain.clipped()]
    else:
        chance = 0.5 if metric == "roc_auc" else 1 / np.count_nonzero(sizes)
        gains = [terms.minus(Terms(np.full(rows, chance), terms.weights, chance, chance))]
    units = unit_numbers(groups, rows)
    return bounded_difference(metric, gains, answers.labels, units, 1 - confidence)


def paired_gains(metric: str, challenger: Terms, champion: Terms) -> list[Terms]:
    """Each row's gain. Log loss must also win clipped: only a bounded mean can be tested surely."""
    gains = [challenger.minus(champion)]
    if metric == "log_loss":
        gains.append(challenger.clipped().minus(champion.clipped()))
    return gains


def bounded_difference(
    metric: str, gains: Sequence[Terms], labels: Integers, units: Integers, error: float
) -> Difference:
    samples = tuple(sample_of(gain, labels, units) for gain in gains)
    limit = math.inf if metric == "log_loss" else 1.0
    low = max(-limit, min(lower_bound(sample, error) for sample in samples))
    high = min(limit, max(upper_bound(sample, error) for sample in samples))
    # Rounding leaves equal scores equal, whatever the order of summation.
    return Difference(round(samples[0].mean, 12) + 0.0, low, high, samples)
