"""What a model reads: parsing a table into typed rows, and what makes two rows the same."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from .cells import Array, InputError, Locate, hash_each, loose, mix, row_number
from .columns import BLOCK_TYPES, COLUMN_TYPES
from .columns.column_type import CELLS_A_BATCH, CELLS_IN_CACHE, Block
from .columns.image import Pixels
from .columns.number import is_float32
from .derivation import Derivation, Function, as_texts, as_times
from .pictures import Picture
from .spelling import PLAIN, Spelling


@dataclass(frozen=True)
class Rows:
    """Typed rows, not yet encoded."""

    numbers: Array  # float64, for `Schema.numeric`, with NaN where missing; or uint8 pixels.
    codes: Array  # int32, for `Schema.coded`: positions in each column's `levels`.
    levels: list[list[str]]
    originals: Array | None = None  # Of pixels that were shrunk from files: each row's `Picture`.

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Array | slice) -> "Rows":
        originals = None if self.originals is None else self.originals[rows]
        return Rows(self.numbers[rows], self.codes[rows], self.levels, originals)

    def batches(self, cells: int = CELLS_A_BATCH) -> list[slice]:
        size = max(1, cells // max(1, self.numbers.shape[1] + self.codes.shape[1]))
        return [slice(start, start + size) for start in range(0, len(self), size)]

    def missing_counts(self) -> Array:
        """For each of `Schema.features`."""
        counts = np.zeros(self.numbers.shape[1] + self.codes.shape[1], np.int64)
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
    width: int = 0  # Of a headerless file: its columns in all, with the label and the ignored.
    task: str = "classification"
    label_type: str = "text"  # Or "int", "float" or "bool": how Python gets a class.
    ranges: dict[str, tuple[float | None, float | None]] = field(default_factory=dict)
    delimiter: str | None = None  # Of the training files.
    bits: int = 16  # Those that 16-bit image files use.
    upright: bool = True  # False if EMNIST's files were read as stored, on their side.
    id: str | None = None
    derivation: Derivation | None = None  # Of the last of `columns`, by `data.features`.

    @classmethod
    def from_json(cls, stored: Any) -> "Schema":
        spellings = {name: Spelling(**keys) for name, keys in stored["spellings"].items()}
        derivation = stored.get("derivation") and Derivation.from_json(stored["derivation"])
        return cls(**stored | {"spellings": spellings, "derivation": derivation})

    @property
    def raw(self) -> "Schema":
        """Of the columns that a file or a caller must supply."""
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
        """For a file that shows that it is written in another way than the training files."""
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
        """Of an estimator."""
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


def parse_table(schema: Schema, table: Any, locate: Locate = row_number) -> Rows:
    """Type a DataFrame's columns, found by name. Pixels come out as float32, still unchecked."""
    if schema.derivation:
        return _parse_and_derive(schema, schema.derivation, table, locate)
    table = _select(table, list(schema.columns))
    floats, numeric = np.float32 if schema.image else np.float64, schema.numeric
    # Numbers that need no parsing are taken all at once: wide tables have thousands.
    plain = {
        d for d in set(table.dtypes) if d.kind in "biuf" and (schema.image or not is_float32(d))
    }
    dtypes = dict(zip(schema.columns, table.dtypes.tolist(), strict=True))
    ready = {name for name in schema.named("number") if dtypes[name] in plain}
    with np.errstate(over="ignore"):
        if len(ready) == len(schema.columns):
            return numeric_rows(table.to_numpy(floats, na_value=np.nan))
        numbers = np.empty((len(numeric), len(table)), floats)
        if places := [index for index, name in enumerate(numeric) if name in ready]:
            names = [numeric[index] for index in places]
            numbers[places] = table[names].to_numpy(floats, na_value=np.nan).T
        codes, all_levels = np.empty((len(schema.coded), len(table)), np.int32), []
        for index, name in enumerate(schema.features):
            if name in ready:
                continue
            kind = COLUMN_TYPES[schema.columns[name]]
            values, levels = kind.parse(table[name], schema.spelling(name), locate)
            if levels is None:
                numbers[index] = values
            else:
                codes[index - len(numeric)] = values
                all_levels.append(levels)
    return Rows(numbers.T, codes.T, all_levels)


def _parse_and_derive(schema: Schema, derivation: Derivation, table: Any, locate: Locate) -> Rows:
    raw = schema.raw
    if not len(rows := parse_table(raw, table, locate)):
        return schema.no_rows()
    inputs, outputs = raw.only(derivation.inputs), schema.only(derivation.outputs)
    given = function_table(inputs, gather(inputs, (raw, rows)), derivation.codes)
    derived = parse_derived(outputs, derivation.function, derivation.function.call(given), locate)
    return gather(schema, (raw, rows), (outputs, derived))


def function_table(schema: Schema, rows: Rows, codes: dict[str, list[str]]) -> Any:
    """Typed rows as the DataFrame that the function of `data.features` takes."""
    import pandas as pd

    columns = dict(zip(schema.numeric, rows.numbers.T, strict=True))
    for name in schema.named("date"):
        columns[name] = as_times(columns[name], schema.spelling(name).zone)
    for name, values, levels in zip(schema.coded, rows.codes.T, rows.levels, strict=True):
        columns[name] = as_texts(values, levels, codes.get(name, []))
    return pd.DataFrame({name: columns[name] for name in schema.columns}, range(len(rows)))


def parse_derived(
    outputs: Schema, function: Function, columns: dict[str, Any], locate: Locate = row_number
) -> Rows:
    """Type what the function returned. An infinity, as of a ratio by zero, is a missing value."""
    import pandas as pd

    if absent := [name for name in outputs.columns if name not in columns]:
        raise InputError(f"{function} returned no column {absent[0]!r} for these rows.")
    try:
        rows = parse_table(outputs, pd.DataFrame({k: columns[k] for k in outputs.columns}), locate)
    except InputError as error:
        raise InputError(f"{function} returned what a model cannot take. {error}") from None
    return replace(rows, numbers=np.where(np.isinf(rows.numbers), np.nan, rows.numbers))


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


def identifying(schema: Schema, rows: Rows) -> tuple[Schema, Rows]:
    """The columns by which a row is known: not derived ones, so that a function moves no row."""
    if not schema.derivation or schema.derivation.identifies:
        return schema, rows
    own = schema.only([name for name in schema.columns if name not in schema.derivation.outputs])
    return own, gather(own, (schema, rows))


def _select(table: Any, names: list[str]) -> Any:
    given = [str(name) for name in table.columns.tolist()]
    if given == names:
        return table.set_axis(names, axis=1)
    exact: dict[str, list[int]] = {}
    similar: dict[str, list[int]] = {}
    wanted = set(names)
    for position, name in enumerate(given):
        exact.setdefault(name, []).append(position)
        if name not in wanted:
            similar.setdefault(loose(name), []).append(position)
    found = {name: exact.get(name) or similar.get(loose(name), []) for name in names}
    if missing := [name for name, positions in found.items() if not positions]:
        more = f" and {len(missing) - 5} more" if len(missing) > 5 else ""
        raise InputError(
            f"Missing column {', '.join(map(repr, missing[:5]))}{more}, which the model needs."
        )
    if twice := [name for name, positions in found.items() if len(positions) > 1]:
        raise InputError(f"Two columns are named {twice[0]!r}. Rename or remove one.")
    return table.iloc[:, [positions[0] for positions in found.values()]].set_axis(names, axis=1)


def numeric_rows(values: Array, originals: Sequence[Picture] | Array | None = None) -> Rows:
    """Rows of numbers alone, or a stack of images."""
    flat = values.reshape(len(values), int(np.prod(values.shape[1:])))
    kept = None if originals is None else np.fromiter(originals, object, len(originals))
    return Rows(flat, np.empty((len(values), 0), np.int32), [], kept)


def fingerprints(schema: Schema, rows: Rows) -> Array:
    """A uint64 for each row's feature values, whatever the order of rows and columns."""
    schema, rows = identifying(schema, rows)
    if schema.image:
        pixels = (_exact(schema, rows.take(span), coded=False)[0] for span in rows.batches())
        hashes = [hash_each(np.ascontiguousarray(batch)) for batch in pixels]
    else:
        hashes = [cells.sum(axis=1) for _, cells in cell_hashes(schema, rows)]
    return np.concatenate([np.empty(0, np.uint64), *hashes])


def cell_hashes(schema: Schema, rows: Rows) -> Iterator[tuple[slice, Array]]:
    """A table in batches, with a uint64 for each cell of `Schema.features`."""
    places = np.argsort(np.argsort(list(map(loose, schema.features)))).astype(np.uint64)
    # Coded values become hashes at once: for each batch, every level would be hashed again.
    coded, salts = _exact(schema, rows, coded=True), mix(places, "column")
    for span in rows.batches(CELLS_IN_CACHE):
        parts = *_exact(schema, rows.take(span), coded=False), *(values[span] for values in coded)
        cells = np.hstack([part.view(np.uint64) for part in parts])
        yield span, mix(cells ^ salts, "cell")


def _exact(schema: Schema, rows: Rows, *, coded: bool) -> list[Array]:
    typed = [(BLOCK_TYPES[name], block) for name, block in schema.blocks(rows).items()]
    return [kind.exact(block) for kind, block in typed if kind.CODED is coded]


def identities(schema: Schema, prints: Array, labels: Array) -> Array:
    """A uint64 that copies of a row share. `labels` holds `hash_texts` of each row's class.

    In a low-cardinality table, equal rows are told apart by their occurrence number, counted over
    the whole data set. It is counted within a class, so file order cannot matter.
    """
    if not schema.low_cardinality:
        return prints
    kinds = hash_each(np.stack([prints, labels], axis=1))
    order = np.argsort(kinds, kind="stable")
    occurrence = np.empty(len(kinds), np.uint64)
    occurrence[order] = np.arange(len(kinds)) - np.searchsorted(kinds[order], kinds[order])
    return hash_each(np.stack([kinds, occurrence], axis=1))
