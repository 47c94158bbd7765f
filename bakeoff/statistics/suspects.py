"""Labels that are probably wrong."""

import math

import numpy as np

from bakeoff.statistics.answers import Answers, Integers
from bakeoff.statistics.calibration import apply_temperature, fit_temperature

SURE = 0.7  # the least probability of the other class
UNLIKELY = 0.1  # the most probability of the given label, with two classes


def suspect_labels(answers: Answers) -> Integers:
    """Rows where the model is sure of another class and all but rules out the label, worst first.

    The probabilities must be out of sample. They are recalibrated here, or an overconfident model
    would blame the labels for all its mistakes.
    """
    temperature = fit_temperature(answers.probabilities, answers.labels)
    wrong = np.flatnonzero(~answers.correct)
    probabilities = apply_temperature(answers.probabilities[wrong], temperature)
    given = probabilities[np.arange(len(wrong)), answers.labels[wrong]]
    likeliest = probabilities.max(axis=1)
    # The more classes share the doubt, the less of it a stray label gets.
    unlikely = UNLIKELY / math.sqrt(probabilities.shape[1] - 1)
    suspect = (likeliest >= SURE) & (given <= unlikely)
    order = np.argsort(given / likeliest, kind="stable")
    return np.asarray(wrong[order[suspect[order]]])
