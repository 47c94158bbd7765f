"""A trained variant as an MLflow model, which needs neither bakeoff nor TensorFlow."""

import shutil
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bakeoff.config import layout
from bakeoff.config.files import read_json
from bakeoff.inference.stored import SERVED_FILES
from bakeoff.tracking.store import Store


def save_model(source: Path, target: Path) -> None:
    import mlflow.pyfunc
    from mlflow.models import ModelSignature
    from mlflow.types import ParamSchema, ParamSpec

    stored = read_json(source / "model.json")
    libraries = ["mlflow", "numpy", "onnxruntime", "pandas"]
    libraries += ["pillow"] if stored["schema"]["image"] else []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It asks for an input example, which would be a raw row.
        mlflow.pyfunc.save_model(
            str(target),
            python_model=str(Path(__file__).with_name("served_model.py")),
            artifacts={name: str(source / name) for name in SERVED_FILES},
            pip_requirements=[f"{name}=={version(name)}" for name in libraries],
            # No input schema: MLflow's would refuse whole numbers for doubles, and take reordered
            # tensors in silence. The runtime checks the input itself.
            signature=ModelSignature(params=ParamSchema([ParamSpec("force", "boolean", False)])),
            metadata={"bakeoff_format": stored["format"]},
        )


def log_model(store: Store, run: Any, variant: str) -> None:
    """Log the variant's model, with the params.yaml and dvc.lock that made it."""
    from mlflow.entities import LoggedModelOutput

    client, run_id = store.client, run.info.run_id
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "model")
        save_model(layout.MODELS / variant, folder)
        for origin in filter(Path.is_file, (layout.PARAMS, layout.LOCK)):
            shutil.copyfile(origin, folder / origin.name)
        model = client.create_logged_model(run.info.experiment_id, "model", source_run_id=run_id)
        client.log_model_artifacts(model.model_id, str(folder))
    client.finalize_logged_model(model.model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(model.model_id, 0)])
