"""What a model relies on: held-out rows with each column shuffled, or images moved off centre.

Every variant gets the same probes, so a blend's outputs follow from those of its variants.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bakeoff.estimators.base import Workload
from bakeoff.serving.cells import Array
from bakeoff.serving.fingerprints import occurrence_numbers
from bakeoff.serving.model import Output
from bakeoff.serving.schema import Rows, numeric_rows
from bakeoff.tasks.table import task_of

MOST_COLUMNS = 300
ROWS_IN_ALL = 24_000  # Predictions that all probes of a table may cost together.
CELLS_IN_ALL = 2_000_000  # And their probabilities, which are stored.

Predict = Callable[[Rows], Array]


@dataclass(frozen=True)
class Probes:
    workload: Workload
    rows: list[Array]  # By fold.
    strides: Array  # By class: how many held-out rows each of these stands for.
    changes: list[int]  # Pixels to move by, or positions in `Schema.features`.

    @property
    def names(self) -> list[str]:
        schema = self.workload.dataset.schema
        return [str(at) if schema.image else schema.features[at] for at in self.changes]

    @property
    def labels(self) -> Array:
        return np.asarray(self.workload.dataset.labels[np.concatenate(self.rows)])

    @property
    def targets(self) -> Array:
        return np.asarray(self.workload.dataset.targets[np.concatenate(self.rows)])

    def skill(self, outputs: Array) -> tuple[Array, Array]:
        dataset = self.workload.dataset
        trained = dataset.targets[self.workload.split.train]
        return task_of(dataset.schema).skill(outputs, self.targets, trained)

    def run(self, predict: Predict, fold: int, embeds: bool) -> Array:
        """Outputs by change and row. For a table, the last has the rows whole."""
        dataset = self.workload.dataset
        rows = dataset.rows.take(self.rows[fold])
        if dataset.schema.image and embeds:  # Each moved image would cost the backbone's time.
            return np.stack([predict(rows)] * len(self.changes))
        if shape := dataset.schema.image:
            return np.stack([predict(_moved(rows, shape, pixels)) for pixels in self.changes])
        donors = np.random.default_rng(0).permutation(self.workload.split.folds[fold].validation)
        copies = _with_each_replaced(rows, dataset.rows.take(donors[: len(rows)]), self.changes)
        return predict(copies).reshape(len(self.changes) + 1, len(rows), -1)

    def accuracy_when_moved(self, probabilities: Array) -> dict[str, float]:
        schema = self.workload.dataset.schema
        if schema.is_regression or not schema.image:
            return {}
        accuracies = (probabilities.argmax(axis=2) == self.labels).mean(axis=1)
        return dict(zip(self.names, accuracies.round(6).tolist(), strict=True))

    def importance(self, outputs: Array, output: Output) -> dict[str, float]:
        """What the project's metric loses when each column is shuffled, largest first."""
        schema, metric = self.workload.dataset.schema, self.workload.goal.metric
        if schema.image or len(schema.columns) > MOST_COLUMNS:
            return {}
        labels, targets, task = self.labels, self.targets, task_of(schema)
        restored = np.repeat(np.arange(len(labels)), self.strides[labels])
        *shuffled, whole = (
            metric.merit(metric.score(task.predicted(output, own, targets).take(restored)))
            for own in outputs
        )
        digits = output.decimals + 2
        losses = {k: round(whole - x, digits) for k, x in zip(self.names, shuffled, strict=True)}
        return dict(sorted(losses.items(), key=lambda item: -item[1]))


def plan_probes(workload: Workload) -> Probes:
    dataset, split, schema = workload.dataset, workload.split, workload.dataset.schema
    strides = np.ones(dataset.label_count, np.intp)
    if schema.image:
        count = 1000
    else:
        count = min(ROWS_IN_ALL, CELLS_IN_ALL // schema.outputs) // len(schema.columns)
        count, sizes = min(2000, max(100, count)), dataset.class_counts(split.held_out)
        # Common classes are thinned, or the sample would hold next to none of a rare one.
        strides = np.sqrt(sizes / sizes[sizes > 0].min()).round().astype(np.intp)
        strides = strides.clip(1, max(1, sizes.sum() // count))
    rows = [
        _thinned(fold.validation, dataset.labels, strides)[: -(-count // len(split.folds))]
        for fold in split.folds
    ]
    if schema.image:
        changes = sorted({round(min(schema.image[:2]) * share / 28) for share in range(5)})
    elif len(schema.columns) > MOST_COLUMNS:
        sample = np.concatenate(rows)
        changes = _most_discriminative(dataset.rows.take(sample), dataset.labels[sample])
    else:
        changes = list(range(len(schema.columns)))
    return Probes(workload, rows, strides, changes)


def _thinned(rows: Array, labels: Array, strides: Array) -> Array:
    own = labels[rows]
    return np.asarray(rows[occurrence_numbers(own) % strides[own] == 0])


def _moved(rows: Rows, shape: list[int], distance: int) -> Rows:
    images = rows.numbers.reshape(-1, *shape)
    padded = np.pad(images, [(0, 0), (distance,) * 2, (distance,) * 2, (0, 0)], mode="edge")
    moved = np.empty_like(images)
    for turn, (down, right) in enumerate(((0, 1), (2, 1), (1, 0), (1, 2))):
        window = padded[turn::4, down * distance :, right * distance :]
        moved[turn::4] = window[:, : shape[0], : shape[1]]
    return numeric_rows(moved)


def _most_discriminative(rows: Rows, labels: Array) -> list[int]:
    """The few columns whose means differ most between classes."""
    values = np.nan_to_num(np.hstack([rows.numbers, rows.codes]))
    values = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-30)
    sums = [values[labels == label].sum(axis=0) for label in np.unique(labels)]
    return list(np.argsort(-np.square(sums).sum(axis=0), kind="stable")[:5].tolist())


def _with_each_replaced(rows: Rows, donors: Rows, columns: list[int]) -> Rows:
    """One copy of the rows for each column and one left whole, so that one call scores them all."""
    numbers, codes = (np.stack([part] * (len(columns) + 1)) for part in (rows.numbers, rows.codes))
    for copy, column in enumerate(columns):
        if (at := column - numbers.shape[2]) < 0:
            numbers[copy, :, column] = donors.numbers[:, column]
        else:
            codes[copy, :, at] = donors.codes[:, at]
    return replace(rows, numbers=np.concatenate(numbers), codes=np.concatenate(codes))
