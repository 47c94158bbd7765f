"""Where a table starts, below any titles, and its columns' names.

The names that a project knows decide where they can. A sniffer cannot know them, and may take rows
of data for titles.
"""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from bakeoff.config.errors import UserError
from bakeoff.data.limits import refuse_beyond_limit
from bakeoff.data.reading.batch import Options
from bakeoff.serving.cells import MISSING, loose
from bakeoff.serving.numerals import is_numeral

Grid = list[list[str]]


@dataclass(frozen=True)
class Heading:
    names: list[str]
    rows_above: int  # Titles, blank rows and the header: all that comes before the data.
    headerless: bool


def names_known(row: list[str], options: Options) -> int:
    """How many of its cells are known names. Numbers count only all together: data has some."""
    known = options.known_names
    found = known.intersection(map(loose, filter(None, row)))
    numerals = set(filter(is_numeral, known))
    return len(found if numerals <= found else found - numerals)


def find_heading(path: Path, grid: Grid, options: Options) -> Heading:
    grid = [[cell.strip() for cell in row] for row in grid]
    filled = [sum(map(bool, row)) for row in grid]
    if not any(filled):
        raise UserError(f"{path} is empty{f' in its first {len(grid):,} rows' * bool(grid)}.")
    refuse_beyond_limit("columns", max(map(len, grid)), path)
    known = options.known_names
    usual = sorted(filter(None, filled))[sum(map(bool, filled)) // 2]
    start = next(at for at, count in enumerate(filled) if count and not _is_title(count, usual))
    hits = [names_known(row, options) for row in grid[: start + 4]]
    if max(hits[start:]) > max(hits[start], len(known) / 2) and not _has_numerals(grid[start]):
        # Names a little further down are the header, unless they are values that recur.
        below = hits.index(max(hits[start:]), start)
        start = below if _looks_like_header(grid[below], _body(grid, below)) else start
    first, body = grid[start], _body(grid, start)
    if hits[start] > len(known) / 2 or _looks_like_header(first, body, options.headerless):
        return Heading(_names(first, body), start + 1, False)
    # With no header, a sparse first row that holds a number is data rather than a title.
    start = next((at for at in range(start) if _has_numerals(grid[at])), start)
    width = Counter(map(len, [first, *body])).most_common(1)[0][0]
    names = options.unnamed if len(options.unnamed) == width else map(str, range(width))
    return Heading(list(names), start, True)


def _body(grid: Grid, start: int) -> Grid:
    return [row for row in grid[start + 1 :] if any(row)]


def _is_title(filled: int, usual: int) -> bool:
    return 2 * filled <= usual


def _has_numerals(row: list[str]) -> bool:
    return any(map(is_numeral, row))


def _looks_like_header(first: list[str], body: Grid, unlikely: bool = False) -> bool:
    numerals = [cell for cell in first if is_numeral(cell)]
    counts_up = [[str(start + at) for at in range(len(numerals))] for start in (0, 1)]
    if (len(numerals) >= 3 and numerals == counts_up[0]) or (
        len(numerals) >= 8 and numerals == counts_up[1]
    ):
        return True  # What pandas writes for columns that have no names.
    # A message's label may be one of many, which takes long to recur.
    depth = (
        len(body) if len(first) == 2 and any(len(cell) > 20 for row in body for cell in row) else 50
    )
    unlike = alike = 0
    cells = list(enumerate(first))
    for position, cell in cells[:100] + cells[100:][-100:]:
        below = [row[position] for row in body[:depth] if position < len(row) and row[position]]
        if cell.casefold() in MISSING:
            continue
        if is_numeral(cell) or cell in below:
            alike += 1
        elif not below or 2 * sum(map(is_numeral, below)) > len(below):
            unlike += 1
    if unlikely:
        return bool(body) and unlike > alike
    return unlike >= alike if numerals else unlike > 0 or alike == 0


def _names(header: list[str], body: Grid) -> list[str]:
    width = Counter(map(len, body)).most_common(1)[0][0] if body else len(header)
    # A delimiter at the end of only the header, or of only the rows, adds no column.
    if not any(header[width:]) and not any(any(row[len(header) :]) for row in body):
        header = (header + [""] * width)[:width]
    return [" ".join(name.split()) or f"Unnamed: {at}" for at, name in enumerate(header)]
