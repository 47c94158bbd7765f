"""The warm worker, from the side of a stage's script: finding it, starting it, waiting for it.

A worker imports libraries while earlier stages run, then forks for each stage, so no stage can
affect another. The fork gets the script's own standard streams. See docs/architecture.md.
"""

import ast
import hashlib
import json
import os
import re
import signal
import socket
import struct
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import psutil

SWITCH_VARIABLE = "BAKEOFF_WORKER"
OWNER_VARIABLE = "BAKEOFF_RUN"  # The id of a process that starts several DVC runs, then ends.
ORDER = ("preflight", "validate", "split", "normalize", "train", "evaluate", "compare", "track")
# The stages of each worker. With two, one imports while the other's stage runs: TensorFlow during
# `validate`, and MLflow during `train`.
WORKERS = (("train", "evaluate", "compare"), ("validate", "split", "normalize", "track"))
PER_STAGE_VARIABLES = ("DVC_STAGE", "_")
PLAIN_SCRIPT = re.compile(
    r"(import sys\n)?from bakeoff.pipeline import stages\nif __name__ == '__main__':\n"
    r"    stages.run\(stages.\w+(, sys.argv\[1\])?\)"
)


def call(stage: Callable[..., None], arguments: Sequence[str]) -> None:
    """Have a worker run the stage and end this process as the stage ends; or else run it here."""
    name, owner = stage.__name__, _owner()
    if name == "preflight":  # Its cache keys tell the workers what to load.
        stage(*arguments)
    serving = None
    for stages in WORKERS:
        if owner and ORDER.index(name) <= ORDER.index(stages[-1]):
            with suppress(OSError):
                connection = _connect(owner, stages)
                request = [name, arguments, {key: os.getenv(key) for key in PER_STAGE_VARIABLES}]
                socket.send_fds(
                    connection, [json.dumps(request).encode()], [0, 1, 2] * (name in stages)
                )
                serving = connection if name in stages else serving
    if serving and (fork := receive(serving)):
        _follow(serving, fork)
    if name != "preflight":
        stage(*arguments)


def _owner() -> psutil.Process | None:
    """The DVC run that a worker would serve. None if this stage must run alone."""
    if (
        sys.platform != "linux"  # Elsewhere, system libraries do not survive a fork.
        or os.environ.get(SWITCH_VARIABLE) == "off"
        or "DVC_STAGE" not in os.environ
        or sys.orig_argv[1:] != sys.argv  # Python was given options, or runs a debugger.
        or not _is_plain(Path(sys.argv[0]))
    ):
        return None
    with suppress(psutil.Error):
        parents = psutil.Process().parents()
        sharing = (parent for parent in parents if str(parent.pid) == os.getenv(OWNER_VARIABLE))
        runs = (
            parent for parent in parents if "dvc" in [Path(w).name for w in parent.cmdline()[:3]]
        )
        return next(sharing, None) or next(runs, None)
    return None


def _is_plain(script: Path) -> bool:
    """Whether it only calls its stage. Lines that the user added would not reach the worker."""
    module = ast.parse(script.read_bytes())
    statements = module.body[bool(ast.get_docstring(module)) :]
    return bool(PLAIN_SCRIPT.fullmatch("\n".join(map(ast.unparse, statements))))


def address(owner: psutil.Process, stages: Sequence[str]) -> str:
    """An abstract Unix socket, which leaves no file. Only processes that are alike share one."""
    environment = {
        key: os.environ[key] for key in sorted(os.environ) if key not in PER_STAGE_VARIABLES
    }
    place = [str(Path.cwd()), Path("/proc/self/ns/mnt").stat().st_ino, sys.executable, sys.path]
    limits = [os.nice(0), sorted(os.sched_getaffinity(0)), Path("/proc/self/limits").read_text()]
    traits = repr([owner.create_time(), stages, environment, place, limits])
    return f"\0bakeoff-{os.getuid()}-{owner.pid}-{hashlib.sha256(traits.encode()).hexdigest()[:32]}"


def _connect(owner: psutil.Process, stages: Sequence[str]) -> socket.socket:
    """Whoever binds the address first becomes the parent of the worker."""
    name = address(owner, stages)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener, suppress(OSError):
        listener.bind(name)
        if threading.active_count() == 1:
            listener.listen()
            sys.stdout.flush()
            if os.fork() == 0:
                _become_worker(listener, owner, stages)
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    connection.connect(name)
    if not is_own_user(connection):
        raise PermissionError(name)
    return connection


def _become_worker(
    listener: socket.socket, owner: psutil.Process, stages: Sequence[str]
) -> NoReturn:
    try:
        from bakeoff.pipeline.fork_server import ForkServer

        ForkServer(listener, owner, stages).serve()
    finally:  # Without a worker, stages run alone and report any error themselves.
        os._exit(0)


def is_own_user(connection: socket.socket) -> bool:
    credentials = connection.getsockopt(
        socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII")
    )
    return bool(struct.unpack("iII", credentials)[1] == os.getuid())


def receive(connection: socket.socket) -> int | None:
    """The worker sends two numbers: its fork's id, then the exit status. None if it has gone."""
    with suppress(OSError, ValueError):
        return int(connection.recv(32))
    return None


def _follow(connection: socket.socket, fork: int) -> NoReturn:
    """The fork dies when this connection closes, and so with this process, whatever ends it."""

    def pass_on(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with suppress(ProcessLookupError):
            os.kill(fork, signal.SIGINT)

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, pass_on)
    status = receive(connection)
    if status is None or status < 0:  # A signal ended it, as when memory runs out.
        number = -(status or -signal.SIGKILL)
        with suppress(OSError):
            signal.signal(number, signal.SIG_DFL)
        os.kill(os.getpid(), number)
    os._exit(status or 0)
