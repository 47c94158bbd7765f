"""One block of a text table, parsed by Arrow."""

import csv
import io
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bakeoff.config.errors import UserError, place
from bakeoff.data.limits import LIMITS, refuse_beyond_limit
from bakeoff.data.reading.delimiters import any_match, is_quoted, rows_of
from bakeoff.data.reading.spellings import CODE
from bakeoff.serving.cells import Array

NULLS = ["", "NA"]


@dataclass(frozen=True)
class Layout:
    names: list[str]
    delimiter: str
    quick: dict[int, Any]  # The columns that Arrow can probably convert itself, with their types.
    decimal: str  # Theirs.
    keeps_codes: bool


def quick_types(
    columns: dict[int, set[str]], marks: dict[int, str], decimal: str
) -> dict[int, Any]:
    """Whole numbers mean the same under either mark."""
    cells = pa.array(set().union(*columns.values()).difference(NULLS), pa.string())
    forms = ("-?[0-9]{1,15}", f"([-+]?[0-9]*[{decimal}]?[0-9]+([eE][-+]?[0-9]+)?|nan|NaN)")
    whole, plain = (
        {*NULLS, *cells.filter(pc.match_substring_regex(cells, f"^ *{form} *$")).to_pylist()}
        for form in forms
    )
    quick = {at: pa.int64() for at, own in columns.items() if own <= whole}
    return quick | {
        at: pa.float64() for at, own in columns.items() if marks[at] == decimal and own <= plain
    }


def parse_block(path: Path, block: str, layout: Layout, done: int) -> tuple[Any, Array, int]:
    """The block's table without blank rows, their places in it, and how many rows it had."""
    table, has_blank_lines = None, block[:1] in "\n" or re.search("\n\n", block)
    if not has_blank_lines:  # Arrow would give each of them a cell in every column.
        table = _arrow_table(block, layout, is_quoted(block, layout.delimiter))
    # Arrow lets an unclosed quote swallow rows, so cells that span lines get a stricter look.
    if table is None or ('"' in block and len(table) != block.count("\n") + (block[-1] != "\n")):
        rewritten, places, count = _rewritten(path, block, layout, done)
        table = _arrow_table(rewritten, layout, quoted=True)
    else:
        places, count = np.arange(len(table)), len(table)
    if table is None or len(table) != len(places):
        raise UserError(f"{path}: the rows after row {done} are broken. Look for a stray quote.")
    for name, column in zip(layout.names, table.columns, strict=True):
        if column.type == pa.string() and column.nbytes > LIMITS["characters in a cell"][0]:
            row = int(np.argmax(lengths := pc.utf8_length(column).to_numpy()))
            where = f"{place(path, done + places[row] + 1)}, column {name!r}"
            refuse_beyond_limit("characters in a cell", lengths[row], where)
    kept = _filled_rows(table)
    if len(kept) < len(table) and layout.quick and "NA" in block:  # A row of NAs is not blank.
        return parse_block(path, block, replace(layout, quick={}), done)
    table = table if len(kept) == len(table) else table.take(kept)
    return table.rename_columns(layout.names), places[kept], count


def _arrow_table(block: str, layout: Layout, quoted: bool) -> Any:
    """With plain numbers as floats, and all else as text; None if rows are ragged."""
    data, names = block.encode(), [str(at) for at in range(len(layout.names))]
    texts = dict.fromkeys(names, pa.string())
    if not data:
        return pa.schema(texts).empty_table()
    has_codes = layout.keeps_codes and any_match([block], f"(?m)(^|[^0-9.:/-])({CODE})")
    attempts = [{}] if has_codes else [layout.quick, {}]
    for size, numbers in [(n, a) for n in (1 << 20, len(data) + 1) for a in attempts]:
        with suppress(pa.ArrowInvalid):
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    column_names=names, block_size=max(size, 2048 * len(names))
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=layout.delimiter,
                    quote_char=quoted and '"',
                    newlines_in_values=b'"' in data,
                    ignore_empty_lines=False,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=texts | {names[at]: kind for at, kind in numbers.items()},
                    null_values=NULLS,
                    decimal_point=layout.decimal,
                ),
            )
            if numbers and pa.int64() not in numbers.values():
                return table
            columns = table.columns
            for at in layout.quick:
                columns[at] = _as_floats(columns[at], layout, layout.quick[at], has_codes)
            return pa.table(columns, names)
    return None


def _as_floats(column: Any, layout: Layout, kind: Any, keeps_codes: bool) -> Any:
    """One odd cell should not send all columns through the slower parser."""
    if column.type == pa.string():
        if keeps_codes and any_match(column, f"^ *({CODE})"):
            return column
        try:
            kind = kind if layout.decimal == "." else pa.int64()
            column = pc.if_else(pc.is_in(column, pa.array(NULLS)), None, column).cast(kind)
        except pa.ArrowInvalid:
            return column
    return column.cast(pa.float64(), safe=False)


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


def _rewritten(path: Path, block: str, layout: Layout, done: int) -> tuple[str, Array, int]:
    """As `parse_block`, but text: without blank rows or trailing delimiters, and well quoted."""
    width, rewritten, places, count = len(layout.names), io.StringIO(), [], 0
    needed = width - layout.names[-1].startswith("Unnamed: ")
    writer = csv.writer(rewritten, delimiter=layout.delimiter)
    try:
        for count, row in enumerate(rows_of(io.StringIO(block), block, layout.delimiter, True), 1):
            if not (row and "".join(row).strip()):
                continue
            if "".join(row[width:]).strip() or len(row) < needed:
                raise UserError(
                    f"{place(path, done + count)}: expected {width} cells, found {len(row)}. "
                    f"Complete or remove the row, and put quotes around text that holds "
                    f"{layout.delimiter!r}. If that is not the delimiter, set `data.delimiter`."
                )
            writer.writerow([*row, ""][:width])
            places.append(count - 1)
    except csv.Error as error:
        raise UserError(
            f"{place(path, done + count + 1)}: a quote is not closed properly ({error}). "
            'Inside quotes, write a quote as "".'
        ) from None
    return rewritten.getvalue(), np.array(places, np.int64), count
