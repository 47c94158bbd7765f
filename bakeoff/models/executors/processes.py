"""Workers on this machine. They talk through pipes, and end when their parent does."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import Any

from bakeoff.config.errors import UserError
from bakeoff.models.executors.interface import Bench, Executor
from bakeoff.models.fitting import Workload

_bench: Bench  # Set in each worker.


@contextmanager
def in_processes(workload: Workload, workers: int, folder: str = ".") -> Iterator[Executor]:
    """Each process starts with its first task, in the folder that holds custom/."""
    context = multiprocessing.get_context("spawn")  # TensorFlow and OpenMP do not survive a fork.
    lifeline, held_end = context.Pipe(duplex=False)
    setup = (workload, folder, lifeline)
    pool = ProcessPoolExecutor(workers, context, _start, setup)
    try:
        yield Executor(lambda *task: pool.submit(_run, *task), lambda: workers)
    except BrokenProcessPool:
        raise UserError(
            "A worker process died, perhaps for lack of memory. Finished work is kept: "
            "run the command again, with fewer workers on each machine."
        ) from None
    finally:
        held_end.close()
        pool.shutdown()
        lifeline.close()


def _start(workload: Workload, folder: str, lifeline: Connection) -> None:
    global _bench
    _bench = Bench(workload)
    os.chdir(folder)
    gc.set_threshold(1_000_000, 2, 2)  # Seldom enough for imports, yet old graphs are freed.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle.

    def end_with_parent() -> None:
        lifeline.poll(None)  # Returns when the other end closes, even if the parent was killed.
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _run(task: Callable[..., Any], *arguments: Any) -> Any:
    return task(_bench, *arguments)
