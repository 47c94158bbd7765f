"""Parquet files, whose types are believed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from bakeoff.data.limits import refuse_beyond_limit
from bakeoff.data.reading.batch import Chunk, Dialect, Options, Stated
from bakeoff.data.reading.source import partition_folders, unreadable
from bakeoff.serving.cells import loose

CELLS = 1 << 23


def read_parquet(path: Path, options: Options) -> Iterator[Chunk]:
    try:
        # Spark's timestamps would be read in nanoseconds, which end in the year 2262.
        with pyarrow.parquet.ParquetFile(
            path, pre_buffer=False, buffer_size=1 << 16, coerce_int96_timestamp_unit="us"
        ) as file:
            yield from _chunks(path, file, options)
    except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
        raise unreadable(path, error) from None


def _chunks(path: Path, file: Any, options: Options) -> Iterator[Chunk]:
    fields = [field for field in file.schema_arrow if "__index_level_" not in field.name]
    refuse_beyond_limit("columns", len(fields), path)
    refuse_beyond_limit("rows", file.metadata.num_rows, path)
    refuse_beyond_limit("cells", file.metadata.num_rows * len(fields), path)
    stored = [field.name for field in fields]
    pairs = (map(unquote, folder.split("=", 1)) for folder in partition_folders(path))
    partitions = {key: value for key, value in pairs if key not in stored}
    names = [" ".join(name.split()) for name in (*stored, *partitions)]
    described = (file.schema_arrow.pandas_metadata or {}).get("columns", ())
    categories = {each["name"] for each in described if each["pandas_type"] == "categorical"}
    kinds = ["category" if field.name in categories else _stated(field.type) for field in fields]
    kinds += ["category"] * len(partitions)
    stated: dict[str, Any] = {name: kind for name, kind in zip(names, kinds, strict=True) if kind}
    wanted, done = options.may_be_numbers(names), 0
    for batch in file.iter_batches(
        CELLS // max(32, len(names)), columns=list(dict.fromkeys(stored))
    ):
        rows = np.arange(len(batch)) + done + 1
        done += len(batch)
        columns = batch.columns + [
            pa.repeat("" if value == "__HIVE_DEFAULT_PARTITION__" else value, len(batch))
            for value in partitions.values()
        ]
        for at, name in enumerate(names):  # Writing them out as text would take long.
            if stated.get(name) == "nested" and loose(name) not in options.known_names:
                columns[at] = pa.repeat("nested", len(batch))
        own = dict(zip(names, batch.columns, strict=False))
        typed = pa.table({name: own[name] for name in options.checked if name in own}).to_pandas()
        table = pa.table(list(map(_as_read, columns, wanted, strict=True)), names=names)
        table.validate(full=True)  # Arrow takes a file's word that its text is UTF-8.
        yield Chunk(table, rows, Dialect(stated=stated), typed)


def _stated(kind: Any) -> Stated | None:
    if pa.types.is_dictionary(kind):
        return "category"
    if pa.types.is_nested(kind):
        return "nested"
    if pa.types.is_floating(kind):
        return "number"
    return "text" if kind in (pa.string(), pa.large_string(), pa.string_view()) else None


def _as_read(column: Any, may_be_numbers: bool) -> Any:
    """Floats, times, durations or text."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        return column
    if pa.types.is_boolean(kind):
        return pc.if_else(column, "True", "False")
    if may_be_numbers and pa.types.is_floating(kind):
        return column
    if may_be_numbers and (pa.types.is_integer(kind) or pa.types.is_decimal(kind)):
        digits = column.cast(pa.string()) if pa.types.is_decimal(kind) else column
        floats = digits.cast(pa.float64(), safe=False)
        if (pc.max(pc.abs(floats)).as_py() or 0) < 2**53:  # Or else a float would lose digits.
            return floats
    try:
        return column.cast(pa.string())
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:  # Lists, records and raw bytes.
        return pa.array([None if cell is None else str(cell) for cell in column.to_pylist()], "str")
