"""What runs inside a Dask scheduler and its workers.

A worker only relays tasks to processes of its own. Keras seeds weights from Python's global
generator, which Dask's threads draw on too, and TensorFlow sets its thread count once a process.
"""

import multiprocessing
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from distributed import SchedulerPlugin, WorkerPlugin, get_worker

from bakeoff.config.errors import UserError
from bakeoff.config.files import digest_of_files
from bakeoff.estimators.base import Workload
from bakeoff.estimators.scikit import extras
from bakeoff.training.executors.local import Executor, in_processes
from bakeoff.workspace import installation


@cache
def software() -> dict[str, str]:
    """What has to match for a worker's fit to be the one that its client would have made."""
    package = installation.PACKAGE
    folders = ("config", "data", "estimators", "serving", "statistics", "tasks", "training")
    code = digest_of_files(path for folder in folders for path in (package / folder).rglob("*.py"))
    libraries = ["keras", "numpy", "onnxruntime", "pillow", "scikit-learn", "skl2onnx"]
    libraries += ["tensorflow", "tokenizers"]
    packages = {name: name for name in libraries}
    packages |= {name: one for name in extras.PACKAGES if (one := extras.installed_package(name))}
    return {"bakeoff": code[:8]} | {name: version(one) for name, one in packages.items()}


def plugin_name(client: str) -> str:
    return f"bakeoff-{client}"


class DataPlugin(WorkerPlugin):  # type: ignore[misc]
    """One client's rows and custom/ files, so that workers need no shared disk."""

    def __init__(self, workload: Workload, custom: dict[str, bytes], needs: dict[str, str]) -> None:
        self.workload, self.custom, self.needs = workload, custom, needs

    def setup(self, worker: Any) -> None:
        self.cleanup = ExitStack()
        folder = self.cleanup.enter_context(tempfile.TemporaryDirectory(dir=worker.local_directory))
        for name, content in self.custom.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        # Dask's nanny makes a worker a daemon, which may start no process. Ours end with it.
        multiprocessing.current_process().daemon = False
        self._processes = partial(in_processes, self.workload, worker.state.nthreads, folder)
        self.executor = self.cleanup.enter_context(self._processes())
        self._lock, self._wanted = threading.Lock(), True

    def replace(self, broken: Executor) -> Executor:
        with self._lock:
            if self._wanted and self.executor is broken:
                self.executor = self.cleanup.enter_context(self._processes())
            return self.executor

    def teardown(self, worker: Any) -> None:
        with self._lock:
            self._wanted = False
            self.cleanup.close()


class CleanupPlugin(SchedulerPlugin):  # type: ignore[misc]
    """Takes a client's data off the cluster when it leaves, even if it was killed."""

    idempotent = True

    def remove_client(self, scheduler: Any, client: str) -> None:
        if (name := plugin_name(client)) in scheduler.worker_plugins:
            scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, name)


def run(client: str, task: Callable[..., Any], *arguments: Any) -> Any:
    worker = get_worker()
    plugin = worker.plugins[plugin_name(client)]
    for name, needed in plugin.needs.items():
        # A worker may lack an optional library. A fit that needs it says so.
        if (found := software().get(name, needed)) != needed:
            raise UserError(
                f"The worker at {worker.address} has {name} {found}, and this machine has "
                f"{needed}, so their results could differ. Install the same there, and restart it."
            )
    executor = plugin.executor
    try:
        return executor.submit(task, *arguments).result()
    except BrokenProcessPool:  # A process died without its worker, so Dask would not try again.
        return plugin.replace(executor).submit(task, *arguments).result()
