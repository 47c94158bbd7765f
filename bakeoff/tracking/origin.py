"""The git commit that a run or decision came from."""

import os
import shutil
import subprocess


def git_commit() -> str | None:
    """None before the first commit. A queued DVC experiment names the commit it started from."""
    if baseline := os.environ.get("DVC_EXP_BASELINE_REV"):
        return baseline
    if not shutil.which("git"):
        return None
    done = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True)
    return done.stdout.strip() if done.returncode == 0 else None
