"""Columns of dates and times, kept as days since 1970."""

from typing import Any

import numpy as np

from ..cells import Array, Locate, parse_texts
from ..dates import as_days, read_dates
from ..spelling import SEVERAL, Spelling
from .column_type import Block, Parsed, Scaled


class Date(Scaled):
    @staticmethod
    def parse(column: Any, spelling: Spelling, locate: Locate) -> Parsed:
        if column.dtype.kind == "M" and _is_plain(column, spelling):
            column = column.reset_index(drop=True).dt.as_unit("us")
            clocks = column.dt.tz_localize(None)
            offsets = clocks - column.dt.tz_convert(None) if column.dt.tz else (clocks - clocks)[:0]
            return Parsed(as_days(clocks, offsets, spelling.zone))
        expected = f"a date written as {spelling.format or 'YYYY-MM-DD'}"
        return Parsed(parse_texts(column, expected, locate, lambda t: read_dates(t, spelling)))

    @staticmethod
    def show(value: Any, levels: list[str]) -> str:
        return str(np.datetime64(int(np.floor(value)), "D"))

    @staticmethod
    def features(block: Block) -> Array:
        """Each date, then its weekday, its day of the year and its time of day."""
        days = block.values
        return np.hstack([days, (np.floor(days) + 3) % 7, np.floor(days) % 365.2425, days % 1])


def _is_plain(times: Any, spelling: Spelling) -> bool:
    """Other times are read as text, which names the cell that is refused."""
    if hasattr(times.dtype, "pyarrow_dtype"):
        return False
    years = times.dt.tz_convert(None).dt.year if times.dt.tz else times.dt.year
    has_zone = times.dt.tz is not None or spelling.zone != SEVERAL
    return has_zone and not ((years < 1) | (years > 9999)).any()
