"""Finding the column that says when a row was, if the label depends on it. See docs/splits.md."""

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.data.periods import NOTABLE, association_in_runs
from bakeoff.data.validation.candidates import BIRTH_NAME, EVENT_NAME, Candidate
from bakeoff.data.validation.subjects import Choice
from bakeoff.serving.cells import Array

GENERATION = 30 * 365  # Dates over more days than this are more often of births than of events.


def label_time(dataset: Dataset, candidates: list[Candidate], unit_rows: Array) -> Choice | None:
    """`unit_rows` has one row of each unit, so that copies do not pass for a spell."""
    found = []
    for column in candidates:
        is_event = column.is_named(EVENT_NAME)
        if column.kind == "text" or column.is_named(BIRTH_NAME):
            continue
        is_dated = column.kind == "date" or is_event
        if not (is_dated or _may_count_time(column.values)) or np.isnan(column.values).mean() > 0.1:
            continue
        in_order = _is_in_order(column.values, dataset.file_index)
        if column.kind == "number" and not in_order:
            continue
        rows = unit_rows[~np.isnan(column.values[unit_rows])]
        # Ties go by content: a file may be sorted by its label.
        labels = dataset.labels[rows[np.lexsort((dataset.split_keys[rows], column.values[rows]))]]
        trend, *finer = (
            association_in_runs(labels, length) for length in (len(rows) // 8, len(rows) // 32, 5)
        )
        in_spells = max(finer) >= max(NOTABLE if in_order else 0.4, 2 * trend)
        is_recent = np.nanmax(column.values) - np.nanmin(column.values) < GENERATION
        strength = max(trend, *finer)
        if strength >= 0.02 and (in_spells or is_event or (is_dated and in_order and is_recent)):
            how = "comes in runs over it" if in_spells else "changes with it"
            found.append((in_order, strength, Choice(column, f"the label {how}")))
    return max(found, key=lambda each: each[:2])[2] if found else None


def _may_count_time(numbers: Array) -> bool:
    """As a spreadsheet's days, as 20240131, or as Unix seconds or milliseconds."""
    spans = ((3e4, 6e4), (1.95e7, 2.1e7), (6e8, 4e9), (6e11, 4e12))
    return any(low < numbers[0] < high and low < numbers[-1] < high for low, high in spans)


def _is_in_order(values: Array, files: Array) -> bool:
    """Within each file, either way."""
    with np.errstate(invalid="ignore"):
        steps = np.diff(values)[np.diff(files) == 0]
    rises, falls = steps[steps > 0].sum(), -steps[steps < 0].sum()
    return bool(min(rises, falls) < 0.5 * max(rises, falls))


def precedes_a_class(dataset: Dataset, times: Array) -> bool:
    """Whether the rows that would train, the earliest, lack a class that is common later."""
    if dataset.schema.is_regression:  # A quantity that grows is what a split by time is for.
        return False
    early = dataset.class_counts(np.flatnonzero(times <= np.nanquantile(times, 0.6)))
    return bool((early[dataset.labels] == 0).mean() >= 0.1)
