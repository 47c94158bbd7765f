"""The one DVC client: running its commands, and reading its cache and its view of the workspace."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import read_json

RWLOCK = Path(".dvc/tmp/rwlock")
LONGEST_SMALL_LISTING = 8192  # Bytes: about 100 files.
SECONDS_TO_WIND_UP = 5


class DvcError(UserError):
    """A DVC command failed."""


@contextmanager
def running(
    *words: str, env: Mapping[str, str] | None = None, **streams: Any
) -> Iterator["subprocess.Popen[bytes]"]:
    """DVC as a child process in the project's root. It and its stages end with the block."""
    import psutil

    _remove_if_torn(RWLOCK, _is_no_json, guard=f"{RWLOCK}.lock")
    _remove_if_torn(layout.LOCK, _is_empty, guard=".dvc/tmp/lock")  # The run cache restores it.
    # Stages call `python`, which has to be this one even if its environment is not activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    command = [sys.executable, "-m", "dvc", "--wait-for-lock", *words]
    environment = {**os.environ, **(env or {}), "PATH": path}
    with psutil.Popen(command, env=environment, **streams) as child:
        try:
            yield child
        finally:
            if child.poll() is None:
                _stop([child, *child.children(recursive=True)])


def run(*words: str, **options: Any) -> None:
    with running(*words, **options) as child:
        if child.wait():
            raise DvcError(f"`dvc {' '.join(words)}` failed. Its message is above.")


def ask(*words: str) -> str:
    """The output of a command; empty if it fails, as `dvc config` does for a key that is unset."""
    with running(*words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        output = os.fsdecode(child.communicate()[0]).strip()
    return "" if child.returncode else output


@contextmanager
def asking_status(*stages: str) -> Iterator[Callable[[], list[str]]]:
    """DVC looks while the block runs. The function waits for it, and gives the stale stages."""

    def stale() -> list[str]:
        output, errors = map(os.fsdecode, child.communicate())
        if child.returncode:
            raise DvcError(f"`dvc status` cannot tell whether the results are current:\n{errors}")
        return list(json.loads(output[output.index("{") :]))

    with running(
        "status", "--json", *stages, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        yield stale


def add(root: Path, data: Path) -> None:
    """In this process: a child would outlive a killed `init`, and write on."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with chdir(root), Repo() as repository:
            repository.scm_context.quiet = True  # Or it advises a `git add`.
            repository.add(str(data))
    except DvcException as error:
        raise DvcError(f"`dvc add {data}` failed: {error}") from None


def _stop(family: list[Any]) -> None:
    """As Ctrl-C would, so that DVC releases its locks; then by force."""
    import psutil

    try:
        with suppress(psutil.TimeoutExpired):  # A terminal's Ctrl-C has reached them already.
            family[0].wait(0.5)
        for process in family:
            with suppress(psutil.Error):
                process.send_signal(signal.SIGINT)
        with suppress(psutil.TimeoutExpired):
            family[0].wait(SECONDS_TO_WIND_UP)
    finally:
        for process in family:
            with suppress(psutil.Error):
                process.kill()


def tracked_files(folder: Path) -> list[str]:
    """The files that DVC's hash of a folder covers: those that no .dvcignore leaves out."""
    from dvc.fs import localfs
    from dvc.ignore import DvcIgnoreFilter

    top = str(folder.absolute())
    found = DvcIgnoreFilter(localfs, str(Path.cwd())).find(localfs, top)
    return sorted(path[len(top) + 1 :] for path in found)


def has_checked_out(folder: Path) -> bool:
    """Whether DVC ever finished adding or checking out this folder. No command tells."""
    from dvc.repo import Repo

    with Repo() as repository:
        return str(folder) in repository.state.links


def _remove_if_torn(path: Path, is_torn: Callable[[Path], bool], guard: str) -> None:
    """DVC rewrites these files in place, and never starts again if a kill has torn one."""
    if is_torn(path):
        from dvc.lock import make_lock

        Path(guard).parent.mkdir(parents=True, exist_ok=True)
        with make_lock(guard, tmp_dir=Path(guard).parent, wait=True):  # A live writer holds this.
            if is_torn(path):
                path.unlink()


def _is_empty(path: Path) -> bool:
    return path.is_file() and path.stat().st_size == 0


def _is_no_json(path: Path) -> bool:
    try:
        read_json(path)
    except FileNotFoundError:
        return False
    except ValueError:
        return True
    return False


@dataclass(frozen=True)
class Cache:
    """Files by their MD5. A folder's hash ends in `.dir`, and names a listing of its files."""

    folder: Path

    def path(self, md5: str) -> Path:
        return self.folder / "files/md5" / md5[:2] / md5[2:]

    def listing(self, md5: str) -> dict[str, str] | None:
        """The MD5 of each file in a folder, by its name."""
        return self._read(path) if (path := self.path(md5)).is_file() else None

    def small_listings(self) -> Iterator[dict[str, str]]:
        for path in self.folder.glob("files/md5/*/*.dir"):
            if path.stat().st_size <= LONGEST_SMALL_LISTING:
                yield self._read(path)

    def _read(self, path: Path) -> dict[str, str]:
        try:
            return {entry["relpath"]: entry["md5"] for entry in read_json(path)}
        except json.JSONDecodeError:
            raise UserError(f"{path} in DVC's cache is damaged. Delete it.") from None


def find_cache(containing: str | None = None) -> Cache:
    """DVC takes half a second to name its cache, so the usual one serves if it has this hash."""
    usual = Cache(Path(".dvc/cache").absolute())
    if containing and usual.path(containing).is_file():
        return usual
    return Cache(Path(ask("cache", "dir") or usual.folder))
