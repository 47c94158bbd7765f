"""Scores, for input that came with its labels."""

from dataclasses import dataclass

import numpy as np

from bakeoff.config.errors import listed
from bakeoff.data.identity import stored_prints
from bakeoff.data.links import components, equal_pairs
from bakeoff.data.reading.rows import optional_keys
from bakeoff.project.prediction.parsing import ParsedBatch
from bakeoff.project.prediction.scorers import Scorer
from bakeoff.serving.cells import Array
from bakeoff.serving.model import Model


@dataclass(frozen=True)
class ScoredBatch:
    """What scoring keeps of a batch: a few bytes a row."""

    scored: list[Array]  # The targets, then what the scorer keeps of the outputs.
    keys: Array  # Three for each row: rows that share its content, id or group are one unit.
    seen: int
    unknown_rows: int
    unknown_labels: set[str]


def score_batch(model: Model, parsed: ParsedBatch, outputs: Array, scorer: Scorer) -> ScoredBatch:
    targets = scorer.targets(parsed.batch, parsed.labels)
    schema, known = model.schema, targets.known
    groups, ids = (optional_keys(parsed.batch, name) for name in (schema.group, schema.id))
    # In a low-cardinality table, a new row cannot be told from an old one.
    seen = not schema.low_cardinality and model.has_seen(parsed.rows, targets.values, groups, ids)
    prints = np.zeros_like(ids) if schema.low_cardinality else stored_prints(schema, parsed.rows)
    return ScoredBatch(
        [column[known] for column in (targets.values, *scorer.kept(outputs))],
        np.stack([prints, ids, groups], axis=1)[known],
        int((seen & known).sum()),
        len(targets.unknown),
        set(np.unique(targets.unknown)[:100].tolist()),
    )


def score_lines(scored_batches: list[ScoredBatch], scorer: Scorer) -> list[str]:
    lines = []
    if unknown := sum(each.unknown_rows for each in scored_batches):
        labels = listed(sorted(set().union(*(each.unknown_labels for each in scored_batches))), 5)
        lines.append(f"Not scored: {unknown:,} rows with {scorer.unknown} ({labels}).")
    if not (count := sum(len(each.keys) for each in scored_batches)):
        return lines
    true, predicted, kept = map(
        np.concatenate, zip(*(each.scored for each in scored_batches), strict=True)
    )
    keys = np.concatenate([each.keys for each in scored_batches])
    units = components(np.hstack([equal_pairs(rule) for rule in keys.T]), count)
    lines += scorer.lines(true, predicted, kept, units)
    if seen := sum(each.seen for each in scored_batches):
        lines.append(
            f"The model has seen {seen:,} of these rows or their units, so the score flatters it."
        )
    return lines
