"""From files to rows in a model's terms, with their ids and labels where they have some."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from bakeoff.config.errors import UserError, listed
from bakeoff.data.reading.batch import Batch, options_for
from bakeoff.data.reading.cells import joined
from bakeoff.data.reading.read import read_batches
from bakeoff.data.reading.source import Source
from bakeoff.data.validation.leaks import ID_NAME
from bakeoff.inference.runtime import Model, Rows, Warn, as_text, loose
from bakeoff.inference.stored import load_runtime

LABEL_NAMES = ("label", "labels", "target", "class", "y")
ENOUGH_TO_JUDGE = 1_000


@dataclass(frozen=True)
class Parsed:
    batch: Batch
    rows: Rows
    labels: Any  # A cell for each row, or None.


def parsed_batches(
    model: Model, source: Source, decimal: str | None, warn: Warn, force: bool
) -> Iterator[Parsed]:
    """Each batch, held to the model's contract."""
    schema = model.schema
    if source.form != "table" and not schema.image:
        raise UserError(
            f"{source.files[0]} holds images, but the model reads a table with the columns "
            f"{listed(schema.columns)}."
        )
    options = replace(
        options_for(schema, decimal), parse_picture=load_runtime(model.folder).parse_picture
    )
    if not schema.columns:
        options = replace(options, text=["id", "image id", "imageid", *LABEL_NAMES])
    previous = None
    for batch in read_batches(source, options):
        try:
            current = _parse(model, batch, source.form, warn)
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


def _check(model: Model, current: Parsed, previous: Parsed | None, warn: Warn, force: bool) -> None:
    """A file's short last batch is judged with the rows before it: alone, it may look odd."""
    parts = [current]
    if previous and previous.batch.file_index[-1] == current.batch.file_index[0]:
        parts += [previous] * (len(current.rows) < ENOUGH_TO_JUDGE)

    def locate(row: int) -> str:
        count = len(current.rows)
        return parts[0].batch.locate(row) if row < count else parts[1].batch.locate(row - count)

    rows = joined([part.rows for part in parts]) if len(parts) > 1 else current.rows
    model.check(rows, locate, warn, force=force)


def _parse(model: Model, batch: Batch, form: str, warn: Warn) -> Parsed:
    schema = model.schema
    if batch.pixels is not None:
        is_file = form == "pictures"  # IDX holds a model's own values, which are not rescaled.
        rows = model.from_pictures(batch.pixels, warn) if is_file else model.parse(batch.pixels)
        return Parsed(batch, rows, batch.labels)
    if schema.image and not _has_own_pixel_names(model, batch):
        return _parse_by_position(model, batch, warn)
    labels = batch.column(schema.target) if schema.target else None
    return Parsed(batch, model.parse(batch.table, batch.locate, warn), labels)


def _has_own_pixel_names(model: Model, batch: Batch) -> bool:
    if batch.headerless != model.schema.headerless and "0" in batch.table.columns:
        return False
    return not set(map(loose, model.schema.columns)).isdisjoint(map(loose, batch.table.columns))


def _parse_by_position(model: Model, batch: Batch, warn: Warn) -> Parsed:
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
    return Parsed(batch, rows, None if label is None else table[label])


def _label_at_an_end(model: Model, batch: Batch) -> str:
    ends = [batch.table.columns[0], batch.table.columns[-1]]
    values = {name: set(map(as_text, batch.table[name].unique())) for name in ends}
    fitting = [name for name in ends if values[name] <= set(map(as_text, model.classes))]
    # A corner pixel that is always 0 passes for the class 0.
    fitting = [name for name in fitting if values[name] != {"0"}] or fitting
    if len(fitting) != 1:
        raise UserError(
            "It has one column more than the model has pixels, and either end could be the label. "
            "Remove that column, or add a header that names it `label`."
        )
    return str(fitting[0])
