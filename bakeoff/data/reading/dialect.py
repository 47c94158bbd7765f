"""How a text table is written, judged from its first rows."""

import csv
import io
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import charset_normalizer

from bakeoff.config.errors import UserError
from bakeoff.data.reading.batch import Options
from bakeoff.data.reading.heading import Grid, Heading, find_heading
from bakeoff.data.reading.numerals import is_numeral, marks_shown
from bakeoff.data.reading.streams import open_bytes

HEAD = 1 << 16
DELIMITERS = "\t;|,"  # In a tie the first wins: commas also occur inside numbers.


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    heading: Heading
    decimals: list[str | None]  # By column: the mark to assume where its own cells show none.
    may_be_numbers: list[bool]
    plain_numbers: list[bool]  # Columns that Arrow can probably convert by itself.


def encoding_of(path: Path) -> str:
    with open_bytes(path) as stream:
        head = stream.read(4 * HEAD)
    while len(head) > HEAD and head[-1] > 127:  # Do not end in the middle of a character.
        head = head[:-2]
    among = ["utf_8", "utf_16", "cp1252"]
    matches = charset_normalizer.from_bytes(head, cp_isolation=among, threshold=9)
    # The first that decodes: by its own ranking, the library takes some UTF-8 for cp1252.
    match = min(matches, key=lambda match: among.index(match.encoding), default=None)
    if match is None or "\0" in str(match):
        raise UserError(f"{path} is not text. Expected CSV or TSV; or name it .parquet or .xlsx.")
    return "utf_8_sig" if match.encoding == "utf_8" else match.encoding


def head_of(block: str) -> str:
    """The first lines: at least 30, and more if they are short."""
    end = 0
    for _ in range(30):
        end = block.find("\n", end) + 1 or len(block)
    return block[: block.find("\n", max(end - 1, HEAD)) + 1 or len(block)]


def _grid(head: str, delimiter: str) -> Grid:
    return list(islice(csv.reader(io.StringIO(head), delimiter=delimiter), 500))


def _delimiter(head: str) -> str:
    def rows_of_equal_width(delimiter: str) -> int:
        widths = Counter(len(row) for row in _grid(head, delimiter)[:100] if row)
        best = max((count for width, count in widths.items() if width > 1), default=0)
        return best if 2 * best >= widths[1] else 0

    scores = {each: rows_of_equal_width(each) for each in DELIMITERS if each in head}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def dialect_of(path: Path, head: str, options: Options, real: set[int] | None) -> Dialect:
    """`real` is for a sheet written as text: the columns whose cells were real numbers."""
    delimiter = _delimiter(head) if real is None else ","
    grid = _grid(head, delimiter)
    heading = find_heading(path, grid, options)
    wanted = options.may_be_numbers(heading.names)
    body = [row for row in grid[heading.rows_above :] if len(row) == len(wanted)]
    columns = [set(cells) for cells in zip(*body, strict=True)] or [set() for _ in wanted]
    cells = set().union(*(cells for cells, want in zip(columns, wanted, strict=True) if want))
    shown = marks_shown(cell.strip() for cell in cells)
    # Commas alone, in a file split by semicolons, or between quotes, may group thousands.
    doubtful = {cell for cell in cells if "," in cell and is_numeral(cell.strip())}
    usual = None if delimiter == ";" or real is not None or doubtful or len(shown) > 1 else "."
    decimal = options.decimal or (shown.pop() if len(shown) == 1 else usual)
    without_commas = decimal
    if delimiter == decimal == "," and real is None and not options.decimal:
        without_commas = None  # A quoted "1,2" may be a list, and says little of other columns.
    decimals = [without_commas if doubtful.isdisjoint(own) else decimal for own in columns]
    decimals = ["." if at in (real or ()) else mark for at, mark in enumerate(decimals)]
    odd = {cell for cell in cells if not _is_float(cell)}
    plain = [
        want and mark == "." and odd.isdisjoint(own)
        for own, want, mark in zip(columns, wanted, decimals, strict=True)
    ]
    return Dialect(delimiter, heading, decimals, wanted, plain)


def _is_float(cell: str) -> bool:
    try:
        float(cell or 0)
    except ValueError:
        return False
    return True
