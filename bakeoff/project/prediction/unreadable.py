"""Rows in the output for image files that cannot be read: empty, but for the reason."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.data.reading.batch import Batch, Options
from bakeoff.data.reading.picture_rows import Faults
from bakeoff.data.reading.read import read_batches
from bakeoff.data.reading.source import Source
from bakeoff.data.reading.strays import unreadable_files
from bakeoff.serving.cells import Array

Columns = list[tuple[str, Array]]


@dataclass(frozen=True)
class ImageRows:
    """Rows that are image files, or that name some in a table; readable or not."""

    batch: Batch
    faults: Faults

    def errors(self) -> Array:
        """Each row's cell in the column `error`. A table's row may name several files."""
        errors = np.full(len(self.batch), "", object)
        for row, own in self.faults.items():
            named = (f"{file}: {why}" for file, why in own.items())
            errors[row] = "; ".join(own.values() if self.batch.table is None else named)
        return errors


def read_image_files(source: Source, options: Options) -> Iterator[tuple[Batch, ImageRows]]:
    """Each batch of pixels, with the files that it spans, up to the next batch's first."""
    reasons: dict[Path, str] = {}
    batches = read_batches(source, replace(options, on_unreadable=reasons.__setitem__))
    start = 0
    for batch, following in pairwise(chain(batches, [None])):
        assert batch is not None
        end = len(source.files) if following is None else int(following.file_index[0])
        files, indices = enumerate(source.files[start:end]), np.arange(start, end)
        faults = {row: {file: reasons[file]} for row, file in files if file in reasons}
        yield batch, ImageRows(Batch(source.files, indices, np.zeros_like(indices)), faults)
        start = end


@dataclass
class Tally:
    """Of the rows with images, those that have no prediction."""

    rows: int = 0
    unreadable: list[dict[Path, str]] = field(default_factory=list)
    subject: str = ""

    def add(self, images: ImageRows) -> None:
        self.rows += len(images.batch)
        self.unreadable += images.faults.values()
        self.subject = (
            "image files cannot be read, and have"
            if images.batch.table is None
            else "rows have an image that cannot be read, and"
        )

    def summary(self) -> str:
        """If no row has a prediction, that is an error."""
        if len(self.unreadable) == self.rows:
            faults = {file: why for own in self.unreadable for file, why in own.items()}
            raise unreadable_files(faults, len(faults))
        return (
            f"{len(self.unreadable):,} of {self.rows:,} {self.subject} no prediction: "
            "see the column `error`."
        )


def beside_errors(columns: Columns, errors: Array) -> Columns:
    """`error` is there even if empty: the header is written before the last file is read."""
    failed = errors != ""

    def spread(cells: Array) -> Array:
        whole = np.ma.masked_all(len(errors), cells.dtype)
        whole[~failed] = cells[: (~failed).sum()]
        return whole

    predicted = [(name, spread(cells) if failed.any() else cells) for name, cells in columns]
    return [*predicted, ("error", errors)]


def as_frame(columns: Columns) -> Any:
    """Beside an empty cell, whole numbers and booleans keep their kind."""
    import pandas as pd

    def nullable(cells: Any) -> Any:
        if not (np.ma.isMaskedArray(cells) and cells.dtype.kind in "biu"):
            return cells
        return pd.Series(pd.array(cells.data)).mask(cells.mask)

    return pd.DataFrame({name: nullable(cells) for name, cells in columns})
