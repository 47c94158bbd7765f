"""Rows in the output for image files that cannot be read: empty, but for the reason."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.data.reading.strays import unreadable_files
from bakeoff.serving.cells import Array

Columns = list[tuple[str, Array]]


def with_errors(columns: Columns, files: Sequence[Path], faults: Mapping[Path, str]) -> Columns:
    """A row for each of `files`, from the predictions of those that could be read."""
    errors = np.array([faults.get(file, "") for file in files], object)
    return [("file", np.array(list(map(str, files)), object)), *beside_errors(columns, errors)]


def beside_errors(columns: Columns, errors: Array) -> Columns:
    """`error` is there even if empty: the header is written before the last file is read."""
    failed = errors != ""

    def spread(cells: Array) -> Array:
        whole = np.ma.masked_all(len(errors), cells.dtype)
        whole[~failed] = cells[: (~failed).sum()]
        return whole

    predicted = [(name, spread(cells) if failed.any() else cells) for name, cells in columns]
    return [*predicted, ("error", errors)]


def summary_of(set_aside: list[dict[Path, str]], rows: int) -> str:
    """Of the rows of a table that have no prediction. If all are such rows, that is an error."""
    if len(set_aside) == rows:
        faults = {file: why for own in set_aside for file, why in own.items()}
        raise unreadable_files(faults, len(faults))
    return (
        f"{len(set_aside):,} of {rows:,} rows have an image that cannot be read, and no "
        "prediction: see the column `error`."
    )


def as_frame(columns: Columns) -> Any:
    """Beside an empty cell, whole numbers and booleans keep their kind."""
    import pandas as pd

    def nullable(cells: Any) -> Any:
        if not (np.ma.isMaskedArray(cells) and cells.dtype.kind in "biu"):
            return cells
        return pd.Series(pd.array(cells.data)).mask(cells.mask)

    return pd.DataFrame({name: nullable(cells) for name, cells in columns})
