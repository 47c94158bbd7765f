"""What the page says about one variant, all of it from held-out rows."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from bakeoff.models.results import Training
from bakeoff.report.charts import Chart, curve_chart, reliability_chart
from bakeoff.report.confusion_picture import (
    commonest_confusions,
    confusion_colours,
    needs_light_text,
)
from bakeoff.report.data_view import MOST_CLASSES_IN_ORDER, listing_order
from bakeoff.report.dvc_views import thinned
from bakeoff.report.outcomes import Outcome
from bakeoff.report.thumbnails import data_uri
from bakeoff.statistics.answers import Integers
from bakeoff.statistics.calibration import calibration_error, reliability
from bakeoff.statistics.confusion import class_statistics, clopper_pearson, confusion_counts

Cell = tuple[int, str, bool]  # A count, its colour, and whether it needs light text.


@dataclass(frozen=True)
class ClassScores:
    name: str
    rows: int
    recall: float | None
    recall_low: float
    recall_high: float
    precision: float | None
    f1: float | None


@dataclass(frozen=True)
class VariantView:
    training: Training
    curves: dict[str, Chart]
    reliability: Chart
    calibration_error: float
    accuracy: float
    mistakes: int
    classes: list[ClassScores]
    confusions: list[tuple[str, str, int]]
    matrix: list[list[Cell]]  # With too many classes for a table, there is a picture instead.
    matrix_picture: str | None


def view_variant(outcome: Outcome, classes: list[str]) -> VariantView:
    answers, curves = outcome.held_out[0], thinned(outcome.training.curves)
    counts = confusion_counts(answers)
    colours, few = confusion_colours(counts), len(classes) <= MOST_CLASSES_IN_ORDER
    return VariantView(
        training=outcome.training,
        curves={
            measure: curve_chart(curves, measure) for measure in ("accuracy", "loss") if curves
        },
        reliability=reliability_chart(reliability(answers)),
        calibration_error=calibration_error(answers),
        accuracy=float(counts.trace() / counts.sum()),
        mistakes=int(counts.sum() - counts.trace()),
        classes=_class_scores(counts, classes),
        confusions=[
            (classes[a], classes[b], rows) for a, b, rows in commonest_confusions(counts, 12)
        ],
        matrix=_matrix(counts) if few else [],
        matrix_picture=None if few else data_uri(Image.fromarray(colours).quantize(64)),
    )


def _class_scores(counts: Integers, classes: list[str]) -> list[ClassScores]:
    statistics, sizes = class_statistics(counts), counts.sum(axis=1).tolist()
    recalls = statistics["recall"]
    return [
        ClassScores(
            classes[i],
            sizes[i],
            recalls[i],
            *clopper_pearson(int(counts[i, i]), sizes[i]),
            statistics["precision"][i],
            statistics["f1"][i],
        )
        for i in listing_order([np.inf if recall is None else recall for recall in recalls])
    ]


def _matrix(counts: Integers) -> list[list[Cell]]:
    colours = confusion_colours(counts)
    light, positions = needs_light_text(colours), range(len(counts))
    return [
        [(int(counts[a, b]), colours[a, b].tobytes().hex(), bool(light[a, b])) for b in positions]
        for a in positions
    ]
