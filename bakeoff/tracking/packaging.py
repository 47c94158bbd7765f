"""A trained variant as an MLflow model, which needs neither bakeoff nor TensorFlow."""

import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bakeoff.config import layout
from bakeoff.config.files import read_json
from bakeoff.params import Params
from bakeoff.tracking import local_store
from bakeoff.tracking import shared_backbones as shared
from bakeoff.tracking.lineage import Lineage, save_lineage
from bakeoff.tracking.location import find_store
from bakeoff.tracking.signature import signature_of
from bakeoff.tracking.store import Store, load_mlflow
from bakeoff.training.model_folder import copy_files, copy_serving_code, served_files


def save_model(source: Path, target: Path) -> None:
    import mlflow.pyfunc

    stored = read_json(source / "model.json")
    libraries = ["mlflow", "numpy", "onnxruntime", "pandas"]
    has_images = stored["schema"]["image"] or "image" in stored["schema"]["columns"].values()
    libraries += ["pillow"] if has_images else []
    libraries += {"tokenizers" for own in stored.get("backbones", {}).values() if own["tokenizer"]}
    with warnings.catch_warnings(), tempfile.TemporaryDirectory() as copies:
        if stored["format"] == 1:  # It has no loader of its own.
            copy_serving_code(Path(copies))
        copy_files({name: source / name for name in served_files(source)}, Path(copies))
        files = {path.name: str(path) for path in sorted(Path(copies).iterdir())}
        warnings.simplefilter("ignore")  # It asks for an input example, which would be a raw row.
        mlflow.pyfunc.save_model(
            str(target),
            python_model=str(Path(__file__).with_name("served_model.py")),
            artifacts=files,
            pip_requirements=[f"{name}=={version(name)}" for name in libraries],
            signature=signature_of(stored["schema"]),
            metadata={"bakeoff_format": stored["format"]},
        )


def log_model(store: Store, run: Any, params: Params, lineage: Lineage) -> Any:
    """Log a variant's model, with the settings and code that made it."""
    from mlflow.entities import LoggedModelOutput

    client, run_id = store.client, run.info.run_id
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "model")
        save_model(layout.MODELS / lineage.variant, folder)
        save_lineage(params, lineage, folder)
        shared.leave_pointers(store, run.info.experiment_id, folder)
        experiment = run.info.experiment_id
        model = client.create_logged_model(experiment, lineage.variant, run_id, lineage.tags())
        client.log_model_artifacts(model.model_id, str(folder))
    shared.link_copies(store, model.artifact_location)
    client.finalize_logged_model(model.model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(model.model_id, 0)])
    return model


def rehearse() -> None:
    """Do ahead what MLflow does slowly and only once a process. It changes no store."""
    load_mlflow()
    import mlflow.pyfunc

    if not local_store.exists(location := find_store()):
        local_store.blank_database(str(location.artifacts))
    if location.artifacts:
        import mlflow.store.model_registry.sqlalchemy_store
        import mlflow.store.tracking.sqlalchemy_store
    with tempfile.TemporaryDirectory() as scratch:  # This lists every installed library.
        mlflow.pyfunc.save_model(
            f"{scratch}/model", loader_module="none", pip_requirements=["numpy"]
        )
