"""The way in to MLflow: `with open_store(params.name) as store`, then `store.client`."""

import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bakeoff.config import process
from bakeoff.config.errors import UserError
from bakeoff.tracking import local_store
from bakeoff.tracking.location import Location, find_store

SECONDS_TO_ANSWER = 9
SETTINGS = {
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_UV_AUTO_DETECT": "false",
}


@dataclass(frozen=True)
class Store:
    name: str  # Of the experiment and the registered model.
    location: Location
    client: Any  # An MlflowClient.

    def repository(self, uri: str) -> Any:
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        return get_artifact_repository(uri, tracking_uri=self.location.uri)

    def has_files(self, artifact_uri: str) -> bool:
        """False when a local store has lost this folder, as after `git clean`."""
        is_path = self.location.database is not None and Path(artifact_uri).is_absolute()
        return not is_path or Path(artifact_uri).is_dir()


def load_mlflow() -> Any:
    """Set up to be quiet and offline, which it reads from the environment."""
    process.go_offline()
    for key, value in SETTINGS.items():
        os.environ.setdefault(key, value)
    import mlflow

    return mlflow


@contextmanager
def open_store(name: str) -> Iterator[Store]:
    """Open the store, made first if need be. Its failures become a UserError with no secrets."""
    location, mlflow = find_store(), load_mlflow()
    logger = logging.getLogger("mlflow")
    level = logger.level
    logger.setLevel(logging.CRITICAL)  # Its warnings quote the URI, password and all.
    try:
        if location.database is None:
            _in_time(lambda: _connect_once(location, name))
        elif local_store.exists(location):
            local_store.follow_move(location)
        else:
            local_store.create(location)
        yield Store(name, location, mlflow.MlflowClient(location.uri, location.uri))
    except _store_failures() as error:
        cause = location.redact(str(error)).strip().partition("\n")[0][:400]
        way_out = "" if location.database else "\nCheck MLFLOW_TRACKING_URI and the server."
        raise UserError(f"The MLflow store at {location.shown} failed: {cause}{way_out}") from None
    finally:
        logger.setLevel(level)


def _store_failures() -> tuple[type[Exception], ...]:
    from mlflow.exceptions import MlflowException
    from requests import RequestException

    database = (
        [sys.modules["sqlalchemy"].exc.SQLAlchemyError] if "sqlalchemy" in sys.modules else []
    )
    return (MlflowException, RequestException, *database)


def _connect_once(location: Location, name: str) -> None:
    if location.artifacts is None:
        import mlflow

        mlflow.MlflowClient(location.uri, location.uri).get_experiment_by_name(name)
    else:
        import sqlalchemy

        sqlalchemy.create_engine(location.uri, poolclass=sqlalchemy.NullPool).connect().close()


def _in_time(call: Callable[[], None]) -> None:
    """One deadline for name look-up, connection and retries, which no MLflow setting gives."""
    from mlflow.exceptions import MlflowException

    failure: Future[str] = Future()

    def attempt() -> None:
        try:
            call()
            failure.set_result("")
        except Exception as error:
            failure.set_result(str(error) or type(error).__name__)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(SECONDS_TO_ANSWER)
    if cause := failure.result() if failure.done() else f"no answer in {SECONDS_TO_ANSWER} s":
        raise MlflowException(f"it cannot be reached ({cause})")


def unless_missing(get: Callable[..., Any], *keys: str) -> Any:
    """None only when the store answers that there is no such thing; any other failure is raised."""
    from mlflow.exceptions import MlflowException

    try:
        return get(*keys)
    except MlflowException as error:
        if error.error_code == "RESOURCE_DOES_NOT_EXIST":
            return None
        raise


def upsert(write: Callable[..., object], *arguments: object) -> None:
    """Of two writers that add the same key at once, MLflow refuses one. Its retry is an update."""
    from mlflow.exceptions import MlflowException

    try:
        write(*arguments)
    except MlflowException:
        write(*arguments)


def registered_model(store: Store, name: str | None = None) -> Any:
    return unless_missing(store.client.get_registered_model, name or store.name)


def version_tags(store: Store, version: int) -> dict[str, str] | None:
    """None for a version that has been deleted."""
    found = unless_missing(store.client.get_model_version, store.name, str(version))
    return None if found is None else dict(found.tags)


def experiment_id(store: Store, name: str | None = None) -> str:
    """The project's experiment, or another, made or restored if need be."""
    from mlflow.exceptions import MlflowException

    name = name or store.name
    if (experiment := store.client.get_experiment_by_name(name)) is None:
        folder = store.location.artifacts and f"{store.location.artifacts}/{name}"
        kind = {"mlflow.experimentKind": "custom_model_development"}  # Or the UI opens on GenAI.
        try:
            return str(store.client.create_experiment(name, folder, kind))
        except MlflowException:
            if (experiment := store.client.get_experiment_by_name(name)) is None:
                raise
    if experiment.lifecycle_stage != "active":
        store.client.restore_experiment(experiment.experiment_id)
    return str(experiment.experiment_id)
