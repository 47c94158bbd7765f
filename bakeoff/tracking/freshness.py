"""Whether the results on disk still follow from the params, data and code."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bakeoff.config import layout
from bakeoff.config.errors import UserError, listed
from bakeoff.config.params import Params

DVC = (sys.executable, "-m", "dvc")
DVC_FILE_LOCKS = Path(".dvc/tmp/rwlock")
STAGES = ("validate", "split", "normalize", "train", "evaluate", "compare")


@contextmanager
def refusing_stale_results(params: Params) -> Iterator[None]:
    """Raise at the end of the block if results are stale. DVC looks while the block runs."""
    if not layout.LEADERBOARD.is_file():
        raise UserError("There are no results to judge. Run `dvc repro` first.")
    with _start_status() as status:
        yield
        from bakeoff.data.digests import stale_digests

        stale = [name.removesuffix(".json") for name in stale_digests(params)]
        output, errors = status.communicate()
    if "Unable to read RWLock-file" in errors:  # DVC rewrites it in place, so a kill can tear it.
        DVC_FILE_LOCKS.unlink(missing_ok=True)
        status = _start_status()
        output, errors = status.communicate()
    if status.returncode:
        raise UserError(f"`dvc status` cannot tell whether the results are current:\n{errors}")
    stale += json.loads(output[output.index("{") :])
    if stale:
        stages = dict.fromkeys(name.replace("/", "@") for name in stale)
        raise UserError(
            f"The results of {listed(stages)} are out of date with the params, data or code. "
            "Run `dvc repro` first."
        )


def _start_status() -> subprocess.Popen[str]:
    command = [*DVC, "--wait-for-lock", "status", "--json", *STAGES]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
