"""`bakeoff ui`."""

import os
import socket
import sys
import time
import webbrowser

from bakeoff.config import process
from bakeoff.config.errors import UserError
from bakeoff.params import load_params
from bakeoff.tracking.store import open_store
from bakeoff.tracking.views import PICTURES, RESULTS, page_of

LOOPBACK = "127.0.0.1"


def open_ui(port: int, no_browser: bool, pictures: bool) -> None:
    params = load_params()
    with open_store(params.name) as store:
        location, page = store.location, page_of(store, PICTURES if pictures else RESULTS)
    if location.artifacts is None:  # A server has its own UI.
        show(location.shown.rstrip("/") + page, no_browser)
        return
    if not 0 < port < 2**16 or is_listening(port):
        raise UserError(f"Port {port} is not free. Choose another with --port.")
    process.note("Starting MLflow. Stop it with Ctrl-C.")
    if os.fork() == 0:  # Waits for the server that this process is about to become.
        server = os.getppid()
        while os.getppid() == server and not is_listening(port):
            time.sleep(0.2)
        if os.getppid() == server:
            show(f"http://{LOOPBACK}:{port}{page}", no_browser)
        return
    settings = {
        "MLFLOW_BACKEND_STORE_URI": location.uri,  # Arguments are visible to other users.
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_LOGGING_LEVEL": "WARNING",
        "PYTHONWARNINGS": "ignore",
    }
    command = [sys.executable, "-m", "mlflow", "server", "--host", LOOPBACK, "--port", str(port)]
    command += ["--workers", "1", "--uvicorn-opts", "--log-level warning"]
    os.execve(sys.executable, command, os.environ | settings)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def show(address: str, no_browser: bool) -> None:
    print(address, flush=True)
    if not no_browser:
        webbrowser.open(address)
