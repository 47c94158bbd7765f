"""What makes two rows the same: hashes of their exact values."""

from collections.abc import Iterator

import numpy as np

from .cells import Array, hash_each, loose, mix
from .columns import BLOCK_TYPES
from .columns.column_type import CELLS_IN_CACHE
from .schema import Rows, Schema, gather


def identifying(schema: Schema, rows: Rows) -> tuple[Schema, Rows]:
    """The columns that identify a row. Derived ones do not, so editing them keeps the split."""
    if not schema.derivation or schema.derivation.identifies:
        return schema, rows
    own = schema.only([name for name in schema.columns if name not in schema.derivation.outputs])
    return own, gather(own, (schema, rows))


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
    # Coded columns are hashed up front, or every batch would hash every level again.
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
    return hash_each(np.stack([kinds, occurrence_numbers(kinds).astype(np.uint64)], axis=1))


def occurrence_numbers(keys: Array) -> Array:
    """For each key, how many equal ones come before it."""
    order = np.argsort(keys, kind="stable")
    numbers = np.empty(len(keys), np.intp)
    numbers[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return numbers
