"""Spreadsheets. A sheet is written out as text, so that it is read exactly as a CSV file is."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from bakeoff.config.errors import UserError
from bakeoff.config.process import note
from bakeoff.data.limits import refuse_beyond_limit
from bakeoff.data.reading.batch import Chunk, Options
from bakeoff.data.reading.delimited import read_text
from bakeoff.data.reading.source import unreadable


def read_workbook(path: Path, options: Options) -> Iterator[Chunk]:
    """The rows of the largest visible sheet."""
    has_merges = path.suffix.lower() != ".ods"  # The library cannot read those of ods.
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = [
                book.get_sheet_by_name(each.name, load_merged_cells=has_merges)
                for each in book.sheets_metadata
                if (each.visible, each.typ) == (SheetVisibleEnum.Visible, SheetTypeEnum.WorkSheet)
            ]
    except CalamineError as error:
        raise unreadable(path, error) from None
    if not (sheets := [sheet for sheet in sheets if sheet.height]):
        raise UserError(f"{path} is empty: it has no rows.")
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    refuse_beyond_limit("cells", sheet.height * sheet.width, path)
    if len(sheets) > 1:
        note(f"{path}: reading {sheet.name!r}, the largest of its {len(sheets)} sheets.")
    grid, start = sheet.to_python(), sheet.start or (0, 0)
    if has_merges and sheet.merged_cell_ranges:
        _fill_merged(grid, sheet.merged_cell_ranges, start)
    text = io.StringIO()
    text.write("\n" * start[0])
    csv.writer(text, lineterminator="\n").writerows(map(_written, row) for row in grid)
    real = {at for row in grid for at, cell in enumerate(row) if isinstance(cell, float | int)}
    lines = io.IncrementalNewlineDecoder(None, translate=True).decode(text.getvalue(), final=True)
    return read_text(path, iter([(lines, "utf-8")]), options, real)


def _fill_merged(grid: list[list[Any]], ranges: list[Any], start: tuple[int, int]) -> None:
    """Each cell of a merged range holds its value. A title above the header stays in one column."""
    filled = [len(row) - row.count("") for row in grid]
    header = filled.index(max(filled))
    for corners in ranges:
        (top, left), (bottom, right) = ((row - start[0], at - start[1]) for row, at in corners)
        if 0 <= top < len(grid) and 0 <= left < len(grid[0]):
            for row in grid[top : bottom + 1]:
                end = min(len(row), right + 1) if top > header else left + 1
                row[left:end] = [grid[top][left]] * (end - left)


def _written(cell: object) -> object:
    if not isinstance(cell, float):
        return cell
    return int(cell) if cell.is_integer() else cell
