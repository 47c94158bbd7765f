"""What is measured of a regressor besides its metric."""

import numpy as np

from bakeoff.serving.cells import Array
from bakeoff.statistics.amounts import amount_text
from bakeoff.statistics.metric import Floats, Integers, NumericPredictions, Scores
from bakeoff.tasks.goal import Goal
from bakeoff.tasks.regression.metrics import NUMERIC_METRICS


def summarize(predictions: NumericPredictions, goal: Goal) -> Scores:
    return {
        "rows": len(predictions.targets),
        **{metric.name: metric.score(predictions) for metric in NUMERIC_METRICS},
        "r2": r_squared(predictions),
        "coverage": float(predictions.covered.mean()),
        "interval_width": float(np.mean(predictions.high - predictions.low)),
    }


def score_texts(scores: Scores, like: float | None = None) -> dict[str, str]:
    """Those of `summarize`, by their titles. Amounts get the digits of `like`, or of the RMSE."""
    like, r2 = like or scores["rmse"], scores["r2"]
    return {
        **{each.title: amount_text(scores[each.name] or 0, like) for each in NUMERIC_METRICS},
        "R²": "-" if r2 is None else amount_text(r2, max(1, abs(r2))),
        "coverage": f"{scores['coverage']:.1%}",
        "mean width": amount_text(scores["interval_width"] or 0, like),
    }


def scores_text(scores: Scores, like: float | None = None) -> str:
    template = "RMSE {}, MAE {}, R² {}; 90% intervals cover {}, with a mean width of {}"
    return template.format(*score_texts(scores, like).values())


def largest_misses(predictions: NumericPredictions, most: int) -> Integers:
    """Their positions, the largest first."""
    sizes = np.abs(predictions.residuals)
    return np.argsort(-sizes, kind="stable")[: min(most, np.count_nonzero(sizes))]


def r_squared(predictions: NumericPredictions) -> float | None:
    if not np.ptp(predictions.targets):
        return None
    return float(1 - np.mean(predictions.residuals**2) / predictions.targets.var())


def skill(outputs: Array, targets: Floats, trained: Floats) -> tuple[Floats, Floats]:
    """How far each prediction lies on its target's side of the mean."""
    predicted = outputs[..., 0] - outputs[..., 0].mean(axis=1, keepdims=True)
    return predicted * (targets - targets.mean()), np.full(len(targets), 1 / len(targets))
