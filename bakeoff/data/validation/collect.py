"""One pass over the raw files, into typed arrays."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.config.errors import UserError, listed
from bakeoff.config.sections import DataParams
from bakeoff.data.dataset import Dataset
from bakeoff.data.limits import refuse_beyond_limit
from bakeoff.data.reading.batch import Batch
from bakeoff.data.reading.picture_rows import named_files, readable_rows
from bakeoff.data.reading.read import read_batches
from bakeoff.data.reading.rows import (
    GrowingRows,
    hash_keys,
    needed_column,
    needed_groups,
    optional_keys,
    refuse_missing,
    typed_rows,
)
from bakeoff.data.reading.source import Source
from bakeoff.data.reading.strays import refuse_more_than_strays, stray_notes
from bakeoff.data.validation.candidates import FOLDER, Candidate
from bakeoff.data.validation.learning import Marks, marks_used, with_marks
from bakeoff.data.validation.numeric_target import needed_targets, with_target_column
from bakeoff.data.validation.plan import Plan
from bakeoff.serving.cells import Array, InputError, loose
from bakeoff.serving.columns import COLUMN_TYPES
from bakeoff.serving.schema import Schema


@dataclass(frozen=True)
class Collected:
    # Its classes are the labels as met. It has no identities, units, digest or bins of a target.
    dataset: Dataset
    checked: list[Any]  # For each batch, the columns that the user's own expectations read.
    encoding: str | None  # Of the files that are not Unicode.
    notes: list[str]
    unused: list[Candidate]
    unreadable: dict[str, str]  # The image files that were left out, and why.


def collect(data: DataParams, sources: list[Source], plan: Plan) -> Collected:
    """Read `sources`, which are those of `data.paths`."""
    schema, spellings = plan.schema, dict[str, int]()
    rows, checked, newcomers = GrowingRows(), [], set[str]()
    arrays: dict[str, list[Array]] = defaultdict(list)
    unused: dict[str, list[Array]] = defaultdict(list)
    marks: dict[str, set[Marks]] = defaultdict(set)
    count, encoding = 0, None
    faults: dict[Path, str] = {}
    for batch, first_file, key in _batches(data, sources, plan, faults):
        _refuse_unlabelled(batch, schema, key)
        if schema.is_regression:
            arrays["values"].append(needed_targets(batch, schema))
        else:
            codes, written = _labels(batch, schema)
            known = [spellings.setdefault(text, len(spellings)) for text in written]
            refuse_beyond_limit("classes", len(spellings), data.train)
            arrays["labels"].append(np.array(known, np.int32)[codes])
        if batch.pixels is not None:
            schema = replace(schema, image=list(batch.pixels.shape[1:]))
        else:
            newcomers.update(batch.table.columns.difference(plan.names))
            encoding = encoding or batch.dialect.encoding
        rows.append(part := typed_rows(batch, schema))
        for name, used in marks_used(batch, with_target_column(schema)).items():
            marks[name].add(used)
        count += len(batch)
        refuse_beyond_limit("rows", count, data.train)
        refuse_beyond_limit("cells", count * part.numbers.shape[1], data.train)
        arrays["supplied_test"].append(np.full(len(batch), key == "test"))
        if data.validation is not None:
            arrays["supplied_validation"].append(np.full(len(batch), key == "validation"))
        arrays["file_index"].append((batch.file_index + first_file).astype(np.int32))
        arrays["file_row"].append(batch.file_row.astype(np.int32))
        if schema.group and batch.pixels is None:
            arrays["groups"].append(needed_groups(batch, schema.group))
        if schema.id:
            arrays["ids"].append(optional_keys(batch, schema.id))
        for name in plan.unused.columns:
            unused[name].append(_unused_values(batch, plan.unused, name))
        if plan.time:
            arrays["times"].append(_times(batch, plan.time))
        if plan.checked:
            from bakeoff.data.validation.own_table import checked_cells

            checked.append(checked_cells(batch, plan.checked, with_target_column(schema)))
    files = [_within(data.folder, file) for source in sources for file in source.files]
    whole = {name: np.concatenate(chunks) for name, chunks in arrays.items()}
    schema = replace(with_marks(schema, marks), classes=list(spellings))
    candidates = [
        Candidate(name, "date" if parts[0].dtype.kind == "f" else "text", np.concatenate(parts))
        for name, parts in unused.items()
    ]
    if schema.group and schema.image_files:
        whole["groups"] = _subfolders(sources)[whole["file_index"]]
    elif sources[0].subfolders:
        candidates.append(Candidate(FOLDER, "text", _subfolders(sources)[whole["file_index"]]))
    whole = dict.fromkeys(("labels", "identities", "split_keys", "units"), np.empty(0)) | whole
    dataset = Dataset(schema, rows.whole(), files, "", **whole)
    expected = set(map(loose, plan.names))
    new = sorted(name for name in newcomers if loose(name) not in expected)
    notes = [f"Only some files have the columns {listed(new)}, which are not used."] if new else []
    strays = {_within(data.folder, path): why for path, why in faults.items()}
    return Collected(dataset, checked, encoding, notes + stray_notes(strays), candidates, strays)


def _within(folder: str, file: Path) -> str:
    return str(file).removeprefix(f"{Path(folder)}{os.sep}").replace(os.sep, "/")


def _subfolders(sources: list[Source]) -> Array:
    import pandas as pd

    names = [name for source in sources for name in source.subfolders or [""] * len(source.files)]
    return hash_keys(pd.Series(names))


def _unused_values(batch: Batch, unused: Schema, name: str) -> Array:
    """A column that no model reads may be absent or faulty, and is then of no help."""
    is_date = unused.columns[name] == "date"
    with suppress(UserError, InputError):
        if is_date:
            return _parsed(batch, unused, name)
        return optional_keys(batch, name)
    return np.full(len(batch), np.nan) if is_date else optional_keys(batch, None)


def _batches(
    data: DataParams, sources: list[Source], plan: Plan, faults: dict[Path, str]
) -> Iterator[tuple[Batch, int, str]]:
    """Each with the position of its source's first file, and its key in `data`."""
    options, first_file = replace(plan.options, on_unreadable=faults.__setitem__), 0
    named: dict[Path, str] = {}
    for source, key in zip(sources, data.paths, strict=True):
        batch = None
        for batch in read_batches(source, options):
            if batch.headerless and batch.table.shape[1] != len(plan.names):
                raise UserError(
                    f"{batch.locate(0)}: expected the {len(plan.names)} columns of "
                    f"{sources[0].files[0]}, found {batch.table.shape[1]} and no header."
                    + _needs_labels(key)
                )
            if batch.pictures is not None:
                named |= named_files(batch, plan.schema.target)
            readable, failed = readable_rows(batch)
            faults.update(fault for own in failed.values() for fault in own.items())
            if len(readable):
                yield readable, first_file, key
        if batch is None:
            raise UserError(f"{source.files[0]} has no rows.")
        if batch.pixels is not None:
            options = replace(options, image=batch.pixels.shape[1:])
        first_file += len(source.files)
    pictures = [Source("pictures", list(named), list(named.values()))] if named else sources
    if plan.schema.is_regression:  # There is no class that could lose most of its images.
        pictures = [replace(source, labels=None) for source in pictures]
    refuse_more_than_strays(pictures, faults)


def _needs_labels(key: str) -> str:
    return (
        f"\n`data.{key}` needs labels. To predict unlabelled rows, unset it, run `dvc repro`, "
        "then `bakeoff predict` on them."
    ) * (key != "train")


def _labels(batch: Batch, schema: Schema) -> tuple[Array, list[str]]:
    """Each row's place in a list of the labels as written."""
    if schema.target is None:
        spellings, codes = np.unique(batch.labels or [], return_inverse=True)
        return codes, spellings.tolist()
    codes, written = _written(batch.column(schema.target)).factorize()
    return codes, list(written)


def _written(column: Any) -> Any:
    return column.astype("str").fillna("").str.strip()


def _refuse_unlabelled(batch: Batch, schema: Schema, key: str) -> None:
    file = batch.files[batch.file_index[0]]
    if schema.target is not None:
        if (column := batch.column(schema.target)) is None:
            lack = f"{file} has no column {schema.target!r}, the label."
        elif key == "train" or (_written(column) != "").any():
            return
        else:
            lack = f"{file} has no labels: its column {schema.target!r} is empty."
    elif batch.labels is not None:
        return
    elif schema.image_files:
        each = "number" if schema.is_regression else "class"
        lack = f"The images in {file.parent} have no labels: expected a folder for each {each}."
    else:
        lack = f"{file} has no labels: expected a file beside it with `labels-idx1` in its name."
    raise UserError(lack + _needs_labels(key))


def _times(batch: Batch, time: Schema) -> Array:
    [name] = time.columns
    times = _parsed(batch, time, name)
    refuse_missing(batch, ~np.isfinite(times), name, "time")
    return times


def _parsed(batch: Batch, schema: Schema, name: str) -> Array:
    spelling = schema.respelled(batch.spellings([name])).spelling(name)
    parsed = COLUMN_TYPES[schema.columns[name]].parse(
        needed_column(batch, name), spelling, batch.locate
    )
    return parsed.values.copy()  # A view would keep the whole batch in memory.
