"""Fit every fold and repeat of a variant, in this process or on a cluster."""

import os
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext

from tqdm import tqdm

from bakeoff.config.params import Params
from bakeoff.config.variants import Variant
from bakeoff.models.executors.interface import SCHEDULER_VARIABLE, Bench, Executor, in_this_process
from bakeoff.models.fitting import FoldResult, Trainer, derived_seed
from bakeoff.models.lesson import Diverged, Lesson

BAR = "{desc} {percentage:3.0f}% |{bar}| {elapsed}<{remaining}"


def fit_all(trainer: Trainer, params: Params, name: str) -> list[list[FoldResult]]:
    """Each repeat's folds. The trainer is left holding the model to export."""
    folds = len(trainer.workload.split.folds)
    jobs = [(repeat, fold) for repeat in range(params.repeats) for fold in range(folds)]
    if folds == 1:  # The first repeat's fit is the model to export, so it is made here, and last.
        del jobs[0]
    futures: dict[tuple[int, int], Future[FoldResult]] = {}
    bar = tqdm(desc=name, total=len(jobs) + 1, bar_format=BAR, leave=False, disable=None)

    def progress(share: float) -> None:
        bar.update(sum(future.done() for future in futures.values()) + share - bar.n)

    bench = Bench(trainer.workload, progress, trainer)
    with bar, _executor(bench, len(jobs)) as executor:
        for job in jobs:
            futures[job] = executor.submit(_fit_fold, trainer.variant, params.seed, *job)
        try:
            results = _fit_for_export(bench, trainer, params.seed)
        except Diverged:
            for future in futures.values():
                future.result()  # Report the failure that one process would have met first.
            raise
        for job, future in futures.items():
            results[job] = future.result()
            progress(1)
    return [[results[repeat, fold] for fold in range(folds)] for repeat in range(params.repeats)]


def _executor(bench: Bench, jobs: int) -> AbstractContextManager[Executor]:
    if jobs and (address := os.environ.get(SCHEDULER_VARIABLE)):
        from bakeoff.models.executors.cluster import on_cluster

        return on_cluster(bench.workload, address)
    return nullcontext(in_this_process(bench))


def _fit_fold(bench: Bench, variant: Variant, seed: int, repeat: int, fold: int) -> FoldResult:
    return bench.trainer(variant).fit_fold(
        fold, derived_seed(seed, repeat, fold), describe=repeat == 0, progress=bench.progress
    )


def _fit_for_export(bench: Bench, trainer: Trainer, seed: int) -> dict[tuple[int, int], FoldResult]:
    workload = trainer.workload
    if (folds := len(workload.split.folds)) == 1:
        return {(0, 0): _fit_fold(bench, trainer.variant, seed, 0, 0)}
    rows, state, seed = workload.split.train, workload.final_state, derived_seed(seed, 0, folds)
    trainer.fit(Lesson(workload.dataset, state, rows, rows[:0], seed, progress=bench.progress))
    return {}
