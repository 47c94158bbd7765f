"""Real servers on loopback, which tests start and stop."""

import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import pytest
import requests

from tests.projects import REPOSITORY


def required(program, *folders):
    """A system program. Users may lack it; CI may not."""
    path = shutil.which(program, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return Path(path).resolve()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(command, port, page, folder, env=None):
    """Run a command until the block ends. Gives its address once `page` answers."""
    address, log = f"http://127.0.0.1:{port}", folder / f"server-{port}.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            [str(word) for word in command],
            cwd=folder,
            env=os.environ | (env or {}),
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        for _ in range(1200):
            assert server.poll() is None, log.read_text()
            try:
                if requests.get(address + page, timeout=60).ok:
                    break
            except requests.ConnectionError:
                time.sleep(0.2)
        yield address
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@contextmanager
def postgresql():
    programs = required("initdb", *Path("/usr/lib/postgresql").glob("*/bin")).parent
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def call(program, *words):
            command = [programs / program, "-D", "data", *words]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        port = free_port()
        call("initdb", "-U", "mlflow", "-A", "trust", "-E", "UTF8", "--no-sync", "--no-locale")
        options = f"-h 127.0.0.1 -p {port} -k {folder} -F"
        call("pg_ctl", "-w", "-l", "log", "-o", options, "start")
        try:
            yield f"postgresql+psycopg2://mlflow@127.0.0.1:{port}/postgres", programs
        finally:
            call("pg_ctl", "-m", "immediate", "stop")


def mlflow_server(database, folder):
    """The command in docs/ci.md, on loopback, and as strict about sources as MLflow advises."""
    manual = (REPOSITORY / "docs/ci.md").read_text().replace("\\\n", "")
    words = shlex.split(re.search(r"(?m)^mlflow server (.*)", manual)[1])
    options = dict(zip(words[::2], words[1::2], strict=True))
    port = free_port()
    options |= {"--host": "127.0.0.1", "--port": port, "--workers": 1}
    options |= {"--backend-store-uri": database, "--artifacts-destination": folder / "artifacts"}
    options["--allowed-hosts"] += f",127.0.0.1:{port}"
    command = [sys.executable, "-m", "mlflow", "server", *chain(*options.items())]
    env = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    env["MLFLOW_CREATE_MODEL_VERSION_SOURCE_VALIDATION_REGEX"] = "^mlflow-artifacts:/"
    return serving(command, port, "/health", folder, env)
