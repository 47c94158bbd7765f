"""The metrics that rank classifiers. Means over classes cover the classes that are present."""

import math
from collections.abc import Iterator

import numpy as np

from bakeoff.statistics.metric import Floats, Metric, Predictions, Terms

LEAST_PROBABILITY = 1e-7  # where Keras clips the log loss


def _accuracy_terms(predictions: Predictions) -> Terms:
    return Terms.of_rows(predictions.correct.astype(float), worst=0, best=1)


def _balanced_terms(predictions: Predictions) -> Terms:
    return Terms(predictions.correct.astype(float), _balanced_weights(predictions), 0, 1)


def _balanced_weights(predictions: Predictions) -> Floats:
    sizes = predictions.class_sizes
    return 1.0 / (np.count_nonzero(sizes) * sizes[predictions.labels])


def _log_terms(predictions: Predictions) -> Terms:
    """No sample shows what the next mistake will cost. Only the model's floor bounds it."""
    logs = np.log(np.clip(predictions.probability_of(predictions.labels), LEAST_PROBABILITY, 1))
    return Terms.of_rows(logs, worst=math.log(max(predictions.floor, LEAST_PROBABILITY)), best=0)


def _f1_terms(predictions: Predictions) -> Terms:
    """Macro F1 is no mean over rows: a row's value is its jackknife effect on the score."""
    sizes, correct = predictions.class_sizes, predictions.correct
    present = sizes > 0
    hits = 2 * np.bincount(predictions.labels, correct, len(sizes))
    mentions = np.maximum(sizes + np.bincount(predictions.predicted, minlength=len(sizes)), 1)
    score = float(np.mean((hits / mentions)[present]))
    effects = np.zeros(len(correct))
    for named in (predictions.labels, predictions.predicted):
        # One imagined mention at the overall score keeps a class of one row defined.
        without_row = (hits[named] - 2 * correct + score) / (mentions[named] - correct)
        effects += present[named] * (correct - without_row) / mentions[named]
    weights = _balanced_weights(predictions)
    effects /= present.sum()
    return Terms(score + effects / weights - effects.sum(), weights, 0, 1)


def _roc_terms(predictions: Predictions) -> Terms:
    """A pair has two rows, so each row moves the area twice as far as it would move a mean."""
    shares, weights = placements(predictions)
    area = float(np.sum(weights * shares))
    return Terms(2 * shares - area, weights, -area, 2 - area)


def over_class_shares(metric: Metric, predictions: Predictions) -> Terms:
    """The baseline gives every row the classes' shares, and so the commonest class."""
    labels, shares = predictions.labels, predictions.class_sizes / len(predictions.labels)
    probabilities = np.broadcast_to(shares, predictions.probabilities.shape)
    guess = Predictions(labels, np.full(len(labels), shares.argmax()), probabilities)
    return metric.terms(predictions).minus(metric.terms(guess))


def _over_chance(metric: Metric, predictions: Predictions) -> Terms:
    terms = metric.terms(predictions)
    chance = 0.5 if metric is ROC_AUC else 1 / np.count_nonzero(predictions.class_sizes)
    return terms.minus(Terms(np.full(len(terms.values), chance), terms.weights, chance, chance))


def _log_gains(metric: Metric, predictions: Predictions) -> Terms:
    shares = predictions.class_sizes[predictions.labels] / len(predictions.labels)
    logs = np.log(shares)
    return metric.terms(predictions).minus(Terms.of_rows(logs, logs.min(), logs.max()))


def curve_areas(predictions: Predictions) -> tuple[float, float] | tuple[None, None]:
    """ROC AUC and average precision, as means over the classes present; they need two classes."""
    from sklearn.metrics import average_precision_score, roc_auc_score

    sides = [(predictions.labels == label, scores) for label, scores in _class_scores(predictions)]
    if not sides:
        return None, None
    areas = [(roc_auc_score(*side), average_precision_score(*side)) for side in sides]
    mean_auc, mean_precision = np.mean(areas, axis=0)
    return float(mean_auc), float(mean_precision)


def placements(predictions: Predictions) -> tuple[Floats, Floats]:
    """DeLong's placements: the share of its pairs that each row orders rightly, and its weight.

    The weights sum to one, and the weighted mean of the placements is the macro ROC AUC.
    """
    rows = len(predictions.labels)
    ordered, weights = np.zeros(rows), np.zeros(rows)
    for label, scores in _class_scores(predictions):
        is_member = predictions.labels == label
        members = np.sort(scores[is_member])
        others = rows - len(members)
        # With many classes most rows score below every member, and need no search.
        contested = np.flatnonzero(~is_member & (scores >= members[0]))
        contested = contested[np.argsort(scores[contested])]
        rivals = scores[contested]
        ordered += ~is_member / others
        weights += np.where(is_member, 1 / len(members), 1 / others)
        pairs = len(members) * others
        ordered[contested] -= _midranks(members, rivals) / pairs
        ordered[is_member] += (others - len(rivals) + _midranks(rivals, scores[is_member])) / pairs
    if not weights.any():
        return np.full(rows, 0.5), np.full(rows, 1 / rows)
    return ordered / weights, weights / weights.sum()


def _midranks(ascending: Floats, values: Floats) -> Floats:
    below = np.searchsorted(ascending, values)
    return (below + np.searchsorted(ascending, values, side="right")) / 2


def _class_scores(predictions: Predictions) -> Iterator[tuple[int, Floats]]:
    sizes = predictions.class_sizes
    for label in np.flatnonzero((sizes > 0) & (sizes < len(predictions.labels))):
        yield int(label), np.ascontiguousarray(predictions.probabilities[:, label])


ACCURACY = Metric(
    "accuracy",
    "accuracy",
    _accuracy_terms,
    over_class_shares,
    baseline="always guessing the commonest class",
    in_percent=True,
    is_share=True,
    direct=lambda predictions: float(predictions.correct.mean()),
)
BALANCED_ACCURACY = Metric(
    "balanced_accuracy", "balanced accuracy", _balanced_terms, _over_chance, in_percent=True
)
MACRO_F1 = Metric("macro_f1", "macro F1", _f1_terms, _over_chance)
LOG_LOSS = Metric(
    "log_loss",
    "log loss",
    _log_terms,
    _log_gains,
    baseline="always guessing the class shares",
    higher_is_better=False,
    range=(0.0, math.inf),
    needs_probabilities=True,
)
# It counts pairs, so it takes more units to rule out luck.
ROC_AUC = Metric(
    "roc_auc", "ROC AUC", _roc_terms, _over_chance, needs_probabilities=True, luck=0.75
)
CLASS_METRICS = (ACCURACY, BALANCED_ACCURACY, MACRO_F1, LOG_LOSS, ROC_AUC)
