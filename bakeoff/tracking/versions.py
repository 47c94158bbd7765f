"""The registered model: one version for each model that has led, found by its digest."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow.exceptions import MlflowException

from bakeoff.config.errors import UserError
from bakeoff.tracking import names
from bakeoff.tracking.results import Leader, is_intact
from bakeoff.tracking.store import Store


def registered_model(store: Store, name: str | None = None) -> Any:
    """None only when the store answers that there is none; any other failure is raised."""
    try:
        return store.client.get_registered_model(name or store.name)
    except MlflowException as error:
        if error.error_code == "RESOURCE_DOES_NOT_EXIST":
            return None
        raise


def ensure_registered(store: Store, name: str, description: str | None = None) -> None:
    if registered_model(store, name) is None:
        try:
            store.client.create_registered_model(name, description=description)
        except MlflowException:
            if registered_model(store, name) is None:  # Or another process has just made it.
                raise


def aliases(store: Store) -> dict[str, int]:
    model = registered_model(store)
    return {alias: int(version) for alias, version in model.aliases.items()} if model else {}


def find_version(store: Store, digest: str) -> int | None:
    query = f"name = '{store.name}' AND tags.`{names.MODEL_DIGEST}` = '{digest}'"
    versions = store.client.search_model_versions(query)
    return min((int(v.version) for v in versions if store.has_files(v.source)), default=None)


def version_tags(store: Store, version: int) -> dict[str, str] | None:
    """None for a version that has been deleted."""
    try:
        return dict(store.client.get_model_version(store.name, str(version)).tags)
    except MlflowException as error:
        if error.error_code == "RESOURCE_DOES_NOT_EXIST":
            return None
        raise


def ensure_version(store: Store, leader: Leader, run: Any) -> int:
    if version := find_version(store, leader.model_digest):
        return version
    from bakeoff.tracking.card import model_card

    ensure_registered(store, store.name)
    model_id = store.client.get_run(run.info.run_id).outputs.model_outputs[0].model_id
    copied = (names.VARIANT, names.RECIPE, names.DATA_DIGEST)
    created = store.client.create_model_version(
        store.name,
        store.client.get_logged_model(model_id).artifact_location,
        run_id=run.info.run_id,
        model_id=model_id,
        tags={key: run.data.tags.get(key, "") for key in copied}
        | {names.MODEL_DIGEST: leader.model_digest},
        description=model_card(leader.variant),
    )
    return find_version(store, leader.model_digest) or int(created.version)


@contextmanager
def fetch_version(store: Store, version: int) -> Iterator[Path]:
    """A local folder with a version's served files, checked against its digest."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    digest = (version_tags(store, version) or {}).get(names.MODEL_DIGEST)
    if digest is None:
        raise UserError(f"Version {version} of {store.name!r} is gone, or was not made by bakeoff.")
    uri = store.client.get_model_version_download_uri(store.name, str(version))
    with TemporaryDirectory() as scratch:
        if Path(uri).is_absolute():
            folder = Path(uri, names.SERVED_FOLDER)
        else:
            repository = get_artifact_repository(uri, tracking_uri=store.location.uri)
            folder = Path(repository.download_artifacts(names.SERVED_FOLDER, scratch))
        if not is_intact(folder, digest):
            raise UserError(
                f"The files of version {version} of {store.name!r} are missing or changed. Restore "
                f"{store.location.redact(uri)}, or replace the model with `bakeoff rollback` or "
                "`bakeoff promote --force --reason TEXT`."
            )
        yield folder
