"""Fit every fold and repeat of a variant."""

from tqdm import tqdm

from bakeoff.config.params import Params
from bakeoff.models.fitting import FoldResult, Trainer, derived_seed
from bakeoff.models.lesson import Lesson

BAR = "{desc} {percentage:3.0f}% |{bar}| {elapsed}<{remaining}"


def fit_all(trainer: Trainer, params: Params, name: str) -> list[list[FoldResult]]:
    """Each repeat's folds. The trainer is left holding the model to export."""
    workload = trainer.workload
    folds = len(workload.split.folds)
    # The first repeat comes last: with one fold, its fit is the model to export.
    jobs = [(repeat, fold) for repeat in reversed(range(params.repeats)) for fold in range(folds)]
    results: dict[tuple[int, int], FoldResult] = {}
    with tqdm(
        desc=name, total=len(jobs) + (folds > 1), bar_format=BAR, leave=False, disable=None
    ) as bar:

        def progress(share: float) -> None:
            bar.update(min(len(results) + share, bar.total) - bar.n)

        for repeat, fold in jobs:
            seed = derived_seed(params.seed, repeat, fold)
            results[repeat, fold] = trainer.fit_fold(
                fold, seed, describe=repeat == 0, progress=progress
            )
        if folds > 1:
            rows, seed = workload.split.train, derived_seed(params.seed, 0, folds)
            state = workload.final_state
            trainer.fit(Lesson(workload.dataset, state, rows, rows[:0], seed, progress=progress))
    return [[results[repeat, fold] for fold in range(folds)] for repeat in range(params.repeats)]
