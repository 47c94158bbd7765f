"""What a caller tells the readers, and what they hand back."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from bakeoff.config.errors import UserError, place
from bakeoff.config.sections import DataParams
from bakeoff.serving.cells import Array, loose
from bakeoff.serving.pictures import parse_picture
from bakeoff.serving.schema import Schema
from bakeoff.serving.spelling import PLAIN, Spelling

Stated = Literal["text", "number", "category", "nested"]


@dataclass(frozen=True)
class Options:
    """How to read. Names are matched whatever their letter case and spacing."""

    text: Collection[str] = ()  # Columns that stay as written: the label, categories, ids.
    numbers: Collection[str] | None = None  # If given, every other column stays as written.
    dates: Collection[str] = ()
    checked: Collection[str] = ()  # Columns to give in the file's own types too, if it has any.
    spellings: Mapping[str, Spelling] = field(default_factory=dict)  # Those learned so far.
    headerless: bool = False  # Take the first row for data, unless it is plainly a header.
    unnamed: Sequence[str] = ()  # Names for a file with no header and just this many columns.
    decimal: str | None = None  # These three are the keys of `data` in params.yaml.
    delimiter: str | None = None
    encoding: str | None = None
    image: Sequence[int] | None = None  # Height, width, channels. None: see `picture_shape`.
    upright: bool = True
    sampling: bool = False  # A quick look, to find types: codes stay as written.
    parse_picture: Callable[[Any, Sequence[int]], Array] = parse_picture
    # Told of each image file that holds no image, and why. None: such files are an error.
    on_unreadable: Callable[[Path, str], None] | None = None
    pictures: Collection[str] = ()  # Columns that name image files.
    within: Path | None = None  # If given, those files must lie in this folder.

    @cached_property
    def known_names(self) -> set[str]:
        """Names that give a header away. Positions do not: they look like data."""
        names = {loose(name) for name in (*self.text, *(self.numbers or ())) if name}
        has_positions = self.headerless or self.numbers is None
        return {name for name in names if not (has_positions and name.isdigit())}

    def may_be_numbers(self, names: Sequence[str]) -> list[bool]:
        text = {loose(name) for name in self.text}
        numbers = set(map(loose, names if self.numbers is None else self.numbers)) - text
        return [loose(name) in numbers for name in names]

    def learned(self, name: str) -> Spelling:
        return self.spellings.get(name) or self._by_loose_name.get(loose(name), PLAIN)

    @cached_property
    def _by_loose_name(self) -> dict[str, Spelling]:
        return {loose(name): spelling for name, spelling in self.spellings.items()}


def options_of(data: DataParams, text: Collection[str] = ()) -> Options:
    return Options(text, decimal=data.decimal, delimiter=data.delimiter, encoding=data.encoding)


def text_columns(schema: Schema) -> list[str]:
    label = None if schema.is_regression else schema.target
    return [*schema.not_numbers, *filter(None, [label, schema.group, schema.id])]


def number_columns(schema: Schema) -> list[str]:
    target = [schema.target] if schema.is_regression and schema.target else []
    return schema.named("number") + target


def options_for(schema: Schema, data: DataParams | None = None) -> Options:
    """Read files as a model needs them: all but its number columns stay as written."""
    schema = schema.raw
    return Options(
        text=text_columns(schema),
        numbers=number_columns(schema) if schema.columns else None,
        dates=schema.named("date"),
        spellings=schema.spellings,
        headerless=schema.headerless,
        unnamed=list(schema.columns),
        decimal=data.decimal if data else None,
        delimiter=schema.delimiter or (data.delimiter if data else None),
        encoding=data.encoding if data else None,
        image=schema.image,
        upright=schema.upright,
        pictures=schema.named("image"),
    )


@dataclass(frozen=True)
class Dialect:
    """What a table's file shows of how it is written."""

    headerless: bool = False
    delimiter: str | None = None
    encoding: str | None = None  # Unless it is Unicode.
    stated: Mapping[str, Stated] = field(default_factory=dict)  # Whole numbers may be codes.
    spellings: Mapping[str, Spelling] = field(default_factory=dict)  # These go before the learned.


class Chunk(NamedTuple):
    table: Any  # Arrow's.
    rows: Array
    dialect: Dialect
    typed: Any = None


@dataclass(frozen=True)
class Batch:
    """Some rows: either `table` or `pixels`."""

    files: Sequence[Path]  # All files of the source.
    file_index: Array
    file_row: Array  # As a spreadsheet counts, header and blank rows too; 0 for an image file.
    table: Any = None  # A DataFrame of floats, times and text. Missing text is "" or NaN.
    pixels: Array | None = None  # uint8 [rows, height, width, channels]
    originals: Array | None = None  # See `Rows`.
    labels: Sequence[str] | None = None  # Of pixels, where class folders or an IDX file give them.
    dialect: Dialect = Dialect()
    typed: Any = None  # See `Options.checked`.
    pictures: Any = None  # A DataFrame of the files of `Options.pictures`.

    def __len__(self) -> int:
        return len(self.file_row)

    @property
    def headerless(self) -> bool:
        return self.dialect.headerless

    def take(self, rows: Array) -> "Batch":
        """These positions, which ascend."""
        if len(rows) == len(self):
            return self
        frames = {"table": self.table, "pictures": self.pictures}
        arrays = {"pixels": self.pixels, "originals": self.originals}
        taken: Any = {key: own.iloc[rows] for key, own in frames.items() if own is not None}
        taken |= {key: own[rows] for key, own in arrays.items() if own is not None}
        return replace(
            self,
            file_index=self.file_index[rows],
            file_row=self.file_row[rows],
            labels=None if self.labels is None else [self.labels[row] for row in rows],
            typed=None if self.typed is None else self.typed.take(rows),
            **taken,
        )

    @property
    def cells(self) -> Any:
        """`table` as a parser takes it: with files in place of their names."""
        if self.pictures is None:
            return self.table
        cells = self.table.copy(deep=False)
        for name, files in self.pictures.items():
            cells[name] = files
        return cells

    def locate(self, row: int) -> str:
        """Where a row came from: the `locate` that parsers take."""
        return place(self.files[self.file_index[row]], self.file_row[row])

    def column(self, name: str) -> Any:
        """The column of this name, or of nearly this name, or None."""
        names = self.table.columns.tolist()
        if (found := find_name(name, names)) is None:
            return None
        refuse_repeated_names(self.files[self.file_index[0]], [found], names)
        return self.table[found]

    def spellings(self, names: Collection[str]) -> dict[str, Spelling]:
        """The file's own spellings, by the names that a schema has for its columns."""
        own = self.dialect.spellings
        similar = {loose(name): spelling for name, spelling in own.items()}
        found = {name: own.get(name) or similar.get(loose(name)) for name in names if own}
        return {name: spelling for name, spelling in found.items() if spelling}


def refuse_repeated_names(path: Path, needed: Collection[str], names: Sequence[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1 and name in needed:
            raise UserError(
                f"{path}: {count} columns are named {name!r}. Rename or remove one; or, to do "
                "without them, list the name in `data.ignore`."
            )


def find_name(name: str, names: Sequence[str]) -> str | None:
    """The name itself, or the only one that differs from it just in letter case or spacing."""
    if name in names:
        return name
    key = loose(name)
    similar = [other for other in dict.fromkeys(names) if loose(other) == key]
    return similar[0] if len(similar) == 1 else None
