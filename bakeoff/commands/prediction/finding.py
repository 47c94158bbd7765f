"""From a project, a variant's name or a folder to a stored model."""

from collections.abc import Iterator
from contextlib import chdir, contextmanager
from os import PathLike
from pathlib import Path

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import read_json
from bakeoff.config.params import Params, load_params
from bakeoff.inference.runtime import Model
from bakeoff.inference.stored import SERVED_FILES, load_model


def find_model(source: str | PathLike[str], variant: str | None) -> Model:
    path = Path(source)
    if variant is None and (path / "model.json").is_file():
        return load_model(path)
    if not (path / layout.PARAMS).is_file():
        if variant is not None or len(path.parts) > 1 or not layout.PARAMS.is_file():
            raise UserError(
                f"{path.absolute()} is neither a project (it has no {layout.PARAMS}) nor a "
                "model's folder (it has no model.json)."
            )
        path, variant = Path(), str(source)
    params = load_params(path / layout.PARAMS)
    if variant is not None:
        return load_model(variant_folder(params, variant, path))
    with chdir(path), opened_model(params, None) as model:  # The store is found from the root.
        return model


@contextmanager
def opened_model(params: Params, variant: str | None) -> Iterator[Model]:
    """A variant of the project in this folder, or its champion, whose files may be temporary."""
    if variant is not None:
        yield load_model(variant_folder(params, variant, Path()))
        return
    from bakeoff.tracking.champion import fetch_champion

    with fetch_champion(params) as folder:
        yield load_model(folder)


def variant_folder(params: Params, name: str, root: Path) -> Path:
    params.variant(name)
    folder = root / layout.MODELS / name
    if all((folder / file).is_file() for file in SERVED_FILES):
        return folder
    record = folder / "training.json"
    if record.is_file() and (cause := read_json(record)["cause"]):
        raise UserError(f"The variant {name!r} failed in training, so it has no model: {cause}")
    raise UserError(f"{folder} holds no model yet. Run `dvc repro`, or `dvc pull`.")
