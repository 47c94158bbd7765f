"""Rows in the output for image files that cannot be read: empty, but for the reason."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.serving.cells import Array

Columns = list[tuple[str, Array]]


def with_errors(columns: Columns, files: Sequence[Path], faults: Mapping[Path, str]) -> Columns:
    """A row for each of `files`, from the predictions of those that could be read.

    `error` is there even if empty: the header is written before the last file is read.
    """
    errors = np.array([faults.get(file, "") for file in files], object)
    failed = errors != ""

    def spread(cells: Array) -> Array:
        whole = np.ma.masked_all(len(files), cells.dtype)
        whole[~failed] = cells[: (~failed).sum()]
        return whole

    predicted = [(name, spread(cells) if failed.any() else cells) for name, cells in columns]
    return [("file", np.array(list(map(str, files)), object)), *predicted, ("error", errors)]


def as_frame(columns: Columns) -> Any:
    """Beside an empty cell, whole numbers and booleans keep their kind."""
    import pandas as pd

    def nullable(cells: Any) -> Any:
        if not (np.ma.isMaskedArray(cells) and cells.dtype.kind in "biu"):
            return cells
        return pd.Series(pd.array(cells.data)).mask(cells.mask)

    return pd.DataFrame({name: nullable(cells) for name, cells in columns})
