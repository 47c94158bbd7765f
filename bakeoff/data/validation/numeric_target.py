"""What training asks of a numeric target, and the target as a number column like any other."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from bakeoff.config.errors import UserError, counted
from bakeoff.config.sections import DataParams
from bakeoff.data.dataset import Dataset
from bakeoff.data.reading.batch import Batch
from bakeoff.data.reading.rows import numeric_targets
from bakeoff.serving.cells import Array, InputError
from bakeoff.serving.encoder import LARGEST
from bakeoff.serving.schema import Schema, numeric_rows
from bakeoff.tasks.regression.quantiles import quantile_bins

BINS = 3
SENTINEL = re.compile(r"-1|-9|-?9{2,}(\.9+)?")


def needed_targets(batch: Batch, schema: Schema) -> Array:
    """Each row's target, which must be a finite number."""
    try:
        values = numeric_targets(batch, schema)
    except InputError as error:
        raise UserError(str(error).replace("leave it empty", "remove the row")) from None
    for row in np.flatnonzero(~(np.abs(values) <= LARGEST))[:1].tolist():
        where = batch.locate(row) + (f", column {schema.target!r}" if schema.target else "")
        if np.isnan(values[row]):
            way_out = "Move it into its number's folder" if schema.image_files else "Fill it in"
            more = int(np.isnan(values).sum()) - 1
            also = f", as in at least {counted(more, 'more row')}" * (more > 0)
            raise UserError(
                f"{where}: the target is missing{also}. {way_out}, or remove the row: without a "
                "target, it can be predicted but not learned from."
            )
        raise UserError(
            f"{where}: expected a finite target (below 3e38), found {values[row]:g}. Correct it, "
            "or remove the row."
        )
    return values


def with_bins(dataset: Dataset, data: DataParams) -> Dataset:
    """The checks that compare rows by their label get a low, a middle and a high one."""
    values, target = dataset.targets, dataset.schema.target
    training = values[dataset.supplied == 0]
    if not np.ptp(training):
        column = f", column {target!r}" if target else ""
        raise UserError(
            f"{Path(data.folder, data.train)}{column}: expected a target that varies, found "
            f"{training[0]:g} in every row. Check `data.target`, or add rows with other values."
        )
    return replace(dataset, labels=quantile_bins(values, BINS, training))


def sentinel_rows(targets: Array) -> list[Array]:
    """The rows of a least or greatest target, such as -999, that looks like a code for missing."""
    found = []
    for end in (targets.min(), targets.max()):
        others = targets[targets != end]
        is_far = np.abs(others - end).min() > np.ptp(others) / 2 > 0
        only_negative = end < 0 <= others.min()
        if SENTINEL.fullmatch(f"{end:.12g}") and (only_negative or (is_far and abs(end) >= 99)):
            found.append(np.flatnonzero(targets == end))
    return found


def with_target_column(schema: Schema) -> Schema:
    """For the code that learns how number columns are written."""
    if not (schema.is_regression and schema.target):
        return schema
    others = {} if schema.image else schema.columns
    return replace(schema, columns=others | {schema.target: "number"}, image=None)


def target_alone(dataset: Dataset) -> Dataset:
    """With the target as its only column, to be drafted and checked as a number column is."""
    columns = {dataset.schema.target or "label": "number"}
    schema = replace(dataset.schema, columns=columns, image=None, derivation=None)
    return replace(dataset, schema=schema, rows=numeric_rows(dataset.targets))
