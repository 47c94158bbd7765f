"""Every fit of a variant: its folds and repeats, which can resume, then the one to export."""

import os
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import replace

from bakeoff.config.progress import progress
from bakeoff.estimators.base import Diverged, derived_seed
from bakeoff.estimators.checkpoint import Checkpoint, CheckpointFolder
from bakeoff.estimators.keras.settings import Custom
from bakeoff.estimators.variants import Variant, members_of
from bakeoff.params import Params
from bakeoff.training import resume
from bakeoff.training.executors import local
from bakeoff.training.executors.cluster import Files, open_executor
from bakeoff.training.trainer import FoldResult, Trainer

Job = tuple[int, int]  # A repeat and a fold.


class Jobs:
    """The jobs' results: loaded from checkpoints, or saved to them as each job ends."""

    def __init__(self, jobs: list[Job], folder: CheckpointFolder, unsaved: list[Job]) -> None:
        self.checkpoints = {
            job: Checkpoint(folder, "repeat-{}-fold-{}".format(*job)) for job in jobs
        }
        self.results = {
            job: kept for job in jobs if (kept := resume.load_fold(self.checkpoints[job]))
        }
        self.waiting = [job for job in jobs if job not in self.results]
        self.running: dict[Job, Future[FoldResult]] = {}
        self._unsaved = unsaved

    def collect(self, job: Job) -> None:
        """Waits for it, and raises any error that it did."""
        self.results[job] = self.running.pop(job).result()
        if job not in self._unsaved:
            resume.save_fold(self.checkpoints[job], self.results[job])

    def collect_finished(self) -> None:
        for job, future in list(self.running.items()):
            if future.done() and not future.cancelled() and not future.exception():
                self.collect(job)


def fit_all(
    trainer: Trainer, params: Params, name: str, files: Files | None = None
) -> list[list[FoldResult]]:
    """Each repeat's folds. The trainer is left holding the model to export."""
    repeats, folds = range(params.repeats), range(len(trainer.workload.split.folds))
    folder = resume.open_checkpoints(trainer, params, name)
    scheduler = os.getenv(local.SCHEDULER_VARIABLE)
    jobs = _plan(trainer, params.repeats, folder, scheduler)
    if not jobs.waiting:  # Then there is no need to connect.
        scheduler = None

    def advance(share: float) -> None:
        jobs.collect_finished()
        reach(len(jobs.results) + share)

    state = local.WorkerState(trainer.workload, advance, trainer)
    with (
        progress(name, len(jobs.checkpoints) + 1, start=len(jobs.results)) as reach,
        _executor(trainer, state, scheduler, files) as executor,
    ):
        for job in jobs.waiting:
            checkpoint = None if scheduler else jobs.checkpoints[job]  # Workers share no disk.
            jobs.running[job] = executor.submit(
                _fit_fold, trainer.variant, params.seed, *job, checkpoint
            )
            jobs.collect_finished()
        try:
            final = _fit_for_export(state, trainer, params.seed, Checkpoint(folder, "export"))
        except Diverged:
            for future in jobs.running.values():
                future.result()  # Report the failure that one process would have met first.
            raise
        while jobs.running:
            jobs.collect(next(iter(jobs.running)))
            advance(1)
    results = jobs.results | final
    return [[results[repeat, fold] for fold in folds] for repeat in repeats]


def _plan(trainer: Trainer, repeats: int, folder: CheckpointFolder, scheduler: str | None) -> Jobs:
    folds = len(trainer.workload.split.folds)
    jobs = [(repeat, fold) for repeat in range(repeats) for fold in range(folds)]
    if folds == 1:  # The first repeat's fit is the model to export: see `_fit_for_export`.
        del jobs[0]
    # Later fits reuse the first one's graph, with any constants that the user's code drew for it.
    # So the first result is not saved: a resumed run must build that network again.
    is_custom = any(isinstance(member, Custom) for member in members_of(trainer.variant))
    return Jobs(jobs, folder, unsaved=jobs[:1] if is_custom and not scheduler else [])


def _executor(
    trainer: Trainer, state: local.WorkerState, scheduler: str | None, files: Files | None
) -> AbstractContextManager[local.Executor]:
    in_threads = all(estimator.fits_in_threads for estimator in trainer.estimators)
    if in_threads and trainer.workload.threads > 1 and not scheduler:
        return local.in_threads(trainer.workload)
    return open_executor(state, scheduler, files=files)


def _fit_fold(
    state: local.WorkerState,
    variant: Variant,
    seed: int,
    repeat: int,
    fold: int,
    checkpoint: Checkpoint | None,
) -> FoldResult:
    seed = derived_seed(seed, repeat, fold)
    return state.trainer(variant).fit_fold(
        fold, seed, describe=repeat == 0, progress=state.progress, checkpoint=checkpoint
    )


def _fit_for_export(
    state: local.WorkerState, trainer: Trainer, seed: int, checkpoint: Checkpoint
) -> dict[Job, FoldResult]:
    """Always in this process, and last. With one fold, it is the first job too."""
    workload = trainer.workload
    if (folds := len(workload.split.folds)) == 1:
        return {(0, 0): _fit_fold(state, trainer.variant, seed, 0, 0, checkpoint)}
    data = workload.final_fit_data(derived_seed(seed, 0, folds))
    trainer.fit(replace(data, progress=state.progress, checkpoint=checkpoint))
    return {}
