"""`.bakeoff.json`: which project this is, and the text of the files that were generated for it."""

from dataclasses import asdict, dataclass
from pathlib import Path

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import json_bytes, read_json
from bakeoff.workspace import git

FORMAT = 1
FROM_GIT = "git:"


@dataclass(frozen=True)
class Manifest:
    project: str  # Tells projects of one name apart on a shared store.
    bakeoff: str  # The release that wrote the files.
    workflow: str  # The workflow's path from the project's root: GitHub reads only the top folder.
    generated: dict[str, list[str]]  # Each file's lines before any edit: the base of a merge.

    def to_bytes(self) -> bytes:
        return json_bytes({"format": FORMAT} | asdict(self))


def load_manifest(path: Path = layout.MANIFEST) -> Manifest | None:
    """None for a project of release 0.1.0, and for one that `init` did not make."""
    if not path.is_file():
        return None
    try:
        content = read_json(path)
        if content.pop("format") <= FORMAT:
            return Manifest(**content)
    except ValueError, KeyError, TypeError, AttributeError:
        raise UserError(f"{path} is damaged. Restore it: git checkout HEAD -- {path}") from None
    raise UserError(f"{path} comes from a later bakeoff. Run `pip install -r requirements.txt`.")


def project_id() -> str | None:
    """Without a manifest, the first commit and the folder stand in, if this clone has them."""
    if manifest := load_manifest():
        return manifest.project
    roots = None if git.is_shallow() else git.ask("rev-list", "--max-parents=0", "HEAD")
    return roots and f"{FROM_GIT}{roots.split()[-1]}/{git.prefix()}"
