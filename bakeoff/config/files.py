"""Writing and listing files; JSON and digests that are the same bytes for the same content."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

from bakeoff.config.errors import UserError

STAGE_FORMAT = 2
# As comments, so that DVC can parse it among metrics and plots.
GENERATED = """\
# This folder is generated. `dvc repro` deletes it whole, with any file that you put here,
# and writes it again.
"""


def mark_generated(*folders: Path) -> None:
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "GENERATED.txt").write_bytes(GENERATED.encode())


def json_bytes(content: object, *, compact: bool = False) -> bytes:
    indent = None if compact else 1
    text = json.dumps(content, indent=indent, allow_nan=False, ensure_ascii=False, default=_fields)
    return f"{text}\n".encode(errors="backslashreplace")  # A file's name may be no valid UTF-8.


def _fields(value: Any) -> dict[str, object]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


def write_json(path: Path, content: object, *, compact: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(json_bytes(content, compact=compact))


def replace_file(path: Path, content: bytes) -> None:
    """A kill or a full disk leaves the old content or the new, never a part."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def link_file(source: Path, target: Path) -> None:
    """Have both names share one copy, where the file system allows it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        draft.hardlink_to(source.resolve())
    except OSError:
        shutil.copyfile(source, draft)
    draft.replace(target)
    draft.unlink(missing_ok=True)  # Renaming does nothing if the two were one file already.


def files_in(folder: Path) -> list[str]:
    """Every file under a folder, by its path from there."""
    start = len(str(folder)) + 1
    walk = os.walk(folder, followlinks=True)
    return sorted(f"{place}/{name}"[start:] for place, _, names in walk for name in names)


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_typed(path: Path, value: object, *, compact: bool = False) -> None:
    """A dataclass that one stage leaves for others."""
    write_json(path, {"format": STAGE_FORMAT} | _fields(value), compact=compact)


def read_typed[Typed](path: Path, kind: type[Typed]) -> Typed:
    from pydantic import TypeAdapter

    return TypeAdapter(kind).validate_python(read_stage_file(path))


def read_stage_file(path: Path) -> Any:
    if not path.is_file():
        raise UserError(f"There is no {path}. Run `dvc repro` first.")
    if (content := read_json(path)).pop("format", 1) != STAGE_FORMAT:
        raise UserError(f"{path} is from another release. Run `bakeoff upgrade` and `dvc repro`.")
    return content


def digest_of_value(content: object) -> str:
    text = json.dumps(content, sort_keys=True, default=_fields)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def hash_file(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def digest_of_files(paths: Iterable[Path]) -> str:
    """A digest of the files' names and contents, wherever their folder lies."""
    return digest_of_value(sorted((path.name, hash_file(path)) for path in paths))
