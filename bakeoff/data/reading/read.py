"""The one way in which validation, `init`, `predict` and the gate read data.

source = find_source("batches/*.csv")
for batch in read_batches(source, options_for(model.schema)):
    rows = typed_rows(batch, model.schema, model.parse_table)
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from bakeoff.data.reading.batch import Batch, Options
from bakeoff.data.reading.picture_paths import Finder
from bakeoff.data.reading.source import PARQUET, WORKBOOKS, Source


def read_batches(source: Source, options: Options | None = None) -> Iterator[Batch]:
    """All rows in order, in batches of bounded size. No batch is empty or spans two tables.

    Each table keeps its own columns, in its own order: parsing finds them by name.
    """
    options = options or Options()
    if source.form == "pictures":
        from bakeoff.data.reading.pictures import read_pictures

        yield from read_pictures(source, options)
        return
    for index in range(len(source.files)):
        if source.form == "table":
            yield from _table_batches(source, index, options)
            continue
        from bakeoff.data.reading.idx import read_idx

        for batch in read_idx(source.files, index, options):
            assert batch.pixels is not None
            options = replace(options, image=batch.pixels.shape[1:])
            yield batch


def _table_batches(source: Source, index: int, options: Options) -> Iterator[Batch]:
    path = source.files[index]
    if path.suffix.lower() in PARQUET:
        from bakeoff.data.reading.parquet import read_parquet

        chunks = read_parquet(path, options)
    elif path.suffix.lower() in WORKBOOKS:
        from bakeoff.data.reading.workbook import read_workbook

        chunks = read_workbook(path, options)
    else:
        from bakeoff.data.reading.delimited import read_delimited

        chunks = read_delimited(path, options)
    from bakeoff.data.reading.spellings import own_formats, own_marks

    formats = None  # Those of the first rows hold for the whole file.
    finder = Finder(path, options.within)
    for table, rows, dialect, typed in chunks if options.sampling else _read_ahead(chunks):
        if len(rows):
            frame = table.rename_columns(list(map(str, range(table.num_columns)))).to_pandas()
            frame.columns = table.column_names
            batch = Batch(source.files, np.full(len(rows), index), rows, frame, dialect=dialect)
            if options.pictures and not options.sampling:
                batch = replace(batch, pictures=finder.files(map(batch.column, options.pictures)))
            formats = own_formats(batch, options) if formats is None else formats
            spellings = {**dialect.spellings, **own_marks(batch, options), **formats}
            yield replace(batch, dialect=replace(dialect, spellings=spellings), typed=typed)


def _read_ahead(chunks: Iterator[Any]) -> Iterator[Any]:
    """Arrow parses without the interpreter's lock, so it can work while the last chunk is used."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, chunks, None)
        while (chunk := coming.result()) is not None:
            coming = pool.submit(next, chunks, None)
            yield chunk
