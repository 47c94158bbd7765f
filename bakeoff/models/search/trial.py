"""One trial: the train stage's own fits and seeds, scored as the leaderboard scores them."""

import math
import statistics
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bakeoff.config.params import Params
from bakeoff.config.variants import Neural, Variant
from bakeoff.inference.runtime import Array, decide
from bakeoff.models.executors.interface import Bench
from bakeoff.models.fitting import derived_seed
from bakeoff.models.lesson import Diverged
from bakeoff.statistics.answers import Answers
from bakeoff.statistics.calibration import apply_temperature, fit_temperature
from bakeoff.statistics.metrics import higher_is_better, score

# Checkpoints count in hundredths of a fit: these within the first, then after fit 1, 2, 4, ...
WITHIN_FIRST_FIT = (20, 50)


@dataclass(frozen=True)
class Outcome:
    status: Literal["finished", "stopped", "diverged"]
    score: float | None  # For a stopped trial, at its last checkpoint.
    checkpoints: list[tuple[int, float]]


class _Poor(Exception):
    """The trial is behind the bar of a checkpoint."""


def merit(metric: str, value: float) -> float:
    """The score, signed so that higher is better."""
    return value if higher_is_better(metric) else -value


def run_trial(bench: Bench, params: Params, variant: Variant, bars: dict[int, float]) -> Outcome:
    """`bars` holds the least merit that lets a trial go on from each checkpoint."""
    trainer, dataset, split = bench.trainer(variant), bench.workload.dataset, bench.workload.split
    labels = dataset.labels[split.held_out]
    checkpoints: list[tuple[int, float]] = []
    # Trees and ensembles cannot answer before their fit has ended.
    ahead = list(WITHIN_FIRST_FIT) if isinstance(variant, Neural) else []

    def check(step: int, repeats: list[list[Array]]) -> None:
        value = _score(params.metric, variant, repeats, labels)
        checkpoints.append((step, value))
        if merit(params.metric, value) < bars.get(step, -math.inf):
            raise _Poor

    def progress(share: float) -> None:
        bench.progress(share)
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
            repeats[-1].append(trainer.fit_fold(fold, seed, progress=progress).probabilities)
            ahead.clear()
    except _Poor:
        return Outcome("stopped", checkpoints[-1][1], checkpoints)
    except Diverged:
        return Outcome("diverged", None, [])
    return Outcome("finished", _score(params.metric, variant, repeats, labels), checkpoints)


def _score(metric: str, variant: Variant, repeats: list[list[Array]], labels: Array) -> float:
    """The mean over repeats, each on as many folds as it has reached."""
    held_out = [np.concatenate(folds) for folds in repeats]
    temperature = 1.0
    if variant.calibrate:
        temperature = fit_temperature(held_out[0], labels[: len(held_out[0])])
    calibrated = (apply_temperature(its, temperature).astype(np.float32) for its in held_out)
    return statistics.fmean(
        score(metric, Answers(labels[: len(its)], decide(its, variant.threshold), its))
        for its in calibrated
    )
