"""Predictions for the rows of files, a batch at a time, with their ids and labels."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.config.errors import UserError, listed
from bakeoff.config.process import note
from bakeoff.config.sections import DataParams
from bakeoff.data.reading.batch import Batch, options_for
from bakeoff.data.reading.picture_rows import Faults, as_tables, readable_rows
from bakeoff.data.reading.read import read_batches
from bakeoff.data.reading.rows import joined
from bakeoff.data.reading.source import Source
from bakeoff.data.validation.leaks import ID_NAME, LABEL_NAMES
from bakeoff.params import Params
from bakeoff.project.prediction.labelled import ParsedBatch, mark, score_lines
from bakeoff.project.prediction.scorers import scorer_for
from bakeoff.project.prediction.unreadable import Columns, beside_errors, summary_of, with_errors
from bakeoff.serving.cells import Array, Warn, as_text, loose
from bakeoff.serving.drift import DriftCheck
from bakeoff.serving.model import Model
from bakeoff.serving.schema import Schema

ENOUGH_TO_JUDGE = 1_000
MOST_DRIFTS = 10


def parsed_batches(
    model: Model, source: Source, data: DataParams, warn: Warn, force: bool, faults: dict[Path, str]
) -> Iterator[ParsedBatch]:
    """Each batch, held to the model's contract. Unreadable image files are noted in `faults`."""
    schema = model.schema
    sole = schema.raw.sole_picture if source.form == "pictures" else None
    if source.form != "table" and not (schema.image or sole):
        raise UserError(
            f"{source.files[0]} holds images, but the model reads a table with the columns "
            f"{listed(schema.raw.columns)}."
        )
    options = replace(options_for(schema, data), parse_picture=model.parse_picture)
    options = replace(options, on_unreadable=faults.__setitem__)
    if not schema.columns:
        options = replace(options, text=["id", "image id", "imageid", *LABEL_NAMES])
    previous = None
    for batch in as_tables(source, sole) if sole else read_batches(source, options):
        try:
            current = _parse(model, batch, source.form, warn)
            if len(current.rows):
                _check(model, current, previous, warn, force)
        except ValueError as error:
            file = str(batch.files[batch.file_index[0]])
            if not getattr(error, "is_user_mistake", False) or file in str(error):
                raise
            unnamed = " (read as having no header)" * (batch.headerless and not schema.headerless)
            raise UserError(f"{file}{unnamed}: {error}") from None
        yield current
        previous = current
    if previous is None:
        raise UserError(f"{source.files[0]} has no rows.")


def _check(
    model: Model, current: ParsedBatch, previous: ParsedBatch | None, warn: Warn, force: bool
) -> None:
    """A file's short last batch is judged with the rows before it: alone, it may look odd."""
    parts = [current]
    if (
        previous
        and len(previous.rows)
        and previous.batch.file_index[-1] == current.batch.file_index[0]
    ):
        parts += [previous] * (len(current.rows) < ENOUGH_TO_JUDGE)

    def locate(row: int) -> str:
        count = len(current.rows)
        return parts[0].batch.locate(row) if row < count else parts[1].batch.locate(row - count)

    rows = joined([part.rows for part in parts]) if len(parts) > 1 else current.rows
    model.check(rows, locate, warn, force=force)


def _parse(model: Model, batch: Batch, form: str, warn: Warn) -> ParsedBatch:
    schema = model.schema
    if batch.pixels is not None:
        if form == "pictures":
            rows = model.from_pictures(batch.pixels, batch.originals, warn)
        else:  # IDX holds a model's own values, which are not rescaled.
            rows = model.parse(batch.pixels)
        return ParsedBatch(batch, rows, batch.labels)
    if schema.image and not _has_own_pixel_names(model, batch):
        return _parse_by_position(model, batch, warn)
    given, (batch, faults) = batch, readable_rows(batch, model.picture_level)
    labels = batch.labels or (batch.column(schema.target) if schema.target else None)
    rows = model.parse(batch.cells, batch.locate, warn, batch.spellings(schema.raw.columns))
    return ParsedBatch(batch, rows, labels, None if given.pictures is None else given, faults)


def _has_own_pixel_names(model: Model, batch: Batch) -> bool:
    if batch.headerless != model.schema.headerless and "0" in batch.table.columns:
        return False
    own, given = model.schema.columns, batch.table.columns.tolist()
    return not (own.keys().isdisjoint(given) and set(map(loose, own)).isdisjoint(map(loose, given)))


def _parse_by_position(model: Model, batch: Batch, warn: Warn) -> ParsedBatch:
    """Pixels under names that the model does not know are taken in the file's order."""
    table, size = batch.table, math.prod(model.schema.image or ())
    usual = {
        *LABEL_NAMES,
        *([] if model.schema.headerless else [loose(model.schema.target or "y")]),
    }
    label = next((name for name in table.columns if loose(name) in usual), None)
    if batch.headerless:
        label = _label_at_an_end(model, batch) if table.shape[1] == size + 1 else None
    pixels = [name for name in table.columns if name != label and not ID_NAME.search(name)]
    if len(pixels) != size:
        raise UserError(
            f"Expected {size} pixel columns for images of shape {model.schema.image}, beside an "
            f"id and a label; found {len(pixels)}: {listed(pixels, 3)}."
        )
    rows = model.parse(table[pixels].set_axis(range(size), axis=1), batch.locate, warn)
    return ParsedBatch(batch, rows, None if label is None else table[label])


def _label_at_an_end(model: Model, batch: Batch) -> str:
    ends = [batch.table.columns[0], batch.table.columns[-1]]
    values = {name: set(map(as_text, batch.table[name].unique())) for name in ends}
    fitting = [name for name in ends if values[name] <= set(map(as_text, model.schema.classes))]
    # A corner pixel that is always 0 passes for the class 0.
    fitting = [name for name in fitting if values[name] != {"0"}] or fitting
    if len(fitting) != 1:
        raise UserError(
            "It has one column more than the model has pixels, and either end could be the label. "
            "Remove that column, or add a header that names it `label`."
        )
    return str(fitting[0])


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
    drift, marks, id_name = DriftCheck(model.encoder.drift), [], None
    scorer = scorer_for(params, model)
    data = params.data.model_copy(update={"decimal": decimal or params.data.decimal})
    faults, done = dict[Path, str](), 0
    set_aside, count = list[dict[Path, str]](), 0  # Of rows that name image files.
    for index, parsed in enumerate(parsed_batches(model, source, data, warn_once, force, faults)):
        if index == 0:
            id_name = _id_column(model.schema, parsed.batch, params.data.ignore)
        outputs = model.score(parsed.rows)
        columns = model.columns(outputs, as_written=as_written)
        if explain:
            columns |= model.reasons(parsed.rows, outputs, as_written=as_written)
        if parsed.given is not None:
            yield _with_files(list(columns.items()), parsed.given, parsed.faults, id_name)
            set_aside += parsed.faults.values()
            count += len(parsed.given)
        elif source.form == "pictures":
            start, done = done, parsed.batch.file_index[-1] + 1
            yield with_errors(list(columns.items()), source.files[start:done], faults)
        else:
            yield [*_origins(parsed.batch, id_name), *columns.items()]
        names, numbers, codes = model.drift_columns(parsed.rows)
        drift.add(numbers, codes)
        if parsed.labels is not None and len(parsed.rows):
            marks.append(mark(model, parsed, outputs, scorer))
    if faults:
        if rest := source.files[done:]:
            yield with_errors(list(columns.items()), rest, faults)
        warn_once(
            f"{len(faults):,} of {len(source.files):,} image files cannot be read, and have no "
            "prediction: see the column `error`."
        )
    if set_aside:
        warn_once(summary_of(set_aside, count))
    moved = [f"drift in {names[each.column]!r}: {each.description}." for each in drift.moved()]
    if len(moved) > MOST_DRIFTS + 1:
        moved[MOST_DRIFTS:] = [f"drift in {len(moved) - MOST_DRIFTS:,} more columns."]
    for remark in moved + score_lines(marks, scorer):
        note(remark)


def _with_files(columns: Columns, batch: Batch, faults: Faults, id_name: str | None) -> Columns:
    """For rows that name image files: those names as written, the predictions and any error."""
    errors = np.full(len(batch), "", object)
    for row, own in faults.items():
        errors[row] = "; ".join(f"{file}: {why}" for file, why in own.items())
    if batch.file_row.any():
        names = [(name, _as_written(batch.table[name])) for name in batch.pictures]
        names = [*_origins(batch, id_name), *(each for each in names if each[0] != id_name)]
    else:
        names = [("file", batch.table.iloc[:, 0].to_numpy(object))]
    return [*names, *beside_errors(columns, errors)]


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


def _as_written(column: Any) -> Array:
    if column.dtype.kind == "f":
        return np.array([as_text(own) if own == own else "" for own in column.tolist()], object)
    return np.array(column.astype("str").fillna("").str.strip().tolist(), object)
