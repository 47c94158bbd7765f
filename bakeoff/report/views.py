"""What the page says about the data, and about each variant from held-out rows."""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from bakeoff.config import layout
from bakeoff.config.errors import counted
from bakeoff.config.files import read_typed
from bakeoff.data.dataset import ValidationSummary
from bakeoff.data.split import SplitSummary
from bakeoff.report.charts import Chart, curve_chart, reliability_chart
from bakeoff.report.comparison import Comparison, Finished
from bakeoff.report.confusion_picture import (
    commonest_confusions,
    confusion_colours,
    needs_light_text,
)
from bakeoff.report.dvc_views import curve_measure, thinned
from bakeoff.report.examples import data_uri
from bakeoff.report.scatter import Scatter, fit_chart, residual_chart
from bakeoff.report.wording import quoted, value_text
from bakeoff.serving.cells import Array
from bakeoff.statistics.intervals import clopper_pearson, interval
from bakeoff.statistics.metric import Integers, Predictions, Scores
from bakeoff.tasks.classification.calibration import reliability
from bakeoff.tasks.classification.metrics import ACCURACY
from bakeoff.tasks.classification.scores import class_statistics, confusion_counts
from bakeoff.training.results import Training

Cell = tuple[int, str, bool]  # A count, its colour, and whether it needs light text.
MOST_CLASSES_IN_ORDER, MOST_CLASSES_LISTED = 30, 200
QUANTILES = {
    "5th percentile": 0.05,
    "Lower quartile": 0.25,
    "Median": 0.5,
    "Upper quartile": 0.75,
    "95th percentile": 0.95,
}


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
class ClassView:
    training: Training
    curves: dict[str, Chart]
    reliability: Chart
    calibration_error: float
    accuracy: float  # Of the first seed, like the recalls. It is compared with them, never shown.
    mistakes: int
    classes: list[ClassScores]
    confusions: list[tuple[str, str, int]]
    most_confused: list[tuple[str, str, int, int]]  # Pairs that tie, with their rows each way.
    matrix: list[list[Cell]]  # Empty with too many classes for a table.
    matrix_picture: str


@dataclass(frozen=True)
class NumericView:
    training: Training
    curves: dict[str, Chart]
    fit: Scatter
    residuals: Scatter
    mistakes: int  # The rows that it misses at all.
    worst_share: float  # Of the squared error, that of the worst hundredth of the rows.
    held_out_scores: Scores
    test_scores: Scores


VariantView = ClassView | NumericView


def view_variant(
    variant: Finished, classes: list[str], units: Integers | None, confidence: float
) -> VariantView:
    predictions, points = variant.held_out[0], thinned(variant.training.curves)
    measures = (curve_measure(classes), "loss") if points else ()
    curves = {measure: curve_chart(points, measure) for measure in measures}
    if isinstance(predictions, Predictions):
        return _view_classes(variant, curves, predictions, classes, units, confidence)
    squares = np.sort(predictions.residuals**2)[::-1]
    return NumericView(
        training=variant.training,
        curves=curves,
        fit=fit_chart(predictions),
        residuals=residual_chart(predictions),
        mistakes=int(np.count_nonzero(squares)),
        worst_share=float(squares[: len(squares) // 100].sum() / (squares.sum() or 1)),
        held_out_scores=variant.held_out_scores,
        test_scores=variant.test_scores,
    )


def _view_classes(
    variant: Finished,
    curves: dict[str, Chart],
    predictions: Predictions,
    classes: list[str],
    units: Integers | None,
    confidence: float,
) -> ClassView:
    counts = confusion_counts(predictions)
    colours, few = confusion_colours(counts), len(classes) <= MOST_CLASSES_IN_ORDER
    return ClassView(
        training=variant.training,
        curves=curves,
        reliability=reliability_chart(reliability(predictions)),
        calibration_error=variant.held_out_scores["calibration_error"] or 0.0,
        accuracy=float(counts.trace() / counts.sum()),
        mistakes=int(counts.sum() - counts.trace()),
        classes=_class_scores(counts, classes, predictions, units, confidence),
        confusions=[
            (classes[a], classes[b], rows) for a, b, rows in commonest_confusions(counts, 12)
        ],
        most_confused=_most_confused(counts, classes),
        matrix=_matrix(counts) if few else [],
        matrix_picture=data_uri(Image.fromarray(colours).quantize(64)),
    )


def _most_confused(counts: Integers, classes: list[str]) -> list[tuple[str, str, int, int]]:
    both_ways = np.triu(counts + counts.T, 1)
    cells = np.argwhere(both_ways == max(1, both_ways.max())).tolist()
    pairs = [(a, b) if counts[a, b] >= counts[b, a] else (b, a) for a, b in cells]
    return [(classes[a], classes[b], int(counts[a, b]), int(counts[b, a])) for a, b in pairs]


def confusion_text(name: str, view: ClassView) -> str:
    """The two classes that a variant confuses most."""
    if not view.most_confused:
        return f"{name} confuses no classes on these rows."
    (one, other, rows, back), *tied = view.most_confused
    reverse = f"{back:,}" if back else "none"
    also = f" It confuses {counted(len(tied), 'other pair')} as often." if tied else ""
    return (
        f"{name} most often confuses {quoted(one)} with {quoted(other)}: it takes the first for "
        f"the second in {counted(rows, 'row')}, and the reverse in {reverse}.{also}"
    )


def _class_scores(
    counts: Integers,
    classes: list[str],
    predictions: Predictions,
    units: Integers | None,
    confidence: float,
) -> list[ClassScores]:
    statistics, sizes = class_statistics(counts), counts.sum(axis=1).tolist()
    recalls = statistics["recall"]

    def recall_interval(label: int) -> tuple[float, float]:
        if units is None or not sizes[label]:
            return clopper_pearson(int(counts[label, label]), sizes[label], confidence)
        rows = predictions.labels == label
        return interval(ACCURACY, predictions.take(rows), units[rows], confidence)

    return [
        ClassScores(
            classes[i],
            sizes[i],
            recalls[i],
            *recall_interval(i),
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


@dataclass(frozen=True)
class DataView:
    version: str
    files: list[str]
    validation: ValidationSummary
    notes: list[str]  # They may quote cells and name files.
    sizes: dict[str, int]  # By split.
    counts: dict[str, list[int]]  # By class, then split; the rarest first when there are many.
    largest_share: float
    quantiles: dict[str, list[str]]  # Of a numeric target, by name, then split.

    def masked(self) -> "DataView":
        """Without what may quote a cell or name a file."""
        validation = replace(self.validation, left_out={}, notes=[], unreadable={})
        return replace(self, files=[], validation=validation, notes=[])


def view_data(comparison: Comparison) -> DataView:
    dataset, split = comparison.dataset, comparison.split
    classes = dataset.schema.classes
    parts = {"training": split.train, "validation": split.held_out, "test": split.test}
    if len(split.folds) > 1:
        parts = {"training, in folds": split.train, "test": split.test}
    counts = np.array([dataset.class_counts(rows) for rows in parts.values()])
    listed = listing_order(counts[0, : len(classes)].tolist())
    validation = read_typed(layout.VALIDATION_SUMMARY, ValidationSummary)
    return DataView(
        version=dataset.version,
        files=dataset.files,
        validation=validation,
        notes=validation.notes + read_typed(layout.SPLIT_SUMMARY, SplitSummary).notes,
        sizes={name: len(rows) for name, rows in parts.items()},
        counts={classes[i]: counts[:, i].tolist() for i in listed},
        largest_share=float((counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).max()),
        quantiles={} if classes else _quantiles([dataset.targets[rows] for rows in parts.values()]),
    )


def _quantiles(parts: list[Array]) -> dict[str, list[str]]:
    values = {name: [np.quantile(part, at) for part in parts] for name, at in QUANTILES.items()}
    values["Mean"] = [part.mean() for part in parts]
    spread = float(parts[0].std())
    return {name: [value_text(float(each), spread) for each in own] for name, own in values.items()}


def listing_order(values: list[float]) -> list[int]:
    """A few classes keep their own order. Of many, those with the lowest values come first."""
    if len(values) <= MOST_CLASSES_IN_ORDER:
        return list(range(len(values)))
    return sorted(range(len(values)), key=values.__getitem__)[:MOST_CLASSES_LISTED]
