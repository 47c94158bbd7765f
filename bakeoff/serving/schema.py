"""What a model reads: its columns, and typed rows of them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from .cells import Array
from .columns import COLUMN_TYPES
from .columns.column_type import CELLS_A_BATCH, Block
from .columns.image import Pixels
from .derivation import Derivation
from .pictures import Picture
from .spelling import PLAIN, Spelling


@dataclass(frozen=True)
class Rows:
    """Typed rows, not yet encoded."""

    numbers: Array  # float64, for `Schema.numeric`, with NaN where missing; or uint8 pixels.
    codes: Array  # int32, for `Schema.coded`: positions in each column's `levels`.
    levels: list[list[str]]
    originals: Array | None = None  # For pixels from image files: each row's `Picture`.

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def width(self) -> int:
        return int(self.numbers.shape[1] + self.codes.shape[1])

    def take(self, rows: Array | slice) -> "Rows":
        originals = None if self.originals is None else self.originals[rows]
        return Rows(self.numbers[rows], self.codes[rows], self.levels, originals)

    def batches(self, cells: int = CELLS_A_BATCH) -> list[slice]:
        size = max(1, cells // max(1, self.width))
        return [slice(start, start + size) for start in range(0, len(self), size)]

    def missing_counts(self) -> Array:
        """For each of `Schema.features`."""
        counts = np.zeros(self.width, np.int64)
        for batch in map(self.take, self.batches()):
            counts += np.hstack([np.isnan(batch.numbers), batch.codes == 0]).sum(axis=0)
        return counts


@dataclass(frozen=True)
class Schema:
    """Without `columns`, the rows are images that came with no table."""

    classes: list[str]
    target: str | None
    columns: dict[str, str]  # In file order, each with the name of its column type.
    spellings: dict[str, Spelling]  # Of the columns that are not plain.
    image: list[int] | None = None
    image_files: bool = False
    headerless: bool = False  # Columns are then named by position: "0", "1", ...
    group: str | None = None
    low_cardinality: bool = False  # Equal rows are separate cases, not copies.
    width: int = 0  # How many columns a headerless file has, with the label and ignored ones.
    task: str = "classification"
    label_type: str = "text"  # Or "int", "float" or "bool": how Python gets a class.
    ranges: dict[str, tuple[float | None, float | None]] = field(default_factory=dict)
    delimiter: str | None = None  # Of the training files.
    bits: int = 16  # How many bits of a 16-bit image file are in use.
    upright: bool = True  # False if EMNIST's files were read as stored, on their side.
    id: str | None = None
    derivation: Derivation | None = None  # How `data.features` derives the last `columns`.

    @classmethod
    def from_json(cls, stored: Any) -> "Schema":
        spellings = {name: Spelling(**keys) for name, keys in stored["spellings"].items()}
        derivation = stored.get("derivation") and Derivation.from_json(stored["derivation"])
        return cls(**stored | {"spellings": spellings, "derivation": derivation})

    @property
    def raw(self) -> "Schema":
        """The schema of the columns that a file or a caller must supply."""
        if not (derivation := self.derivation):
            return self
        types = self.columns | derivation.inputs
        columns = {name: types[name] for name in derivation.order if name in types}
        return replace(self, columns=columns, derivation=None)

    def without(self, names: Collection[str]) -> "Schema":
        inputs = self.derivation.inputs if self.derivation else {}
        return replace(
            self,
            columns={name: kind for name, kind in self.columns.items() if name not in names},
            spellings={
                k: own for k, own in self.spellings.items() if k not in names or k in inputs
            },
            ranges={name: ends for name, ends in self.ranges.items() if name not in names},
        )

    def only(self, names: Collection[str]) -> "Schema":
        """These columns, to be read as they are."""
        columns = {name: self.columns[name] for name in names}
        spellings = {name: self.spellings[name] for name in names if name in self.spellings}
        return replace(self, columns=columns, spellings=spellings, ranges={}, derivation=None)

    def spelling(self, name: str) -> Spelling:
        return self.spellings.get(name, PLAIN)

    def respelled(self, spellings: dict[str, Spelling] | None) -> "Schema":
        """For a file whose numbers or dates are written unlike the training files'."""
        return replace(self, spellings=self.spellings | spellings) if spellings else self

    def named(self, *types: str) -> list[str]:
        """The columns of the first type, then those of the next."""
        return list(chain.from_iterable(self._by_type.get(wanted, ()) for wanted in types))

    @cached_property
    def _by_type(self) -> dict[str, list[str]]:
        columns = self.columns.items()
        return {kind: [name for name, own in columns if own == kind] for kind in COLUMN_TYPES}

    @cached_property
    def numeric(self) -> list[str]:
        return self.named(*(name for name, kind in COLUMN_TYPES.items() if not kind.CODED))

    @cached_property
    def coded(self) -> list[str]:
        return self.named(*(name for name, kind in COLUMN_TYPES.items() if kind.CODED))

    @property
    def is_regression(self) -> bool:
        """Whether the target is a quantity. There are then no `classes`."""
        return self.task == "regression"

    @property
    def outputs(self) -> int:
        """How many an estimator has: one for each class, or one value."""
        return len(self.classes) or 1

    @property
    def features(self) -> list[str]:
        return self.numeric + self.coded

    @property
    def sole_picture(self) -> str | None:
        """The column of images, if there is no other column."""
        return self.named("image")[0] if list(self.columns.values()) == ["image"] else None

    @property
    def not_numbers(self) -> list[str]:
        """The columns that a reader must leave as they are written."""
        return [name for name, own in self.columns.items() if own != "number"]

    def no_rows(self) -> Rows:
        numbers = np.empty((0, int(np.prod(self.image or len(self.numeric)))))
        return Rows(numbers, np.empty((0, len(self.coded)), np.int32), [[""] for _ in self.coded])

    def blocks(self, rows: Rows) -> dict[str, Block]:
        """The rows' columns, by the name of their type."""
        if self.image:
            return {"pixels": Pixels(self.numeric, rows.numbers, [], self.image, self.image_files)}
        blocks, starts = {}, {False: 0, True: 0}
        for name, kind in COLUMN_TYPES.items():
            if names := self.named(name):
                span = slice(starts[kind.CODED], starts[kind.CODED] + len(names))
                values, levels = (rows.codes, rows.levels) if kind.CODED else (rows.numbers, [])
                blocks[name] = Block(names, values[:, span], levels[span])
                starts[kind.CODED] = span.stop
        return blocks


def gather(schema: Schema, *parts: tuple[Schema, Rows]) -> Rows:
    """The schema's columns, each from the last part that has it."""
    values, levels, count = dict[str, Array](), dict[str, list[str]](), len(parts[0][1])
    for own, rows in parts:
        values.update(zip(own.features, (*rows.numbers.T, *rows.codes.T), strict=True))
        levels.update(zip(own.coded, rows.levels, strict=True))
    numbers, codes = (
        np.array([values[name] for name in names], dtype).reshape(len(names), count).T
        for names, dtype in ((schema.numeric, np.float64), (schema.coded, np.int32))
    )
    return Rows(numbers, codes, [levels[name] for name in schema.coded])


def numeric_rows(values: Array, originals: Sequence[Picture] | Array | None = None) -> Rows:
    """Rows of numbers alone, or a stack of images."""
    flat = values.reshape(len(values), int(np.prod(values.shape[1:])))
    kept = None if originals is None else np.fromiter(originals, object, len(originals))
    return Rows(flat, np.empty((len(values), 0), np.int32), [], kept)
