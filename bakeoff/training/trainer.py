"""Fit a variant on one fold, and probe what it leans on. Stages, searches and clusters use this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bakeoff.data.dataset import load_dataset
from bakeoff.data.normalize import load_encoders
from bakeoff.data.split import load_split
from bakeoff.estimators.base import FitData, Point, Workload
from bakeoff.estimators.variants import Variant, members_of
from bakeoff.serving.cells import Array
from bakeoff.serving.class_output import ClassOutput
from bakeoff.serving.schema import Rows, Schema, numeric_rows
from bakeoff.tasks.table import task_of
from bakeoff.training.support import Skill, measure_skill

MOST_COLUMNS = 300
ROWS_IN_ALL = 12_000  # Predictions that all probes of a table may cost together.


@dataclass(frozen=True)
class FoldResult:
    probabilities: Array  # Of the fold's validation rows, not yet calibrated.
    curves: list[Point] = field(default_factory=list)
    probes: dict[str, float] = field(default_factory=dict)
    skill: Skill = field(default_factory=Skill)


def load_workload(threads: int) -> Workload:
    split = load_split()
    return Workload(load_dataset(), split, *load_encoders(len(split.folds)), threads)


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
    ) -> FoldResult:
        """Fit one fold and predict its validation rows. `describe` adds curves and probes."""
        dataset, folds = self.workload.dataset, self.workload.split.folds
        fold, encoder = folds[index], self.workload.fold_encoders[index]
        curves: list[Point] = []
        if describe and index == 0:
            watch = curves.append
        self.fit(FitData(dataset, encoder, fold.train, fold.validation, seed, watch, progress))
        probabilities = self.predict(dataset.rows.take(fold.validation))
        if not describe:
            return FoldResult(probabilities)
        rows = fold.validation[: -(-rows_to_probe(dataset.schema) // len(folds))]
        probes = probe(self.predict, dataset.schema, dataset.rows.take(rows), dataset.labels[rows])
        return FoldResult(probabilities, curves, *probes)


def check_exportable(workload: Workload, variant: Variant) -> None:
    for member in members_of(variant):
        member.check_exportable(workload)


def output_of(workload: Workload, variant: Variant, held_out: Array) -> ClassOutput:
    """Calibrated on the first repeat's held-out predictions, as far as they go."""
    dataset = workload.dataset
    labels = dataset.labels[workload.split.held_out[: len(held_out)]]
    fit = task_of(dataset.schema).fit_output
    trained = len(workload.split.train)
    return fit(dataset.schema, held_out, labels, trained, variant.calibrate, variant.threshold)


def probe(
    predict: Callable[[Rows], Array], schema: Schema, rows: Rows, labels: Array
) -> tuple[dict[str, float], Skill]:
    """For images, accuracy by pixels moved. For tables, what is lost by shuffling each column."""
    if schema.image:
        return _shifted(predict, schema.image, rows.numbers, labels), Skill()
    is_wide = len(schema.columns) > MOST_COLUMNS
    columns = _most_telling(rows, labels) if is_wide else range(len(schema.columns))
    names = [schema.features[column] for column in columns]
    probabilities = _with_each_shuffled(predict, rows, columns)
    accuracies = (probabilities.argmax(axis=2) == labels).mean(axis=1)
    importance = {} if is_wide else dict(zip(names, accuracies[-1] - accuracies[:-1], strict=True))
    return importance, measure_skill(names, probabilities, labels)


def rows_to_probe(schema: Schema) -> int:
    return 1000 if schema.image else min(2000, max(100, ROWS_IN_ALL // len(schema.columns)))


def _shifted(
    predict: Callable[[Rows], Array], shape: list[int], pixels: Array, labels: Array
) -> dict[str, float]:
    images, side = pixels.reshape(-1, *shape), min(shape[:2])
    accuracies = {}
    for distance in sorted({round(side * share / 28) for share in range(5)}):
        padded = np.pad(images, [(0, 0), (distance,) * 2, (distance,) * 2, (0, 0)], mode="edge")
        moved = np.empty_like(images)
        for turn, (down, right) in enumerate(((0, 1), (2, 1), (1, 0), (1, 2))):
            window = padded[turn::4, down * distance :, right * distance :]
            moved[turn::4] = window[:, : shape[0], : shape[1]]
        accuracies[str(distance)] = np.mean(predict(numeric_rows(moved)).argmax(axis=1) == labels)
    return accuracies


def _most_telling(rows: Rows, labels: Array) -> list[int]:
    """The few columns whose means differ most between classes."""
    values = np.nan_to_num(np.hstack([rows.numbers, rows.codes]))
    values = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-30)
    sums = [values[labels == label].sum(axis=0) for label in np.unique(labels)]
    return list(np.argsort(-np.square(sums).sum(axis=0), kind="stable")[:5])


def _with_each_shuffled(
    predict: Callable[[Rows], Array], rows: Rows, columns: Sequence[int]
) -> Array:
    # One copy of the rows for each column and one left whole, so that one call scores them all.
    numbers, codes = (np.stack([part] * (len(columns) + 1)) for part in (rows.numbers, rows.codes))
    other, numeric = np.random.default_rng(0).permutation(len(rows)), numbers.shape[2]
    for copy, column in enumerate(columns):
        part, at = (numbers, column) if column < numeric else (codes, column - numeric)
        part[copy, :, at] = part[copy, other, at]
    disturbed = replace(rows, numbers=np.concatenate(numbers), codes=np.concatenate(codes))
    return predict(disturbed).reshape(len(numbers), len(rows), -1)
