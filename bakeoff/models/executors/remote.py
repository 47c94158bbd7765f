"""What runs inside a Dask scheduler and its workers."""

import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import ModuleType
from typing import Any

from distributed import SchedulerPlugin, WorkerPlugin, get_worker

import bakeoff
from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import digest_of_files
from bakeoff.models.executors.interface import Bench
from bakeoff.models.fitting import Workload

# Keras has one global seed, so a worker with several threads still fits one model at a time.
_one_at_a_time = threading.Lock()
_threads: int | None = None


@cache
def software() -> dict[str, str]:
    """What has to match for a worker's fit to be the one that its client would have made."""
    package = Path(bakeoff.__file__).parent
    folders = ("config", "data", "inference", "models", "statistics")
    code = digest_of_files(its for folder in folders for its in (package / folder).rglob("*.py"))
    libraries = ("keras", "numpy", "scikit-learn", "tensorflow")
    return {"bakeoff": code[:8]} | {name: version(name) for name in libraries}


def parcel_name(client: str) -> str:
    return f"bakeoff-{client}"


class Parcel(WorkerPlugin):  # type: ignore[misc]
    """One client's rows and custom/ files, so that workers need no shared disk."""

    def __init__(self, workload: Workload, custom: dict[str, bytes], needs: dict[str, str]) -> None:
        self.workload, self.custom, self.needs = workload, custom, needs

    def setup(self, worker: Any) -> None:
        self.wanted = True
        self.bench = Bench(self.workload, self._stop_if_unwanted)
        self.folder = tempfile.TemporaryDirectory(dir=worker.local_directory)
        for name, content in self.custom.items():
            path = Path(self.folder.name, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

    def teardown(self, worker: Any) -> None:
        self.wanted = False
        self.folder.cleanup()

    def _stop_if_unwanted(self, share: float) -> None:
        if not self.wanted:
            raise CancelledError("the client has left")


class Sweeper(SchedulerPlugin):  # type: ignore[misc]
    """Takes a client's parcel off the cluster when it leaves, even if it was killed."""

    idempotent = True

    def remove_client(self, scheduler: Any, client: str) -> None:
        if (name := parcel_name(client)) in scheduler.worker_plugins:
            scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, name)


def run(client: str, task: Callable[..., Any], *arguments: Any) -> Any:
    worker = get_worker()
    parcel = worker.plugins[parcel_name(client)]
    with _one_at_a_time:
        _refuse_other_results(parcel, worker.address)
        _import_custom_from(Path(parcel.folder.name))
        return task(parcel.bench, *arguments)


def _refuse_other_results(parcel: Parcel, address: str) -> None:
    global _threads
    for name, needed in parcel.needs.items():
        if (found := software()[name]) != needed:
            raise UserError(
                f"The worker at {address} has {name} {found}, and this machine has {needed}, "
                "so their results could differ. Install the same there, and restart the workers."
            )
    _threads = _threads or parcel.workload.threads
    if _threads != parcel.workload.threads:
        raise UserError(
            f"The worker at {address} has trained with threads: {_threads}, and TensorFlow cannot "
            f"change that to {parcel.workload.threads}. Restart the workers."
        )


def _import_custom_from(folder: Path) -> None:
    """Make `custom` this client's package, whatever the worker's disk or last client had."""
    name, path = str(layout.CUSTOM), [str(folder / layout.CUSTOM)]
    if getattr(sys.modules.get(name), "__path__", None) != path:
        for module in [its for its in sys.modules if its.partition(".")[0] == name]:
            del sys.modules[module]
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = path
