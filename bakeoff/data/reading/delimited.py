"""CSV, TSV and their kin, a block at a time."""

import csv
import io
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from bakeoff.data.limits import refuse_beyond_limit
from bakeoff.data.reading.batch import Chunk, Dialect, Options
from bakeoff.data.reading.blocks import Layout, parse_block, quick_types
from bakeoff.data.reading.delimiters import find_delimiter, grid_of, head_of, rows_of
from bakeoff.data.reading.heading import find_heading
from bakeoff.data.reading.spellings import spellings_of_head
from bakeoff.data.reading.text import UNICODE, not_text, read_blocks

BLOCK = 6 << 20  # Larger ones cost more in fresh memory than they save, except in wide tables.


def read_delimited(path: Path, options: Options) -> Iterator[Chunk]:
    size = BLOCK * 2 // 3 if options.sampling else BLOCK
    size *= 4 if len(options.numbers or ()) > 1000 else 1
    return read_text(path, read_blocks(path, size, options.encoding), options)


def read_text(
    path: Path,
    blocks: Iterator[tuple[str, str]],
    options: Options,
    real: Collection[int] | None = None,
) -> Iterator[Chunk]:
    """`real` is for a sheet written as text: the columns that had cells other than text."""
    csv.field_size_limit(1 << 27)
    first, encoding = next(blocks, ("", UNICODE[0]))
    if "\0" in (head := head_of(first)):
        raise not_text(path)
    delimiter = find_delimiter(head, options) if real is None else ","
    grid = grid_of(head, delimiter)
    heading = find_heading(path, grid, options)
    names, done = heading.names, heading.rows_above
    body = [row for row in grid[done:] if len(row) == len(names)]
    columns = [set(cells) for cells in zip(*body, strict=True)] or [set() for _ in names]
    wanted = {at: columns[at] for at, may in enumerate(options.may_be_numbers(names)) if may}
    spellings = spellings_of_head(names, wanted, delimiter, options, real)
    marks = {at: spellings[names[at]].decimal or "." for at in wanted}
    decimal = "," if 2 * list(marks.values()).count(",") > len(marks) else "."
    texts = [name for at, name in enumerate(names) if real is not None and at not in real]
    as_written = {*texts, *(options.checked if len(options.checked) < len(names) else ())}
    wanted = {at: cells for at, cells in wanted.items() if names[at] not in as_written}
    layout = Layout(
        names, delimiter, quick_types(wanted, marks, decimal), decimal, options.sampling
    )
    dialect = Dialect(
        heading.headerless,
        delimiter if real is None else None,
        stated=dict.fromkeys(texts, "text"),
        spellings=spellings,
    )
    list(islice(rows_of(lines := io.StringIO(head), head, delimiter), done))
    blank = 0
    for block, found in chain([(first[lines.tell() :], encoding)], blocks):
        table, kept, count = parse_block(path, block, layout, done)
        blank = max(0, blank + count - 2 * len(kept))
        refuse_beyond_limit("blank rows", blank, path)
        legacy = None if found in UNICODE else found
        yield Chunk(table, kept + done + 1, replace(dialect, encoding=legacy))
        done += count
