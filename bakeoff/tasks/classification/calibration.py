"""Whether probabilities mean what they say; the calibration that makes them; suspect labels."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bakeoff.serving.class_output import ClassOutput, logits_of
from bakeoff.statistics.metric import Floats, Integers, Predictions
from bakeoff.tasks.classification.decision import NEED_CALIBRATION, with_rule
from bakeoff.tasks.goal import OutputContext

BINS = 10
LARGEST_TEMPERATURE = 4.0  # the smallest is its inverse
PRIOR_SPREAD = 0.5  # of the temperature's logarithm, and of the offsets that classes share
OWN_SPREAD = 0.1  # of the offset that each class has alone
MOST_CELLS = 500_000  # ample for fitting a few numbers
SURE = 0.7  # the least probability of the other class
UNLIKELY = 0.1  # the most probability of the given label, with two classes


class Bin(NamedTuple):
    confidence: float
    accuracy: float
    rows: int


def fit_output(context: OutputContext, raw: Floats, labels: Integers) -> ClassOutput:
    """From a model's raw output on held-out rows."""
    given, goal = ClassOutput(context.classes, threshold=context.threshold), context.goal
    sizes, calibrate = np.bincount(context.trained, minlength=len(given.classes)), context.calibrate
    shares = np.maximum(sizes, 1) / sizes.sum()
    prior_shift = context.prior_shift - context.prior_shift.mean()
    output = replace(given, positive=goal.positive, offsets=_stored(-prior_shift))
    if calibrate or (calibrate is None and goal.metric_name in NEED_CALIBRATION):
        # Laplace's smoothing: the rows never rule out a class. It bounds what a mistake can cost.
        floor = float(f"{1 / (len(sizes) * (sizes.sum() + 1)):.3g}")
        output = replace(fit_calibration(output, raw, labels, shares), floor=floor)
    return with_rule(output, goal, raw, shares) if given.threshold is None else output


def fit_calibration(
    start: ClassOutput, raw: Floats, labels: Integers, shares: Floats
) -> ClassOutput:
    """The most probable temperature and offsets given held-out rows: near `start` if few."""
    from scipy.optimize import minimize

    if len(labels) == 0:
        return start
    if raw.size > MOST_CELLS:
        kept = np.linspace(0, len(labels) - 1, MOST_CELLS // raw.shape[1]).astype(int)
        raw, labels = raw[kept], labels[kept]
    smoothing, classes = _smoothing(raw), raw.shape[1]
    logits = np.ascontiguousarray(logits_of(raw.astype(np.float64) + smoothing).T)
    is_label = np.arange(classes)[:, None] == labels
    # As in Platt scaling, one mistake is imagined, or a perfect sample would ask for certainty.
    doubt = 1 / (len(labels) + 2)
    rivals = np.where(is_label, logits.min(), logits).max(axis=0)
    target = (1 - doubt) * logits[is_label].sum() + doubt * rivals.sum()
    counts, centre = is_label.sum(axis=1), np.array(start.offsets or np.zeros(classes))
    # Offsets move together, with the classes' rarity or their weights, and a little each alone.
    shared = PRIOR_SPREAD * np.stack([np.log(shares) - np.log(shares).mean(), centre])

    def offsets_of(steps: Floats) -> Floats:
        return np.asarray(centre + steps[1:3] @ shared + OWN_SPREAD * steps[3:])

    def loss(steps: Floats) -> tuple[float, Floats]:
        """With its gradient. Each step counts in its prior's standard deviations."""
        sharpness, offsets = math.exp(-PRIOR_SPREAD * steps[0]), offsets_of(steps)
        odds = np.exp(logits * sharpness + (offsets - offsets.max())[:, None])
        totals = odds.sum(axis=0)
        odds /= totals
        fit = (np.log(totals) + offsets.max()).sum() - sharpness * target - counts @ offsets
        by_temperature = -PRIOR_SPREAD * sharpness * (np.einsum("kr,kr", odds, logits) - target)
        excess = odds.sum(axis=1) - counts
        slope = np.concatenate([[by_temperature], shared @ excess, OWN_SPREAD * excess]) + steps
        return (fit + steps @ steps / 2) / len(labels), slope / len(labels)

    limit = math.log(LARGEST_TEMPERATURE) / PRIOR_SPREAD
    bounds = [(-limit, limit), *[(-20, 20)] * (2 + classes)]
    steps = minimize(loss, np.zeros(3 + classes), jac=True, bounds=bounds, tol=1e-7).x
    temperature = round(math.exp(PRIOR_SPREAD * steps[0]), 3)
    return replace(
        start, temperature=temperature, offsets=_stored(offsets_of(steps)), smoothing=smoothing
    )


def _smoothing(raw: Floats) -> float:
    """Half a vote, for a model that counts votes: none for a class does not rule it out."""
    least = float(raw.min())
    if least > 1e-5 or np.count_nonzero(raw == least) < 2:
        return 0.0
    vote = float(raw.min(where=raw > least, initial=1))
    return round(min(vote / 2, 0.1 / raw.shape[1]), 6)


def _stored(offsets: Floats) -> list[float] | None:
    return offsets.round(3).tolist() if offsets.round(3).any() else None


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
    raw, labels, sizes = predictions.probabilities, predictions.labels, predictions.class_sizes
    start, shares = ClassOutput([""] * len(sizes)), np.maximum(sizes, 1) / len(labels)
    wrong = np.flatnonzero(~predictions.correct)
    probabilities = fit_calibration(start, raw, labels, shares).calibrate(raw[wrong])
    # The more classes share the doubt, the less of it a stray label gets.
    unlikely = UNLIKELY / math.sqrt(len(sizes) - 1)
    suspect = np.ones(len(wrong), bool)
    # A rare class is unlikely on every row, so the doubt must also hold with the classes even.
    for odds in (probabilities, probabilities / shares):
        odds = odds / odds.sum(axis=1, keepdims=True)
        given = odds[np.arange(len(wrong)), labels[wrong]]
        suspect &= (odds.max(axis=1) >= SURE) & (given <= unlikely)
    order = np.argsort(raw[wrong, labels[wrong]] / raw[wrong].max(axis=1), kind="stable")
    return np.asarray(wrong[order[suspect[order]]])
