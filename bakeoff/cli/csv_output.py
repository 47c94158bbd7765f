"""`bakeoff predict`: predictions as CSV."""

import argparse
import csv
import io
import shutil
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.csv

from bakeoff.config.errors import UserError
from bakeoff.config.escaping import as_text_cell
from bakeoff.data.reading.idx import labels_file
from bakeoff.data.reading.source import PARQUET, WORKBOOKS, Source, find_source
from bakeoff.project.prediction.batches import predict_files
from bakeoff.project.prediction.models import opened_model
from bakeoff.project.prediction.unreadable import Columns
from bakeoff.serving.cells import Array


def write_predictions(arguments: argparse.Namespace) -> None:
    source, output = find_source(arguments.path), arguments.output
    # Rows wait in a temporary file, so that a refusal in the last batch leaves no output.
    with (
        opened_model(Path(), arguments.variant) as (params, model),
        tempfile.TemporaryFile() as rows,
    ):
        if output:
            _refuse_output(output, source, Path(params.data.folder))
        for columns in predict_files(
            model,
            source,
            params,
            arguments.decimal,
            arguments.force,
            as_written=True,
            explain=arguments.explain,
        ):
            _append(rows, columns)
        rows.seek(0)
        with output.open("wb") if output else nullcontext(sys.stdout.buffer) as file:
            shutil.copyfileobj(rows, file)
            file.flush()


def _append(file: IO[bytes], columns: Columns) -> None:
    """After a header, if the file is empty."""
    names = [name for name, _ in columns]
    if not file.tell():
        csv.writer(header := io.StringIO(), lineterminator="\n").writerow(map(as_text_cell, names))
        file.write(header.getvalue().encode())
    table = pa.table(
        [_texts(cells) if cells.dtype == object else cells for _, cells in columns], names
    )
    try:  # Arrow quotes all text or none, and refuses none where a cell needs quotes.
        file.write(_body(table, "none"))
    except pa.ArrowInvalid:
        file.write(_body(table, "needed"))


def _body(table: Any, quoting: str) -> Any:
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
    pyarrow.csv.write_csv(table, body := pa.BufferOutputStream(), options)
    return body.getvalue()


def _texts(cells: Array) -> Any:
    coded = pa.array(cells, pa.string()).dictionary_encode()
    return pa.array(map(as_text_cell, coded.dictionary.to_pylist()), pa.string()).take(
        coded.indices
    )


def _refuse_output(output: Path, source: Source, data: Path) -> None:
    inputs = source.files
    if source.form == "idx":
        inputs = inputs + [labels for file in inputs if (labels := labels_file(file))]
    if output.exists() and any(map(output.samefile, inputs)):
        raise UserError(f"--output {output} is an input file. Name another one.")
    if data.resolve() != Path.cwd() and output.resolve().is_relative_to(data.resolve()):
        raise UserError(
            f"--output {output} would become training data. Name a file outside {data}."
        )
    if output.is_dir() or not output.parent.is_dir():
        raise UserError(f"--output {output}: expected a file in a folder that exists.")
    if output.suffix.lower() in (*PARQUET, *WORKBOOKS, ".gz", ".zip", ".json"):
        raise UserError(f"--output {output}: predictions are written as plain CSV. Name it .csv.")
