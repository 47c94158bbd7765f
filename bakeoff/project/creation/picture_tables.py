"""Tables that name image files: a project gets a copy of both, in which the cells still resolve."""

import os
from pathlib import Path

from bakeoff.config.errors import UserError, listed
from bakeoff.config.sections import DataParams
from bakeoff.data.reading.batch import options_for
from bakeoff.data.reading.picture_paths import absolute
from bakeoff.data.reading.picture_rows import named_files
from bakeoff.data.reading.read import read_batches
from bakeoff.data.reading.source import TABLE_NAME, Source, find_source
from bakeoff.project.creation.writing import Files
from bakeoff.serving.schema import Schema


def with_labelling_tables(data: DataParams) -> DataParams:
    """`data` with the table in place of each folder of images that has no class folders."""
    tables = {key: _labelling_table(Path(path), data) for key, path in data.paths.items()}
    return data.model_copy(update={key: table for key, table in tables.items() if table})


def _labelling_table(folder: Path, data: DataParams) -> str | None:
    tables = sorted(path.name for path in folder.glob("[!.]*") if TABLE_NAME.search(path.name))
    if not tables or (source := find_source(folder)).form != "pictures":
        return None
    if len(set(source.labels or ())) > 1 and data.target is None:
        return None
    if len(tables) > 1:
        raise UserError(
            f"{folder} holds images and the tables {listed(tables)}. Give the table that has the "
            "labels as --data."
        )
    return str(folder / tables[0])


def copies_with_pictures(
    data: DataParams, schema: Schema, folder: Path
) -> tuple[Files, dict[str, str]]:
    """Where each table and image goes; and by key of `data`, a glob of its tables alone."""
    copies: Files = {}
    patterns = {}
    for key, path in data.paths.items():
        own = f"{key}/" if len(data.paths) > 1 else ""  # Two sets may each have an images/1.jpg.
        files, pattern = _copies(find_source(path), schema, data, folder / own)
        copies |= files
        patterns[key] = own + pattern
    return copies, patterns


def _copies(source: Source, schema: Schema, data: DataParams, folder: Path) -> tuple[Files, str]:
    tables = [absolute(file) for file in source.files]
    suffixes = sorted({table.suffix for table in tables})
    if len(suffixes) > 1:
        raise UserError(f"Tables that name images must be of one format; found {listed(suffixes)}.")
    top = Path(os.path.commonpath({table.parent for table in tables}))
    copies: Files = {}
    for table in tables:
        home = folder / table.parent.relative_to(top)
        copies[home / table.name] = table
        for place, file in _places(table.parent, _named_files(table, schema, data)):
            if copies.setdefault(home / place, file) != file:
                raise UserError(
                    f"{file} and {copies[home / place]!s} would both be copied to {home / place}. "
                    "Move the images into their table's folder."
                )
    is_nested = any(table.parent != top for table in tables)
    return copies, "**/" * is_nested + f"*{suffixes[0]}"


def _named_files(table: Path, schema: Schema, data: DataParams) -> set[Path]:
    options = options_for(schema, data)
    return {
        absolute(path)
        for batch in read_batches(Source("table", [table]), options)
        for path in named_files(batch, None)
        if os.path.isfile(path)  # noqa: PTH113
    }


def _places(home: Path, files: set[Path]) -> list[tuple[Path, Path]]:
    """Files in the table's folder keep their places. Others keep the last parts of their paths."""
    top = home
    if folders := {file.parent for file in files if not file.is_relative_to(home)}:
        top = Path(os.path.commonpath(folders))
        top = top.parent if top in folders else top
    return [(f.relative_to(home if f.is_relative_to(home) else top), f) for f in sorted(files)]
