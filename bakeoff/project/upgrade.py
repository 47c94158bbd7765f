"""Bringing a project's generated files up to this release, with the user's edits kept."""

import subprocess
import tempfile
import uuid
from dataclasses import dataclass, field, replace
from pathlib import Path

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import replace_file
from bakeoff.project import pins
from bakeoff.project.template import generated_texts, manifest_of, template_root
from bakeoff.workspace import git, installation
from bakeoff.workspace.manifest import Manifest, load_manifest, project_id

FIRST_RELEASE = Path(__file__).with_name("manifest-0.1.0.json")  # That release wrote none.
LINE_LISTS = (".gitignore", ".dvcignore", ".gitattributes")  # Both sides' lines can stand.
PINNED = (layout.REQUIREMENTS, layout.CONSTRAINTS)


@dataclass
class Renewal:
    """What an upgrade will do."""

    before: str  # The release that the project had.
    files: dict[Path, bytes | None] = field(default_factory=dict)  # None removes one.
    changes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unmerged: list[Path] = field(default_factory=list)


def plan_renewal() -> Renewal:
    if template_root() == Path.cwd():
        raise UserError("This is bakeoff's own repository, which git updates.")
    if (old := load_manifest()) is None:
        old = load_manifest(FIRST_RELEASE)
        assert old
        old = replace(old, project=project_id() or uuid.uuid4().hex)
    if _numbers(old.bakeoff) > _numbers(installation.version()):
        raise UserError(
            f"This project's files come from bakeoff {old.bakeoff}, and {installation.version()} "
            f"is installed. Run `pip install -r {layout.REQUIREMENTS}`."
        )
    renewal, texts = Renewal(old.bakeoff), generated_texts(old.workflow, git.prefix())
    for name in sorted({*old.generated, *texts}):
        if (path := Path(name)) in PINNED:
            _renew_pins(renewal, path, _base(old, name) or "", texts[name])
        else:
            _renew(renewal, path, _base(old, name), texts.get(name))
    # Last, so that an upgrade that is cut short can simply be run again.
    manifest = manifest_of(old.project, old.workflow, texts).to_bytes()
    if manifest != _read(layout.MANIFEST):
        renewal.files[layout.MANIFEST] = manifest
    return renewal


def apply_renewal(renewal: Renewal) -> None:
    for path, content in renewal.files.items():
        if content is None:
            path.unlink()
        else:
            replace_file(path, content)


def beside(path: Path) -> Path:
    """Where this release's text goes when it cannot be merged with the user's."""
    return path.with_name(f"{path.name}.new")


def _renew(renewal: Renewal, path: Path, base_text: str | None, new_text: str | None) -> None:
    base, new = (None if text is None else text.encode() for text in (base_text, new_text))
    mine, waiting = _read(path), _read(beside(path))
    if new in (base, mine):
        renewal.unmerged += [path] if waiting is not None and waiting == new != mine else []
    elif mine == base:
        renewal.files[path] = new
        verb = "added" if base is None else "removed" if new is None else "renewed"
        renewal.changes.append(f"{verb} {path}")
    elif mine is None or new is None:
        why = "you deleted it" if mine is None else "you edited it, though it is no longer used"
        renewal.notes.append(f"{path} was left as it is: {why}.")
    elif waiting is None and base is not None and (merged := _merge(path, mine, base, new)):
        renewal.files[path] = merged
        renewal.changes.append(f"renewed {path}, with your edits")
    elif waiting in (None, base, new):
        renewal.files[beside(path)] = new
        renewal.unmerged.append(path)
    else:
        raise UserError(f"{beside(path)} is in the way. Merge it into {path}, and delete it.")


def _renew_pins(renewal: Renewal, path: Path, base: str, new: str) -> None:
    mine = _read(path)
    try:
        text = (mine or b"").decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8, so nothing was changed. Save it as such.") from None
    if mine is None:
        notes: list[str] = []
    elif path == layout.CONSTRAINTS:
        new, notes = pins.renewed_constraints(text, base, new)
    else:
        source, commit = installation.source(), installation.clean_commit()
        new, notes = pins.renewed_requirements(text, base, source, commit)
    renewal.notes += notes
    if new != text:
        renewal.files[path] = new.encode()
        before = set(text.splitlines())
        lines = [line for line in new.splitlines() if installation.library_name(line)]
        lines = [line for line in lines if line not in before]
        what = f"{len(lines)} pins" if len(lines) > 5 else ", ".join(lines)
        verb = "added" if mine is None else "renewed"
        renewal.changes.append(f"{verb} {path}{': ' * bool(what)}{what}")


def _merge(path: Path, mine: bytes, base: bytes, new: bytes) -> bytes | None:
    """None where the user and the release changed the same lines."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in (("mine", mine), ("base", base), ("new", new)):
            Path(scratch, name).write_bytes(content)
        union = ["--union"] * (path.name in LINE_LISTS)
        command = ["git", "merge-file", "--stdout", *union, "mine", "base", "new"]
        done = subprocess.run(command, cwd=scratch, capture_output=True)
    return None if done.returncode else done.stdout


def _base(manifest: Manifest, name: str) -> str | None:
    return "\n".join(manifest.generated[name]) if name in manifest.generated else None


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdecimal()]
