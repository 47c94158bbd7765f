"""CSV, TSV and their kin, a block at a time."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bakeoff.config.errors import UserError
from bakeoff.data.reading.batch import Options, place
from bakeoff.data.reading.heading import Grid, Heading, find_heading
from bakeoff.data.reading.numerals import as_numbers, is_numeral, marks_shown
from bakeoff.data.reading.streams import open_bytes
from bakeoff.inference.runtime import Array

BLOCK = 24 << 20
HEAD = 1 << 16
DELIMITERS = "\t;|,"  # In a tie the first wins: commas also occur inside numbers.
Piece = tuple[Any, Array, bool]  # An Arrow table, its rows' numbers, and whether it is headerless.


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    heading: Heading
    decimal: str | None
    may_be_numbers: list[bool]
    plain_numbers: list[bool]  # Columns that Arrow can probably convert by itself.


def read_delimited(path: Path, options: Options) -> Iterator[Piece]:
    encoding = _encoding(path)
    with open_bytes(path) as stream:
        try:
            yield from read_text(path, io.TextIOWrapper(stream, encoding), options)
        except UnicodeError as error:
            raise UserError(f"{path}: {error}. Save the file as UTF-8.") from None


def _encoding(path: Path) -> str:
    with open_bytes(path) as stream:
        head = stream.read(4 * HEAD)
    while len(head) > HEAD and head[-1] > 127:  # Do not end in the middle of a character.
        head = head[:-2]
    among = ["utf_8", "utf_16", "cp1252"]
    match = charset_normalizer.from_bytes(head, cp_isolation=among, threshold=9).best()
    if match is None or "\0" in str(match):
        raise UserError(f"{path} is not text. Expected CSV or TSV; or name it .parquet or .xlsx.")
    return "utf_8_sig" if match.encoding == "utf_8" else match.encoding


def read_text(path: Path, text: TextIO, options: Options, delimiter: str = "") -> Iterator[Piece]:
    csv.field_size_limit(4 * BLOCK)
    block = _next_block(text)
    head = block[: _after_lines(block, 30, HEAD)]
    delimiter = delimiter or _delimiter(head)
    dialect = _dialect(path, _grid(head, delimiter), delimiter, options)
    lines = io.StringIO(head)
    done = len(list(islice(csv.reader(lines, delimiter=delimiter), dialect.heading.rows_above)))
    block = block[lines.tell() :]
    while block:
        table, rows, count = _parse_block(path, block, dialect, done)
        yield table, rows, dialect.heading.headerless
        done += count
        block = _next_block(text)


def _after_lines(block: str, lines: int, least: int) -> int:
    end = 0
    for _ in range(lines):
        end = block.find("\n", end) + 1 or len(block)
    return block.find("\n", max(end - 1, least)) + 1 or len(block)


def _next_block(text: TextIO) -> str:
    """Whole rows: a block does not end inside quotes, unless they seem never to close."""
    parts = [text.read(BLOCK), text.readline()]
    quotes = sum(part.count('"') for part in parts if '"' in part)
    while quotes % 2 and len(parts) < 10_000 and (line := text.readline()):
        parts.append(line)
        quotes += line.count('"')
    return "".join(parts)


def _grid(head: str, delimiter: str) -> Grid:
    return list(islice(csv.reader(io.StringIO(head), delimiter=delimiter), 500))


def _delimiter(head: str) -> str:
    def rows_of_equal_width(delimiter: str) -> int:
        widths = Counter(len(row) for row in _grid(head, delimiter)[:100] if row)
        best = max((count for width, count in widths.items() if width > 1), default=0)
        return best if 2 * best >= widths[1] else 0

    scores = {each: rows_of_equal_width(each) for each in DELIMITERS if each in head}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _dialect(path: Path, grid: Grid, delimiter: str, options: Options) -> Dialect:
    heading = find_heading(path, grid, options)
    wanted = options.may_be_numbers(heading.names)
    body = [row for row in grid[heading.rows_above :] if len(row) == len(wanted)]
    columns = [set(cells) for cells in zip(*body, strict=True)] or [set() for _ in wanted]
    cells = set().union(*(cells for cells, want in zip(columns, wanted, strict=True) if want))
    shown = marks_shown(cell.strip() for cell in cells)
    # Commas alone, in a file split by semicolons, or between quotes, may group thousands.
    doubtful = {cell for cell in cells if "," in cell and is_numeral(cell.strip())}
    usual = None if delimiter == ";" or doubtful or len(shown) > 1 else "."
    decimal = options.decimal or (shown.pop() if len(shown) == 1 else usual)
    odd = {cell for cell in cells if not _is_plain(cell, decimal)}
    plain = [want and odd.isdisjoint(cells) for cells, want in zip(columns, wanted, strict=True)]
    return Dialect(delimiter, heading, decimal, wanted, plain)


def _is_plain(cell: str, decimal: str | None) -> bool:
    if decimal != ".":
        return False
    try:
        float(cell or 0)
    except ValueError:
        return False
    return True


def _parse_block(path: Path, block: str, dialect: Dialect, done: int) -> tuple[Any, Array, int]:
    """The block's table without blank rows, their numbers in the file, and how many it had."""
    data = block.encode()
    try:
        table = _arrow_table(data, dialect, dialect.plain_numbers)
    except pa.ArrowInvalid:
        table = None
    lines = block.count("\n") + (block[-1] != "\n") if '"' in block else None
    if table is None or lines not in (None, len(table)):
        try:
            table = _arrow_table(data, dialect, [False] * len(dialect.plain_numbers))
        except pa.ArrowInvalid:
            table = None
    if table is None or lines not in (None, len(table)):
        data = _evened(path, block, dialect, done).encode()
        table = _arrow_table(data, dialect, [False] * len(dialect.plain_numbers))
    count, kept = len(table), _filled_rows(table)
    table = table if len(kept) == count else table.take(kept)
    rows = kept + done + 1
    columns = [
        as_numbers(column, name, dialect.decimal, lambda row: place(path, rows[row]))
        if wanted and column.type == pa.string()
        else column
        for name, column, wanted in zip(
            dialect.heading.names, table.columns, dialect.may_be_numbers, strict=True
        )
    ]
    return pa.table(columns, names=dialect.heading.names), rows, count


def _arrow_table(data: bytes, dialect: Dialect, numeric: list[bool]) -> Any:
    names, number, text = dialect.heading.names, pa.float64(), pa.string()
    types = {name: number if its else text for name, its in zip(names, numeric, strict=True)}
    return pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=names, block_size=max(1 << 20, 2048 * len(names))),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.delimiter, newlines_in_values=b'"' in data, ignore_empty_lines=False
        ),
        pyarrow.csv.ConvertOptions(column_types=types, null_values=["", "NA"]),
    )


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
