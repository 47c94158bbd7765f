"""What MLflow runs to serve a model. It is copied into each model, and never imported."""

import csv
import io
import json
import re
import runpy
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.artifacts import download_artifacts
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.protos.databricks_pb2 import INVALID_PARAMETER_VALUE
from mlflow.pyfunc import PythonModel, scoring_server

CSV_TEXT = "bakeoff_csv"


class RefusalError(MlflowException):  # type: ignore[misc]
    """The server rewrites `message` to start with the whole input. This one answers as raised."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason, INVALID_PARAMETER_VALUE)

    def serialize_as_json(self) -> str:
        self.message = str(self)
        return str(super().serialize_as_json())


class ServedModel(PythonModel):  # type: ignore[misc]
    def load_context(self, context: Any) -> None:
        code = Path(context.artifacts["serving"])
        number = code.parents[1] / "version.json"  # Written when the model is registered.
        version = json.loads(number.read_bytes())["version"] if number.is_file() else None
        # On a server, a model that was never registered says where its backbone is.
        for pointer in code.parent.glob("backbones/*.uri"):
            if not pointer.with_suffix("").is_file():
                download_artifacts(pointer.read_text("utf-8"), dst_path=str(pointer.parent))
        load_model = runpy.run_path(str(code / "loading.py"))["load_model"]
        self.model = load_model(code.parent, version=version)
        self.model.opens_files = False  # No request may name a file of the server.
        _keep_text_of_csv()

    # MLflow enforces most type hints, but lets arrays and lists through this one.
    def predict(
        self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None
    ) -> pd.DataFrame:
        try:
            force, explain = (bool(params and params.get(key)) for key in ("force", "explain"))
            schema = self.model.schema.raw
            if text := getattr(model_input, "attrs", {}).get(CSV_TEXT):
                model_input = _as_sent(model_input, text, schema)
            return self.model.predict_frame(
                _as_rows(model_input, schema), force=force, explain=explain
            )
        except ValueError as error:  # The server hides the message of any other kind of error.
            raise RefusalError(str(error)) from None


def _keep_text_of_csv() -> None:
    """The server retypes a CSV, so that 250.10 becomes 250.1. Have it attach what was sent.

    Other models in the process get the same table as before.
    """
    parse = scoring_server.parse_csv_input

    def parse_and_keep(csv_input: Any, schema: Any = None) -> Any:
        table = parse(csv_input, schema)
        if isinstance(csv_input, io.StringIO):
            table.attrs[CSV_TEXT] = csv_input.getvalue()
        return table

    if parse.__name__ != parse_and_keep.__name__:
        scoring_server.parse_csv_input = parse_and_keep


def _as_sent(table: pd.DataFrame, text: str, schema: Any) -> pd.DataFrame:
    """With the cells of the CSV, except in the columns where pandas reads numbers rightly."""
    if schema.image:
        return table
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    header, *rows = (row for row in csv.reader(io.StringIO(text)) if "".join(row).strip())
    # pandas would pad a short row, take a long one's first cell for an index, and rename a column.
    for number, row in enumerate(rows, 1):
        if len(row) != len(header):
            raise ValueError(f"row {number}: expected {len(header)} cells, found {len(row)}.")
    for name, count in Counter(header).items():
        if count > 1 and name in schema.columns:
            raise ValueError(f"Two columns are named {name!r}. Rename or remove one.")
    plain = {
        name for name in schema.named("number") if schema.spelling(name).decimal in (None, ".")
    }
    if plain.issuperset(table.columns):
        return table
    sent = pd.read_csv(
        io.StringIO(text),
        dtype={name: str for name in table.columns if name not in plain},
        keep_default_na=False,
        na_values={name: [""] for name in plain},
    )
    if schema.delimiter != ",":  # It was saved anew, and maybe with other marks.
        for name, cells in sent.items():
            _refuse_points_in_doubt(name, cells, schema)
    return sent


def _refuse_points_in_doubt(name: str, cells: Any, schema: Any) -> None:
    """For texts that may have been numbers, where training grouped thousands with a point."""
    if schema.spelling(name).thousands == ".":
        for cell in filter(re.compile(r"-?[1-9]\d{0,2}\.\d{3}").fullmatch, cells):
            raise ValueError(
                f"Column {name!r}: {str(cell)!r} is ambiguous: is the point a decimal mark? "
                "Send numbers as numbers, in JSON's `dataframe_records`."
            )


def _as_rows(given: Any, schema: Any) -> Any:
    """Undo the server's wrapping of every JSON value under `inputs` in an array."""
    if isinstance(given, dict):
        for name, cells in given.items():
            # Beside a string, NumPy makes texts of numbers, and leaves room for 32 characters.
            if isinstance(cells, np.ndarray) and cells.dtype == "U32":
                _refuse_points_in_doubt(name, cells.ravel(), schema)
        return {name: _plain(np.atleast_1d(cells)) for name, cells in given.items()}
    if isinstance(given, list) and given and isinstance(given[0], dict):
        return [{k: _plain(v) for k, v in row.items()} for row in given]
    if isinstance(given, np.ndarray) and given.ndim == 0:
        return given.reshape(1)
    return given


def _plain(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    return [_plain(item) for item in value] if isinstance(value, list) else value


set_model(ServedModel())
