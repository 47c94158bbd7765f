"""From a project, a variant's name or a folder to a stored model."""

from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.params import Params, load_params
from bakeoff.serving.loading import load_model
from bakeoff.serving.model import Model
from bakeoff.tracking import local_store, names
from bakeoff.tracking.location import find_store
from bakeoff.tracking.ownership import is_surely_ours, open_registry
from bakeoff.training.model_folder import is_intact, trained_folder


def find_model(path: Path, variant: str | None) -> Model:
    if variant is None and (path / "model.json").is_file():
        return load_model(path)
    if not (path / layout.PARAMS).is_file():
        if variant is not None or len(path.parts) > 1 or not layout.PARAMS.is_file():
            raise UserError(
                f"{path.absolute()} is neither a project (it has no {layout.PARAMS}) nor a "
                "model's folder (it has no model.json)."
            )
        path, variant = Path(), str(path)
    with opened_model(path, variant) as (_, model):
        return model


@contextmanager
def opened_model(root: Path, variant: str | None) -> Iterator[tuple[Params, Model]]:
    """A project's variant, or its champion, whose files may be temporary."""
    params = load_params(root / layout.PARAMS)
    if variant is not None:
        params.variant(variant)
        yield params, load_model(trained_folder(variant, root))
        return
    with ExitStack() as stack:
        with chdir(root):  # The store is found from there.
            version, folder = stack.enter_context(fetch_champion(params))
        yield params, load_model(folder, version=version)


@contextmanager
def fetch_champion(params: Params) -> Iterator[tuple[int, Path]]:
    """The champion's version, and a local folder with its served files for the block to read."""
    location = find_store()
    if found := local_store.aliased_model(location, params.name, names.CHAMPION):
        number, digest, folder = found
        if is_intact(folder, digest) and is_surely_ours(location, params.name):
            yield number, folder
            return
    if local_store.exists(location):
        from bakeoff.tracking.versions import aliases, fetch_version

        with open_registry(params.name) as store:
            if version := aliases(store).get(names.CHAMPION):
                with fetch_version(store, version) as folder:
                    yield version, folder
                return
    raise UserError(
        f"{params.name!r} has no champion in {location.shown}. `bakeoff promote` makes one, if "
        "the gate passes it or you add --force. Until then, name a local variant with --variant."
    )
