"""Periods: stretches of time whose rows are not independent cases. See docs/splits.md."""

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.data.links import association
from bakeoff.serving.cells import Array
from bakeoff.serving.likeness import Sketch

NOTABLE = 0.1


def association_in_runs(values: Array, length: int) -> float:
    """How far values that lie in one run of `length` agree."""
    return association(np.arange(len(values)) // max(2, length) + 1, values)


def find_periods(dataset: Dataset) -> Array | None:
    """Each row's period, if the label comes in runs and the features drift besides.

    A model's errors are then correlated within a spell, so its rows count as one unit.
    """
    if dataset.times is None:
        return None
    unit_rows = np.unique(dataset.units, return_index=True)[1]
    rows = unit_rows[np.argsort(dataset.times[unit_rows], kind="stable")]
    labels = dataset.labels[rows]
    length, trend = 5, association_in_runs(labels, len(rows) // 8)
    if (closest := association_in_runs(labels, length)) < max(NOTABLE, 2 * trend):
        return None
    while association_in_runs(labels, length) > (closest + trend) / 2:
        length += length // 2
    if not _features_drift(dataset, rows, length // 2):
        return None
    return np.searchsorted(dataset.times[rows], dataset.times) // length + 1


def _features_drift(dataset: Dataset, rows: Array, length: int) -> bool:
    """Beyond what the label explains."""
    schema, labels = dataset.schema, dataset.labels[rows]
    points = Sketch.fit(schema, dataset.rows, rows).points(schema, dataset.rows)
    sizes = np.maximum(np.bincount(labels), 1)
    for column in points.T:
        above = column[rows] > (np.bincount(labels, column[rows]) / sizes)[labels]
        if association_in_runs(above.astype(np.int8), length) >= NOTABLE:
            return True
    return False
