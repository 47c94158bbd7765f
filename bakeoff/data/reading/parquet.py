"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from bakeoff.config.errors import place
from bakeoff.data.limits import refuse_beyond_limit
from bakeoff.data.reading.batch import Options
from bakeoff.data.reading.delimited import Piece
from bakeoff.data.reading.heading import refuse_repeated_names
from bakeoff.data.reading.numerals import as_numbers
from bakeoff.data.reading.streams import unreadable
from bakeoff.inference.runtime import Array

CELLS = 1 << 23


def read_parquet(path: Path, options: Options) -> Iterator[Piece]:
    try:
        with pyarrow.parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 16) as file:
            stored = [name for name in file.schema_arrow.names if "__index_level_" not in name]
            names = [" ".join(name.split()) for name in stored]
            refuse_beyond_limit("columns", len(names), path)
            refuse_beyond_limit("rows", file.metadata.num_rows, path)
            refuse_repeated_names(path, names)
            wanted, done = options.may_be_numbers(names), 0
            for batch in file.iter_batches(CELLS // max(32, len(names)), columns=stored):
                rows = np.arange(len(batch)) + done + 1
                done += len(batch)
                columns = [
                    _typed(column, name, want, options, path, rows)
                    for column, name, want in zip(batch.columns, names, wanted, strict=True)
                ]
                yield pa.table(columns, names=names), rows, False
    except (pa.ArrowException, OSError) as error:
        raise unreadable(path, error) from None


def _typed(column: Any, name: str, wanted: bool, options: Options, path: Path, rows: Array) -> Any:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if pa.types.is_timestamp(kind):
        return column
    if wanted and (pa.types.is_integer(kind) or pa.types.is_floating(kind)):
        return column.cast(pa.float64(), safe=False)
    if pa.types.is_boolean(kind):
        return pc.if_else(column, "True", "False")
    try:
        texts = column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # Lists, records and raw bytes.
        return pa.array([None if cell is None else str(cell) for cell in column.to_pylist()])
    if not wanted:
        return texts
    mark = "." if pa.types.is_decimal(kind) else options.decimal
    return as_numbers(texts, name, mark, lambda row: place(path, rows[row]))
