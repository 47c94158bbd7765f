"""The metrics that rank classifiers. Means over classes cover the classes that are present."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from bakeoff.statistics.metric import Floats, Integers, Metric, Predictions, Terms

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


def _f1_terms(predictions: Predictions, positive: int | None = None) -> Terms:
    """Of one class, or the mean. F1 is no mean over rows: a row's value is its jackknife effect."""
    sizes, correct = predictions.class_sizes, predictions.correct
    present = sizes > 0 if positive is None else np.arange(len(sizes)) == positive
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


def _precision_terms(predictions: Predictions, positive: int) -> Terms:
    """Average precision. A row's value is how fast the score moves with that row's weight."""
    is_positive, weights = predictions.labels == positive, _balanced_weights(predictions)
    level = np.unique(-predictions.probabilities[:, positive], return_inverse=True)[1]
    found, flagged = np.bincount(level, is_positive), np.bincount(level).cumsum()
    precision, positives = found.cumsum() / flagged, max(1, int(is_positive.sum()))
    score = float(np.sum(found * precision) / positives)

    def from_here_down(values: Floats) -> Floats:
        return np.asarray((found * values / flagged)[::-1].cumsum()[::-1][level])

    as_positive = precision[level] - score + from_here_down(1 - precision)
    effects = np.where(is_positive, as_positive, -from_here_down(precision)) / positives
    # An unseen row may be a positive at the bottom. At the top, it moves every precision:
    # this is the mean for three such rows, as many as a sample may miss by chance.
    at_the_top = found / (flagged + 3)
    down = max(score, float(at_the_top @ precision)) / positives / weights.max()
    up = (1 - score + float(at_the_top @ (1 - precision))) / positives / weights.max()
    return Terms(score + effects / weights, weights, float(score - down), float(score + up))


def _cost_terms(predictions: Predictions, costs: Floats | None) -> Terms:
    if costs is None:
        return Terms.of_rows(predictions.correct - 1.0, worst=-1, best=0)
    each = costs[predictions.labels, predictions.predicted]
    return Terms.of_rows(-each, worst=-float(costs.max()), best=-float(costs.min()))


def _roc_terms(predictions: Predictions) -> Terms:
    """A pair has two rows, so each row moves the area twice as far as it would move a mean."""
    shares, weights = placements(predictions)
    area = float(np.sum(weights * shares))
    return Terms(2 * shares - area, weights, -area, 2 - area)


def over_class_shares(metric: Metric, predictions: Predictions, always: int | None = None) -> Terms:
    """The baseline gives every row the classes' shares, and one class: by default the commonest."""
    labels, shares = predictions.labels, predictions.class_sizes / len(predictions.labels)
    probabilities = np.broadcast_to(shares, predictions.probabilities.shape)
    predicted: Integers = np.full(len(labels), shares.argmax() if always is None else always)
    guess = Predictions(labels, predicted, probabilities)
    return metric.terms(predictions).minus(metric.terms(guess))


def _over_cheapest_class(metric: Metric, predictions: Predictions, costs: Floats | None) -> Terms:
    cheapest = None if costs is None else int(np.argmin(predictions.class_sizes @ costs))
    return over_class_shares(metric, predictions, cheapest)


def _over_prevalence(metric: Metric, predictions: Predictions, positive: int) -> Terms:
    """A blind guess ranks no row above another, so no unseen row can do more than a seen one."""
    constant = replace(
        predictions, probabilities=np.broadcast_to(0.0, predictions.probabilities.shape)
    )
    guess = _precision_terms(constant, positive)
    ends = {"worst": float(guess.values.min()), "best": float(guess.values.max())}
    return metric.terms(predictions).minus(Terms(guess.values, guess.weights, **ends))


def _over_chance(metric: Metric, predictions: Predictions) -> Terms:
    terms = metric.terms(predictions)
    chance = 0.5 if metric is ROC_AUC else 1 / np.count_nonzero(predictions.class_sizes)
    return terms.minus(Terms(np.full(len(terms.values), chance), terms.weights, chance, chance))


def _log_gains(metric: Metric, predictions: Predictions) -> Terms:
    shares = predictions.class_sizes[predictions.labels] / len(predictions.labels)
    logs = np.log(shares)
    return metric.terms(predictions).minus(Terms.of_rows(logs, logs.min(), logs.max()))


def curve_areas(
    predictions: Predictions, positive: int | None
) -> tuple[float, float] | tuple[None, None]:
    """ROC AUC and average precision, which need two classes present.

    The second is the positive class's, or without one the mean over the classes present.
    """
    if len(present := np.flatnonzero(predictions.class_sizes).tolist()) < 2:
        return None, None
    counted = present if positive is None else [positive]
    precision = np.mean([_precision_terms(predictions, label).mean for label in counted])
    return ROC_AUC.score(predictions), float(precision)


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


def class_metrics(positive: int = 1, costs: list[list[float]] | None = None) -> list[Metric]:
    """With those that rest on a project's positive class and costs. Unset, a mistake costs 1."""
    matrix = None if costs is None else np.array(costs)
    return [
        *CLASS_METRICS,
        Metric(
            "f1",
            "F1",
            partial(_f1_terms, positive=positive),
            partial(over_class_shares, always=positive),
            baseline="always guessing the positive class",
            weighs_mistakes=True,
        ),
        Metric(
            "average_precision",
            "average precision",
            partial(_precision_terms, positive=positive),
            partial(_over_prevalence, positive=positive),
            needs_probabilities=True,
            luck=ROC_AUC.luck,
            weighs_mistakes=True,
        ),
        Metric(
            "cost",
            "cost per row",
            partial(_cost_terms, costs=matrix),
            partial(_over_cheapest_class, costs=matrix),
            baseline="always guessing the cheapest class",
            higher_is_better=False,
            range=(0.0, 1.0) if matrix is None else (float(matrix.min()), float(matrix.max())),
            weighs_mistakes=True,
        ),
    ]
