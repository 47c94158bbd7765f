"""The confusion matrix, and the statistics that R caret's `confusionMatrix` derives from it."""

import numpy as np
from scipy.special import betainc, betaincinv, chdtrc

from bakeoff.statistics.answers import Answers, Integers


def confusion_counts(answers: Answers) -> Integers:
    """Rows are true classes, columns predicted ones."""
    classes = answers.probabilities.shape[1]
    cells = answers.labels.astype(np.int64) * classes + answers.predicted.astype(np.int64)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def clopper_pearson(right: int, rows: int, confidence: float = 0.95) -> tuple[float, float]:
    """The exact two-sided interval for a share."""
    tail = (1 - confidence) / 2
    low = betaincinv(right, rows - right + 1, tail) if right else 0.0
    high = betaincinv(right + 1, rows - right, 1 - tail) if right < rows else 1.0
    return float(low), float(high)


def overall_statistics(counts: Integers) -> dict[str, float | None]:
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
    pairs = np.triu_indices(len(counts), 1)
    gaps = np.abs(counts[pairs].astype(float) - counts.T[pairs])
    if len(counts) == 2:
        gaps = np.maximum(gaps - 1, 0)
    return float(chdtrc(len(gaps), np.sum(gaps**2 / (counts + counts.T)[pairs])))


def _defined(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
