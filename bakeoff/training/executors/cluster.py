"""Workers behind a Dask scheduler. This side only connects: it never listens."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from bakeoff.config.errors import UserError
from bakeoff.config.process import note
from bakeoff.estimators.base import Workload
from bakeoff.training.executors.local import (
    Executor,
    WorkerState,
    drop_test_rows,
    in_processes,
    in_this_process,
)
from bakeoff.workspace.inputs import custom_files

SECONDS_TO_CONNECT = 10
Files = dict[Path, bytes]  # For workers, by their places in a project.


def open_executor(
    state: WorkerState, scheduler: str | None, processes: int = 1, files: Files | None = None
) -> AbstractContextManager[Executor]:
    if scheduler:
        return on_cluster(state.workload, scheduler, files)
    if processes > 1:
        return in_processes(state.workload, processes)
    return nullcontext(in_this_process(state))


def require_dask() -> None:
    if find_spec("distributed") is None:
        raise UserError(
            "A scheduler needs Dask, which is not installed. "
            "In bakeoff's source folder, run: pip install '.[cluster]'"
        )


@contextmanager
def on_cluster(workload: Workload, address: str, files: Files | None = None) -> Iterator[Executor]:
    require_dask()
    from distributed import Client, KilledWorker

    from bakeoff.training.executors import remote

    try:
        client = Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise UserError(
            f"No Dask scheduler answers at {address!r}: {error}\n"
            "Give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from None
    with client:
        custom = {path.as_posix(): path.read_bytes() for path in custom_files()}
        custom |= {path.as_posix(): content for path, content in (files or {}).items()}
        plugin = remote.DataPlugin(drop_test_rows(workload), custom, remote.software())
        client.register_plugin(remote.CleanupPlugin(), name="bakeoff-cleanup")
        # The scheduler hands a plugin once to each worker, also to one that joins later.
        client.register_plugin(plugin, name=remote.plugin_name(client.id))
        if not client.nthreads():
            note(f"Waiting for a worker to join {address}")
        submit = partial(client.get_executor(pure=False).submit, remote.run, client.id)
        try:
            yield Executor(submit, lambda: max(1, sum(client.nthreads().values())))
        except KilledWorker, BrokenProcessPool:
            raise UserError(
                "Several workers in a row died on the same fit, perhaps for lack of memory. "
                "See their logs."
            ) from None
        except CancelledError:
            raise UserError(
                f"The scheduler at {address} went away. Run the command again when it is back."
            ) from None
