"""Spreadsheets. A sheet is written out as text, so that it is read exactly as a CSV file is."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from bakeoff.config.errors import UserError
from bakeoff.config.process import note
from bakeoff.data.limits import refuse_beyond_limit
from bakeoff.data.reading.batch import Options
from bakeoff.data.reading.delimited import Piece, read_text
from bakeoff.data.reading.streams import unreadable


def read_workbook(path: Path, options: Options) -> Iterator[Piece]:
    """The rows of the largest visible sheet."""
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except CalamineError as error:
        raise unreadable(path, error) from None
    if not (sheets := [sheet for sheet in sheets if sheet.height]):
        raise UserError(f"{path} is empty: it has no rows.")
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    refuse_beyond_limit("cells", sheet.height * sheet.width, path)
    if len(sheets) > 1:
        note(f"{path}: reading {sheet.name!r}, the largest of its {len(sheets)} sheets.")
    text = io.StringIO()
    text.write("\n" * (sheet.start[0] if sheet.start else 0))
    grid = sheet.to_python()
    rows = (map(_written, row) for row in grid)
    csv.writer(text, lineterminator="\n").writerows(rows)
    text.seek(0)
    real = {at for row in grid for at, cell in enumerate(row) if isinstance(cell, float)}
    return read_text(path, text, options, real)


def _written(cell: object) -> object:
    if not isinstance(cell, float):
        return cell
    return int(cell) if cell.is_integer() else cell
