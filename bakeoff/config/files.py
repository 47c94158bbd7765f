"""JSON files and digests that are the same bytes for the same content."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any


def write_json(path: Path, content: object, *, compact: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps(content, indent=None if compact else 1, allow_nan=False, ensure_ascii=False)
    path.write_bytes(f"{text}\n".encode())


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def digest_of_value(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


def digest_of_files(paths: Iterable[Path]) -> str:
    """A digest of the files' names and contents, wherever their folder lies."""
    digests = []
    for path in paths:
        with path.open("rb") as file:
            digests.append((path.name, hashlib.file_digest(file, "sha256").hexdigest()))
    return digest_of_value(sorted(digests))
