"""How every stage and command runs: offline, quiet, and quick to end."""

import gc
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from bakeoff.config.errors import UserError
from bakeoff.config.interpreter import require_supported_python

QUIET_AND_OFFLINE = {
    "DO_NOT_TRACK": "true",
    "DVC_NO_ANALYTICS": "true",
    "GX_ANALYTICS_ENABLED": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    # Threads that spin while they wait make boosting many times slower on a busy machine.
    "OMP_WAIT_POLICY": "PASSIVE",
    "ORT_DISABLE_TELEMETRY": "1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
}


def go_offline() -> None:
    """Turn off each tool's telemetry, here and in child processes. Call before importing them."""
    for name, value in QUIET_AND_OFFLINE.items():
        os.environ.setdefault(name, value)


def prepare_progress_bars() -> None:
    """tqdm's own lock is a semaphore, of which Python warns when `run` skips the teardown."""
    from threading import RLock

    from tqdm import tqdm

    tqdm.set_lock(RLock())


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def note(message: str) -> None:
    """Tell the user something. Standard output is kept for results."""
    print(message, file=sys.stderr)


def run_program(folder: Path, *command: str) -> None:
    """Quietly, unless it fails."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise UserError(f"`{' '.join(command)}` failed:\n{done.stderr.strip()}")


def treat_signals_as_ctrl_c() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # Respects `nohup`.
            signal.signal(number, signal.default_int_handler)


def run(job: Callable[[], object]) -> NoReturn:
    """Run a job as the whole of this process."""
    set_up()
    # Tearing down TensorFlow or MLflow costs a second, and jobs close their own files.
    os._exit(exit_status_of(job))


def set_up() -> None:
    require_supported_python()
    go_offline()
    # Imports create millions of objects that never die; collecting among them costs a second.
    gc.set_threshold(1_000_000, 50, 100)


def exit_status_of(job: Callable[[], object]) -> int:
    """A user's mistake is reported without a traceback."""
    status = 0
    try:
        job()
        sys.stdout.flush()
    except BrokenPipeError:
        status = 141
    except KeyboardInterrupt:
        status = 130
    except Exception as error:
        if not (getattr(error, "is_user_mistake", False) or isinstance(error, OSError)):
            raise
        note(f"error: {error}")
        status = getattr(error, "exit_status", 1)
    sys.stderr.flush()
    return status
