"""The one way in which validation, `init`, `predict` and the gate read data.

source = find_source("batches/*.csv")
for batch in read_batches(source, options_for(model.schema)):
    rows = model.parse(batch.table, batch.locate)
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bakeoff.data.reading.batch import Batch, Options
from bakeoff.data.reading.source import PARQUET, WORKBOOKS, Source


def read_batches(source: Source, options: Options | None = None) -> Iterator[Batch]:
    """All rows in order, in batches of bounded size. No batch is empty or spans two tables.

    Each table keeps its own columns, in its own order: the runtime finds them by name.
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

        pieces = read_parquet(path, options)
    elif path.suffix.lower() in WORKBOOKS:
        from bakeoff.data.reading.workbook import read_workbook

        pieces = read_workbook(path, options)
    else:
        from bakeoff.data.reading.delimited import read_delimited

        pieces = read_delimited(path, options)
    for table, rows, headerless in pieces:
        if len(rows):
            frame: Any = table.to_pandas()
            yield Batch(source.files, np.full(len(rows), index), rows, frame, headerless=headerless)
