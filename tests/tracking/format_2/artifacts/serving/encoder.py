"""The encoder: all that is fitted on training rows, apart from the model itself."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .cells import Array, InputError, Locate, Warn
from .columns import BLOCK_TYPES
from .columns.column_type import ColumnType
from .columns.image import Image, column_name
from .columns.text import Text
from .drift import DriftColumns, DriftReference, ceiling_summary, drift_reference
from .schema import Rows, Schema

DRIFT_ROWS = 20_000
# These forms are "standard", less the types that their models read as n-grams or embeddings.
READ_APART = {"linear": ("text",), "head": ("text", "image")}
LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Encoder:
    fitted: dict[str, ColumnType]  # By the keys of `Schema.blocks`.
    missing_shares: list[float]  # For each of `Schema.features`; none for images.
    drift: DriftReference | None = None

    @classmethod
    def fit(cls, schema: Schema, rows: Rows, chosen: Array, labels: Array) -> "Encoder":
        """Learn from the `chosen` rows alone; `labels` are theirs."""
        blocks = schema.blocks(rows).items()
        fitted = {name: BLOCK_TYPES[name].fit(block, chosen, labels) for name, block in blocks}
        if schema.image:
            return cls(fitted, [])
        counts = sum(rows.take(chosen[batch]).missing_counts() for batch in rows.batches())
        return cls(fitted, (np.asarray(counts) / len(chosen)).tolist())

    @classmethod
    def from_json(cls, stored: Any) -> "Encoder":
        fitted = {name: BLOCK_TYPES[name](**state) for name, state in stored["fitted"].items()}
        return cls(fitted, stored["missing_shares"], stored["drift"])

    def with_drift_reference(
        self, schema: Schema, rows: Rows, chosen: Array, units: Array | None = None
    ) -> "Encoder":
        """`units` are those of the `chosen` rows. Without them, each row is one."""
        names, numbers, slots = self.drift_columns(schema, rows.take(chosen[:DRIFT_ROWS]))
        reference = drift_reference(numbers, slots, self.vocabulary_sizes())
        if self.text:
            units = np.unique(chosen if units is None else units, return_inverse=True)[1]
            some = units <= np.sort(units)[:DRIFT_ROWS][-1]
            block = schema.blocks(rows.take(chosen[some]))["text"]
            for name, shares in self.text.unknown_shares(block, units[some]).items():
                reference["numbers"][names.index(name)] = ceiling_summary(shares)
        return replace(self, drift=reference)

    def shaped_like(self, other: "Encoder") -> "Encoder":
        """With the other's input layout, so that one traced network serves every fold."""
        fitted = {
            name: replace(own, **{key: getattr(other.fitted[name], key) for key in own.SHAPE})
            for name, own in self.fitted.items()
        }
        return replace(self, fitted=fitted)

    @property
    def image(self) -> Image:
        image = self.fitted["pixels"]
        assert isinstance(image, Image)
        return image

    @property
    def text(self) -> Text | None:
        text = self.fitted.get("text")
        return text if isinstance(text, Text) else None

    def vocabulary_sizes(self) -> list[int]:
        """Of the last columns of `encode`, which are slots."""
        return [size for kind in self.fitted.values() for size in kind.vocabulary_sizes()]

    def encode(self, schema: Schema, rows: Rows, form: str) -> Array:
        """The model's input named `form`."""
        blocks, apart = schema.blocks(rows), READ_APART.get(form, ())
        features = [
            kind.encode(blocks[name], "standard" if apart else form)
            for name, kind in self.fitted.items()
            if name not in apart
        ]
        parts = [
            part for alike in zip(*features, strict=True) for part in alike if part is not None
        ]
        nothing = rows.codes[:, :0]
        return parts[0] if schema.image else np.hstack([nothing, *parts], dtype=np.float32)

    def width(self, schema: Schema) -> int:
        """Of a network's input."""
        return int(self.encode(schema, schema.no_rows(), "none").shape[1])

    def faults(self, schema: Schema, rows: Rows, locate: Locate, warn: Warn) -> list[str]:
        """How the rows differ from training, so that predictions would be wrong in silence."""
        if rows.numbers.dtype.kind == "f":
            bad = ~np.isfinite(rows.numbers) if schema.image else np.abs(rows.numbers) > LARGEST
            if bad.any():
                row, column = np.argwhere(bad)[0].tolist()
                raise InputError(
                    f"{locate(row)}, {column_name(schema.numeric, column)}: expected a finite "
                    f"number, found {rows.numbers[row, column]}."
                )
        faults = []
        counts = [] if schema.image else rows.missing_counts().tolist()
        for name, count, usual in zip(schema.features, counts, self.missing_shares, strict=False):
            if count == len(rows) and max(usual, 0.25) ** count < 1e-3:
                faults.append(f"Column {name!r} is wholly empty.")
            elif count:
                warn(f"Column {name!r} has empty cells, which are treated as in training.")
        _point_out_ranges(schema, rows, locate, warn)
        for name, block in schema.blocks(rows).items():
            faults += self.fitted[name].check(block, locate, warn)
        return faults

    def drift_columns(self, schema: Schema, rows: Rows) -> DriftColumns:
        names: list[str] = []
        numbers, slots = [], []
        for batch in map(rows.take, rows.batches() or [slice(0)]):
            blocks = [self.fitted[n].drift_columns(b) for n, b in schema.blocks(batch).items()]
            plain, coded = [b for b in blocks if not b.levels], [b for b in blocks if b.levels]
            names = [name for block in plain + coded for name in block.names]
            numbers.append(np.hstack([batch.numbers[:, :0], *(block.values for block in plain)]))
            slots.append(np.hstack([batch.codes[:, :0], *(block.values for block in coded)]))
        return DriftColumns(names, np.concatenate(numbers), np.concatenate(slots))


def _point_out_ranges(schema: Schema, rows: Rows, locate: Locate, warn: Warn) -> None:
    if not schema.ranges:
        return
    ranges = [schema.ranges.get(name, (None, None)) for name in schema.numeric]
    low, high = np.array(ranges, np.float64).T  # An open end is NaN, which no value is beyond.
    outside = (rows.numbers < low) | (rows.numbers > high)
    for column in np.flatnonzero(outside.any(axis=0))[:10]:
        row, *more = np.flatnonzero(outside[:, column]).tolist()
        ends = " to ".join("any" if end is None else f"{end:g}" for end in ranges[column])
        warn(
            f"{locate(row)}, column {schema.numeric[column]!r}: {rows.numbers[row, column]:g} is "
            f"outside the contract's range, {ends}{f' (and {len(more):,} more)' * bool(more)}."
        )
