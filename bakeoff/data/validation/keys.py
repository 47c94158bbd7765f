"""Settling `data.id`, `data.group` and `data.time` where they are unset, and so the units."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from bakeoff.config.sections import DataParams
from bakeoff.data.dataset import Dataset
from bakeoff.data.identity import identified
from bakeoff.data.links import equal_pairs
from bakeoff.data.near_copies import find_near_copies
from bakeoff.data.periods import find_periods
from bakeoff.data.text_copies import find_text_copies
from bakeoff.data.units import with_units
from bakeoff.data.validation import subjects, times
from bakeoff.data.validation.candidates import Candidate
from bakeoff.data.validation.subjects import Choice
from bakeoff.serving.cells import Array

EFFECTS = {
    "id": "Rows that share it count as one subject, in later exports too",
    "group": "Rows that share it stay in one split",
    "time": "The latest rows are held out",
}


@dataclass(frozen=True)
class Chosen:
    column: str
    why: str

    def sentence(self, key: str) -> str:
        return (
            f"{self.column!r} serves as `data.{key}` ({self.why}). {EFFECTS[key]}. "
            f"To undo that, write `{key}: false` under `data` in params.yaml."
        )


@dataclass
class Keys:
    """What has been settled so far."""

    dataset: Dataset
    candidates: list[Candidate]
    lacks_id: bool
    chosen: dict[str, Chosen] = field(default_factory=dict)  # By key of `data`.
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def take(self, key: str, choice: Choice) -> None:
        column = choice.column
        dataset = self._without(column)
        if (
            key == "group"
            and self.lacks_id
            and not (column.codes.all() or dataset.schema.image_files)
        ):
            key = "id"  # Which, unlike a group, a row may lack.
        if key == "time":
            self.dataset = replace(dataset, times=column.values.copy())
        elif key == "group":
            schema = replace(dataset.schema, group=column.name)
            self.dataset = replace(dataset, schema=schema, groups=column.hashes())
        else:
            schema = replace(dataset.schema, id=column.name)
            self.dataset = replace(dataset, schema=schema, ids=column.hashes())
            self.lacks_id = False
        self.chosen[key] = Chosen(column.name, choice.why)

    def leave_out(self, column: Candidate, why: str) -> None:
        if column.name in self.dataset.schema.columns:
            self.left_out[column.name] = why
        self.dataset = self._without(column)

    def _without(self, column: Candidate) -> Dataset:
        self.candidates = [other for other in self.candidates if other is not column]
        return self.dataset.without([column.name])


def settle_keys(
    dataset: Dataset, candidates: list[Candidate], data: DataParams, drafting: bool
) -> Keys:
    """First by the columns' names; then by the labels, with one row for each unit."""
    keys = Keys(dataset, candidates, lacks_id=data.id is None)
    if dataset.ids is not None and (again := subjects.counter_restarts(dataset, dataset.ids)).any():
        keys.dataset = replace(dataset, ids=np.where(again, np.uint64(0), dataset.ids))
        keys.notes.append(
            f"Column {dataset.schema.id!r} is `data.id`, but it starts again for other rows, as a "
            f"row counter does. It is no id for those {again.sum():,} rows."
        )
    if data.group is None and (choice := subjects.named_group(keys.dataset, keys.candidates)):
        keys.take("group", choice)
    if keys.lacks_id and (choice := subjects.unique_id(keys.dataset, keys.candidates)):
        keys.take("id", choice)
    image, width = dataset.schema.image, dataset.rows.numbers.shape[1]
    if not (math.prod(image) == width if image else keys.dataset.schema.columns):
        return keys  # Validation will say what is wrong.

    # An id that params.yaml does not name must not change the split, or the champion would have
    # seen the new test rows.
    by_id = drafting or data.id is not None
    near = _find_units(keys, data, by_id)
    before, unit_rows = keys.dataset, np.sort(np.unique(keys.dataset.units, return_index=True)[1])
    if data.time is None and (choice := times.label_time(before, keys.candidates, unit_rows)):
        if times.precedes_a_class(before, choice.column.values):
            keys.leave_out(choice.column, "the classes were collected at different times")
        else:
            keys.take("time", choice)
    shared = (
        _group_by_labels(keys, unit_rows) if data.group is None and before.groups is None else None
    )
    if (keys.dataset is not before or shared is not None) and keys.dataset.schema.columns:
        near = _find_units(keys, data, by_id, shared)
    if (periods := find_periods(keys.dataset)) is not None:
        keys.dataset = replace(keys.dataset, periods=periods)
        keys.notes.append(
            "The label comes in runs and the features drift, so intervals and the gate count "
            f"periods of time, not rows. The data spans {len(np.unique(periods)):,} of them."
        )
    if near:
        keys.notes.append(
            f"Near-copies stay in one split; there are {near:,} among the rows. If they are "
            "separate cases, write `near_copies: false` under `data` in params.yaml."
        )
    return keys


def _group_by_labels(keys: Keys, unit_rows: Array) -> Array | None:
    """Take a group that only the labels show. Or return the codes, if they stay a feature."""
    if (choice := subjects.associated_column(keys.dataset, keys.candidates, unit_rows)) is None:
        return None
    if subjects.is_a_group(choice.column):
        keys.take("group", choice)
        return None
    keys.notes.append(
        f"Column {choice.column.name!r}: {choice.why}, so they stay in one split. To undo that, "
        "write `group: false` under `data` in params.yaml."
    )
    return choice.column.codes


def _find_units(keys: Keys, data: DataParams, by_id: bool, shared: Array | None = None) -> int:
    """Returns the number of rows that only near-copying joins to others."""
    dataset = identified(keys.dataset)
    others = [] if shared is None else [equal_pairs(shared)]
    near = (
        [] if data.near_copies is False else [find_near_copies(dataset), find_text_copies(dataset)]
    )
    keys.dataset = with_units(dataset, [*others, *near], by_id)
    if not any(links.size for links in near):
        return 0
    known = with_units(dataset, others, by_id).units
    return len(np.unique(known)) - len(np.unique(keys.dataset.units))
