"""Rows of today's data set, read again from the raw files in a stored model's own terms."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from bakeoff.config.errors import UserError, listed
from bakeoff.config.sections import DataParams
from bakeoff.data.dataset import Dataset
from bakeoff.data.reading.batch import Batch, Options, options_for
from bakeoff.data.reading.read import read_batches
from bakeoff.data.reading.rows import joined, needed_column, optional_keys, typed_rows
from bakeoff.data.reading.source import Form, Source
from bakeoff.serving.cells import Array
from bakeoff.serving.model import Model
from bakeoff.serving.pictures import parse_picture
from bakeoff.serving.schema import Rows, Schema


def reread(
    data: DataParams,
    dataset: Dataset,
    schema: Schema,
    rows: Array,
    parser: Model | None = None,
) -> tuple[Rows, Array, Array]:
    """These positions of `dataset` as `schema` types them, with hashes of its group and id.

    `parser` is the stored model. Hashes are zero where there is none.
    """
    today = dataset.schema
    form: Form = "table" if today.columns else "pictures" if today.image_files else "idx"
    schema = _in_terms_of(today, schema)
    options = replace(
        options_for(schema, data),
        headerless=today.headerless,
        unnamed=(),
        within=Path(data.folder),
        parse_picture=parser.parse_picture if parser else partial(parse_picture, bits=schema.bits),
    )
    wanted, order = np.unique(rows, return_inverse=True)
    if not len(wanted):
        return schema.no_rows(), np.empty(0, np.uint64), np.empty(0, np.uint64)
    parts, groups, ids = [], [], []
    for batch in _batches_of(Path(data.folder), form, dataset, wanted, options):
        parts.append(typed_rows(batch, schema, (parser or Model).parse_table))
        if schema.group and form == "table":  # Without it, old groups would pass for new ones.
            needed_column(batch, schema.group)
        groups.append(optional_keys(batch, schema.group))
        ids.append(optional_keys(batch, schema.id))
    if sum(map(len, parts)) != len(wanted):
        raise UserError(f"The files in {data.folder} have changed. Run `dvc repro` first.")
    return joined(parts).take(order), np.concatenate(groups)[order], np.concatenate(ids)[order]


def _in_terms_of(today: Schema, schema: Schema) -> Schema:
    """The model's schema; for pixels that it did not get from these columns, with their names."""
    if not today.columns and (not schema.image or (schema.group and not schema.image_files)):
        needed = [schema.group] if schema.image else list(schema.raw.columns)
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
                yield batch.take(taken)
