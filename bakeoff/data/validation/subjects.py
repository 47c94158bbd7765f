"""Finding the columns that say whose a row is: an id, or a group. See docs/splits.md."""

from dataclasses import dataclass

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.data.links import STRONG_ASSOCIATION, association, equal_pairs
from bakeoff.data.validation.candidates import COUNTER_NAME, SUBJECT_NAME, Candidate
from bakeoff.data.validation.leaks import ENOUGH_ROWS, mostly_measures
from bakeoff.data.validation.numeric_leaks import are_bands
from bakeoff.serving.cells import Array


@dataclass(frozen=True)
class Choice:
    column: Candidate
    why: str


def named_group(dataset: Dataset, candidates: list[Candidate]) -> Choice | None:
    """An id that repeats, unless its few values are rather categories, as those of stores are."""
    choices = []
    for column in candidates:
        is_folder = dataset.schema.image_files
        if not (is_folder or (column.names_an_id and column.is_whole)):
            continue
        subjects, rows = int(column.codes.max()), np.count_nonzero(column.codes)
        is_subject = is_folder or (column.is_named(SUBJECT_NAME) and _are_numbered(column))
        fewest = 5 if is_folder else 10 if is_subject else max(ENOUGH_ROWS, rows / 50)
        if not (fewest <= subjects <= 0.9 * rows and _can_split(dataset, column.codes)):
            continue
        strength = association(column.codes, dataset.labels)
        # With `data.time`, the aim may be to predict later rows of the same subjects.
        if dataset.times is None or strength >= STRONG_ASSOCIATION:
            choices.append((max(strength, STRONG_ASSOCIATION * is_subject), -subjects, column))
    if not choices:
        return None
    column = max(choices, key=lambda choice: choice[:2])[2]
    what = "the images lie in" if dataset.schema.image_files else "an id that repeats, with"
    unit = "sub-folders" if dataset.schema.image_files else "values"
    return Choice(column, f"{what} {column.codes.max():,} {unit}")


def _are_numbered(column: Candidate) -> bool:
    """A `device` or `subject` whose values are plain words is as likely a category."""
    return all(any(map(str.isdigit, level)) for level in (column.levels or [])[1:4])


def unique_id(dataset: Dataset, candidates: list[Candidate]) -> Choice | None:
    if len(dataset.labels) < ENOUGH_ROWS or dataset.schema.image_files:
        return None
    ranked = sorted(candidates, key=lambda c: (not c.is_named(SUBJECT_NAME), not c.names_an_id))
    for column in ranked:
        if not (column.names_an_id or _is_code(column)) or not column.is_whole:
            continue
        if column.levels and len(column.levels) < 0.4 * len(dataset.labels):
            continue
        subjects, rows = int(column.codes.max()), np.count_nonzero(column.codes)
        is_unique = subjects > 0.9 * rows and 2 * rows >= len(dataset.labels)
        if is_unique and not counter_restarts(dataset, column.codes).any():
            return Choice(column, "an id: nearly every row has its own")
    return None


def _is_code(column: Candidate) -> bool:
    if column.kind != "text" or column.is_named(COUNTER_NAME):
        return False
    some = column.levels[1:200] if column.levels else []
    return not (any(" " in level for level in some) or mostly_measures(["", *some]))


def associated_column(
    dataset: Dataset, candidates: list[Candidate], unit_rows: Array
) -> Choice | None:
    """A column of many values, each with its own label. `unit_rows` has one row of each unit.

    The neighbouring values of a quantity share their labels too; those of a code do not.
    """
    size = max(2_000, min(20_000, 4_000_000 // max(1, len(candidates))))
    # In runs, since a subject's rows often follow each other.
    sample = unit_rows[np.arange(len(unit_rows)) // 100 % (1 + len(unit_rows) // size) == 0]
    fewest, associated = max(50, 5 * dataset.label_count), []
    for column in candidates:
        codes, labels = column.take(sample).codes, dataset.labels[sample]
        repeated = np.count_nonzero(np.bincount(codes)[1:] > 1)
        if repeated < (ENOUGH_ROWS if column.names_an_id else fewest):
            continue
        if (strength := association(codes, labels)) < STRONG_ASSOCIATION:
            continue
        is_quantity = (
            column.kind != "text" and association((codes + 1) // 2, labels) > 0.7 * strength
        )
        is_category = len(unit_rows) > 100 * column.codes.max()
        may_name = column.names_an_id or not (is_quantity or is_category)
        if may_name and _can_split(dataset, column.codes):
            associated.append((strength, column))
    if not associated:
        return None
    column = max(associated, key=lambda pair: (is_a_group(pair[1]), pair[0]))[1]
    return Choice(column, f"rows that share one of its {column.codes.max():,} values share a label")


def is_a_group(column: Candidate) -> bool:
    """Whether an `associated_column` names its subjects, rather than only describing them."""
    if column.kind != "number" or not column.is_whole:
        return column.kind == "text"
    values = np.unique(column.values[~np.isnan(column.values)])
    one_width = values[0] >= 1000 and len(f"{values[0]:.0f}") == len(f"{values[-1]:.0f}")
    return bool(column.names_an_id or one_width or np.mean(np.diff(values) == 1) > 0.6)


def _can_split(dataset: Dataset, codes: Array) -> bool:
    """False for a row counter, a column with one dominant value, and a copy of the label."""
    if np.bincount(codes)[1:].max() > len(codes) / 3 or counter_restarts(dataset, codes).any():
        return False
    if dataset.schema.is_regression and are_bands(codes[codes != 0], dataset.targets[codes != 0]):
        return False
    classes = dataset.label_count
    pairs = np.unique(codes.astype(np.int64) * classes + dataset.labels)
    spread = np.bincount(pairs % classes, minlength=classes) >= 3
    return bool(spread[dataset.labels].mean() >= 0.8)


def counter_restarts(dataset: Dataset, keys: Array) -> Array:
    """Whether each row's key is that of an earlier row only because a counter has started again.

    Subjects may be listed in the same order twice, too. But their rows are then more like each
    other than like the next row.
    """
    again = np.zeros(len(keys), bool)
    if not np.any(np.diff(np.sort(keys[keys != 0])) == 0):
        return again
    earlier, later = equal_pairs(keys, "stable")
    inside = later < len(keys) - 1
    earlier, later, repeats = earlier[inside], later[inside], later
    in_step = (keys[earlier + 1] == keys[later + 1]) & (keys[later + 1] != keys[later])
    if len(in_step) < 5 or in_step.mean() < 0.8:
        return again
    step = 1 + len(earlier) // 2_000
    left, same, beside = (dataset.take(at[::step]) for at in (earlier, later, later + 1))
    closer = np.sign(_distances(left, beside) - _distances(left, same))
    z_scores = closer.sum(axis=0) / np.sqrt(np.maximum(np.count_nonzero(closer, axis=0), 1))
    in_all = np.sign(closer.sum(axis=1))
    if z_scores.max() < 4.5 and in_all.sum() < 3 * np.sqrt(len(in_all)):
        again[repeats] = True
    return again


def _distances(one: Dataset, other: Dataset) -> Array:
    """For each row: in the label, and in each column."""
    with np.errstate(invalid="ignore", over="ignore"):
        left, right = (own.rows.numbers.astype(np.float32) for own in (one, other))
        differences = np.abs(left - right)
    differing = [(one.labels != other.labels)[:, None], one.rows.codes != other.rows.codes]
    return np.hstack([np.nan_to_num(differences, posinf=1e38), *differing])
