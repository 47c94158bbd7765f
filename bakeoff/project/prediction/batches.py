"""Predictions for the rows of files, a batch at a time, with their ids and labels."""

from collections.abc import Collection, Iterator
from functools import cache
from typing import Any

import numpy as np

from bakeoff.config.process import note
from bakeoff.data.reading.batch import Batch
from bakeoff.data.reading.source import Source
from bakeoff.data.validation.leaks import ID_NAME
from bakeoff.params import Params
from bakeoff.project.prediction.labelled import score_batch, score_lines
from bakeoff.project.prediction.parsing import parsed_batches
from bakeoff.project.prediction.scorers import scorer_for
from bakeoff.project.prediction.unreadable import (
    Columns,
    Tally,
    beside_errors,
)
from bakeoff.serving.cells import Array, as_text
from bakeoff.serving.drift import DriftCheck
from bakeoff.serving.model import Model
from bakeoff.serving.schema import Schema

MOST_DRIFTS = 10


def predict_files(
    model: Model,
    source: Source,
    params: Params,
    decimal: str | None,
    force: bool,
    *,
    as_written: bool = False,
    explain: bool = False,
) -> Iterator[Columns]:
    """After the last batch, drift and scores go to stderr."""
    assert model.encoder.drift
    warn_once = cache(lambda message: note(f"warning: {message}"))
    drift, scored_batches, id_name = DriftCheck(model.encoder.drift), [], None
    scorer = scorer_for(params, model)
    data = params.data.model_copy(update={"decimal": decimal or params.data.decimal})
    tally = Tally()
    for index, parsed in enumerate(parsed_batches(model, source, data, warn_once, force)):
        if index == 0:
            id_name = _id_column(model.schema, parsed.batch, params.data.ignore)
        outputs = model.score(parsed.rows)
        columns = model.columns(outputs, as_written=as_written)
        if explain:
            columns |= model.reasons(parsed.rows, outputs, as_written=as_written)
        if images := parsed.images:
            tally.add(images)
            predictions = beside_errors(list(columns.items()), images.errors())
            yield [*_image_origins(images.batch, id_name), *predictions]
        else:
            yield [*_origins(parsed.batch, id_name), *columns.items()]
        names, numbers, codes = model.drift_columns(parsed.rows)
        drift.add(numbers, codes)
        if parsed.labels is not None and len(parsed.rows):
            scored_batches.append(score_batch(model, parsed, outputs, scorer))
    if tally.unreadable:
        warn_once(tally.summary())
    moved = [f"drift in {names[each.column]!r}: {each.description}." for each in drift.moved()]
    if len(moved) > MOST_DRIFTS + 1:
        moved[MOST_DRIFTS:] = [f"drift in {len(moved) - MOST_DRIFTS:,} more columns."]
    for remark in moved + score_lines(scored_batches, scorer):
        note(remark)


def _id_column(schema: Schema, batch: Batch, ignored: Collection[int | str]) -> str | None:
    """The column that tells the input's rows apart: named like an id, or ignored and unique."""
    if batch.table is None:
        return None
    if schema.id and batch.column(schema.id) is not None:
        return schema.id
    names: list[str] = [
        name for name in batch.table.columns.drop_duplicates(keep=False) if name != schema.target
    ]
    named = [name for name in names if ID_NAME.search(name)]
    # A nameless column is an index if it comes first; elsewhere it is a stray delimiter's.
    named = [name for name in named if name == "Unnamed: 0" or not name.startswith("Unnamed: ")]
    unused = [name for name in named if name not in schema.columns]
    unused.sort(key=lambda name: name.startswith("Unnamed"))
    ignored = [*ignored, *filter(None, [schema.group])]
    unique = [name for name in map(str, ignored) if name in names and batch.table[name].is_unique]
    texts = [name for name in named if schema.columns.get(name) == "category"]
    return next(
        iter(unused + texts + [name for name in unique if name not in schema.columns]), None
    )


def _origins(batch: Batch, id_name: str | None) -> Columns:
    """The columns that lead each prediction back to its input."""
    columns = []
    if len(batch.files) > 1:
        indices, codes = np.unique(batch.file_index, return_inverse=True)
        columns.append(("file", np.array([str(batch.files[at]) for at in indices], object)[codes]))
    if id_name is not None:
        ids = batch.column(id_name)
        cells = np.full(len(batch), "", object) if ids is None else _as_written(ids)
        columns.append((id_name, cells))
    return columns


def _image_origins(batch: Batch, id_name: str | None) -> Columns:
    """Each image file's path; or, for a table, its `_origins` and the paths as written."""
    if not batch.file_row.any():
        return [("file", np.array([str(batch.files[at]) for at in batch.file_index], object))]
    paths = [(name, _as_written(batch.table[name])) for name in batch.pictures if name != id_name]
    return [*_origins(batch, id_name), *paths]


def _as_written(column: Any) -> Array:
    if column.dtype.kind == "f":
        return np.array([as_text(own) if own == own else "" for own in column.tolist()], object)
    return np.array(column.astype("str").fillna("").str.strip().tolist(), object)
