"""CSV, TSV and their kin, a block at a time."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bakeoff.config.errors import UserError, place
from bakeoff.data.reading.batch import Options
from bakeoff.data.reading.dialect import Dialect, dialect_of, encoding_of, head_of
from bakeoff.data.reading.numerals import as_numbers
from bakeoff.data.reading.streams import open_bytes
from bakeoff.inference.runtime import Array

BLOCK = 24 << 20
Piece = tuple[Any, Array, bool]  # An Arrow table, its rows' numbers, and whether it is headerless.


def read_delimited(path: Path, options: Options) -> Iterator[Piece]:
    encoding = encoding_of(path)
    with open_bytes(path) as stream:
        try:
            yield from read_text(path, io.TextIOWrapper(stream, encoding), options)
        except UnicodeError as error:
            raise UserError(f"{path}: {error}. Save the file as UTF-8.") from None


def read_text(
    path: Path, text: TextIO, options: Options, real: set[int] | None = None
) -> Iterator[Piece]:
    csv.field_size_limit(1 << 27)
    size = BLOCK // 6 if options.small_batches else BLOCK
    block = _next_block(text, size)
    head = head_of(block)
    dialect = dialect_of(path, head, options, real)
    lines = io.StringIO(head)
    above = islice(csv.reader(lines, delimiter=dialect.delimiter), dialect.heading.rows_above)
    done = len(list(above))
    block = block[lines.tell() :]
    while block:
        table, rows, count = _parse_block(path, block, dialect, done)
        yield table, rows, dialect.heading.headerless
        done += count
        block = _next_block(text, size)


def _next_block(text: TextIO, size: int) -> str:
    """Whole rows: a block does not end inside quotes, unless they seem never to close."""
    parts = [text.read(size), text.readline()]
    quotes = sum(part.count('"') for part in parts if '"' in part)
    while quotes % 2 and len(parts) < 10_000 and (line := text.readline()):
        parts.append(line)
        quotes += line.count('"')
    return "".join(parts)


def _parse_block(path: Path, block: str, dialect: Dialect, done: int) -> tuple[Any, Array, int]:
    """The block's table without blank rows, their numbers in the file, and how many it had."""
    data = block.encode()
    table = _arrow_table(data, dialect)
    # Arrow lets an unclosed quote swallow rows, so cells that span lines get a stricter look.
    if table is None or ('"' in block and len(table) != block.count("\n") + (block[-1] != "\n")):
        table = _arrow_table(_evened(path, block, dialect, done).encode(), dialect)
    if table is None:
        raise UserError(f"{path}: a row after row {done} is too long. Look for an unclosed quote.")
    count, kept = len(table), _filled_rows(table)
    table = table if len(kept) == count else table.take(kept)
    rows = kept + done + 1
    columns = [
        as_numbers(column, name, mark, lambda row: place(path, rows[row]))
        if wanted and column.type == pa.string()
        else column
        for name, column, wanted, mark in zip(
            dialect.heading.names,
            table.columns,
            dialect.may_be_numbers,
            dialect.decimals,
            strict=True,
        )
    ]
    return pa.table(columns, names=dialect.heading.names), rows, count


def _arrow_table(data: bytes, dialect: Dialect) -> Any:
    """With numbers converted if they all can be, or else as text; None if rows are ragged."""
    names, number, text = dialect.heading.names, pa.float64(), pa.string()
    quick = {name: number for name, its in zip(names, dialect.plain_numbers, strict=True) if its}
    for numbers in (quick, {}):
        with suppress(pa.ArrowInvalid):
            return pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    column_names=names, block_size=max(1 << 20, 2048 * len(names))
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=dialect.delimiter,
                    newlines_in_values=b'"' in data,
                    ignore_empty_lines=False,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, text) | numbers, null_values=["", "NA"]
                ),
            )
    return None


def _filled_rows(table: Any) -> Array:
    blank = np.ones(len(table), bool)
    for column in table.itercolumns():
        if column.type == pa.string():
            blank &= pc.equal(pc.utf8_trim_whitespace(column), "").to_numpy()
        else:
            blank &= column.is_null().to_numpy() if column.null_count else False
        if not blank.any():
            break
    return np.flatnonzero(~blank)


def _evened(path: Path, block: str, dialect: Dialect, done: int) -> str:
    """The block with blank rows and trailing delimiters evened out. Other ragged rows stop it."""
    width, evened = len(dialect.heading.names), io.StringIO()
    needed = width - dialect.heading.names[-1].startswith("Unnamed: ")
    writer = csv.writer(evened, delimiter=dialect.delimiter)
    try:
        for row in csv.reader(io.StringIO(block), delimiter=dialect.delimiter, strict=True):
            done += 1
            if "".join(row[width:]).strip() or (len(row) < needed and "".join(row).strip()):
                raise UserError(
                    f"{place(path, done)}: expected {width} cells, found {len(row)}. Complete or "
                    f"remove the row, and put quotes around text that holds {dialect.delimiter!r}."
                )
            writer.writerow((row + [""] * width)[:width])
    except csv.Error as error:
        raise UserError(
            f"{place(path, done + 1)}: a quote is not closed properly ({error}). "
            'Inside quotes, write a quote as "".'
        ) from None
    return evened.getvalue()
