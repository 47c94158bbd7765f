"""Fit a variant on one fold. The train stage, the search and cluster workers all come here."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from bakeoff.config.variants import Boosted, Member, Variant, members_of
from bakeoff.data.dataset import Dataset, load_dataset
from bakeoff.data.normalize import load_states
from bakeoff.data.split import Split, load_split
from bakeoff.inference.runtime import Array, Rows, State
from bakeoff.models.lesson import Learner, Lesson, Point
from bakeoff.models.probes import probe, rows_to_probe


@dataclass(frozen=True)
class Workload:
    """All that a process needs to train any variant."""

    dataset: Dataset
    split: Split
    final_state: State
    fold_states: list[State]
    threads: int


@dataclass(frozen=True)
class FoldResult:
    probabilities: Array  # Of the fold's validation rows, not yet calibrated.
    curves: list[Point] = field(default_factory=list)
    probes: dict[str, float] = field(default_factory=dict)


def load_workload(threads: int) -> Workload:
    split = load_split()
    return Workload(load_dataset(), split, *load_states(len(split.folds)), threads)


def derived_seed(seed: int, *place: int) -> int:
    """An unrelated seed for each repeat, fold or member, so that seeds 1 and 2 share no fit."""
    return int(np.random.SeedSequence(seed, spawn_key=place).generate_state(1)[0] >> 1)


class Trainer:
    """A variant's learners. Keep one for all of its folds: they then share a traced graph."""

    def __init__(self, workload: Workload, variant: Variant) -> None:
        self.workload = workload
        self.variant = variant
        self.learners = [_learner(member, workload) for member in members_of(variant)]

    def fit(self, lesson: Lesson) -> None:
        count = len(self.learners)
        for index, learner in enumerate(self.learners):
            learner.fit(
                replace(
                    lesson,
                    seed=derived_seed(lesson.seed, index),
                    watch=None if index else lesson.watch,  # The first member draws the curves.
                    progress=lambda share, done=index: lesson.progress((done + share) / count),  # type: ignore[misc]
                )
            )

    def predict(self, rows: Rows) -> Array:
        return np.asarray(np.mean([learner.predict(rows) for learner in self.learners], axis=0))

    def fit_fold(
        self,
        index: int,
        seed: int,
        *,
        describe: bool = False,
        watch: Callable[[Point], None] | None = None,
        progress: Callable[[float], None] = lambda share: None,
    ) -> FoldResult:
        """Fit one fold and answer its validation rows. `describe` adds curves and probes."""
        dataset, folds = self.workload.dataset, self.workload.split.folds
        fold, state = folds[index], self.workload.fold_states[index]
        curves: list[Point] = []
        if describe and index == 0:
            watch = curves.append
        self.fit(Lesson(dataset, state, fold.train, fold.validation, seed, watch, progress))
        probabilities = self.predict(dataset.rows.take(fold.validation))
        if not describe:
            return FoldResult(probabilities)
        rows = fold.validation[: -(-rows_to_probe(dataset.schema) // len(folds))]
        probes = probe(self.predict, dataset.schema, dataset.rows.take(rows), dataset.labels[rows])
        return FoldResult(probabilities, curves, probes)


def _learner(settings: Member, workload: Workload) -> Learner:
    # Each library takes seconds to import, so only a variant that uses it pays.
    if isinstance(settings, Boosted):
        from bakeoff.models.boosted import BoostedLearner

        return BoostedLearner(settings, workload.threads)
    from bakeoff.models.neural.learner import NeuralLearner

    schema, split = workload.dataset.schema, workload.split
    return NeuralLearner(settings, schema, len(split.train), len(split.folds), workload.threads)
