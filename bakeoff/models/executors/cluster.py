"""Workers behind a Dask scheduler. This side only connects: it never listens."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.process import note
from bakeoff.models.executors.blind import without_test_rows
from bakeoff.models.executors.interface import Executor
from bakeoff.models.fitting import Workload

SECONDS_TO_CONNECT = 10


def require_dask() -> None:
    if find_spec("distributed") is None:
        raise UserError(
            "A scheduler needs Dask, which is not installed. "
            "In bakeoff's source folder, run: pip install '.[cluster]'"
        )


@contextmanager
def on_cluster(workload: Workload, address: str) -> Iterator[Executor]:
    require_dask()
    from distributed import Client, KilledWorker

    from bakeoff.models.executors import remote

    try:
        client = Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise UserError(
            f"No Dask scheduler answers at {address!r}: {error}\n"
            "Give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from None
    with client:
        custom = {its.as_posix(): its.read_bytes() for its in layout.CUSTOM.rglob("*.py")}
        parcel = remote.Parcel(without_test_rows(workload), custom, remote.software())
        client.register_plugin(remote.Sweeper(), name="bakeoff-sweeper")
        # The scheduler hands a plugin once to each worker, also to one that joins later.
        client.register_plugin(parcel, name=remote.parcel_name(client.id))
        if not client.nthreads():
            note(f"Waiting for a worker to join {address}")
        submit = partial(client.get_executor(pure=False).submit, remote.run, client.id)
        try:
            yield Executor(submit, lambda: max(1, sum(client.nthreads().values())))
        except (KilledWorker, BrokenProcessPool):
            raise UserError(
                "Several workers in a row died on the same fit, perhaps for lack of memory. "
                "See their logs."
            ) from None
        except CancelledError:
            raise UserError(
                f"The scheduler at {address} went away. Run the command again when it is back."
            ) from None
