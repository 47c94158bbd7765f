"""Decoding the image files that a table names, and setting aside the rows where that fails."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.data.reading.batch import Batch
from bakeoff.data.reading.source import Source, unreadable
from bakeoff.serving.columns.picture import level_of, levels_of

FILES_A_BATCH = 2_000
Faults = dict[int, dict[Path, str]]  # By row: each file that cannot be read, and why.


def readable_rows(batch: Batch, parse: Callable[[Any], str] = level_of) -> tuple[Batch, Faults]:
    """The rows whose images can all be read. They hold levels, so no file is decoded again."""
    faults: Faults = {}
    if batch.pictures is None:
        return batch, faults
    cells = batch.pictures.to_numpy(copy=True)
    for files in cells.T:
        try:
            levels, reasons = levels_of(files.tolist(), parse)
        except OSError as error:  # A fault of this machine must not change which rows there are.
            raise unreadable(error.filename, error) from None
        for row, why in reasons.items():
            faults.setdefault(row, {})[files[row]] = why
        files[:] = np.fromiter(levels, object)
    batch = replace(batch, pictures=_like(batch.pictures, cells))
    return batch.take(np.setdiff1d(np.arange(len(batch)), list(faults))), faults


def _like(table: Any, cells: Any) -> Any:
    import pandas as pd

    return pd.DataFrame(cells, table.index, table.columns, dtype=object)


def named_files(batch: Batch, target: str | None) -> dict[Path, str]:
    """Each file that the batch names, with its row's label."""
    labels = batch.column(target) if target else None
    labels = [""] * len(batch) if labels is None else labels.astype("str").fillna("")
    rows = zip(batch.pictures.to_numpy(), labels, strict=True)
    return {file: label for files, label in rows for file in files if file}


def as_tables(source: Source, name: str) -> Iterator[Batch]:
    """Image files as the rows of a table with this one column."""
    import pandas as pd

    for start in range(0, len(source.files), FILES_A_BATCH):
        span = slice(start, start + FILES_A_BATCH)
        table = pd.DataFrame({name: source.files[span]}, dtype=object)
        indices = np.arange(len(table)) + start
        labels = source.labels and source.labels[span]
        yield Batch(
            source.files, indices, 0 * indices, table.astype("str"), labels=labels, pictures=table
        )
