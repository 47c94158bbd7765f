"""What MLflow runs to serve a model. It is copied into each model, and never imported."""

import hashlib
import sys
import types
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel


class ServedModel(PythonModel):  # type: ignore[misc]
    def load_context(self, context: Any) -> None:
        # By path, so that no installed package can stand in for the runtime that was scored.
        path = Path(context.artifacts["runtime.py"])
        source = path.read_bytes()
        runtime = types.ModuleType(f"served_runtime_{hashlib.sha256(source).hexdigest()}")
        sys.modules[runtime.__name__] = runtime
        exec(compile(source, path, "exec"), runtime.__dict__)
        self.model = runtime.Model(path.parent)

    # MLflow enforces most type hints, but lets arrays and lists through this one.
    def predict(
        self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None
    ) -> pd.DataFrame:
        try:
            force = bool(params and params.get("force"))
            probabilities = self.model.predict_proba(_as_rows(model_input), force=force)
        except ValueError as error:  # The server hides the message of any other kind of error.
            raise MlflowException.invalid_parameter_value(str(error)) from None
        chosen = self.model.decide(probabilities)
        columns = [f"probability_{name}" for name in self.model.classes]
        answers = pd.DataFrame(probabilities, columns=columns)
        answers.insert(0, "prediction", np.array(self.model.classes, object)[chosen])
        answers.insert(1, "confidence", probabilities[np.arange(len(chosen)), chosen])
        if isinstance(model_input, pd.DataFrame):
            answers.index = model_input.index
        return answers


def _as_rows(given: Any) -> Any:
    """Undo the server's wrapping of every JSON value under `inputs` in an array."""
    if isinstance(given, dict):
        return pd.DataFrame({name: _plain(np.atleast_1d(cells)) for name, cells in given.items()})
    if isinstance(given, list) and given and isinstance(given[0], dict):
        return pd.DataFrame([{k: _plain(v) for k, v in row.items()} for row in given])
    if isinstance(given, np.ndarray) and given.ndim == 0:
        return given.reshape(1)
    return given


def _plain(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    return [_plain(item) for item in value] if isinstance(value, list) else value


set_model(ServedModel())
