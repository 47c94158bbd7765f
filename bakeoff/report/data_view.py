"""What the page says about the data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bakeoff.config import layout
from bakeoff.config.files import read_json
from bakeoff.report.outcomes import Outcomes

MOST_CLASSES_IN_ORDER, MOST_CLASSES_LISTED = 30, 200


@dataclass(frozen=True)
class DataView:
    validation: dict[str, Any]
    notes: list[str]  # They may quote cells and name files.
    sizes: dict[str, int]  # By split.
    counts: dict[str, list[int]]  # By class, then split; the rarest first when there are many.
    largest_share: float


def view_data(outcomes: Outcomes) -> DataView:
    dataset, split = outcomes.dataset, outcomes.split
    classes = dataset.schema.classes
    parts = {"training": split.train, "validation": split.held_out, "test": split.test}
    if len(split.folds) > 1:
        parts = {"training, in folds": split.train, "test": split.test}
    counts = np.array(
        [np.bincount(dataset.labels[rows], minlength=len(classes)) for rows in parts.values()]
    )
    validation = read_json(layout.DATA_REPORTS / "validation.json")
    return DataView(
        validation=validation,
        notes=validation.pop("notes") + read_json(layout.SPLIT / "summary.json")["notes"],
        sizes={name: len(rows) for name, rows in parts.items()},
        counts={classes[i]: counts[:, i].tolist() for i in listing_order(counts[0].tolist())},
        largest_share=float((counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).max()),
    )


def listing_order(values: list[float]) -> list[int]:
    """A few classes keep their own order. Of many, those with the lowest values come first."""
    if len(values) <= MOST_CLASSES_IN_ORDER:
        return list(range(len(values)))
    return sorted(range(len(values)), key=values.__getitem__)[:MOST_CLASSES_LISTED]
