"""One copy of each backbone in the store, however many runs have a model that uses it."""

from pathlib import Path
from typing import Any

from bakeoff.serving.embedding import FOLDER
from bakeoff.tracking import names
from bakeoff.tracking.store import Store
from bakeoff.training.model_folder import share_copies

PLACE = f"{names.SERVED_FOLDER}/{FOLDER}"  # In a logged model.
POINTER = ".uri"  # Read by served_model.py.


def link_copies(store: Store, model_uri: str) -> None:
    """Where the store's files are on this machine, a model's copies become hard links."""
    if (root := store.location.artifacts) and Path(model_uri).is_absolute():
        share_copies(Path(model_uri, PLACE).glob("*"), root / FOLDER)


def leave_pointers(store: Store, experiment: Any, model: Path) -> None:
    """A server has no links. So the experiment keeps the files, and this model says where.

    It gets its own copies if it is registered, to be served with no store.
    """
    if store.location.artifacts or not (files := sorted((model / PLACE).glob("*"))):
        return
    uri = store.client.get_experiment(experiment).artifact_location
    repository = store.repository(uri)
    there = {Path(own.path).name: own.file_size for own in repository.list_artifacts(FOLDER)}
    for file in files:
        if there.get(file.name) != file.stat().st_size:
            repository.log_artifact(str(file), FOLDER)
        file.with_name(file.name + POINTER).write_text(f"{uri}/{FOLDER}/{file.name}", "utf-8")
        file.unlink()


def only_pointed_at(files: set[str]) -> bool:
    """Whether a model with these files in `PLACE` lacks a backbone."""
    return not files or any(name.removesuffix(POINTER) not in files for name in files)
