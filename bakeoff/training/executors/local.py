"""The one interface for folds and trials, `executor.submit(task, ...)`, and its local forms."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from bakeoff.config.errors import UserError
from bakeoff.data.holdout import Fold
from bakeoff.data.split import Split
from bakeoff.estimators.base import Workload
from bakeoff.estimators.variants import Variant
from bakeoff.serving.cells import Array
from bakeoff.serving.embedding import Embedder
from bakeoff.serving.schema import Rows
from bakeoff.training.trainer import Trainer

# The address is no input of a stage, so it stays out of params.yaml and of DVC's commands.
SCHEDULER_VARIABLE = "BAKEOFF_SCHEDULER"
_state: "WorkerState"  # Set in each worker.


@dataclass
class WorkerState:
    """What a worker keeps between tasks. Every task gets it as its first argument."""

    workload: Workload
    progress: Callable[[float], None] = lambda share: None  # Tasks call it as they train.
    latest: Trainer | None = None
    embedders: dict[str, Embedder] = field(default_factory=dict)

    def trainer(self, variant: Variant) -> Trainer:
        """The same trainer while the variant stays the same, so that folds share a traced graph."""
        if self.latest is None or self.latest.variant != variant:
            self.latest = Trainer(self.workload, variant)
        return self.latest


@dataclass(frozen=True)
class Executor:
    submit: Callable[..., Future[Any]]
    workers: Callable[[], int]  # How many tasks can run at once, which a cluster may change.


def in_this_process(state: WorkerState) -> Executor:
    """Each task runs, or raises, as it is submitted."""

    def submit(task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(task(state, *arguments))
        return future

    return Executor(submit, lambda: 1)


@contextmanager
def in_threads(workload: Workload) -> Iterator[Executor]:
    """See `Estimator.fits_in_threads`. After the block, each task stops at its next step."""
    from threadpoolctl import threadpool_limits

    def end_if_unwanted(share: float) -> None:
        if ended.is_set():
            raise CancelledError

    def submit(task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return pool.submit(task, WorkerState(workload, end_if_unwanted), *arguments)

    ended, pool = threading.Event(), ThreadPoolExecutor(workload.threads)
    with threadpool_limits(1):  # Or the first fit to end would lift the others' limit.
        try:
            yield Executor(submit, lambda: workload.threads)
        finally:
            ended.set()
            pool.shutdown(cancel_futures=True)


def drop_test_rows(workload: Workload) -> Workload:
    """The other rows keep their order, so every fit gives what it would on the whole data set."""
    dataset, split = workload.dataset, workload.split
    kept = np.union1d(split.train, split.held_out)

    def renumbered(rows: Array) -> Array:
        return np.searchsorted(kept, rows).astype(rows.dtype)

    dataset = dataset.take(kept)
    rows = _without_unused_levels(dataset.rows)
    folds = [Fold(renumbered(fold.train), renumbered(fold.validation)) for fold in split.folds]
    return replace(
        workload,
        dataset=replace(dataset, rows=rows, files=[], digest=""),
        split=Split(folds, renumbered(split.train), split.test[:0].copy()),
    )


def _without_unused_levels(rows: Rows) -> Rows:
    """A category that only test rows have is test data too."""
    codes, levels = np.empty_like(rows.codes), []
    for column, names in enumerate(rows.levels):
        used = np.union1d(rows.codes[:, column], [0])  # Code 0 keeps its meaning.
        codes[:, column] = np.searchsorted(used, rows.codes[:, column])
        levels.append([names[code] for code in used])
    return replace(rows, codes=codes, levels=levels)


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
    global _state
    _state = WorkerState(workload)
    os.chdir(folder)
    gc.set_threshold(1_000_000, 2, 2)  # Seldom enough for imports, yet old graphs are freed.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle.

    def end_with_parent() -> None:
        lifeline.poll(None)  # Returns when the other end closes, even if the parent was killed.
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _run(task: Callable[..., Any], *arguments: Any) -> Any:
    return task(_state, *arguments)
