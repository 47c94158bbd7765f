"""From a batch to typed arrays: what validation and rereading have in common."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bakeoff.config.errors import UserError, did_you_mean
from bakeoff.data.reading.batch import Batch
from bakeoff.serving.cells import Array, CellError, as_text, distinct_texts, hash_texts, loose
from bakeoff.serving.columns.category import MISSING_LEVELS
from bakeoff.serving.columns.number import Number
from bakeoff.serving.numerals import read_numbers
from bakeoff.serving.parsing import parse_table
from bakeoff.serving.schema import Rows, Schema, numeric_rows
from bakeoff.serving.spelling import PLAIN


def typed_rows(batch: Batch, schema: Schema, parse: Callable[..., Rows] = parse_table) -> Rows:
    """The batch's features. Pixels come out as bytes."""
    if batch.pixels is not None:
        return numeric_rows(batch.pixels, batch.originals)
    present, needed = set(batch.table.columns.tolist()), schema.raw.columns
    for name in needed:
        if name not in present:
            needed_column(batch, name, others=sorted(present.difference(needed)))
    rows = parse(schema.respelled(batch.spellings(needed)), batch.cells, batch.locate)
    if not schema.image:
        return rows
    with np.errstate(invalid="ignore"):
        pixels = rows.numbers.astype(np.uint8, order="C")
    if (unfit := pixels != rows.numbers).any():
        row, column = np.argwhere(unfit)[0].tolist()
        value = rows.numbers[row, column]
        scale = " Pixels of 0 to 1 are on another scale: multiply by 255." if 0 < value < 1 else ""
        raise UserError(
            f"{batch.locate(row)}, column {list(schema.columns)[column]!r}: expected a pixel, a "
            f"whole number from 0 to 255, found {'nothing' if np.isnan(value) else f'{value:g}'}."
            f"{scale or ' Correct the cell.'}"
        )
    return numeric_rows(pixels)


def numeric_targets(batch: Batch, schema: Schema) -> Array:
    """The batch's targets as float64: NaN for an empty cell, and throughout if it has none."""
    if batch.labels is not None:
        return _numeric_labels(batch)
    name = schema.target
    if name is None or batch.table is None or (column := batch.column(name)) is None:
        return np.full(len(batch), np.nan)
    spelling = schema.respelled(batch.spellings([name])).spelling(name)
    return Number.parse(column, spelling, batch.locate).values.copy()  # A view keeps the batch.


def _numeric_labels(batch: Batch) -> Array:
    """The names of the images' folders, or an IDX file's labels."""
    import pandas as pd

    codes, texts = distinct_texts(pd.Series(batch.labels))
    values = np.full(codes.max(initial=0) + 1, np.nan)
    try:
        values[texts.index] = read_numbers(texts, PLAIN) if len(texts) else []
        faulty = texts.index[np.isnan(values[texts.index])].tolist()
    except CellError as error:
        faulty = [error.cell]
    if faulty:
        raise UserError(
            f"{batch.locate(int(np.argmax(codes == faulty[0])))}: expected a folder named by a "
            f"number, such as 1200 or 2.5, found {texts[faulty[0]]!r}. Rename the folder."
        )
    return np.asarray(values[codes])


def needed_column(batch: Batch, name: str, others: Sequence[str] | None = None) -> Any:
    if (column := batch.column(name)) is not None:
        return column
    others = batch.table.columns.tolist() if others is None else others
    hint = "It seems to have no header." if batch.headerless else did_you_mean(name, others)
    raise UserError(
        f"{batch.files[batch.file_index[0]]} has no column {name!r}. {hint if others else ''}\n"
        "If it was renamed, name it as before; to do without it, list it in `data.ignore`."
    )


def hash_keys(column: Any) -> Array:
    """A hash of each id, whatever its letter case and leading zeros; zero for a missing value."""
    codes, values = column.astype("str").factorize()
    keys = values.to_series(index=range(len(values))).str.strip()
    odd = ~keys.str.fullmatch("[1-9A-Za-z][0-9A-Za-z_-]*")  # Millions of ids are mostly plain.
    keys = keys.str.lower().mask(odd, keys[odd].map(lambda text: loose(as_text(text))))
    hashes = hash_texts(keys.tolist()) * ~keys.isin(MISSING_LEVELS).to_numpy()
    return np.asarray(np.append(hashes, np.uint64(0))[codes])


def optional_keys(batch: Batch, name: str | None) -> Array:
    column = batch.column(name) if name and batch.table is not None else None
    return np.zeros(len(batch), np.uint64) if column is None else hash_keys(column)


def needed_groups(batch: Batch, name: str) -> Array:
    groups = hash_keys(needed_column(batch, name))
    refuse_missing(batch, groups == 0, name, "group")
    return groups


def refuse_missing(batch: Batch, missing: Array, name: str, key: str) -> None:
    for row in np.flatnonzero(missing)[:1].tolist():
        raise UserError(
            f"{batch.locate(row)}, column {name!r}: expected a value, since the column is "
            f"`data.{key}`. Fill the cell or remove the row."
        )


class GrowingRows:
    """Batches' rows as one. The numbers grow in place, so that they are never held twice."""

    def __init__(self) -> None:
        self._numbers: Array = np.empty((0, 0))
        self._coded: list[tuple[Array, list[list[str]]]] = []
        self._originals: list[Array] = []

    def append(self, part: Rows) -> None:
        if start := len(self._numbers):
            self._numbers.resize((start + len(part), part.numbers.shape[1]), refcheck=False)
            self._numbers[start:] = part.numbers
        else:
            self._numbers = part.numbers.copy()
        self._coded.append((part.codes, part.levels))
        if (originals := getattr(part, "originals", None)) is not None:  # Format 1 has none.
            self._originals.append(originals)

    def whole(self) -> Rows:
        """With the categories' levels merged and sorted. Nothing may be appended afterwards."""
        codes, all_levels = np.empty((len(self._numbers), len(self._coded[0][1])), np.int32), []
        for index in range(codes.shape[1]):
            parts = [(own[:, index], levels[index]) for own, levels in self._coded]
            all_levels.append(sorted(set().union(*(levels for _, levels in parts))))
            position = {level: at for at, level in enumerate(all_levels[-1])}
            codes[:, index] = np.concatenate(
                [np.array([position[level] for level in levels])[own] for own, levels in parts]
            )
        originals = np.concatenate(self._originals) if self._originals else None
        return Rows(self._numbers, codes, all_levels, originals)


def joined(parts: Sequence[Rows]) -> Rows:
    rows = GrowingRows()
    for part in parts:
        rows.append(part)
    return rows.whole()
