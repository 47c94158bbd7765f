"""Raw rows in the report: samples, mistakes and suspect labels. The shareable page has none."""

import base64
import csv
import io
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image

from bakeoff.config import layout
from bakeoff.config.escaping import as_text_cell
from bakeoff.data.dataset import Dataset
from bakeoff.report.comparison import Comparison
from bakeoff.report.wording import value_text
from bakeoff.serving.cells import Array
from bakeoff.serving.explanation import cell_texts
from bakeoff.serving.pictures import plain_picture
from bakeoff.serving.schema import Rows, Schema
from bakeoff.statistics.metric import AnyPredictions, NumericPredictions, Predictions
from bakeoff.tasks.classification.calibration import suspect_labels
from bakeoff.tasks.regression.quantiles import quantile_bins
from bakeoff.tasks.regression.scores import largest_misses

COLUMNS = ("file", "row", "label", "suggested", "suggested_probability", "label_probability")
MOST_COLUMNS = 8
MOST_MISTAKES, MOST_SUSPECTS = 10, 20
MOST_SAMPLE_PICTURES, MOST_SAMPLE_ROWS = 40, 9
LARGEST_SIDE = 112


@dataclass(frozen=True)
class Suspects:
    rows: Array  # Positions in the data set, the most doubtful first.
    predictions: Predictions


def find_suspects(comparison: Comparison, leader: str) -> Suspects:
    """From the mean over seeds, so that one fit's quirk does not accuse a label."""
    seeds = [own for own in comparison.finished[leader].held_out if isinstance(own, Predictions)]
    if not seeds:  # A numeric target has its largest misses instead.
        none = np.empty(0, np.intp)
        return Suspects(none, Predictions(none, none, np.empty((0, 0))))
    probabilities = np.mean([predictions.probabilities for predictions in seeds], axis=0)
    predictions = Predictions(seeds[0].labels, probabilities.argmax(axis=1), probabilities)
    found = suspect_labels(predictions)
    return Suspects(comparison.split.held_out[found], predictions.take(found))


def write_suspects(dataset: Dataset, suspects: Suspects) -> None:
    rows, predictions = suspects.rows, suspects.predictions
    classes = [as_text_cell(name) for name in dataset.schema.classes]
    columns = (
        [as_text_cell(dataset.files[index]) for index in dataset.file_index[rows]],
        [number or "" for number in dataset.file_row[rows].tolist()],
        [classes[label] for label in predictions.labels],
        [classes[label] for label in predictions.predicted],
        predictions.probability_of(predictions.predicted).round(4).tolist(),
        predictions.probability_of(predictions.labels).round(4).tolist(),
    )
    with layout.SUSPECT_LABELS.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(COLUMNS) + "\n")
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerows(zip(*columns, strict=True))


@dataclass(frozen=True)
class Example:
    file: str
    row: int  # 0 for an image file.
    label: str
    picture: str | None
    cells: list[str]
    predicted: str | None = None
    probability: float | None = None  # Of a predicted class.
    interval: tuple[str, str] | None = None  # Of a predicted value.


@dataclass(frozen=True)
class Gallery:
    columns: list[str]
    examples: list[Example]
    texts: list[str]  # The columns of free text, which get more room.


@dataclass(frozen=True)
class Examples:
    samples: Gallery
    suspects: Gallery
    mistakes: dict[str, Gallery]


def collect_examples(comparison: Comparison, leader: str, suspects: Suspects) -> Examples:
    dataset, split = comparison.dataset, comparison.split
    held_out = split.held_out
    # Some images run from 0 to 16, and would look black.
    white = (
        int(dataset.rows.numbers[split.train[:64]].max(initial=1)) if dataset.schema.image else 0
    )

    def gallery(name: str, rows: Array, predictions: AnyPredictions | None = None) -> Gallery:
        columns = _telling_columns(dataset, comparison.finished[name].training.importance)
        error = comparison.finished[name].held_out_scores.get("rmse") or 0
        examples = _examples(dataset, rows, columns, white, error)
        if predictions:
            examples = [
                _judged(each, predictions, at, dataset.schema.classes, error)
                for at, each in enumerate(examples)
            ]
        return Gallery(columns, examples, dataset.schema.named("text"))

    mistakes = {}
    for name, variant in comparison.finished.items():
        worst = _worst_mistakes(variant.held_out[0])
        mistakes[name] = gallery(name, held_out[worst], variant.held_out[0].take(worst))
    first = slice(MOST_SUSPECTS)
    return Examples(
        samples=gallery(leader, _sample_rows(dataset, split.train)),
        suspects=gallery(leader, suspects.rows[first], suspects.predictions.take(first)),
        mistakes=mistakes,
    )


def _worst_mistakes(predictions: AnyPredictions) -> Array:
    """The largest, or the most confident."""
    if isinstance(predictions, NumericPredictions):
        return largest_misses(predictions, MOST_MISTAKES)
    wrong = np.flatnonzero(~predictions.correct)
    confidence = predictions.probabilities[wrong, predictions.predicted[wrong]]
    return wrong[np.argsort(-confidence, kind="stable")[:MOST_MISTAKES]]


def _sample_rows(dataset: Dataset, train: Array) -> Array:
    """The same number of each class or range of the target, for as many of those as fit."""
    are_pictures = dataset.schema.image or dataset.schema.sole_picture
    most = MOST_SAMPLE_PICTURES if are_pictures else MOST_SAMPLE_ROWS
    labels, classes = dataset.labels[train], dataset.label_count
    if dataset.values is not None:
        labels, classes = quantile_bins(dataset.values[train], most), most
    each = max(1, most // classes)
    return np.concatenate([train[labels == label][:each] for label in range(min(classes, most))])


def _telling_columns(dataset: Dataset, importance: dict[str, float]) -> list[str]:
    schema = dataset.schema
    columns = {} if schema.image else schema.without(schema.named("image")[:1]).columns
    most = MOST_COLUMNS - schema.is_regression  # An interval takes one more than a probability.
    if len(columns) <= most:
        return list(columns)
    return sorted(columns, key=lambda name: -importance.get(name, 0))[:most]


def _examples(
    dataset: Dataset, rows: Array, columns: list[str], white: int, error: float
) -> list[Example]:
    classes, shape, targets = dataset.schema.classes, dataset.schema.image, dataset.targets
    shown = dataset.rows.take(rows)
    cells = [cell_texts(dataset.schema, shown, name) for name in columns]
    pictures = _named_pictures(dataset.schema, shown)
    return [
        Example(
            file=dataset.files[dataset.file_index[row]],
            row=int(dataset.file_row[row]),
            label=classes[targets[row]] if classes else value_text(float(targets[row]), error),
            picture=thumbnail(dataset.rows.numbers[row], shape, white) if shape else pictures[i],
            cells=[column[i] for column in cells],
        )
        for i, row in enumerate(rows)
    ]


def _judged(
    example: Example, predictions: AnyPredictions, at: int, classes: list[str], error: float
) -> Example:
    if isinstance(predictions, NumericPredictions):
        own = predictions.predicted[at], *predictions.bounds[at]
        predicted, low, high = (value_text(float(value), error) for value in own)
        return replace(example, predicted=predicted, interval=(low, high))
    chosen = predictions.predicted[at]
    probability = float(predictions.probabilities[at, chosen])
    return replace(example, predicted=classes[chosen], probability=probability)


def _named_pictures(schema: Schema, rows: Rows) -> list[str | None]:
    """Of the first column of images, as data URIs."""
    if (block := schema.blocks(rows).get("image")) is None:
        return [None] * len(rows)
    levels: list[Any] = [block.levels[0][code] for code in block.values[:, 0]]
    return [
        _small(plain_picture(level.open(), LARGEST_SIDE, schema.bits).convert("RGB"))
        if level
        else None
        for level in levels
    ]


def thumbnail(pixels: Array, shape: list[int], white: int) -> str:
    """One row of pixels that run from 0 to `white`, as a data URI."""
    image = pixels.reshape(shape)
    image = image[..., :3] if shape[2] >= 3 else image[..., 0]
    picture = Image.fromarray((image * (255 / white)).round().clip(0, 255).astype(np.uint8))
    return _small(picture)


def _small(picture: Image.Image) -> str:
    picture.thumbnail((LARGEST_SIDE, LARGEST_SIDE))
    return data_uri(picture, "png" if max(picture.size) <= 40 else "jpeg")


def data_uri(picture: Image.Image, form: str = "png") -> str:
    file = io.BytesIO()
    picture.save(file, form)
    return f"data:image/{form};base64,{base64.b64encode(file.getvalue()).decode()}"
