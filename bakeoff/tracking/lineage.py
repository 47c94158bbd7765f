"""What made a model. It is stored with the model, beside a copy of the settings and the code."""

import json
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from bakeoff.config import layout
from bakeoff.config.files import digest_of_value, read_json, write_json
from bakeoff.config.interpreter import PYTHON
from bakeoff.config.sections import read_yaml
from bakeoff.estimators.variants import uses_custom_code
from bakeoff.params import Params
from bakeoff.tracking import names
from bakeoff.tracking.candidates import settings_of
from bakeoff.training.results import load_training
from bakeoff.workspace import dvc, git, installation
from bakeoff.workspace.inputs import custom_code, custom_files, input_files, uncommitted

LINEAGE_FILE = "lineage.json"
PROJECT_FOLDER = "project"


@dataclass(frozen=True)
class Lineage:
    """None is unknown: release 0.1.0 recorded less, and a store can lose its files."""

    variant: str
    commit: str | None = None
    author: str | None = None
    uncommitted: list[str] | None = None
    data_folder: str | None = None
    data_hash: str | None = None  # DVC's, as in dvc.lock.
    data_files: list[str] | None = None
    settings: dict[str, str] = field(default_factory=dict)
    custom_code: dict[str, str] | None = None  # The SHA-256 of each file that the variant may use.
    bakeoff: str | None = None
    bakeoff_commit: str | None = None
    bakeoff_source: str | None = None
    python: str | None = None
    device: str | None = None

    def tags(self) -> dict[str, str]:
        """The part that the store's database keeps too."""
        tags = {
            names.COMMIT: self.commit,
            names.UNCOMMITTED: json.dumps(self.uncommitted),
            names.DATA_HASH: self.data_hash,
            names.DEVICE: self.device,
            names.CUSTOM_DIGEST: digest_of_value(self.custom_code) if self.custom_code else None,
        }
        return {key: value for key, value in tags.items() if value}


type Lineages = Callable[[], dict[str, Lineage]]  # Asked only if needed, since it calls git.


def lineages_of(params: Params) -> dict[str, Lineage]:
    """Each variant's, from this workspace as it is now."""
    commit, data = git.head(), params.data.folder
    shared = Lineage(
        "",
        commit,
        git.author_of(commit),
        uncommitted(params.data),
        data,
        locked_hash(layout.LOCK, data),
        dvc.tracked_files(Path(data)),
        bakeoff=installation.version(),
        bakeoff_commit=installation.commit(),
        bakeoff_source=installation.source(),
        python=PYTHON,
    )
    custom = custom_code()
    return {
        name: replace(
            shared,
            variant=name,
            settings=settings_of(params, name),
            custom_code=custom if params.data.features or _is_custom(params, name) else {},
            device=load_training(name).device,
        )
        for name in params.variants
    }


def _is_custom(params: Params, name: str) -> bool:
    return any(uses_custom_code(params.variants[own]) for own in (name, *params.blended(name)))


def save_lineage(params: Params, lineage: Lineage, model: Path) -> None:
    """Add to a model's folder all that is needed to make it again, but the data."""
    write_json(model / LINEAGE_FILE, asdict(lineage))
    # Weights may be large, and a variant that is not custom cannot read them.
    is_custom = _is_custom(params, lineage.variant)
    unused = [] if is_custom else [p for p in custom_files() if p.suffix != ".py"]
    for path in set(input_files(params.data)).difference(unused):
        (model / PROJECT_FOLDER / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, model / PROJECT_FOLDER / path)
    (model / PROJECT_FOLDER / layout.CONSTRAINTS).write_text(installation.pins())
    for path in filter(Path.is_file, (layout.PARAMS, layout.LOCK)):
        shutil.copyfile(path, model / path.name)


def load_lineage(model: Path, tags: dict[str, str], settings: dict[str, str]) -> Lineage:
    """From the model's folder; failing that, from its tags, its run's settings, git and DVC."""
    if (model / LINEAGE_FILE).is_file():
        content = read_json(model / LINEAGE_FILE)  # A colleague's bakeoff may be newer.
        return Lineage(**{key: content[key] for key in content.keys() & Lineage.__annotations__})
    commit, data = tags.get(names.COMMIT), settings.get("data.folder")
    md5 = tags.get(names.DATA_HASH) or locked_hash(model / layout.LOCK, data)
    listing = dvc.find_cache(md5).listing(md5) if md5 else None
    lineage = Lineage(
        tags.get(names.VARIANT, ""),
        commit,
        git.author_of(commit),
        json.loads(tags.get(names.UNCOMMITTED, "null")),
        data,
        md5,
        None if listing is None else sorted(listing),
        settings,
        device=tags.get(names.DEVICE),
    )
    if lineage.uncommitted is None and lineage.author and (model / layout.PARAMS).is_file():
        # Of the inputs, release 0.1.0 kept these two. If both match, the rest is still unknown.
        found = []
        if _committed(commit, layout.PARAMS) != (model / layout.PARAMS).read_text().rstrip("\n"):
            found.append(layout.PARAMS.name)
        if md5 and md5 not in (_committed(commit, Path(f"{data}.dvc")) or md5):
            found.append(f"{data}.dvc")
        return replace(lineage, uncommitted=found or None)
    return lineage


def locked_data(lock: Path, folder: str | None) -> dict[str, str | int]:
    """What a dvc.lock says of the data folder: its `md5`, `size` and `nfiles`."""
    stages = read_yaml(lock).get("stages", {}) if lock.is_file() and folder else {}
    deps = stages.get("validate", {}).get("deps", [])
    return next((dep for dep in deps if Path(dep["path"]) == Path(folder or "")), {})


def locked_hash(lock: Path, folder: str | None) -> str | None:
    return str(locked_data(lock, folder).get("md5", "")) or None


def _committed(commit: str | None, path: Path) -> str | None:
    return git.ask("show", "--end-of-options", f"{commit}:./{path.as_posix()}")
