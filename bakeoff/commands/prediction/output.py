"""Answers as CSV."""

import csv
import io
from collections.abc import Collection, Sequence
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from bakeoff.data.reading.batch import Batch
from bakeoff.data.spreadsheet import as_text_cell
from bakeoff.data.validation.leaks import ID_NAME
from bakeoff.inference.runtime import Array, Schema, as_text


def id_column(schema: Schema, batch: Batch, ignored: Collection[int | str]) -> str | None:
    """The column that tells the input's rows apart: named like an id, or ignored and unique."""
    if batch.table is None:
        return None
    names: list[str] = [name for name in batch.table.columns if name != schema.target]
    named = [name for name in names if ID_NAME.search(name)]
    # A nameless column is an index if it comes first; elsewhere it is a stray delimiter's.
    named = [name for name in named if name == "Unnamed: 0" or not name.startswith("Unnamed: ")]
    unused = [name for name in named if name not in schema.columns]
    unused.sort(key=lambda name: name.startswith("Unnamed"))
    unique = [name for name in map(str, ignored) if name in names and batch.table[name].is_unique]
    texts = [name for name in named if schema.columns.get(name) == "category"]
    return next(
        iter(unused + texts + [name for name in unique if name not in schema.columns]), None
    )


def origins(batch: Batch, id_name: str | None) -> list[tuple[str, Any]]:
    """The columns that lead each answer back to its input."""
    columns = []
    if len(batch.files) > 1 or not batch.file_row.any():
        indices, codes = np.unique(batch.file_index, return_inverse=True)
        columns.append(("file", _texts([str(batch.files[index]) for index in indices]).take(codes)))
    if id_name is not None:
        ids = batch.column(id_name)
        if ids is None:
            cells = [""] * len(batch)
        elif ids.dtype.kind == "f":
            cells = [as_text(value) if value == value else "" for value in ids.tolist()]
        else:
            cells = ids.astype("str").fillna("").str.strip().tolist()
        columns.append((id_name, _texts(cells)))
    return columns


def write_answers(
    file: IO[bytes],
    leading: list[tuple[str, Any]],
    classes: Sequence[str],
    chosen: Array,
    probabilities: Array,
) -> None:
    """Append rows, after a header if the file is empty. Names match those of MLflow serving."""
    columns = [
        *leading,
        ("prediction", _texts(classes).take(chosen)),
        ("confidence", probabilities[np.arange(len(chosen)), chosen]),
        *zip([f"probability_{name}" for name in classes], probabilities.T.copy(), strict=True),
    ]
    names, values = zip(*columns, strict=True)
    if not file.tell():
        csv.writer(header := io.StringIO(), lineterminator="\n").writerow(map(as_text_cell, names))
        file.write(header.getvalue().encode())
    table = pa.table(list(values), names=list(names))
    try:  # Arrow quotes all text or none, and refuses none where a cell needs quotes.
        file.write(_body(table, "none"))
    except pa.ArrowInvalid:
        file.write(_body(table, "needed"))


def _body(table: Any, quoting: str) -> Any:
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
    pyarrow.csv.write_csv(table, body := pa.BufferOutputStream(), options)
    return body.getvalue()


def _texts(texts: Sequence[str]) -> Any:
    return pa.array([as_text_cell(text) for text in texts], pa.string())
