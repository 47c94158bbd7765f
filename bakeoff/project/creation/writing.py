"""Writing a project, all or nothing, and putting it under git and DVC.

Each file is written in a staging folder and listed in a journal before it is moved into place,
so that an interrupted `init` can take back its own files, and only those.
"""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from bakeoff.config import layout
from bakeoff.config.errors import UserError, listed
from bakeoff.config.files import json_bytes, read_json, replace_file
from bakeoff.config.process import note, run_program
from bakeoff.workspace import dvc, git
from bakeoff.workspace.pointers import Seen, seen_bytes

# DVC deletes a stage's outputs before it runs the stage, whoever made them.
STAGE_OUTPUTS = (
    layout.VALIDATED,
    layout.SPLIT,
    layout.NORMALIZED,
    layout.MODELS,
    layout.REPORT.parent,
)
Files = dict[Path, bytes | Path]  # By path in the project: the content, or a file to copy.
STAGING = Path(".bakeoff-init")
JOURNAL = STAGING / "journal.json"
FIRST_COMMIT = "Start a bakeoff project"


def data_folder(root: Path) -> Path:
    """`data/raw`, unless the user already keeps something there."""
    return Path("data/bakeoff" if os.path.lexists(root / "data/raw") else "data/raw")


def place_in_repository(root: Path) -> str | None:
    """The project's folder within the git repository that it joins. None if it needs its own."""
    root = root.resolve()
    nearest = next(folder for folder in (root, *root.parents) if folder.is_dir())
    if (top := git.ask("rev-parse", "--show-toplevel", folder=nearest)) is None:
        return None
    if Path(top, "bakeoff/py.typed").is_file():  # A clone of bakeoff is no place for their history.
        return None
    # DVC cannot work where git ignores its files, as under a repository of dot files.
    check = ["git", "check-ignore", "--quiet", str(root / layout.PIPELINE)]
    if root != Path(top) and subprocess.run(check, cwd=top).returncode == 0:
        return None
    return "".join(f"{part}/" for part in root.relative_to(top).parts)


def refuse_clashes(root: Path, paths: Iterable[Path]) -> None:
    if root.exists() and not root.is_dir():
        raise UserError(f"{root} is a file. Name a folder for the project.")
    real = root.resolve()
    if clashes := [str(path) for path in paths if os.path.lexists(os.path.normpath(real / path))]:
        raise UserError(
            f"{root} already has {listed(clashes, 4)}, and init never overwrites a file. "
            "Name a new folder, or move them away."
        )


@contextmanager
def new_project(root: Path, files: Files, data: Path, later: Iterable[Path] = ()) -> Iterator[None]:
    """Write the files, run the block, which writes those of `later`, then add `data` to DVC."""
    pointer = data.with_suffix(".dvc")
    committed = [pointer, Path(".dvc"), *later, *(p for p in files if data not in p.parents)]
    refuse_clashes(root, [data, layout.LOCK, *committed, *STAGE_OUTPUTS])
    if not shutil.which("git"):
        raise UserError("DVC needs git, which is not installed.")
    is_new_repository = place_in_repository(root) is None
    refuse_clashes(root, [Path(".git")] * is_new_repository)
    ignored = files[Path(".gitignore")]
    assert isinstance(ignored, bytes)
    if not is_new_repository:
        ignored += b"\n# DVC needs these in git, whatever the repository ignores.\n"
        ignored += f"!/{data.parent}/\n!/{layout.LOCK}\n!/{layout.MANIFEST}\n".encode()
    ignored += f"\n# The raw data; {pointer} stands for it.\n/{data}/\n".encode()
    names = sorted(path.relative_to(data).as_posix() for path in files if data in path.parents)
    extra = {Path(".gitignore"): ignored, layout.SEEN_DATA: seen_bytes({str(data): Seen(names)})}
    delegated = [pointer, Path(".dvc"), *later, *[Path(".git")] * is_new_repository]
    with staged(root, files | extra, delegated):
        yield
        if is_new_repository:
            run_program(root, "git", "init", "--quiet", "--initial-branch=main")
        dvc.add(root, data)
        if is_new_repository:
            _commit(root, [path.as_posix() for path in committed])
    if not is_new_repository:
        outside = [os.path.normpath(root / path) for path in files if ".." in path.parts]
        workflow = "".join(f", and its workflow {path}" for path in outside)
        note(f"{root} has joined the git repository that it lies in. Commit it{workflow}.")


def _commit(root: Path, paths: list[str]) -> None:
    """`dvc exp` needs a first commit. The user's own files in the folder stay out of it."""
    try:
        run_program(root, "git", "var", "GIT_AUTHOR_IDENT")
        identity = []
    except UserError:
        identity = ["-c", "user.name=bakeoff init", "-c", "user.email=init@bakeoff.invalid"]
    try:
        run_program(root, "git", "add", "--", *paths)
        run_program(root, "git", *identity, "commit", "--quiet", f"--message={FIRST_COMMIT}")
    except UserError as error:
        note(f"The project is ready, but not committed. {error}")


@dataclass(frozen=True)
class Journal:
    """Paths are relative to the project's root."""

    files: dict[str, list[int]]  # Each one's size and time of change, which an edit would alter.
    originals: list[str]  # The files that were copied, by absolute path.
    folders: list[str]  # Those that did not exist, the innermost first.
    delegated: list[str]  # What git, DVC or the caller will make afterwards.


@contextmanager
def staged(root: Path, files: Files, delegated: list[Path]) -> Iterator[None]:
    """Put the files in place, and take them back if the block fails."""
    root = root.resolve()
    places = {Path(os.path.normpath(root / folder)) for folder in {path.parent for path in files}}
    folders = {folder for place in places for folder in (place, *place.parents)}
    new = sorted((folder for folder in folders if not os.path.lexists(folder)), reverse=True)
    journal = Journal(
        {},
        [str(file.absolute()) for file in files.values() if isinstance(file, Path)],
        [os.path.relpath(folder, root) for folder in new],
        [str(path) for path in delegated],
    )
    (root / STAGING).mkdir(parents=True, exist_ok=True)
    with _sole_writer(root):
        try:
            drafts = {path: root / STAGING / str(index) for index, path in enumerate(files)}
            for path, draft in drafts.items():
                content = files[path]
                if isinstance(content, bytes):
                    draft.write_bytes(content)
                else:
                    shutil.copyfile(content, draft)
                journal.files[str(path)] = _stamp(draft)
            replace_file(root / JOURNAL, json_bytes(asdict(journal), compact=True))
            for place in places:
                place.mkdir(parents=True, exist_ok=True)
            for path, draft in drafts.items():
                if os.path.lexists(root / path):
                    raise UserError(f"{root / path} appeared while init ran, so nothing was made.")
                draft.rename(root / path)
            yield
        except BaseException:
            _take_back(root, journal)
            raise
        shutil.rmtree(root / STAGING)


def clear_interrupted_init(root: Path) -> None:
    """Remove what a killed `init` left, unless someone has since used it as a project."""
    if not (root / STAGING).is_dir():
        return
    with _sole_writer(root):
        journal = Journal(**read_json(root / JOURNAL)) if (root / JOURNAL).is_file() else None
        if journal and _is_unused(root, journal):
            _take_back(root.resolve(), journal)
        shutil.rmtree(root / STAGING, ignore_errors=True)


@contextmanager
def _sole_writer(root: Path) -> Iterator[None]:
    try:
        lock = FileLock(root / STAGING / "lock").acquire(blocking=False)
    except Timeout:
        raise UserError(f"Another `bakeoff init` is writing {root}. Wait for it to end.") from None
    with lock:
        yield


def _stamp(path: Path) -> list[int]:
    """Empty for a file that is not there."""
    try:
        status = path.lstat()
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns]


def _is_unused(root: Path, journal: Journal) -> bool:
    edited = any(_stamp(root / name) not in ([], stamp) for name, stamp in journal.files.items())
    commits, remotes = (
        git.ask("--git-dir=.git", *words, folder=root) or ""
        for words in (("log", "--all", "-2", "--format=%s"), ("remote",))
    )
    committed = ".git" in journal.delegated and (commits not in ("", FIRST_COMMIT) or remotes)
    sole_copies = not all(map(os.path.exists, journal.originals))
    return not (edited or committed or sole_copies or (root / layout.LOCK).exists())


def _take_back(root: Path, journal: Journal) -> None:
    # Until the journal is on disk, nothing has left the staging folder.
    if (root / JOURNAL).is_file():
        for name, stamp in journal.files.items():
            if _stamp(root / name) == stamp:
                (root / name).unlink()
        for path in (root / name for name in journal.delegated):
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)
    shutil.rmtree(root / STAGING, ignore_errors=True)
    for name in journal.folders:
        with suppress(OSError):  # It stays if anyone else has put something there.
            Path(os.path.normpath(root / name)).rmdir()
