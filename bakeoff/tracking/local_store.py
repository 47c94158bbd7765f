"""The SQLite store: making it safely, moving it, and reading it without importing MLflow."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bakeoff.config.errors import UserError
from bakeoff.config.files import replace_file
from bakeoff.tracking import names
from bakeoff.tracking.location import Location, sqlite_uri

ABSOLUTE_PATHS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location, source",
}


@contextmanager
def locked(location: Location) -> Iterator[None]:
    """One writer at a time for a local store. The system frees the lock if its holder dies."""
    if location.database is None:
        yield
        return
    from filelock import FileLock

    with FileLock(f"{location.database}.lock"):
        yield


def create(location: Location) -> None:
    """Written whole, then renamed: a store left half made would never open again."""
    assert location.database
    with locked(location):
        if not exists(location):
            Path(f"{location.database}-journal").unlink(missing_ok=True)
            replace_file(location.database, blank_database(str(location.artifacts)))


@cache
def blank_database(artifacts: str) -> bytes:
    """It takes a second, and touches no project, so a warm worker can do it ahead."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
    from sqlalchemy import Pool, event

    with TemporaryDirectory() as scratch:
        event.listen(Pool, "connect", _without_syncing)
        try:
            SqlAlchemyStore(sqlite_uri(draft := Path(scratch, "db")), artifacts).engine.dispose()
        finally:
            event.remove(Pool, "connect", _without_syncing)
        return draft.read_bytes()


def _without_syncing(connection: sqlite3.Connection, _: object) -> None:
    """MLflow's migrations commit hundreds of times."""
    connection.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")


def exists(location: Location) -> bool:
    """False only for a SQLite store that has yet to be made."""
    database = location.database
    return database is None or (database.is_file() and database.stat().st_size > 0)


@contextmanager
def _connect(location: Location) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(str(location.database), timeout=60)) as connection, connection:
            yield connection
    except sqlite3.Error as error:
        raise UserError(f"The MLflow store {location.database} cannot be used: {error}.") from None


def follow_move(location: Location) -> None:
    """Point a moved or copied store at the artifacts beside it. MLflow has no call for this."""
    with _connect(location) as connection:
        for name, old in connection.execute(
            "SELECT name, artifact_location FROM experiments"
        ).fetchall():
            new = f"{location.artifacts}/{name}"
            if old == new or Path(old).parts[-2:] != ("mlruns", name):
                continue
            for table, columns in ABSOLUTE_PATHS.items():
                for column in columns.split(", "):
                    connection.execute(
                        f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                        f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                        {"old": old, "new": new},
                    )


def _query(location: Location, query: str, *values: str) -> list[Any]:
    """Nothing, unless the store is SQLite and there: the caller then asks MLflow."""
    if location.database is None or not exists(location):
        return []
    follow_move(location)
    with _connect(location) as connection:
        return connection.execute(query, values).fetchall()


def whole_results(location: Location, name: str, comparison: str) -> dict[str, str]:
    """The artifact folder of each result whose run is whole, and marked for this comparison."""
    query = """
        SELECT result.value, runs.artifact_uri FROM runs JOIN experiments USING (experiment_id)
        JOIN tags result USING (run_uuid) JOIN tags mark USING (run_uuid)
        WHERE experiments.name = ? AND result.key = ? AND mark.key = ? AND mark.value = ?
        AND runs.status IN ('FINISHED', 'FAILED')
        AND runs.lifecycle_stage = 'active' AND experiments.lifecycle_stage = 'active'"""
    return dict(_query(location, query, name, names.RESULT_DIGEST, names.COMPARISON, comparison))


def aliased_model(location: Location, name: str, alias: str) -> tuple[int, str, Path] | None:
    """The number, digest and served files of the version that an alias names."""
    query = """
        SELECT version, tags.value, model_versions.storage_location FROM registered_model_aliases
        JOIN model_versions USING (name, version) JOIN model_version_tags tags USING (name, version)
        WHERE name = ? AND alias = ? AND tags.key = ?"""
    for version, digest, place in _query(location, query, name, alias, names.MODEL_DIGEST):
        return int(version), digest, Path(place, names.SERVED_FOLDER)
    return None


def owner(location: Location, name: str) -> str | None:
    """The project that a registered model is marked with."""
    query = "SELECT value FROM registered_model_tags WHERE name = ? AND key = ?"
    return next((value for (value,) in _query(location, query, name, names.PROJECT)), None)
