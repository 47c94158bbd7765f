"""What the page says about the leader alone, from held-out rows."""

from dataclasses import dataclass
from typing import cast

from bakeoff.config import layout
from bakeoff.report.comparison import Comparison
from bakeoff.report.dependence import Dependence, partial_dependence
from bakeoff.report.thresholds import Thresholds, view_thresholds
from bakeoff.report.weak_segments import WeakSegments, find_weak_segments
from bakeoff.serving.cells import Array
from bakeoff.serving.class_output import ClassOutput
from bakeoff.serving.loading import load_model
from bakeoff.statistics.metric import Predictions
from bakeoff.training.embedding import use_cache


@dataclass(frozen=True)
class LeaderView:
    thresholds: Thresholds | None  # For two classes.
    dependence: list[Dependence]  # This and `weak` are for tables.
    weak: WeakSegments | None


def view_leader(comparison: Comparison, name: str, units: Array | None) -> LeaderView:
    schema, goal, variant = comparison.dataset.schema, comparison.goal, comparison.finished[name]
    model = load_model(layout.MODELS / name, variant.training.threads)
    use_cache(model)
    predictions, positive, thresholds = variant.held_out[0], goal.positive, None
    cut = None if schema.is_regression else cast("ClassOutput", model.output).cut
    if isinstance(predictions, Predictions) and positive is not None and cut is not None:
        thresholds = view_thresholds(predictions, schema.classes, positive, cut, goal.costs)
    if schema.image:
        return LeaderView(thresholds, [], None)
    confidence = comparison.params.gate.confidence
    rows = comparison.dataset.rows.take(comparison.split.held_out)
    return LeaderView(
        thresholds,
        partial_dependence(model, rows, variant.training.importance),
        find_weak_segments(schema, rows, predictions, goal.metric, units, confidence),
    )
