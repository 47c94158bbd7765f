"""From a batch to typed arrays: what validation and rereading have in common."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bakeoff.config.errors import UserError, did_you_mean
from bakeoff.data.reading.batch import Batch
from bakeoff.inference import runtime
from bakeoff.inference.runtime import Array, Rows, Schema


def typed_rows(
    batch: Batch, schema: Schema, parse_table: Callable[..., Rows] = runtime.parse_table
) -> Rows:
    """The batch's features. Pixels come out as bytes."""
    if batch.pixels is not None:
        return runtime.pixel_rows(batch.pixels)
    present = set(batch.table.columns.tolist())
    for name in schema.columns:
        if name not in present:
            needed_column(batch, name, others=sorted(present.difference(schema.columns)))
    rows = parse_table(schema, batch.table, batch.locate)
    if not schema.image:
        return rows
    with np.errstate(invalid="ignore"):
        pixels = rows.numbers.astype(np.uint8, order="C")
    if (unfit := pixels != rows.numbers).any():
        row, column = np.argwhere(unfit)[0]
        value = rows.numbers[row, column]
        scale = " Pixels of 0 to 1 are on another scale: multiply by 255." if 0 < value < 1 else ""
        raise UserError(
            f"{batch.locate(row)}, column {list(schema.columns)[column]!r}: expected a pixel, a "
            f"whole number from 0 to 255, found {'nothing' if np.isnan(value) else f'{value:g}'}."
            f"{scale or ' Correct the cell.'}"
        )
    return runtime.pixel_rows(pixels)


def needed_column(batch: Batch, name: str, others: Sequence[str] | None = None) -> Any:
    if (column := batch.column(name)) is not None:
        return column
    others = batch.table.columns.tolist() if others is None else others
    hint = "It seems to have no header." if batch.headerless else did_you_mean(name, others)
    raise UserError(
        f"{batch.files[batch.file_index[0]]} has no column {name!r}. {hint if others else ''}\n"
        "If it was renamed, name it as before; to do without it, list it in `data.ignore`."
    )


def hash_groups(column: Any) -> Array:
    """A hash of each cell, or zero for a gap."""
    codes, levels = runtime.parse_categories(column)
    hashes = runtime.hash_texts([runtime.loose(level) for level in levels])
    return np.asarray(hashes[codes] * (codes != 0))


def needed_groups(batch: Batch, name: str) -> Array:
    groups = hash_groups(needed_column(batch, name))
    refuse_gaps(batch, groups == 0, name, "group")
    return groups


def refuse_gaps(batch: Batch, gaps: Array, name: str, key: str) -> None:
    for row in np.flatnonzero(gaps)[:1]:
        raise UserError(
            f"{batch.locate(row)}, column {name!r}: expected a value, since the column is "
            f"`data.{key}`. Fill the cell or remove the row."
        )


def joined(parts: Sequence[Rows]) -> Rows:
    """Several batches' rows as one, with the categories' levels merged and sorted."""
    codes = np.empty((sum(map(len, parts)), len(parts[0].levels)), np.int32)
    all_levels = []
    for index in range(codes.shape[1]):
        levels = sorted(set().union(*(part.levels[index] for part in parts)))
        position = {level: at for at, level in enumerate(levels)}
        codes[:, index] = np.concatenate(
            [
                np.array([position[level] for level in part.levels[index]])[part.codes[:, index]]
                for part in parts
            ]
        )
        all_levels.append(levels)
    numbers = np.empty((len(codes), parts[0].numbers.shape[1]), parts[0].numbers.dtype)
    return Rows(np.concatenate([part.numbers for part in parts], out=numbers), codes, all_levels)
