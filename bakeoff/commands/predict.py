"""`bakeoff predict`: the champion's or a variant's answers, as CSV."""

import argparse
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import IO

from bakeoff.commands.prediction.finding import opened_model
from bakeoff.commands.prediction.inputs import parsed_batches
from bakeoff.commands.prediction.output import id_column, origins, write_answers
from bakeoff.commands.prediction.scoring import mark, score_lines
from bakeoff.config.errors import UserError
from bakeoff.config.params import Params, load_params
from bakeoff.config.process import note
from bakeoff.data.normalize import drift_columns
from bakeoff.data.reading.idx import labels_file
from bakeoff.data.reading.source import PARQUET, WORKBOOKS, Source, find_source
from bakeoff.inference.runtime import Model
from bakeoff.statistics.drift import DriftCheck

MOST_DRIFTS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", metavar="PATH", help="a table, an IDX file, an image, a folder or a quoted glob")
    add("--variant", metavar="NAME", help="a local variant; without it, the champion answers")
    add("--output", metavar="FILE", type=Path, help="a CSV file; without it, standard output")
    add("--force", action="store_true", help="answer input that breaks the model's contract")
    add("--decimal", choices=(".", ","), metavar="MARK", help="where numbers leave it in doubt")


def run(arguments: argparse.Namespace) -> None:
    params, source = load_params(), find_source(arguments.path)
    if arguments.output:
        _refuse_output(arguments.output, source, Path(params.data.folder))
    decimal = arguments.decimal or params.data.decimal
    # Answers wait in a temporary file, so that a refusal in the last batch leaves no output.
    with opened_model(params, arguments.variant) as model, tempfile.TemporaryFile() as answers:
        remarks = _answer(model, source, params, answers, decimal, arguments.force)
        answers.seek(0)
        if arguments.output:
            with arguments.output.open("wb") as file:
                shutil.copyfileobj(answers, file)
        else:
            shutil.copyfileobj(answers, sys.stdout.buffer)
            sys.stdout.flush()
    for remark in remarks:
        note(remark)


def _answer(
    model: Model, source: Source, params: Params, file: IO[bytes], decimal: str | None, force: bool
) -> list[str]:
    """Write the answers, and return what there is to say about them as a whole."""
    warn_once = cache(lambda message: note(f"warning: {message}"))
    drift, marks, id_name = DriftCheck(model.state["drift"]), [], None
    for index, parsed in enumerate(parsed_batches(model, source, decimal, warn_once, force)):
        if index == 0:
            id_name = id_column(model.schema, parsed.batch, params.data.ignore)
        probabilities = model.score(parsed.rows)
        chosen = model.decide(probabilities)
        write_answers(file, origins(parsed.batch, id_name), model.classes, chosen, probabilities)
        numbers, codes, names = drift_columns(model.schema, model.state, parsed.rows)
        drift.add(numbers, codes)
        if parsed.labels is not None:
            marks.append(mark(model, parsed, chosen, probabilities, params.metric))
    moved = [f"drift in {names[each.column]!r}: {each.description}." for each in drift.moved()]
    if len(moved) > MOST_DRIFTS + 1:
        moved[MOST_DRIFTS:] = [f"drift in {len(moved) - MOST_DRIFTS:,} more columns."]
    return moved + score_lines(marks, len(model.classes), params.metric)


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
        raise UserError(f"--output {output}: answers are written as plain CSV. Name it .csv.")
