"""A real Dask scheduler and worker processes, on loopback only."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from tests.projects import REPOSITORY

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return found


def listening(pid):
    """The hosts on which a process and its descendants listen."""
    family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    sockets = [link for process in family for link in process.net_connections()]
    return {link.laddr.ip for link in sockets if link.status == psutil.CONN_LISTEN}


def have_ended(processes):
    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(has_ended, processes))


def die_once(state, mark):
    """A task whose first run takes its process down."""
    if not mark.exists():
        mark.touch()
        os._exit(1)
    return len(state.workload.dataset.rows)


@contextmanager
def started(folder, *command, **options):
    """A command in the background. It and its descendants end with the block."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(REPOSITORY)}  # For `die_once`.
    with psutil.Popen(command, cwd=folder, env=environment, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                for member in [*process.children(recursive=True), process]:
                    member.kill()


@dataclass
class Cluster:
    folder: Path  # Holds nothing of any project.
    cleanup: ExitStack
    address: str = ""
    processes: list = field(default_factory=list)

    def dask(self, *words):
        log = self.cleanup.enter_context((self.folder / f"{len(self.processes)}.log").open("w"))
        command = started(
            self.folder, "dask", *words, *LOOPBACK, stderr=subprocess.STDOUT, stdout=log
        )
        self.processes.append(self.cleanup.enter_context(command))
        return self.processes[-1]

    def add_worker(self, nanny=False):
        options = ["--nanny" if nanny else "--no-nanny", "--nthreads", "1"]
        return self.dask("worker", self.address, *options, "--local-directory", str(self.folder))


@contextmanager
def cluster_in(folder):
    folder.mkdir(exist_ok=True)
    with ExitStack() as cleanup:
        cluster, card = Cluster(folder, cleanup), folder / "scheduler.json"
        cluster.dask("scheduler", "--port", "0", "--scheduler-file", str(card))
        wait_for(lambda: card.is_file() and card.read_text().rstrip().endswith("}"))
        cluster.address = json.loads(card.read_text())["address"]
        yield cluster
