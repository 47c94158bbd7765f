"""Fit a variant on one fold. Stages, searches and clusters use this."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from bakeoff.data.dataset import load_dataset
from bakeoff.data.normalize import load_encoders
from bakeoff.data.split import load_split
from bakeoff.estimators.base import FitData, Point, Workload
from bakeoff.estimators.checkpoint import Checkpoint
from bakeoff.estimators.variants import Variant, backbones_of, members_of
from bakeoff.params import Params
from bakeoff.serving.cells import Array
from bakeoff.serving.schema import Rows
from bakeoff.training.probes import plan_probes


@dataclass(frozen=True)
class FoldResult:
    probabilities: Array  # Of the fold's validation rows, not yet calibrated.
    curves: list[Point] = field(default_factory=list)
    probed: Array | None = None  # See `Probes.run`.


def load_workload(params: Params) -> Workload:
    dataset, split = load_dataset(), load_split()
    goal = params.goal(dataset.schema.classes, dataset.class_counts(split.train))
    return Workload(dataset, split, *load_encoders(len(split.folds)), params.threads, goal)


def derived_seed(seed: int, *place: int) -> int:
    """An unrelated seed for each repeat, fold or member, so that seeds 1 and 2 share no fit."""
    return int(np.random.SeedSequence(seed, spawn_key=place).generate_state(1)[0] >> 1)


class Trainer:
    """A variant's estimators. Keep one for all of its folds: they then share a traced graph."""

    def __init__(self, workload: Workload, variant: Variant) -> None:
        self.workload = workload
        self.variant = variant
        self.estimators = [member.estimator(workload) for member in members_of(variant)]

    def fit(self, data: FitData) -> None:
        count = len(self.estimators)
        for index, estimator in enumerate(self.estimators):
            estimator.fit(
                replace(
                    data,
                    seed=derived_seed(data.seed, index),
                    watch=None if index else data.watch,  # The first member draws the curves.
                    progress=lambda share, done=index: data.progress((done + share) / count),  # type: ignore[misc]
                )
            )

    @property
    def device(self) -> str:
        return next((one.device for one in self.estimators if one.device != "CPU"), "CPU")

    def predict(self, rows: Rows) -> Array:
        return np.asarray(
            np.mean([estimator.predict(rows) for estimator in self.estimators], axis=0)
        )

    def fit_fold(
        self,
        index: int,
        seed: int,
        *,
        describe: bool = False,
        watch: Callable[[Point], None] | None = None,
        progress: Callable[[float], None] = lambda share: None,
        checkpoint: Checkpoint | None = None,
    ) -> FoldResult:
        """Fit one fold and predict its validation rows. `describe` adds curves and probes."""
        dataset, folds = self.workload.dataset, self.workload.split.folds
        fold, encoder = folds[index], self.workload.fold_encoders[index]
        curves: list[Point] = []
        if describe and index == 0:
            watch = curves.append
        rows = fold.train, fold.validation
        self.fit(FitData(dataset, encoder, *rows, seed, watch, progress, checkpoint))
        probabilities = self.predict(dataset.rows.take(fold.validation))
        if not describe:
            return FoldResult(probabilities)
        embeds = bool(backbones_of(self.variant, self.workload))
        probed = plan_probes(self.workload).run(self.predict, index, embeds)
        return FoldResult(probabilities, curves, probed)


def check_exportable(workload: Workload, variant: Variant) -> None:
    for member in members_of(variant):
        member.check_exportable(workload)
