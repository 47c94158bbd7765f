"""How every stage and command runs: offline, quiet, quick to start and to end."""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pkgutil import iter_modules
from typing import NoReturn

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


def note(message: str) -> None:
    """Tell the user something. Standard output is kept for results."""
    print(message, file=sys.stderr)


@contextmanager
def without_modules(*names: str) -> Iterator[None]:
    """Make modules look uninstalled, so that a library skips optional imports of them."""
    # Of a package that is loaded in part, such as SciPy after `scipy.special`, hide the rest.
    folders = {name: getattr(sys.modules.get(name), "__path__", []) for name in names}
    parts = [
        its.name for name in names for its in iter_modules(folders[name], f"{name}.") if its.ispkg
    ]
    hidden = [name for name in (*names, *parts) if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


def run(job: Callable[[], object]) -> NoReturn:
    """Run a job as the whole of this process. A user's mistake ends it without a traceback."""
    go_offline()
    # Imports create millions of objects that never die; collecting among them costs a second.
    gc.set_threshold(1_000_000, 50, 100)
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
        status = 1
    sys.stderr.flush()
    # Tearing down TensorFlow or MLflow costs another second, and jobs close their own files.
    os._exit(status)
