"""With two classes: what each threshold on the positive class's probability catches and costs."""

from dataclasses import dataclass

import numpy as np

from bakeoff.report.charts import Chart, axis
from bakeoff.serving.cells import Array
from bakeoff.statistics.metric import Predictions

ROUND_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
MOST_POINTS = 200
LEAST_FLAGGED = 10  # The precision of fewer rows only jumps about.


@dataclass(frozen=True)
class OperatingPoint:
    threshold: float
    caught: int
    missed: int
    false_alarms: int
    cost: float | None  # Of all the rows.

    @property
    def flagged(self) -> int:
        return self.caught + self.false_alarms

    @property
    def recall(self) -> float:
        return self.caught / (self.caught + self.missed)

    @property
    def precision(self) -> float | None:
        return self.caught / self.flagged if self.flagged else None


@dataclass(frozen=True)
class Thresholds:
    positive: str
    own: OperatingPoint
    table: list[OperatingPoint]  # With `own` among them.
    chart: Chart
    is_first: bool  # The positive class is the first, but a variant's `threshold` is the second's.


def view_thresholds(
    predictions: Predictions,
    classes: list[str],
    positive: int,
    cut: float,
    costs: list[list[float]] | None,
) -> Thresholds | None:
    """None if no row is positive."""
    actual, scores = predictions.labels == positive, predictions.probabilities[:, positive]
    if not actual.any():
        return None

    def point(threshold: float, flagged: Array) -> OperatingPoint:
        predicted = np.where(flagged, positive, 1 - positive)
        cost = float(np.array(costs)[predictions.labels, predicted].sum()) if costs else None
        kinds = actual & flagged, actual & ~flagged, ~actual & flagged
        caught, missed, false_alarms = (int(kind.sum()) for kind in kinds)
        return OperatingPoint(threshold, caught, missed, false_alarms, cost)

    own = point(cut, predictions.predicted == positive)
    rounds = [point(each, scores >= each) for each in ROUND_THRESHOLDS if abs(each - cut) > 5e-4]
    # Of thresholds that flag the same rows, one is enough.
    table = {each.flagged: each for each in [*reversed(rounds), own]}.values()
    whole, share = axis([0, 1], in_percent=True), float(actual.mean())
    lines = {"ideal": [(0.0, share), (1.0, share)], "held-out": precision_by_recall(actual, scores)}
    dots = [] if own.precision is None else [(own.recall, own.precision, 5.0)]
    ordered = sorted(table, key=lambda each: each.threshold)
    chart = Chart(whole, whole, lines, dots)
    return Thresholds(classes[positive], own, ordered, chart, positive == 0)


def precision_by_recall(actual: Array, scores: Array) -> list[tuple[float, float]]:
    """Recall and precision from the highest threshold down. Equal scores are flagged together."""
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.diff(scores[order], append=-1))
    ends = ends[ends + 1 >= min(LEAST_FLAGGED, actual.sum())]
    caught = actual[order].cumsum()[ends]
    recall, precision = caught / caught[-1], caught / (ends + 1)
    # Points are spread by the length of the curve, so that its steep parts keep their shape.
    length = np.cumsum(np.hypot(np.diff(recall, prepend=0), np.diff(precision, prepend=0)))
    kept = np.unique(np.searchsorted(length, np.linspace(length[0], length[-1], MOST_POINTS)))
    return list(zip(recall[kept].tolist(), precision[kept].tolist(), strict=True))
