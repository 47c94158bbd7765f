"""How every stage and command runs: offline, quiet, and quick to end."""

import gc
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from bakeoff.config.errors import UserError
from bakeoff.config.interpreter import require_supported_python

QUIET_AND_OFFLINE = {
    "DO_NOT_TRACK": "true",
    "DVC_NO_ANALYTICS": "true",
    "GX_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    # Threads that spin while they wait make boosting many times slower on a busy machine.
    "OMP_WAIT_POLICY": "PASSIVE",
    "ORT_DISABLE_TELEMETRY": "1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
}
_writing = threading.RLock()
_status = ""  # What stands on the terminal's last line, to be written over.


def go_offline() -> None:
    """Turn off each tool's telemetry, here and in child processes. Call before importing them."""
    for name, value in QUIET_AND_OFFLINE.items():
        os.environ.setdefault(name, value)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def note(message: str) -> None:
    """Tell the user something. Standard output is kept for results."""
    with _writing:
        show_status("")
        sys.stderr.write(f"{message}\n")


def show_status(text: str) -> None:
    """Write over the terminal's last line. The next status or note takes its place."""
    global _status
    with _writing:
        if text != _status:
            room = terminal_width() - 1  # A line that wraps cannot be written over.
            sys.stderr.write(f"\r{' ' * min(len(_status), room)}\r{text[:room]}")
            sys.stderr.flush()
            _status = text


def terminal_width() -> int:
    """A terminal that a program opened, as `script` or a CI job does, may give its size as 0."""
    try:
        return os.get_terminal_size(sys.stderr.fileno()).columns or 80
    except OSError:
        return 80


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
