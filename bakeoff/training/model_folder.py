"""A model's folder: the files that serve it, and their digest."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import digest_of_files, files_in, hash_file, link_file, read_json
from bakeoff.serving.embedding import FOLDER, Backbone
from bakeoff.serving.loading import PACKAGE, code_digest, source_files

DATA_FILES = ("model.onnx", "seen.npz", "model.json")
CODE = ("runtime.py", PACKAGE.name)  # Of format 1, and of format 2.
BACKBONE_FILE = re.compile(rf"{FOLDER}/[0-9a-f]{{64}}\.\w+")


def served_among(names: Iterable[str]) -> list[str]:
    """Those of a folder's files that serve its model; none if any is absent."""
    names = set(names)
    code = [name for name in names if name.partition("/")[0] in CODE and name.endswith(".py")]
    code = [CODE[0]] if CODE[0] in code else sorted(code)
    backbones = sorted(name for name in names if BACKBONE_FILE.fullmatch(name))
    return [*code, *DATA_FILES, *backbones] if code and names.issuperset(DATA_FILES) else []


def served_files(folder: Path) -> list[str]:
    return served_among(name for name in files_in(folder) if (folder / name).is_file())


def copy_files(files: dict[str, Path], target: Path) -> None:
    """By content, since DVC's cache may have left symbolic links."""
    for name, source in files.items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target / name)


def copy_serving_code(target: Path) -> None:
    copy_files({str(p.relative_to(PACKAGE.parent)): p for p in source_files(PACKAGE)}, target)


def link_backbones(backbones: Iterable[Backbone], source: Path, folder: Path) -> None:
    for name in (name for backbone in backbones for name in backbone.files):
        link_file(source / name, folder / FOLDER / name)


def share_copies(files: Iterable[Path], folder: Path) -> None:
    """Make each backbone's file a hard link to the one of its name in `folder`."""
    for file in files:
        if not file.is_symlink() and file.stat().st_nlink == 1:
            first = folder / file.name
            is_there = first.is_file() and hash_file(first) == first.stem
            if hash_file(file) == file.stem:
                link_file(*((first, file) if is_there else (file, first)))


def graph_bytes(folder: Path) -> int:
    """The size of a model's graph and its backbones."""
    return sum(path.stat().st_size for path in (folder / "model.onnx", *folder.glob(f"{FOLDER}/*")))


def trained_folder(variant: str, root: Path = Path()) -> Path:
    folder = root / layout.MODELS / variant
    if served_files(folder):
        return folder
    record = folder / "training.json"  # Of any release.
    if record.is_file() and (cause := read_json(record)["cause"]):
        raise UserError(f"The variant {variant!r} failed, so it has no model: {cause}")
    raise UserError(f"{folder} holds no model yet. Run `dvc repro`, or `dvc pull`.")


def model_digest(folder: Path) -> str:
    """Equal for two folders that give the same predictions and have seen the same rows."""
    return digest_of_files(folder / name for name in served_files(folder))


def has_installed_code(folder: Path) -> bool:
    """Whether this model parses rows just as the installed bakeoff does."""
    return not (folder / CODE[0]).exists() and code_digest(folder / CODE[1]) == code_digest(PACKAGE)


def is_intact(folder: Path, digest: str) -> bool:
    return bool(served_files(folder)) and model_digest(folder) == digest
