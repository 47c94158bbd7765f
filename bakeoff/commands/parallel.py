"""What `tune` and `repro` share: how many processes to use, and DVC as a child process."""

import argparse
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from bakeoff.config.errors import UserError
from bakeoff.tracking.freshness import DVC

SECONDS_TO_WIND_UP = 5
DATA_STAGE = "normalize"  # The last one before training.


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1; received {text!r}")
    return int(text)


def default_processes(threads: int) -> int:
    """Imports, tracing and compiling use one core, so a few pay whatever `threads` is."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return max(min(cores, 4), cores // threads)


def treat_signals_as_ctrl_c() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # Leaves `nohup` its say.
            signal.signal(number, signal.default_int_handler)


@contextmanager
def dvc_process(*words: str, **streams: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """DVC, in a process group that does not outlive the block."""
    # Stages call `python`, which has to be this one even if its environment is not activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    child = subprocess.Popen(
        [*DVC, "--wait-for-lock", *words],
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        start_new_session=True,
        **streams,
    )
    try:
        yield child
    finally:
        try:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGINT)  # Lets DVC release its locks.
                with suppress(subprocess.TimeoutExpired):
                    child.wait(SECONDS_TO_WIND_UP)
        finally:
            if child.returncode != 0:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(child.pid, signal.SIGKILL)
                child.wait()


def dvc(*words: str, stdout: Any = None) -> bytes:
    with dvc_process(*words, stdout=stdout) as child:
        output = child.communicate()[0]
    if child.returncode:
        raise UserError(f"`dvc {' '.join(words)}` failed. Its message is above.")
    return output
