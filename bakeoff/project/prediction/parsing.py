"""The rows of files as a model takes them: parsed a batch at a time, and held to its contract."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from bakeoff.config.errors import UserError, listed
from bakeoff.config.sections import DataParams
from bakeoff.data.reading.batch import Batch, options_for
from bakeoff.data.reading.picture_rows import as_tables, readable_rows
from bakeoff.data.reading.read import read_batches
from bakeoff.data.reading.rows import joined
from bakeoff.data.reading.source import Source
from bakeoff.data.validation.leaks import ID_NAME, LABEL_NAMES
from bakeoff.project.prediction.unreadable import ImageRows, read_image_files
from bakeoff.serving.cells import Warn, as_text, loose
from bakeoff.serving.model import Model
from bakeoff.serving.schema import Rows

ENOUGH_TO_JUDGE = 1_000


@dataclass(frozen=True)
class ParsedBatch:
    batch: Batch  # Without the rows whose image cannot be read.
    rows: Rows
    labels: Any  # A cell for each row, or None.
    images: ImageRows | None = None  # If the rows come from image files.


def parsed_batches(
    model: Model, source: Source, data: DataParams, warn: Warn, force: bool
) -> Iterator[ParsedBatch]:
    schema = model.schema
    sole = schema.raw.sole_picture if source.form == "pictures" else None
    if source.form != "table" and not (schema.image or sole):
        raise UserError(
            f"{source.files[0]} holds images, but the model reads a table with the columns "
            f"{listed(schema.raw.columns)}."
        )
    options = replace(options_for(schema, data), parse_picture=model.parse_picture)
    if not schema.columns:
        options = replace(options, text=["id", "image id", "imageid", *LABEL_NAMES])
    batches: Iterator[tuple[Batch, ImageRows | None]]
    if source.form == "pictures" and not sole:
        batches = read_image_files(source, options)
    else:
        read = as_tables(source, sole) if sole else read_batches(source, options)
        batches = ((batch, None) for batch in read)
    previous = None
    for batch, images in batches:
        try:
            current = _parse(model, batch, images, warn)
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


def _parse(model: Model, batch: Batch, images: ImageRows | None, warn: Warn) -> ParsedBatch:
    schema = model.schema
    if batch.pixels is not None:
        if images:
            rows = model.from_pictures(batch.pixels, batch.originals, warn)
        else:  # IDX holds a model's own values, which are not rescaled.
            rows = model.parse(batch.pixels)
        return ParsedBatch(batch, rows, batch.labels, images)
    if schema.image and not _has_own_pixel_names(model, batch):
        return _parse_by_position(model, batch, warn)
    if batch.pictures is not None:
        readable, faults = readable_rows(batch, model.picture_level)
        batch, images = readable, ImageRows(batch, faults)
    labels = batch.labels or (batch.column(schema.target) if schema.target else None)
    rows = model.parse(batch.cells, batch.locate, warn, batch.spellings(schema.raw.columns))
    return ParsedBatch(batch, rows, labels, images)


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
