"""Scores, for input that came with its labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bakeoff.config.errors import UserError, listed
from bakeoff.data.identity import stored_prints
from bakeoff.data.links import components, equal_pairs
from bakeoff.data.reading.batch import Batch
from bakeoff.data.reading.picture_rows import Faults
from bakeoff.data.reading.rows import optional_keys
from bakeoff.params import Params
from bakeoff.serving.cells import MISSING, Array, as_text, loose
from bakeoff.serving.model import Model
from bakeoff.serving.schema import Rows
from bakeoff.statistics.intervals import interval
from bakeoff.statistics.metric import Metric, Predictions
from bakeoff.tasks.classification.metrics import ACCURACY

UNLABELLED, UNKNOWN = -1, -2


@dataclass(frozen=True)
class ParsedBatch:
    batch: Batch
    rows: Rows
    labels: Any  # A cell for each row, or None.
    given: Batch | None = None  # If rows name image files: `batch` with those that were set aside.
    faults: Faults = field(default_factory=dict)  # By row of `given`.


@dataclass(frozen=True)
class Marked:
    """What scoring keeps of a batch: a few bytes a row."""

    predictions: Predictions
    keys: Array  # Three for each row: rows that share its content, id or group are one unit.
    seen: int
    unknown_rows: int
    unknown_labels: set[str]


def metric_for(params: Params, model: Model) -> Metric:
    """The project's; accuracy if that names classes which this model lacks."""
    classes = model.schema.classes
    is_common = np.arange(len(classes)) != model.output.positive
    try:
        return params.goal(classes, is_common.astype(int)).metric
    except UserError:
        return ACCURACY


def mark(model: Model, parsed: ParsedBatch, probabilities: Array, metric: Metric) -> Marked:
    cells = parsed.labels
    cells = cells.astype("str").fillna("") if hasattr(cells, "fillna") else cells
    spellings, codes = np.unique(np.asarray(cells, str), return_inverse=True)
    places = _places(model.schema.classes, spellings.tolist())
    labels = places[codes]
    schema, known = model.schema, labels >= 0
    groups, ids = (optional_keys(parsed.batch, name) for name in (schema.group, schema.id))
    # In a low-cardinality table, a new row cannot be told from an old one.
    seen = not schema.low_cardinality and model.has_seen(parsed.rows, labels, groups, ids)
    prints = np.zeros_like(ids) if schema.low_cardinality else stored_prints(schema, parsed.rows)
    kept = probabilities if metric.needs_probabilities else probabilities[:, :0].copy()
    predicted = model.output.decide(probabilities).astype(np.int32)
    return Marked(
        Predictions(labels, predicted, kept, model.output.floor).take(known),
        np.stack([prints, ids, groups], axis=1)[known],
        int((seen & known).sum()),
        int((labels == UNKNOWN).sum()),
        set(spellings[places == UNKNOWN][:100].tolist()),
    )


def _places(classes: Sequence[str], spellings: list[str]) -> Array:
    exact = {name: index for index, name in enumerate(classes)}
    similar: dict[str, int] = {}
    for name, index in exact.items():
        key = loose(as_text(name))
        similar[key] = UNKNOWN if key in similar else index
    similar = dict.fromkeys(MISSING, UNLABELLED) | similar
    found = [exact.get(t.strip(), similar.get(loose(as_text(t)), UNKNOWN)) for t in spellings]
    return np.array(found, np.int32)


def score_lines(marks: list[Marked], classes: int, metric: Metric) -> list[str]:
    lines = []
    if unknown := sum(each.unknown_rows for each in marks):
        labels = listed(sorted(set().union(*(each.unknown_labels for each in marks))), 5)
        lines.append(f"Not scored: {unknown:,} rows with labels that the model lacks ({labels}).")
    if not (count := sum(len(each.keys) for each in marks)):
        return lines
    true, predicted, probabilities = (
        np.concatenate([getattr(each.predictions, column) for each in marks])
        for column in ("labels", "predicted", "probabilities")
    )
    if not metric.needs_probabilities:
        probabilities = np.broadcast_to(1 / classes, (count, classes))
    predictions = Predictions(true, predicted, probabilities, marks[0].predictions.floor)
    keys = np.concatenate([each.keys for each in marks])
    units = components(np.hstack([equal_pairs(rule) for rule in keys.T]), count)
    for shown in dict.fromkeys([ACCURACY, metric]):
        low, high = interval(shown, predictions, units)
        lines.append(
            f"{shown.name} {shown.score(predictions):.4f} (95% interval {low:.4f} to {high:.4f}) "
            f"on {count:,} labelled rows"
        )
    if seen := sum(each.seen for each in marks):
        lines.append(
            f"The model has seen {seen:,} of these rows or their units, so the score flatters it."
        )
    return lines
