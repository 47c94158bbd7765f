"""Whether probabilities mean what they say; the temperature that makes them; suspect labels."""

import math
from typing import NamedTuple

import numpy as np

from bakeoff.serving.class_output import ClassOutput, apply_temperature, logits_of
from bakeoff.serving.schema import Schema
from bakeoff.statistics.metric import Floats, Integers, Predictions

BINS = 10
LARGEST_TEMPERATURE = 4.0  # the smallest is its inverse
PRIOR_SPREAD = 0.5  # of the temperature's logarithm, around zero
MOST_CELLS = 4_000_000  # ample for fitting one number
SURE = 0.7  # the least probability of the other class
UNLIKELY = 0.1  # the most probability of the given label, with two classes


class Bin(NamedTuple):
    confidence: float
    accuracy: float
    rows: int


def fit_output(
    schema: Schema,
    raw: Floats,
    labels: Integers,
    trained: int,
    calibrate: bool,
    threshold: float | None,
) -> ClassOutput:
    """From a model's raw output on held-out rows, and the number of rows that it `trained` on."""
    if not calibrate:
        return ClassOutput(schema.classes, threshold=threshold)
    # Laplace's smoothing: the rows never rule out a class. It bounds what a mistake can cost.
    floor = float(f"{1 / (len(schema.classes) * (trained + 1)):.3g}")
    return ClassOutput(schema.classes, fit_temperature(raw, labels), threshold, floor)


def fit_temperature(probabilities: Floats, labels: Integers) -> float:
    """The most probable temperature given held-out rows: near 1 when they are few."""
    from scipy.optimize import minimize_scalar

    if len(labels) == 0:
        return 1.0
    if probabilities.size > MOST_CELLS:
        kept = np.linspace(0, len(labels) - 1, MOST_CELLS // probabilities.shape[1]).astype(int)
        probabilities, labels = probabilities[kept], labels[kept]
    logits = logits_of(probabilities.astype(np.float64))
    is_label = np.arange(logits.shape[1]) == labels[:, None]
    # As in Platt scaling, one mistake is imagined, or a perfect sample would ask for certainty.
    doubt = 1 / (len(labels) + 2)
    rivals = np.where(is_label, logits.min(), logits).max(axis=1)
    target = (1 - doubt) * logits[is_label].sum() + doubt * rivals.sum()

    def loss(logarithm: float) -> float:
        sharpness = math.exp(-logarithm)
        fit = np.log(np.exp(logits * sharpness).sum(axis=1)).sum() - sharpness * target
        return float(fit + (logarithm / PRIOR_SPREAD) ** 2 / 2)

    limit = math.log(LARGEST_TEMPERATURE)
    return round(math.exp(minimize_scalar(loss, bounds=(-limit, limit)).x), 3)


def reliability(predictions: Predictions) -> list[Bin]:
    """Accuracy by the probability of the predicted class, in the bins that hold any rows."""
    confidence = predictions.probability_of(predictions.predicted)
    bins = np.clip((confidence * BINS).astype(int), 0, BINS - 1)
    totals = (
        np.bincount(bins, confidence),
        np.bincount(bins, predictions.correct),
        np.bincount(bins),
    )
    return [
        Bin(float(claimed / rows), float(right / rows), int(rows))
        for claimed, right, rows in zip(*totals, strict=True)
        if rows
    ]


def calibration_error(predictions: Predictions) -> float:
    """The mean difference between confidence and accuracy (expected calibration error)."""
    differences = sum(
        rows * abs(claimed - right) for claimed, right, rows in reliability(predictions)
    )
    return differences / len(predictions.labels)


def suspect_labels(predictions: Predictions) -> Integers:
    """Rows where the model is sure of another class and all but rules out the label, worst first.

    The probabilities must be out of sample. They are recalibrated here, or an overconfident model
    would blame the labels for all its mistakes.
    """
    temperature = fit_temperature(predictions.probabilities, predictions.labels)
    wrong = np.flatnonzero(~predictions.correct)
    probabilities = apply_temperature(predictions.probabilities[wrong], temperature)
    given = probabilities[np.arange(len(wrong)), predictions.labels[wrong]]
    likeliest = probabilities.max(axis=1)
    # The more classes share the doubt, the less of it a stray label gets.
    unlikely = UNLIKELY / math.sqrt(probabilities.shape[1] - 1)
    suspect = (likeliest >= SURE) & (given <= unlikely)
    order = np.argsort(given / likeliest, kind="stable")
    return np.asarray(wrong[order[suspect[order]]])
