"""A trial: the train stage's own fits, scored as the leaderboard does, and kept in a journal."""

import hashlib
import json
import math
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from filelock import FileLock, Timeout

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import digest_of_files, digest_of_value
from bakeoff.estimators.base import Diverged, SingleModel, Workload, derived_seed
from bakeoff.estimators.variants import Variant
from bakeoff.params import Params
from bakeoff.serving.cells import Array
from bakeoff.statistics.metric import Metric
from bakeoff.training.executors.local import WorkerState
from bakeoff.training.postprocessing import cross_fitted
from bakeoff.training.search.space import Draw, Space
from bakeoff.training.trainer import Trainer

# Checkpoints count in hundredths of a fit: these within the first, then after fit 1, 2, 4, ...
WITHIN_FIRST_FIT = (20, 50)


@dataclass(frozen=True)
class TrialResult:
    status: Literal["finished", "stopped", "diverged"]
    score: float | None  # For a stopped trial, at its last checkpoint.
    checkpoints: list[tuple[int, float]]


class _Pruned(Exception):
    """The trial scored below a checkpoint's threshold."""


def run_trial(
    state: WorkerState, params: Params, variant: Variant, thresholds: dict[int, float]
) -> TrialResult:
    """`thresholds` holds the least merit that lets a trial go on from each checkpoint."""
    trainer, dataset, split = state.trainer(variant), state.workload.dataset, state.workload.split
    metric = state.workload.goal.metric
    checkpoints: list[tuple[int, float]] = []
    midway = isinstance(variant, SingleModel) and variant.CAN_PREDICT_MIDWAY
    midway &= len(trainer.sources) == 1
    ahead = list(WITHIN_FIRST_FIT) if midway else []

    def check(step: int, repeats: list[list[Array]]) -> None:
        value = _score(metric, trainer, repeats)
        checkpoints.append((step, value))
        if metric.merit(value) < thresholds.get(step, -math.inf):
            raise _Pruned

    def progress(share: float) -> None:
        state.progress(share)
        while ahead and ahead[0] <= 100 * share < 100:
            check(ahead.pop(0), [[trainer.predict(dataset.rows.take(split.folds[0].validation))]])

    repeats: list[list[Array]] = []
    try:
        for fits in range(params.repeats * len(split.folds)):
            repeat, fold = divmod(fits, len(split.folds))
            if fits.bit_count() == 1:
                check(100 * fits, repeats)
            if fold == 0:
                repeats.append([])
            seed = derived_seed(params.seed, repeat, fold)
            repeats[-1].append(trainer.fit_fold(fold, seed, progress=progress).outputs)
            ahead.clear()
    except _Pruned:
        return TrialResult("stopped", checkpoints[-1][1], checkpoints)
    except Diverged:
        return TrialResult("diverged", None, [])
    return TrialResult("finished", _score(metric, trainer, repeats), checkpoints)


def _score(metric: Metric, trainer: Trainer, repeats: list[list[Array]]) -> float:
    """The mean over repeats, each on as many folds as it has reached."""
    held_out = [trainer.by_source(np.concatenate(folds)) for folds in repeats]
    finished = cross_fitted(trainer.workload, trainer.variant, held_out)
    return statistics.fmean(map(metric.score, finished))


@dataclass(frozen=True)
class Trial:
    number: int  # From 1.
    draw: Draw | None  # None for the first trial, which has the variant's own settings.
    result: TrialResult


def search_digest(params: Params, space: Space, workload: Workload, code: str) -> str:
    """Of all that the scores follow from. `code` stands for the training code."""
    dataset, rows = workload.dataset, hashlib.sha256()
    arrays = [dataset.rows.numbers, dataset.rows.codes, dataset.targets]
    arrays += [array for array in (dataset.units, dataset.times) if array is not None]
    arrays += [rows for fold in workload.split.folds for rows in (fold.train, fold.validation)]
    for array in arrays:
        rows.update(array.ravel().data)
    return digest_of_value(
        [
            rows.hexdigest(),
            workload.fold_encoders,
            code,
            repr(space.axes),
            params.model_dump(include={"seed", "threads", "repeats"}),
            workload.goal,
            digest_of_files(Path(__file__).parent.glob("*.py")),
        ]
    )


@contextmanager
def open_journal(name: str, digest: str) -> Iterator[Path]:
    path = layout.SEARCHES / f"{name}-{digest}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path.with_suffix(".lock")).acquire(blocking=False)
    except Timeout:
        raise UserError(f"This search of {name} is running already. Wait for it to end.") from None
    with lock:
        with path.open("a+b") as file:  # A kill or a full disk can leave half a line.
            file.truncate(path.read_bytes().rfind(b"\n") + 1)
        yield path


def read_trials(journal: Path) -> list[Trial]:
    records = map(json.loads, journal.read_bytes().splitlines())
    return [
        Trial(record["number"], record["draw"], TrialResult(**record["result"]))
        for record in records
    ]


def append_trial(journal: Path, trial: Trial) -> None:
    with journal.open("a", encoding="utf-8") as file:
        file.write(f"{json.dumps(asdict(trial))}\n")
