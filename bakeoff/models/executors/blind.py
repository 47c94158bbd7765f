"""A workload without its test rows: all that a search or a worker ever gets."""

from dataclasses import replace

import numpy as np

from bakeoff.data.dataset import ROW_ARRAYS
from bakeoff.data.split import Fold, Split
from bakeoff.inference.runtime import Array, Rows
from bakeoff.models.fitting import Workload


def without_test_rows(workload: Workload) -> Workload:
    """The other rows keep their order, so every fit gives what it would on the whole data set."""
    dataset, split = workload.dataset, workload.split
    kept = np.union1d(split.train, split.held_out)

    def renumbered(rows: Array) -> Array:
        return np.searchsorted(kept, rows).astype(rows.dtype)

    arrays = {name: its[kept] for name in ROW_ARRAYS if (its := getattr(dataset, name)) is not None}
    rows = _without_unused_levels(dataset.rows.take(kept))
    folds = [Fold(renumbered(fold.train), renumbered(fold.validation)) for fold in split.folds]
    return replace(
        workload,
        dataset=replace(dataset, rows=rows, files=[], digest="", **arrays),
        split=Split(folds, renumbered(split.train), split.test[:0].copy()),
    )


def _without_unused_levels(rows: Rows) -> Rows:
    """A category that only test rows have is test data too."""
    codes, levels = np.empty_like(rows.codes), []
    for column, names in enumerate(rows.levels):
        used = np.union1d(rows.codes[:, column], [0])  # Code 0 keeps its meaning.
        codes[:, column] = np.searchsorted(used, rows.codes[:, column])
        levels.append([names[code] for code in used])
    return replace(rows, codes=codes, levels=levels)
