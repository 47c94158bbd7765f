"""Areas under the one-against-the-rest ROC and precision-recall curves."""

from collections.abc import Iterator

import numpy as np

from bakeoff.statistics.answers import Answers, Floats


def curve_areas(answers: Answers) -> tuple[float, float] | tuple[None, None]:
    """ROC AUC and average precision, as means over the classes present; they need two classes."""
    areas = []
    for label, scores in _class_scores(answers):
        members = np.sort(scores[answers.labels == label])
        everyone = np.sort(scores)
        below = np.searchsorted(everyone, members)
        members_below = np.searchsorted(members, members)
        midranks = (below + np.searchsorted(everyone, members, side="right")) / 2
        auc = (midranks.mean() - len(members) / 2) / (len(scores) - len(members))
        areas.append((auc, np.mean((len(members) - members_below) / (len(scores) - below))))
    if not areas:
        return None, None
    mean_auc, mean_precision = np.mean(areas, axis=0)
    return float(mean_auc), float(mean_precision)


def placements(answers: Answers) -> tuple[Floats, Floats]:
    """DeLong's placements: the share of its pairs that each row orders rightly, and its weight.

    The weights sum to one, and the weighted mean of the placements is the macro ROC AUC.
    """
    rows = len(answers.labels)
    ordered, weights = np.zeros(rows), np.zeros(rows)
    for label, scores in _class_scores(answers):
        is_member = answers.labels == label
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


def _class_scores(answers: Answers) -> Iterator[tuple[int, Floats]]:
    sizes = answers.class_sizes
    for label in np.flatnonzero((sizes > 0) & (sizes < len(answers.labels))):
        yield int(label), np.ascontiguousarray(answers.probabilities[:, label])
