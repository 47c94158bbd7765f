"""One pass over the raw files, into typed arrays."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.config.errors import UserError, listed
from bakeoff.config.params import DataParams
from bakeoff.data.dataset import Dataset
from bakeoff.data.limits import refuse_beyond_limit
from bakeoff.data.reading.batch import Batch
from bakeoff.data.reading.cells import joined, needed_column, needed_groups, refuse_gaps, typed_rows
from bakeoff.data.reading.read import read_batches
from bakeoff.data.reading.source import Source
from bakeoff.data.validation.plan import Plan
from bakeoff.inference.runtime import GAPS, Array, Schema, loose, parse_dates, parse_numbers


@dataclass(frozen=True)
class Collected:
    dataset: Dataset  # Its classes are the labels as met; it has no identities or digest yet.
    checked: Any  # A DataFrame of the columns that the user's own expectations read, or None.
    notes: list[str]


def collect(data: DataParams, sources: list[Source], plan: Plan) -> Collected:
    """Read `data.train`, then `data.test` if there is one."""
    schema, spellings = plan.schema, dict[str, int]()
    parts, checked, newcomers = [], [], set[str]()
    arrays: dict[str, list[Array]] = defaultdict(list)
    count = 0
    for batch, first_file, is_test in _batches(sources, plan):
        codes, written = _labels(batch, schema, is_test)
        known = np.array([spellings.setdefault(text, len(spellings)) for text in written], np.int32)
        refuse_beyond_limit("classes", len(spellings), data.train)
        if batch.pixels is not None:
            schema = replace(schema, image=list(batch.pixels.shape[1:]))
        else:
            newcomers.update(batch.table.columns.difference(plan.names))
        parts.append(typed_rows(batch, schema))
        count += len(batch)
        refuse_beyond_limit("rows", count, data.train)
        refuse_beyond_limit("cells", count * parts[0].numbers.shape[1], data.train)
        arrays["labels"].append(known[codes])
        arrays["supplied_test"].append(np.full(len(batch), is_test))
        arrays["file_index"].append((batch.file_index + first_file).astype(np.int32))
        arrays["file_row"].append(batch.file_row.astype(np.int32))
        if schema.group:
            arrays["groups"].append(needed_groups(batch, schema.group))
        if plan.time:
            arrays["times"].append(_times(batch, plan.time))
        if plan.checked:
            checked.append(_checked(batch, plan))
    prefix = f"{Path(data.folder)}{os.sep}"
    files = [
        str(file).removeprefix(prefix).replace(os.sep, "/") for s in sources for file in s.files
    ]
    whole = {name: np.concatenate(pieces) for name, pieces in arrays.items()}
    schema = replace(schema, classes=list(spellings))
    dataset = Dataset(schema, joined(parts), files, "", identities=np.empty(0), **whole)
    expected = set(map(loose, plan.names))
    new = sorted(name for name in newcomers if loose(name) not in expected)
    notes = [f"Only some files have the columns {listed(new)}, which are not used."] if new else []
    if not checked:
        return Collected(dataset, None, notes)
    import pandas as pd

    return Collected(dataset, pd.concat(checked, ignore_index=True), notes)


def _batches(sources: list[Source], plan: Plan) -> Iterator[tuple[Batch, int, bool]]:
    options = plan.options
    for source, is_test in zip(sources, (False, True), strict=False):
        batch = None
        for batch in read_batches(source, options):
            if batch.headerless and batch.table.shape[1] != len(plan.names):
                raise UserError(
                    f"{batch.locate(0)}: expected the {len(plan.names)} columns of "
                    f"{sources[0].files[0]}, found {batch.table.shape[1]} and no header."
                    + (_UNLABELLED if is_test else "")
                )
            yield batch, len(sources[0].files) if is_test else 0, is_test
        if batch is None:
            raise UserError(f"{source.files[0]} has no rows.")
        if batch.pixels is not None:
            options = replace(options, image=batch.pixels.shape[1:])


_UNLABELLED = (
    "\n`data.test` needs labels. For answers to unlabelled rows, unset it, run `dvc repro`, "
    "then `bakeoff predict` on them."
)


def _labels(batch: Batch, schema: Schema, is_test: bool) -> tuple[Array, list[str]]:
    """Each row's place in a list of the labels as written."""
    file = batch.files[batch.file_index[0]]
    if schema.target is not None:
        if (column := batch.column(schema.target)) is None:
            lack = f"{file} has no column {schema.target!r}, the label."
        else:
            codes, written = column.astype("str").fillna("").str.strip().factorize()
            if not (is_test and list(written) == [""]):
                return codes, list(written)
            lack = f"{file} has no labels: its column {schema.target!r} is empty."
    elif batch.labels is not None:
        spellings, codes = np.unique(batch.labels, return_inverse=True)
        return codes, spellings.tolist()
    elif schema.image_files:
        lack = f"The images in {file.parent} have no labels: expected a folder for each class."
    else:
        lack = f"{file} has no labels: expected a file beside it with `labels-idx1` in its name."
    raise UserError(lack + (_UNLABELLED if is_test else ""))


def _times(batch: Batch, time: Schema) -> Array:
    [(name, kind)] = time.columns.items()
    column = needed_column(batch, name)
    if kind == "number":
        times = parse_numbers(column, batch.locate)
    else:
        times = parse_dates(column, time.date_formats.get(name), batch.locate)
    refuse_gaps(batch, ~np.isfinite(times), name, "time")
    return times.copy()  # A view would keep the whole batch in memory.


def _checked(batch: Batch, plan: Plan) -> Any:
    import pandas as pd

    columns = {}
    for name in plan.checked:
        column = needed_column(batch, name)
        if plan.schema.columns.get(name) == "date":
            days = parse_dates(column, plan.schema.date_formats.get(name), batch.locate)
            column = pd.to_datetime(days * 86400, unit="s").round("s")
        elif column.dtype.kind not in "fM":
            column = column.str.strip()
            if name != plan.schema.target:
                column = column.mask(column.str.lower().isin(GAPS))
        columns[name] = column
    return pd.DataFrame(columns)
