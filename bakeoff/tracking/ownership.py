"""A registered model belongs to one project. Another of the same name may not use it unasked."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.layout import project_root
from bakeoff.tracking import local_store, names
from bakeoff.tracking.location import Location
from bakeoff.tracking.store import Store, open_store, registered_model
from bakeoff.workspace import git
from bakeoff.workspace.manifest import FROM_GIT, project_id


def is_surely_ours(location: Location, name: str) -> bool:
    """Told without MLflow. If false, `open_registry` has to decide."""
    return _is_in_project(location) or local_store.owner(location, name) == (project_id() or "")


@contextmanager
def open_registry(name: str, *, writes: bool = False, take_over: bool = False) -> Iterator[Store]:
    """`open_store`, unless its registered model of this name is another project's."""
    with open_store(name) as store:
        if not take_over:
            _refuse_foreign(store, registered_model(store), writes=writes)
        yield store


def claim(store: Store, *, take_over: bool = False) -> None:
    """Make the registered model if need be, and mark it as this project's."""
    project = project_id()
    model = ensure_registered(store, store.name, tags={names.PROJECT: project} if project else {})
    if project and model.tags.get(names.PROJECT) != project:
        if not take_over:  # Another project may have made it since the store was opened.
            _refuse_foreign(store, model, writes=True)
        store.client.set_registered_model_tag(store.name, names.PROJECT, project)


def ensure_registered(store: Store, name: str, **details: Any) -> Any:
    from mlflow.exceptions import MlflowException

    if (model := registered_model(store, name)) is None:
        try:
            store.client.create_registered_model(name, **details)
        except MlflowException:
            if registered_model(store, name) is None:  # Or another process has just made it.
                raise
        model = registered_model(store, name)
    return model


def _refuse_foreign(store: Store, model: Any, *, writes: bool) -> None:
    if model is None or _is_in_project(store.location):
        return
    owner, project = model.tags.get(names.PROJECT), project_id()
    if owner is not None and owner == project:
        return
    which = f"The model {store.name!r} in {store.location.shown}"
    if owner is not None and not (project is None and owner.startswith(FROM_GIT)):
        raise UserError(
            f"{which} belongs to another project. Give this one a `name` of its own in "
            "params.yaml. If it is meant to succeed that project, run `bakeoff promote "
            "--take-over`: its leader then faces the champion there."
        )
    # A project of release 0.1.0 has only its git history to show. Without one, it may still read.
    is_old, is_shallow = project is None or project.startswith(FROM_GIT), git.is_shallow()
    if (is_old and (is_shallow or project is None) and not writes) or _came_from_here(store, model):
        return
    way_out = "`git fetch --unshallow`" if is_shallow else "`bakeoff promote --take-over` once"
    raise UserError(
        f"{which} may be another project's: this git history does not show that it was made "
        f"here. If it was, run {way_out}. If it belongs to another project, give this one a "
        "`name` of its own in params.yaml."
    )


def _came_from_here(store: Store, model: Any) -> bool:
    """Release 0.1.0 marked no owner, but a version names its commit, and its data in dvc.lock."""
    from bakeoff.tracking.lineage import locked_hash
    from bakeoff.tracking.versions import are_lost, download, run_of

    if not (version := model.aliases.get(names.CHAMPION) or model.aliases.get(names.CHALLENGER)):
        return True
    if (run := run_of(store, int(version))) is None:
        return False
    if git.author_of(run.data.tags.get(names.COMMIT)):
        return True
    if are_lost(store, int(version)):
        return False
    with TemporaryDirectory() as scratch:  # A squash or a rebase loses commits, but not their data.
        lock = download(store, int(version), "", Path(scratch)) / layout.LOCK
        md5 = locked_hash(lock, folder := run.data.params.get("data.folder"))
    places = [str(layout.LOCK), f"{folder}.dvc"]
    return bool(md5 and git.ask("log", "-1", "--format=%H", f"-S{md5}", "--", *places))


def _is_in_project(location: Location) -> bool:
    return Path(location.database or "/").parent == project_root()
