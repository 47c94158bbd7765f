"""Rows of today's data set, read again from the raw files in a stored model's own terms."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import numpy as np

from bakeoff.config.errors import UserError, listed
from bakeoff.config.params import Params
from bakeoff.data.dataset import Dataset
from bakeoff.data.reading.batch import Batch, Options, options_for
from bakeoff.data.reading.cells import joined, needed_groups, typed_rows
from bakeoff.data.reading.read import read_batches
from bakeoff.data.reading.source import Form, Source
from bakeoff.inference import runtime as installed
from bakeoff.inference.runtime import Array, Rows, Schema


def reread(
    params: Params, dataset: Dataset, schema: Schema, rows: Array, runtime: ModuleType = installed
) -> tuple[Rows, Array]:
    """These positions of `dataset` as `schema` types them, and hashes of their `schema.group`.

    `runtime` is the model's own, from `stored.load_runtime`. Groups are zero if it has none.
    """
    today = dataset.schema
    form: Form = "table" if today.columns else "pictures" if today.image_files else "idx"
    schema = _in_terms_of(today, schema)
    options = replace(
        options_for(schema, params.data.decimal),
        headerless=today.headerless,
        unnamed=(),
        parse_picture=runtime.parse_picture,
    )
    wanted, order = np.unique(rows, return_inverse=True)
    if not len(wanted):
        numbers = np.empty((0, math.prod(schema.image or [len(schema.named("number", "date"))])))
        levels = [[""] for _ in schema.named("category")]
        return Rows(numbers, np.empty((0, len(levels)), np.int32), levels), np.empty(0, np.uint64)
    parts, groups = [], []
    for batch in _batches_of(Path(params.data.folder), form, dataset, wanted, options):
        parts.append(typed_rows(batch, schema, runtime.parse_table))
        no_group = np.zeros(len(batch), np.uint64)
        groups.append(needed_groups(batch, schema.group) if schema.group else no_group)
    if sum(map(len, parts)) != len(wanted):
        raise UserError(f"The files in {params.data.folder} have changed. Run `dvc repro` first.")
    return joined(parts).take(order), np.concatenate(groups)[order]


def _in_terms_of(today: Schema, schema: Schema) -> Schema:
    """The model's schema; for pixels that it did not get from these columns, with their names."""
    if not today.columns and (not schema.image or schema.group):
        needed = [schema.group] if schema.image else list(schema.columns)
        raise UserError(f"The model needs the columns {listed(needed)}, but the data is images.")
    if not (schema.image and today.columns):
        return schema
    if today.image == schema.image and not schema.columns.keys() <= today.columns.keys():
        return replace(schema, columns=today.columns)
    if not schema.columns and len(today.columns) != math.prod(schema.image):
        raise UserError(
            f"The model reads images of shape {schema.image}, but the data is a table with the "
            f"columns {listed(today.columns)}."
        )
    return replace(schema, columns=schema.columns or dict.fromkeys(today.columns, "number"))


def _batches_of(
    folder: Path, form: Form, dataset: Dataset, wanted: Array, options: Options
) -> Iterator[Batch]:
    indices, numbers = dataset.file_index[wanted], dataset.file_row[wanted]
    if form == "pictures":
        yield from read_batches(Source(form, [folder / dataset.files[i] for i in indices]), options)
        return
    for index in np.unique(indices):
        for batch in read_batches(Source(form, [folder / dataset.files[index]]), options):
            if len(taken := np.flatnonzero(np.isin(batch.file_row, numbers[indices == index]))):
                yield replace(
                    batch,
                    file_index=batch.file_index[taken],
                    file_row=batch.file_row[taken],
                    table=None if batch.table is None else batch.table.iloc[taken],
                    pixels=None if batch.pixels is None else batch.pixels[taken],
                )
