"""Scores, for input that came with its labels."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bakeoff.config.errors import listed
from bakeoff.data.identity import stored_prints
from bakeoff.data.links import components, equal_pairs
from bakeoff.data.reading.batch import Batch
from bakeoff.data.reading.picture_rows import Faults
from bakeoff.data.reading.rows import optional_keys
from bakeoff.project.prediction.scorers import Scorer
from bakeoff.serving.cells import Array
from bakeoff.serving.model import Model
from bakeoff.serving.schema import Rows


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

    scored: list[Array]  # The targets, then what the scorer keeps of the outputs.
    keys: Array  # Three for each row: rows that share its content, id or group are one unit.
    seen: int
    unknown_rows: int
    unknown_labels: set[str]


def mark(model: Model, parsed: ParsedBatch, outputs: Array, scorer: Scorer) -> Marked:
    targets = scorer.targets(parsed.batch, parsed.labels)
    schema, known = model.schema, targets.known
    groups, ids = (optional_keys(parsed.batch, name) for name in (schema.group, schema.id))
    # In a low-cardinality table, a new row cannot be told from an old one.
    seen = not schema.low_cardinality and model.has_seen(parsed.rows, targets.values, groups, ids)
    prints = np.zeros_like(ids) if schema.low_cardinality else stored_prints(schema, parsed.rows)
    return Marked(
        [column[known] for column in (targets.values, *scorer.kept(outputs))],
        np.stack([prints, ids, groups], axis=1)[known],
        int((seen & known).sum()),
        len(targets.unknown),
        set(np.unique(targets.unknown)[:100].tolist()),
    )


def score_lines(marks: list[Marked], scorer: Scorer) -> list[str]:
    lines = []
    if unknown := sum(each.unknown_rows for each in marks):
        labels = listed(sorted(set().union(*(each.unknown_labels for each in marks))), 5)
        lines.append(f"Not scored: {unknown:,} rows with {scorer.unknown} ({labels}).")
    if not (count := sum(len(each.keys) for each in marks)):
        return lines
    true, predicted, kept = map(np.concatenate, zip(*(each.scored for each in marks), strict=True))
    keys = np.concatenate([each.keys for each in marks])
    units = components(np.hstack([equal_pairs(rule) for rule in keys.T]), count)
    lines += scorer.lines(true, predicted, kept, units)
    if seen := sum(each.seen for each in marks):
        lines.append(
            f"The model has seen {seen:,} of these rows or their units, so the score flatters it."
        )
    return lines
