"""What is measured of a classifier besides its metric. R's caret names the confusion statistics."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bakeoff.statistics.bounds import unit_numbers
from bakeoff.statistics.intervals import clopper_pearson, paired_difference
from bakeoff.statistics.metric import Floats, Integers, Metric, Predictions, Scores
from bakeoff.tasks.classification.calibration import calibration_error
from bakeoff.tasks.classification.metrics import ACCURACY, class_metrics, curve_areas
from bakeoff.tasks.goal import Goal

LARGE_RECALL_FALL = 0.1


@dataclass(frozen=True)
class ConfusionMatrix:
    counts: list[list[int]]
    overall: dict[str, float | None]
    by_class: dict[str, list[float | None]]


def confusion_matrix(predictions: Predictions) -> ConfusionMatrix:
    counts = confusion_counts(predictions)
    return ConfusionMatrix(counts.tolist(), overall_statistics(counts), class_statistics(counts))


def confusion_counts(predictions: Predictions) -> Integers:
    """Rows are true classes, columns predicted ones."""
    classes = predictions.probabilities.shape[1]
    cells = predictions.labels.astype(np.int64) * classes + predictions.predicted.astype(np.int64)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def overall_statistics(counts: Integers) -> dict[str, float | None]:
    from scipy.special import betainc

    counts = np.asarray(counts)
    rows, right = counts.sum(), counts.trace()
    low, high = clopper_pearson(int(right), int(rows))
    with np.errstate(divide="ignore", invalid="ignore"):
        accuracy, shares = right / rows, counts.sum(axis=1) / rows
        chance = shares @ (counts.sum(axis=0) / rows)
        values = {
            "accuracy": accuracy,
            "kappa": (accuracy - chance) / (1 - chance),
            "accuracy_lower": low,
            "accuracy_upper": high,
            "accuracy_null": shares.max(),
            "accuracy_p_value": betainc(right, rows - right + 1, shares.max()) if right else 1.0,
            "mcnemar_p_value": _symmetry_p_value(counts),
        }
    return {name: _defined(value) for name, value in values.items()}


def class_statistics(counts: Integers) -> dict[str, list[float | None]]:
    """Each class against the rest."""
    counts = np.asarray(counts)
    rows, right = counts.sum(), counts.diagonal()
    actual, called = counts.sum(axis=1), counts.sum(axis=0)
    rightly_rejected = rows - actual - called + right
    with np.errstate(divide="ignore", invalid="ignore"):
        recall, precision = right / actual, right / called
        specificity = rightly_rejected / (rows - actual)
        balanced = (recall + specificity) / 2
        # caret derives the predictive values from sensitivity and specificity, so needs both.
        known = np.isfinite(balanced)
        values = {
            "sensitivity": recall,
            "specificity": specificity,
            "pos_pred_value": np.where(known, precision, np.nan),
            "neg_pred_value": np.where(known, rightly_rejected / (rows - called), np.nan),
            "precision": precision,
            "recall": recall,
            "f1": 2 * precision * recall / (precision + recall),
            "prevalence": actual / rows,
            "detection_rate": right / rows,
            "detection_prevalence": called / rows,
            "balanced_accuracy": balanced,
        }
    return {name: [_defined(value) for value in column] for name, column in values.items()}


def _symmetry_p_value(counts: Integers) -> float:
    """R's `mcnemar.test`: undefined when some pair of classes is never confused."""
    from scipy.special import chdtrc

    pairs = np.triu_indices(len(counts), 1)
    differences = np.abs(counts[pairs].astype(float) - counts.T[pairs])
    if len(counts) == 2:
        differences = np.maximum(differences - 1, 0)
    return float(chdtrc(len(differences), np.sum(differences**2 / (counts + counts.T)[pairs])))


def _defined(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def summarize(predictions: Predictions, goal: Goal) -> Scores:
    roc_auc, average_precision = curve_areas(predictions, goal.positive)
    elsewhere = {"roc_auc", "average_precision"}
    undefined = {"f1": goal.positive is None, "cost": goal.costs is None}
    scores = {
        metric.name: None if undefined.get(metric.name) else metric.score(predictions)
        for metric in class_metrics(goal.positive or 0, goal.costs)
        if metric.name not in elsewhere
    }
    return {
        "rows": len(predictions.labels),
        **scores,
        "kappa": overall_statistics(confusion_counts(predictions))["kappa"],
        "roc_auc": roc_auc,
        "average_precision": average_precision,
        "calibration_error": calibration_error(predictions),
    }


def curve_point(
    probabilities: Floats, labels: Integers, class_weights: Floats | None
) -> dict[str, float]:
    true = probabilities[np.arange(len(labels)), labels].astype(np.float64)
    weights = None if class_weights is None else class_weights[labels]
    loss = np.average(-np.log(np.maximum(true, 1e-15)), weights=weights)
    return {"loss": float(loss), "accuracy": float(np.mean(probabilities.argmax(axis=1) == labels))}


def skill(probabilities: Floats, labels: Integers, trained: Integers) -> tuple[Floats, Floats]:
    """How much likelier each row's own class is found than that class at large."""
    # As if the classes were even: a rare one's probability would exaggerate the strongest column.
    counts = np.bincount(trained, minlength=probabilities.shape[2])
    probabilities = probabilities / np.maximum(counts, 1)
    probabilities /= probabilities.sum(axis=2, keepdims=True)
    sizes = np.bincount(labels)
    weights = 1 / (sizes[labels] * np.count_nonzero(sizes))  # A rare class counts in full.
    at_large = np.einsum("r,crk->ck", weights, probabilities)[:, labels]
    return probabilities[:, np.arange(len(labels)), labels] - at_large, weights


def recall_fall(
    metric: Metric,
    challenger: Predictions,
    champion: Predictions,
    classes: Sequence[str],
    confidence: float,
    units: Integers | None,
) -> str | None:
    """Names the class with the largest fall in recall that is large, and significant or total."""
    labels, sizes = challenger.labels, challenger.class_sizes
    now, before = (
        np.bincount(labels, predictions.correct, len(sizes)) / np.maximum(sizes, 1)
        for predictions in (challenger, champion)
    )
    falls = np.round(before - now, 12)
    corrected = 1 - (1 - confidence) / np.count_nonzero(sizes)
    units = unit_numbers(units, len(labels))
    for label in np.argsort(-falls, kind="stable")[: np.count_nonzero(falls >= LARGE_RECALL_FALL)]:
        rows = np.flatnonzero(labels == label)
        pair = challenger.take(rows), champion.take(rows)
        is_significant = paired_difference(ACCURACY, *pair, corrected, units[rows]).high < 0
        if (is_significant and not metric.weighs_mistakes) or _has_collapsed(
            challenger, champion, label, units
        ):
            return (
                f"Recall of class {classes[label]!r} fell from {before[label]:.1%} to "
                f"{now[label]:.1%} on its {len(rows):,} test rows, which is more than chance. "
                "More of its rows, or `metric: balanced_accuracy` or `cost`, may restore it; "
                "--force accepts it."
            )
    return None


def _has_collapsed(
    challenger: Predictions, champion: Predictions, label: int, units: Integers
) -> bool:
    """Whether a class is all but lost. Its few rows cannot prove that, so the others' rows help.

    They show how often the challenger misses a row that the champion gets right.
    """
    from scipy.special import bdtrc

    own, sizes = challenger.labels == label, challenger.class_sizes
    now, before = challenger.correct[own].mean(), champion.correct[own].mean()
    lost = champion.correct & ~challenger.correct
    count = len(np.unique(units[lost & own]))
    if before < 0.5 or now > before / 4 or count < 2:
        return False
    chance = ((lost & ~own).sum() + 1) / ((champion.correct & ~own).sum() + 2)
    as_small = np.count_nonzero((sizes > 0) & (sizes <= 2 * sizes[label]))
    found = len(np.unique(units[champion.correct & own]))
    return bool(as_small * bdtrc(count - 1, found, chance) < 0.2)
