"""One model's scores, with their uncertainty."""

from typing import Any

import numpy as np

from bakeoff.statistics.answers import Answers, Integers
from bakeoff.statistics.bounds import lower_bound, sample_of, unit_numbers, upper_bound
from bakeoff.statistics.calibration import calibration_error
from bakeoff.statistics.confusion import clopper_pearson, confusion_counts, overall_statistics
from bakeoff.statistics.curves import curve_areas
from bakeoff.statistics.terms import Terms, row_terms


def higher_is_better(metric: str) -> bool:
    return metric != "log_loss"


def score(metric: str, answers: Answers) -> float:
    """Means over classes cover those present. With a single one, ROC AUC is one half."""
    if metric == "accuracy":
        return float(answers.correct.mean())
    if metric == "roc_auc":
        area = curve_areas(answers)[0]
        return 0.5 if area is None else area
    return as_score(metric, row_terms(metric, answers).mean)


def as_score(metric: str, mean: float) -> float:
    """A mean of row terms, with the metric's own sign and inside its range."""
    return min(max(0.0, mean), 1.0) if higher_is_better(metric) else max(0.0, -mean)


def interval(
    metric: str, answers: Answers, groups: Integers | None = None, confidence: float = 0.95
) -> tuple[float, float]:
    """A two-sided interval for the score on all rows like these."""
    units = unit_numbers(groups, len(answers.labels))
    return terms_interval(metric, row_terms(metric, answers), answers.labels, units, confidence)


def terms_interval(
    metric: str, terms: Terms, labels: Integers, units: Integers, confidence: float
) -> tuple[float, float]:
    ends: list[float] = []
    exact = metric == "accuracy" and np.isin(terms.values, (0, 1)).all()
    if exact:
        ends += clopper_pearson(int(terms.values.sum()), len(labels), confidence)
    if not exact or units.max() + 1 < len(units):
        sample, tail = sample_of(terms, labels, units), (1 - confidence) / 2
        ends += [as_score(metric, bound(sample, tail)) for bound in (lower_bound, upper_bound)]
    return min(ends), max(ends)


def summarize(answers: Answers, groups: Integers | None = None) -> dict[str, Any]:
    low, high = interval("accuracy", answers, groups)
    roc_auc, average_precision = curve_areas(answers)
    return {
        "rows": len(answers.labels),
        "accuracy": score("accuracy", answers),
        "accuracy_low": low,
        "accuracy_high": high,
        "balanced_accuracy": score("balanced_accuracy", answers),
        "macro_f1": score("macro_f1", answers),
        "kappa": overall_statistics(confusion_counts(answers))["kappa"],
        "log_loss": score("log_loss", answers),
        "roc_auc": roc_auc,
        "average_precision": average_precision,
        "calibration_error": calibration_error(answers),
    }
