"""What a caller tells the readers, and what they hand back."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bakeoff.config.errors import place
from bakeoff.inference.runtime import Array, Schema, loose, parse_picture


@dataclass(frozen=True)
class Options:
    """How to read. Names are matched whatever their letter case and spacing."""

    text: Collection[str] = ()  # Columns that stay as written: the label, categories, ids.
    numbers: Collection[str] | None = None  # If given, every other column stays as written.
    headerless: bool = False  # Take the first row for data, unless it is plainly a header.
    unnamed: Sequence[str] = ()  # Names for a file with no header and just this many columns.
    decimal: str | None = None  # "." or ",". None: tell from the numbers, or stop.
    image: Sequence[int] | None = None  # Height, width, channels. None: see `picture_shape`.
    small_batches: bool = False  # For a quick look at a large text file.
    parse_picture: Callable[[Any, Sequence[int]], Array] = parse_picture

    def known_names(self) -> set[str]:
        """Names that give a header away. Positions do not: they look like data."""
        names = {loose(name) for name in (*self.text, *(self.numbers or ()))}
        return {name for name in names if not name.isdigit()}

    def may_be_numbers(self, names: Sequence[str]) -> list[bool]:
        text = {loose(name) for name in self.text}
        numbers = set(map(loose, names if self.numbers is None else self.numbers)) - text
        return [loose(name) in numbers for name in names]


def options_for(schema: Schema, decimal: str | None = None) -> Options:
    """Read files as a stored model needs them: all but its number columns stay as written."""
    return Options(
        text=[*schema.named("category", "date"), *filter(None, [schema.target, schema.group])],
        numbers=schema.named("number") if schema.columns else None,
        headerless=schema.headerless,
        unnamed=list(schema.columns),
        decimal=decimal,
        image=schema.image,
    )


@dataclass(frozen=True)
class Batch:
    """Some rows: either `table` or `pixels`."""

    files: Sequence[Path]  # All files of the source.
    file_index: Array
    file_row: Array  # As a spreadsheet counts, header and blank rows too; 0 for an image file.
    table: Any = None  # A DataFrame of floats, dates and text. Gaps in text are "" or NaN.
    pixels: Array | None = None  # uint8 [rows, height, width, channels]
    labels: Sequence[str] | None = None  # Of pixels, where class folders or an IDX file give them.
    headerless: bool = False

    def __len__(self) -> int:
        return len(self.file_row)

    def locate(self, row: int) -> str:
        """Where a row came from: the `locate` that the runtime's functions take."""
        return place(self.files[self.file_index[row]], self.file_row[row])

    def column(self, name: str) -> Any:
        """The column of this name, or of nearly this name, or None."""
        found = find_name(name, self.table.columns.tolist())
        return None if found is None else self.table[found]


def find_name(name: str, names: Sequence[str]) -> str | None:
    """The name itself, or the only one that differs from it just in letter case or spacing."""
    if name in names:
        return name
    key = loose(name)
    similar = [other for other in names if loose(other) == key]
    return similar[0] if len(similar) == 1 else None
