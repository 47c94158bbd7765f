"""Every metric as a weighted mean of one value a row, so that one test serves them all."""

from dataclasses import dataclass

import numpy as np

from bakeoff.statistics.answers import Answers, Floats
from bakeoff.statistics.curves import placements

LEAST_PROBABILITY = 1e-7  # where Keras clips the log loss
LEAST_TESTED_PROBABILITY = 1e-3  # allowing for worse unseen rows would cost most of a test's power


@dataclass(frozen=True)
class Terms:
    """`weights @ values` is the score, signed so that higher is better.

    The weights sum to one and depend on the labels alone, so two models' values can be subtracted.
    `worst` and `best` are the values that a row outside the sample could have.
    """

    values: Floats
    weights: Floats
    worst: float
    best: float
    clip: float = -np.inf  # for a metric with no natural worst value

    @property
    def mean(self) -> float:
        return float(np.sum(self.weights * self.values))

    def minus(self, other: "Terms") -> "Terms":
        worst, best = self.worst - other.best, self.best - other.worst
        return Terms(self.values - other.values, self.weights, worst, best)

    def clipped(self) -> "Terms":
        return Terms(np.maximum(self.values, self.clip), self.weights, self.clip, self.best)


def row_terms(metric: str, answers: Answers) -> Terms:
    rows = len(answers.labels)
    match metric:
        case "accuracy":
            return Terms(answers.correct.astype(float), np.full(rows, 1 / rows), 0, 1)
        case "balanced_accuracy":
            return Terms(answers.correct.astype(float), _balanced_weights(answers), 0, 1)
        case "macro_f1":
            return _f1_terms(answers)
        case "log_loss":
            return _log_terms(answers)
        case "roc_auc":
            # A pair has two rows, so each row moves the area twice as far as it would move a mean.
            shares, weights = placements(answers)
            area = float(np.sum(weights * shares))
            return Terms(2 * shares - area, weights, -area, 2 - area)
    raise ValueError(f"unknown metric {metric!r}")


def _balanced_weights(answers: Answers) -> Floats:
    sizes = answers.class_sizes
    return 1.0 / (np.count_nonzero(sizes) * sizes[answers.labels])


def _log_terms(answers: Answers) -> Terms:
    rows, classes = answers.probabilities.shape
    logs = np.log(np.clip(answers.probability_of(answers.labels), LEAST_PROBABILITY, 1))
    clip = min(LEAST_TESTED_PROBABILITY, 0.01 / classes)
    # A bold model's next mistake costs more than the clip: its usual second choice tells how much.
    others = np.arange(classes) != answers.predicted[:, None]
    second = float(np.median(answers.probabilities.max(axis=1, where=others, initial=0)))
    worst = np.log(np.clip(second, LEAST_PROBABILITY, max(clip, LEAST_PROBABILITY)))
    return Terms(logs, np.full(rows, 1 / rows), float(worst), 0, float(np.log(clip)))


def _f1_terms(answers: Answers) -> Terms:
    """Macro F1 is no mean over rows: a row's value is its jackknife effect on the score."""
    sizes, correct = answers.class_sizes, answers.correct
    present = sizes > 0
    hits = 2 * np.bincount(answers.labels, correct, len(sizes))
    mentions = np.maximum(sizes + np.bincount(answers.predicted, minlength=len(sizes)), 1)
    score = float(np.mean((hits / mentions)[present]))
    effects = np.zeros(len(correct))
    for named in (answers.labels, answers.predicted):
        # One imagined mention at the overall score keeps a class of one row defined.
        without_row = (hits[named] - 2 * correct + score) / (mentions[named] - correct)
        effects += present[named] * (correct - without_row) / mentions[named]
    weights = _balanced_weights(answers)
    effects /= present.sum()
    return Terms(score + effects / weights - effects.sum(), weights, 0, 1)
