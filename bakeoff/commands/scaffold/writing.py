"""Writing a project, all or nothing, and putting it under git and DVC."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bakeoff.config import layout
from bakeoff.config.errors import UserError, listed
from bakeoff.config.process import note

Files = dict[Path, bytes | Path]  # By path in the project: the content, or a file to copy.
# DVC deletes a stage's outputs before it runs the stage, whoever made them.
STAGE_OUTPUTS = (
    layout.VALIDATED,
    layout.SPLIT,
    layout.NORMALIZED,
    layout.MODELS,
    layout.REPORT.parent,
)


def data_folder(root: Path) -> Path:
    """`data/raw`, unless the user already keeps something there."""
    return Path("data/bakeoff" if os.path.lexists(root / "data/raw") else "data/raw")


def refuse_clashes(root: Path, paths: Iterable[Path]) -> None:
    if root.exists() and not root.is_dir():
        raise UserError(f"{root} is a file. Name a folder for the project.")
    if clashes := [str(path) for path in paths if os.path.lexists(root / path)]:
        raise UserError(
            f"{root} already has {listed(clashes, 4)}, and init never overwrites a file. "
            "Name a new folder, or move them away."
        )


@contextmanager
def new_project(root: Path, files: Files, data: Path) -> Iterator[None]:
    """Write the files, run the block, then add `data` to DVC. A failure removes what was made."""
    pointer = data.with_suffix(".dvc")
    claimed = [data, pointer, Path(".dvc"), *(path for path in files if data not in path.parents)]
    refuse_clashes(root, [*claimed, *STAGE_OUTPUTS])
    if not shutil.which("git"):
        raise UserError("DVC needs git, which is not installed.")
    made = {_first_missing(root.absolute() / path) for path in [*claimed, Path(".git")]}
    is_new_repository = not (root / ".git").exists()
    try:
        _write(root, files)
        with (root / ".gitignore").open("a") as ignored:
            ignored.write(f"\n# The raw data; {pointer.as_posix()} stands for it.\n")
            ignored.write(f"/{data.as_posix()}/\n")
        yield
        if is_new_repository:
            _run(root, "git", "init", "--quiet", "--initial-branch=main")
        _run(root, sys.executable, "-m", "dvc", "add", str(data))
    except BaseException:
        for path in filter(None, made):
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            elif os.path.lexists(path):
                path.unlink()
        raise
    if is_new_repository:
        _commit(root, [path.as_posix() for path in claimed if path != data])


def _first_missing(path: Path) -> Path | None:
    return next((step for step in [*path.parents[::-1], path] if not os.path.lexists(step)), None)


def _write(root: Path, files: Files) -> None:
    for folder in {path.parent for path in files}:
        (root / folder).mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        with (root / path).open("xb") as file:
            if isinstance(content, bytes):
                file.write(content)
            else:
                with content.open("rb") as original:
                    shutil.copyfileobj(original, file)


def _commit(root: Path, paths: list[str]) -> None:
    """`dvc exp` needs a first commit. The user's own files in the folder stay out of it."""
    try:
        _run(root, "git", "var", "GIT_AUTHOR_IDENT")
        identity = []
    except UserError:
        identity = ["-c", "user.name=bakeoff init", "-c", "user.email=init@bakeoff.invalid"]
    try:
        _run(root, "git", "add", "--", *paths)
        _run(root, "git", *identity, "commit", "--quiet", "--message=Start a bakeoff project")
    except UserError as error:
        note(f"The project is ready, but not committed. {error}")


def _run(root: Path, *command: str) -> None:
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    if done.returncode:
        raise UserError(f"`{' '.join(command)}` failed:\n{done.stderr.strip()}")
