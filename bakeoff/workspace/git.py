"""Questions to git. It imports nothing from bakeoff, since the build runs it too."""

import os
import shutil
import subprocess
from pathlib import Path


def ask(*words: str, folder: Path = Path()) -> str | None:
    """Git's output. None if it fails, as outside a repository, or is not installed."""
    if not shutil.which("git"):
        return None
    command = ["git", "--no-optional-locks", "--literal-pathspecs", *words]
    done = subprocess.run(command, cwd=folder, capture_output=True)
    return None if done.returncode else os.fsdecode(done.stdout).rstrip("\n")


def describe(folder: Path) -> str | None:
    """The commit of a checkout, followed by `-dirty` if tracked files were edited since."""
    return ask("describe", "--always", "--dirty", "--abbrev=40", "--exclude=*", folder=folder)


def head() -> str | None:
    """None before the first commit. A queued DVC experiment names the commit it started from."""
    return os.environ.get("DVC_EXP_BASELINE_REV") or ask("rev-parse", "--verify", "HEAD")


def author_of(commit: str | None) -> str | None:
    """None if this repository lacks the commit."""
    return commit and ask("log", "-1", "--format=%aN", "--end-of-options", commit, "--")


def prefix(folder: Path = Path()) -> str:
    """Where a folder lies in its repository, such as `projects/churn/`. Empty at the top."""
    return ask("rev-parse", "--show-prefix", folder=folder) or ""


def is_shallow() -> bool:
    return ask("rev-parse", "--is-shallow-repository") == "true"
