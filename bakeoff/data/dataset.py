"""The validated data set: typed arrays on disk, memory-mapped by every later stage."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.config import layout
from bakeoff.config.files import read_typed, write_typed
from bakeoff.serving.cells import Array, hash_texts, mix
from bakeoff.serving.columns.column_type import Block
from bakeoff.serving.columns.number import Number
from bakeoff.serving.pictures import Picture
from bakeoff.serving.schema import Rows, Schema


@dataclass(frozen=True)
class Dataset:
    """All rows, in file order: those of `data.train`, `data.validation` and `data.test`."""

    schema: Schema
    rows: Rows
    files: list[str]  # Relative to `data.folder`.
    digest: str  # Of the rows' contents and labels, whatever their order and file format.
    labels: Array  # Positions in `schema.classes`; for regression, a few quantile bins of `values`.
    identities: Array  # uint64; see `serving.fingerprints.identities`.
    split_keys: Array  # Equal just where `identities` are; see `identity.split_prints`.
    units: Array  # uint64, equal for the rows that belong together; see `units.with_units`.
    supplied_test: Array  # Whether the row came from `data.test`.
    file_index: Array
    file_row: Array  # The row's number in its file, as its user would count; 0 for an image file.
    groups: Array | None = None  # uint64 hashes of the `data.group` column; zero for none.
    times: Array | None = None  # float64 values of the `data.time` column.
    ids: Array | None = None  # Like `groups`, of the `data.id` column.
    periods: Array | None = None  # See `periods.find_periods`.
    supplied_validation: Array | None = None  # Like `supplied_test`, if `data.validation` is set.
    values: Array | None = None  # float64 targets, for regression.

    @property
    def version(self) -> str:
        """As the report and MLflow show it."""
        return self.digest[:12]

    @property
    def targets(self) -> Array:
        """What a model predicts."""
        return self.labels if self.values is None else self.values

    @property
    def label_count(self) -> int:
        return len(self.schema.classes) or int(self.labels.max()) + 1

    def target_of(self, row: int | np.integer) -> str | float:
        """As a message shows it."""
        if self.values is None:
            return str(self.schema.classes[self.labels[row]])
        return float(self.values[row])

    def target_hashes(self, rows: Array | slice = slice(None)) -> Array:
        """A uint64 for each row's target, which no other row can change."""
        if self.values is None:
            return np.asarray(hash_texts(self.schema.classes)[self.labels[rows]])
        exact = Number.exact(Block([], self.values[rows], []))
        return mix(exact.view(np.uint64), "target")

    @property
    def supplied(self) -> Array:
        """uint8: 0 for a row of `data.train`, 1 of `data.test` and 2 of `data.validation`."""
        marks = self.supplied_test.astype(np.uint8)
        if self.supplied_validation is not None:
            marks[self.supplied_validation] = 2
        return marks

    def take(self, rows: Array) -> "Dataset":
        arrays: Any = {name: array[rows] for name, array in self.arrays().items() if len(array)}
        return replace(self, rows=self.rows.take(rows), **arrays)

    def arrays(self) -> dict[str, Array]:
        """Those with a value for each row, besides `rows`."""
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def without(self, names: Collection[str]) -> "Dataset":
        """Less those of these columns that it has."""
        schema, rows = self.schema, self.rows
        if not any(name in schema.columns for name in names):
            return self
        numbers = [at for at, name in enumerate(schema.numeric) if name not in names]
        codes = [at for at, name in enumerate(schema.coded) if name not in names]
        whole = len(numbers) == len(schema.numeric)
        kept = rows.numbers if whole else rows.numbers.take(numbers, axis=1)
        return replace(
            self,
            schema=schema.without(names),
            rows=Rows(kept, rows.codes.take(codes, axis=1), [rows.levels[at] for at in codes]),
        )

    def class_counts(self, rows: Array) -> Array:
        return np.bincount(self.labels[rows], minlength=self.label_count)


@dataclass(frozen=True)
class Description:
    schema: Schema
    levels: list[list[str]]
    files: list[str]
    digest: str
    originals: list[tuple[str, str]]  # Of `Rows.originals`: each one's hash and path.
    sources: dict[str, list[str]]  # By column of images: the path of each level but the first.


@dataclass(frozen=True)
class ValidationSummary:
    rows: int
    columns: int
    files: int
    expectations: int
    success: bool
    left_out: dict[str, str]  # Columns, and why.
    notes: list[str]  # They may quote cells and name files.
    kept: list[str] = field(default_factory=list)  # The columns that `data.keep` names.
    unreadable: dict[str, str] = field(default_factory=dict)  # Image files left out, and why.
    chosen: dict[str, str] = field(default_factory=dict)  # The column for each unset key of `data`.


def save_dataset(dataset: Dataset, folder: Path = layout.VALIDATED) -> None:
    rows = dataset.rows
    originals = [] if rows.originals is None else [(own, own.source) for own in rows.originals]
    levels: Any = dict(zip(dataset.schema.coded, rows.levels, strict=True))
    sources = {k: [own.source for own in levels[k][1:]] for k in dataset.schema.named("image")}
    description = Description(
        dataset.schema, rows.levels, dataset.files, dataset.digest, originals, sources
    )
    write_typed(folder / "dataset.json", description, compact=True)
    arrays = dataset.arrays() | {"numbers": dataset.rows.numbers, "codes": dataset.rows.codes}
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", np.ascontiguousarray(array))


def load_dataset(folder: Path = layout.VALIDATED) -> Dataset:
    description = read_typed(folder / "dataset.json", Description)
    arrays = {path.stem: np.asarray(np.load(path, mmap_mode="r")) for path in folder.glob("*.npy")}
    pictures = np.fromiter(starmap(Picture.named, description.originals), object)
    originals = pictures if len(pictures) else None
    for name, sources in description.sources.items():
        levels = description.levels[description.schema.coded.index(name)]
        levels[1:] = map(Picture.named, levels[1:], sources, strict=True)
    rows = Rows(arrays.pop("numbers"), arrays.pop("codes"), description.levels, originals)
    return Dataset(description.schema, rows, description.files, description.digest, **arrays)
