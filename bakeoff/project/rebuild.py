"""A registered version's lineage, and a new clone of the project as it was when it made it."""

import shlex
import shutil
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ruamel.yaml import YAML

from bakeoff.config import layout
from bakeoff.config.errors import UserError, listed
from bakeoff.config.files import files_in, hash_file
from bakeoff.config.process import note, run_program
from bakeoff.config.sections import read_yaml
from bakeoff.project.pins import renewed_requirements
from bakeoff.tracking import local_store, names, versions
from bakeoff.tracking.candidates import given_settings
from bakeoff.tracking.lineage import PROJECT_FOLDER, Lineage, load_lineage, locked_data
from bakeoff.tracking.location import find_store
from bakeoff.tracking.ownership import open_registry
from bakeoff.tracking.store import version_tags
from bakeoff.training.model_folder import served_files
from bakeoff.workspace import dvc, git
from bakeoff.workspace.pointers import pointer_files

CHECKSUMS = "model.sha256"
DVC_SETTINGS = (".dvc/config", ".dvc/config.local", ".dvc/.gitignore")


@contextmanager
def opened_version(
    name: str, version: int | None, whole: bool
) -> Iterator[tuple[int, Lineage, Path]]:
    """The version or the champion, and its logged model's folder. `whole` checks its files."""
    if not local_store.exists(location := find_store()):
        raise UserError(f"There is no store at {location.shown}. Run `dvc repro` first.")
    with open_registry(name) as store, TemporaryDirectory() as scratch:
        if not (version := version or versions.aliases(store).get(names.CHAMPION)):
            raise UserError(f"{name!r} has no champion. Name a version: bakeoff lineage VERSION")
        versions.model_digest_of(store, version)
        if whole:
            with versions.fetch_version(store, version):
                pass
        model = Path(scratch)
        if not versions.are_lost(store, version):
            model = versions.download(store, version, "", model)
        tags, settings = version_tags(store, version) or {}, {}
        if made_by := versions.run_of(store, version):
            tags, settings = made_by.data.tags | tags, given_settings(made_by)
        yield version, load_lineage(model, tags, settings), model


def check_out(lineage: Lineage, model: Path, folder: Path) -> Path:
    """Clone into a new folder, and lay the stored files over it. Gives the project's root there."""
    if folder.exists():
        raise UserError(f"{folder} is there already. Name a new folder for the clone.")
    top, stored = git.ask("rev-parse", "--show-toplevel"), model / PROJECT_FOLDER
    has_commit = git.author_of(lineage.commit) is not None
    if top is None or not (has_commit or stored.is_dir()):
        raise UserError(
            f"This repository lacks commit {lineage.commit}, and the version has no copy of its "
            "code. Fetch that commit, or run this in a clone that has it."
        )
    root = folder / git.prefix()
    run_program(Path(), "git", "clone", "--quiet", "--", top, str(folder))
    if has_commit:
        run_program(folder, "git", "checkout", "--quiet", "--detach", str(lineage.commit))
    _restore_dvc(root)
    if stored.is_dir():
        code = [*(root / layout.CUSTOM).rglob("*.py"), *(root / layout.STAGES).rglob("*.py")]
        for path in (*code, root / layout.CONTRACT):  # The version may have been made without it.
            path.unlink(missing_ok=True)
        shutil.copytree(stored, root, dirs_exist_ok=True)
    for path in (layout.PARAMS, layout.LOCK):
        if (model / path).is_file():
            shutil.copyfile(model / path, root / path)
    _point_at_data(root, lineage.data_folder)
    if lost := _not_stored(lineage, model):
        note(f"warning: {listed(lost)} had uncommitted changes, of which there is no copy.")
    run_program(root, "git", "add", "--all")  # The index then shows what was uncommitted.
    served, place = model / names.SERVED_FOLDER, layout.MODELS / lineage.variant
    lines = [f"{hash_file(served / name)}  {place / name}\n" for name in served_files(served)]
    (root / CHECKSUMS).write_text("".join(lines))
    return root


def _not_stored(lineage: Lineage, model: Path) -> list[str]:
    uncommitted = lineage.uncommitted or []
    if (model / PROJECT_FOLDER).is_dir():
        return [name for name in uncommitted if Path(name) == Path(lineage.data_folder or "")]
    # Release 0.1.0 names only what it stored. Restored files come without any copy.
    return [] if (model / layout.PARAMS).is_file() else uncommitted


def _restore_dvc(root: Path) -> None:
    """The clone shares this cache and these remotes: the data may be in either."""
    (root / ".dvc").mkdir(parents=True, exist_ok=True)
    for path in filter(Path.is_file, map(Path, DVC_SETTINGS)):
        shutil.copy(path, root / path)
    dvc.run("--cd", str(root), "cache", "dir", "--local", str(dvc.find_cache().folder))


def _point_at_data(root: Path, folder: str | None) -> None:
    """Release 0.1.0 stored no `.dvc` file, but its dvc.lock has the hash."""
    pointer, locked = root / f"{folder}.dvc", locked_data(root / layout.LOCK, folder)
    if locked and pointer.is_file():
        content = read_yaml(pointer)
        if (out := content["outs"][0]).get("md5") != locked["md5"]:
            out |= {key: value for key, value in locked.items() if key != "path"}
            YAML().dump(content, pointer)


def prepare_rebuild(lineage: Lineage, root: Path) -> list[str]:
    """Pin the bakeoff that made the version. Gives the commands that rebuild it."""
    if lineage.python:
        path = root / layout.REQUIREMENTS
        text = path.read_text() if path.is_file() else ""
        commit = lineage.bakeoff_commit
        path.write_text(renewed_requirements(text, text, lineage.bakeoff_source, commit)[0])
    if (lineage.bakeoff_commit or "").endswith("-dirty"):
        note("The bakeoff that made this version had uncommitted edits, which were not stored.")
    with chdir(root):
        folder = Path(lineage.data_folder or "")
        data = shlex.join(map(str, pointer_files(folder, files_in(folder))))
    return [
        f"cd {shlex.quote(str(root))}",
        f"python{lineage.python or '3'} -m venv .venv && source .venv/bin/activate",
        f"pip install -r {layout.REQUIREMENTS}",
        *([f"dvc pull {data}"] if data else []),
        f"dvc repro --force train@{lineage.variant}",
        f"shasum -a 256 --check {CHECKSUMS}",
    ]
