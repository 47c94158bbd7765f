"""Whether probabilities mean what they say, and the temperature that makes them."""

import math
from typing import NamedTuple

import numpy as np

from bakeoff.statistics.answers import Answers, Floats, Integers

BINS = 10
LARGEST_TEMPERATURE = 4.0  # the smallest is its inverse
PRIOR_SPREAD = 0.5  # of the temperature's logarithm, around zero
MOST_CELLS = 4_000_000  # ample for fitting one number


class Bin(NamedTuple):
    confidence: float
    accuracy: float
    rows: int


def apply_temperature(probabilities: Floats, temperature: float) -> Floats:
    return _softmax(_logits(probabilities) / temperature)


def fit_temperature(probabilities: Floats, labels: Integers) -> float:
    """The most probable temperature given held-out rows: near 1 when they are few."""
    if len(labels) == 0:
        return 1.0
    if probabilities.size > MOST_CELLS:
        kept = np.linspace(0, len(labels) - 1, MOST_CELLS // probabilities.shape[1]).astype(int)
        probabilities, labels = probabilities[kept], labels[kept]
    logits = _logits(probabilities.astype(np.float64))
    is_label = np.arange(logits.shape[1]) == labels[:, None]
    # As in Platt scaling, one mistake is imagined, or a perfect sample would ask for certainty.
    doubt = 1 / (len(labels) + 2)
    rivals = np.where(is_label, logits.min(), logits).max(axis=1)
    target = (1 - doubt) * logits[is_label].sum() + doubt * rivals.sum()
    low, high = -math.log(LARGEST_TEMPERATURE), math.log(LARGEST_TEMPERATURE)
    for _ in range(16):
        middle = (low + high) / 2
        sharpness = math.exp(-middle)
        expected = np.sum(_softmax(logits * sharpness) * logits)
        slope = sharpness * (target - expected) + middle / PRIOR_SPREAD**2
        low, high = (middle, high) if slope < 0 else (low, middle)
    return round(math.exp((low + high) / 2), 3)


def reliability(answers: Answers) -> list[Bin]:
    """Accuracy by the probability of the predicted class, in the bins that hold any rows."""
    confidence = answers.probability_of(answers.predicted)
    bins = np.clip((confidence * BINS).astype(int), 0, BINS - 1)
    totals = np.bincount(bins, confidence), np.bincount(bins, answers.correct), np.bincount(bins)
    return [
        Bin(float(claimed / rows), float(right / rows), int(rows))
        for claimed, right, rows in zip(*totals, strict=True)
        if rows
    ]


def calibration_error(answers: Answers) -> float:
    """The mean gap between confidence and accuracy (expected calibration error)."""
    gaps = sum(rows * abs(claimed - right) for claimed, right, rows in reliability(answers))
    return gaps / len(answers.labels)


def _logits(probabilities: Floats) -> Floats:
    return np.asarray(np.log(np.maximum(probabilities, 1e-30)))


def _softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
