"""The registered model's versions and their files, which come back if the store loses them."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import files_in, write_json
from bakeoff.params import Params
from bakeoff.serving.embedding import FOLDER
from bakeoff.tracking import names
from bakeoff.tracking import shared_backbones as shared
from bakeoff.tracking.candidates import Candidate
from bakeoff.tracking.card import model_card
from bakeoff.tracking.lineage import Lineage, Lineages
from bakeoff.tracking.packaging import log_model, save_model
from bakeoff.tracking.store import Store, registered_model, unless_missing, upsert, version_tags
from bakeoff.training.model_folder import CODE, DATA_FILES, copy_files, is_intact, served_among
from bakeoff.workspace import dvc

COPIED_TAGS = (
    *(names.VARIANT, names.RECIPE, names.DATA_DIGEST),
    *(names.COMMIT, names.UNCOMMITTED, names.DATA_HASH, names.DEVICE),
)
NUMBER_FILE = "version.json"  # Read by served_model.py.


def aliases(store: Store) -> dict[str, int]:
    model = registered_model(store)
    return {alias: int(version) for alias, version in model.aliases.items()} if model else {}


def set_alias(store: Store, alias: str, version: int) -> None:
    upsert(store.client.set_registered_model_alias, store.name, alias, str(version))


def find_version(store: Store, digest: str) -> int | None:
    query = f"name = '{store.name}' AND tags.`{names.MODEL_DIGEST}` = '{digest}'"
    return min((int(v.version) for v in store.client.search_model_versions(query)), default=None)


def run_of(store: Store, version: int) -> Any:
    """None if the version or its run is gone."""
    found = unless_missing(store.client.get_model_version, store.name, str(version))
    return unless_missing(store.client.get_run, found.run_id) if found and found.run_id else None


def ensure_version(
    store: Store, params: Params, candidate: Candidate, run: Any, lineages: Lineages
) -> int:
    """The candidate's version, with all of its files."""
    if (version := find_version(store, candidate.model_digest)) is None:
        lineage = lineages()[candidate.variant]
        model = _logged_model(store, params, lineage, run.info.run_id)
        tags = run.data.tags | model.tags
        created = store.client.create_model_version(
            store.name,
            model.artifact_location,
            run_id=run.info.run_id,
            model_id=model.model_id,
            tags={key: tags[key] for key in COPIED_TAGS if key in tags}
            | {names.MODEL_DIGEST: candidate.model_digest},
            description=model_card(params, lineage),
        )
        version = find_version(store, candidate.model_digest) or int(created.version)
    if are_lost(store, version):
        restore(store, version, layout.MODELS / candidate.variant)
    write_number(store, version)
    return version


def _logged_model(store: Store, params: Params, lineage: Lineage, run_id: str) -> Any:
    """The run's model, logged again if someone has deleted it."""
    run = store.client.get_run(run_id)
    for output in run.outputs.model_outputs:
        model = unless_missing(store.client.get_logged_model, output.model_id)
        if model and store.has_files(model.artifact_location):
            return model
    return log_model(store, run, params, lineage)


@contextmanager
def fetch_version(store: Store, version: int, *, write: bool = True) -> Iterator[Path]:
    """A local folder with a version's served files, checked against its digest.

    Lost files come from this workspace or DVC's cache and, with `write`, go back to the store.
    """
    digest = model_digest_of(store, version)
    with TemporaryDirectory() as scratch:
        if not are_lost(store, version):
            folder = download(store, version, names.SERVED_FOLDER, Path(scratch))
        elif _copy_from_dvc(digest, folder := Path(scratch)) and write:
            restore(store, version, folder)
            write_number(store, version)
        if not is_intact(folder, digest):
            raise UserError(
                f"The files of version {version} of {store.name!r} are missing or changed. Restore "
                f"{store.location.redact(_uri(store, version))}; or, if they are missing, get them "
                "into DVC's cache with `dvc fetch --all-commits --run-cache`; or replace the model "
                "with `bakeoff rollback` or `bakeoff promote --force --reason TEXT`."
            )
        yield folder


def model_digest_of(store: Store, version: int) -> str:
    if digest := (version_tags(store, version) or {}).get(names.MODEL_DIGEST):
        return digest
    raise UserError(f"Version {version} of {store.name!r} is missing, or not from bakeoff.")


def download(store: Store, version: int, path: str, scratch: Path) -> Path:
    """A folder of the version; the store's own, if that is on this machine."""
    if Path(uri := _uri(store, version)).is_absolute():
        return Path(uri, path)
    return Path(_repository(store, version).download_artifacts(path, str(scratch)))


def are_lost(store: Store, version: int) -> bool:
    found = _names(store, version, names.SERVED_FOLDER)
    if FOLDER in found and shared.only_pointed_at(_names(store, version, shared.PLACE)):
        return True
    return not found.issuperset(DATA_FILES) or found.isdisjoint(CODE)


def is_numbered(store: Store, version: int) -> bool:
    """Registering ends with this file, so a version that has it is whole."""
    return NUMBER_FILE in _names(store, version, None)


def write_number(store: Store, version: int) -> None:
    with TemporaryDirectory() as scratch:
        write_json(Path(scratch, NUMBER_FILE), {"version": version})
        _repository(store, version).log_artifacts(scratch)


def restore(store: Store, version: int, served: Path) -> None:
    """Package these served files again, in the place that the version names."""
    with TemporaryDirectory() as scratch:
        model = Path(scratch, "model")
        save_model(served, model)
        # One of the served files goes last, so that a kill leaves a version that counts as lost.
        last = (model / names.SERVED_FOLDER / "model.json").rename(Path(scratch, "model.json"))
        _repository(store, version).log_artifacts(str(model))
        _repository(store, version).log_artifact(str(last), names.SERVED_FOLDER)
    shared.link_copies(store, _uri(store, version))


def _copy_from_dvc(digest: str, target: Path) -> bool:
    for files in _local_models():
        served = {name: files[name] for name in served_among(files)}
        if served and all(map(Path.is_file, served.values())):
            shutil.rmtree(target)
            copy_files(served, target)
            if is_intact(target, digest):
                return True
    return False


def _local_models() -> Iterator[dict[str, Path]]:
    for folder in layout.MODELS.glob("*/"):
        yield {name: folder / name for name in files_in(folder)}
    cache = dvc.find_cache()
    for listing in cache.small_listings():
        yield {name: cache.path(md5) for name, md5 in listing.items()}


def _uri(store: Store, version: int) -> str:
    return str(store.client.get_model_version_download_uri(store.name, str(version)))


def _repository(store: Store, version: int) -> Any:
    return store.repository(_uri(store, version))


def _names(store: Store, version: int, folder: str | None) -> set[str]:
    return {Path(file.path).name for file in _repository(store, version).list_artifacts(folder)}
