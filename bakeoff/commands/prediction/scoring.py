"""Scores, for input that came with its labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bakeoff.commands.prediction.inputs import Parsed
from bakeoff.config.errors import listed
from bakeoff.data.reading.cells import hash_groups
from bakeoff.inference.runtime import GAPS, Array, Model, as_text, loose
from bakeoff.statistics.answers import Answers

UNLABELLED, UNKNOWN = -1, -2
NEED_PROBABILITIES = ("log_loss", "roc_auc")


@dataclass(frozen=True)
class Marked:
    """What scoring keeps of a batch: a few bytes a row."""

    answers: Answers
    groups: Array  # Rows without a group each have their own.
    seen: int
    unknown_rows: int
    unknown_labels: set[str]


def mark(model: Model, parsed: Parsed, chosen: Array, probabilities: Array, metric: str) -> Marked:
    cells = parsed.labels
    cells = cells.astype("str").fillna("") if hasattr(cells, "fillna") else cells
    spellings, codes = np.unique(np.asarray(cells, str), return_inverse=True)
    places = _places(model.classes, spellings.tolist())
    labels = places[codes]
    groups = np.zeros(len(labels), np.uint64)
    name = model.schema.group
    if name and parsed.batch.table is not None and parsed.batch.column(name) is not None:
        groups = hash_groups(parsed.batch.column(name))
    known = labels >= 0
    # Where repeats are the table's nature, a new row cannot be told from an old one.
    seen = not model.schema.repeats and model.has_seen(parsed.rows, labels, groups)
    kept = probabilities if metric in NEED_PROBABILITIES else probabilities[:, :0].copy()
    return Marked(
        Answers(labels, chosen.astype(np.int32), kept).take(known),
        groups[known],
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
    similar = dict.fromkeys(GAPS, UNLABELLED) | similar
    found = [exact.get(t.strip(), similar.get(loose(as_text(t)), UNKNOWN)) for t in spellings]
    return np.array(found, np.int32)


def score_lines(marks: list[Marked], classes: int, metric: str) -> list[str]:
    lines = []
    if unknown := sum(each.unknown_rows for each in marks):
        labels = listed(sorted(set().union(*(each.unknown_labels for each in marks))), 5)
        lines.append(f"Not scored: {unknown:,} rows with labels that the model lacks ({labels}).")
    if not (count := sum(len(each.groups) for each in marks)):
        return lines
    from bakeoff.statistics.metrics import interval, score

    true, predicted, probabilities = (
        np.concatenate([getattr(each.answers, column) for each in marks])
        for column in ("labels", "predicted", "probabilities")
    )
    if metric not in NEED_PROBABILITIES:
        probabilities = np.broadcast_to(1 / classes, (count, classes))
    answers = Answers(true, predicted, probabilities)
    groups = np.concatenate([each.groups for each in marks])
    groups = np.where(groups == 0, np.arange(count, dtype=np.uint64), groups)
    for name in dict.fromkeys(["accuracy", metric]):
        low, high = interval(name, answers, groups)
        lines.append(
            f"{name} {score(name, answers):.4f} (95% interval {low:.4f} to {high:.4f}) "
            f"on {count:,} labelled rows"
        )
    if seen := sum(each.seen for each in marks):
        lines.append(
            f"The model has seen {seen:,} of these rows, or their groups, so the score flatters it."
        )
    return lines
