"""All that is chosen on held-out predictions: a blend's weights, calibration, the decision rule.

Those predictions also rank the variant. So each is finished by a head that other rows chose.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bakeoff.estimators.base import Workload
from bakeoff.estimators.variants import Variant, members_of
from bakeoff.serving.cells import Array
from bakeoff.serving.class_output import ClassOutput
from bakeoff.statistics.metric import Predictions
from bakeoff.tasks.table import task_of

PARTS = 10  # With fewer, heads differ enough to blur the order of the rows.


@dataclass(frozen=True)
class Head:
    """It takes arrays with a first axis of sources: a blend's variants, or else just one."""

    weights: Array
    output: ClassOutput

    def probabilities(self, sources: Array) -> Array:
        raw = mixed(self.weights, sources)
        return self.output.calibrate(raw.reshape(-1, raw.shape[-1])).reshape(raw.shape)


def mixed(weights: Array, sources: Array) -> Array:
    return np.asarray(np.einsum("s,s...->...", weights.astype(np.float32), sources))


def fit_head(workload: Workload, variant: Variant, sources: Array, rows: Array | slice) -> Head:
    """From these of the held-out rows, which `sources` may cover only as far as some fold."""
    dataset, split = workload.dataset, workload.split
    task, sizes = task_of(dataset.schema), dataset.class_counts(split.train)
    labels, sources = dataset.labels[split.held_out[: sources.shape[1]]][rows], sources[:, rows]
    weights = task.blend_weights(sources, labels) if len(sources) > 1 else np.ones(1)
    members = members_of(variant)
    emphasis = [member.emphasis(dataset.schema.classes, sizes) for member in members]
    calibrate = variant.calibrate
    if calibrate is None and any(member.class_weight for member in members):
        calibrate = True
    output = task.fit_output(
        ClassOutput(dataset.schema.classes, threshold=variant.threshold),
        workload.goal,
        mixed(weights, sources),
        labels,
        sizes,
        np.mean(np.log(emphasis), axis=0) if members else np.zeros(len(sizes)),
        calibrate,
    )
    return Head(weights, output)


def cross_fitted(
    workload: Workload, variant: Variant, repeats: Sequence[Array]
) -> list[Predictions]:
    """Each repeat's held-out predictions, as far as it goes. The first chooses the heads."""
    dataset = workload.dataset
    rows = workload.split.held_out[: repeats[0].shape[1]]
    labels = dataset.labels[rows]
    parts = _parts(dataset.units[rows], labels)
    heads = {part: fit_head(workload, variant, repeats[0], parts != part) for part in set(parts)}

    def finished(sources: Array) -> Predictions:
        count = sources.shape[1]
        probabilities, predicted = (
            np.empty(sources.shape[1:], np.float32),
            np.empty(count, np.int64),
        )
        for part, head in heads.items():
            own = parts[:count] == part
            probabilities[own] = head.probabilities(sources[:, own])
            predicted[own] = head.output.decide(probabilities[own])
        return Predictions(labels[:count], predicted, probabilities, head.output.floor)

    return list(map(finished, repeats))


def _parts(units: Array, labels: Array) -> Array:
    """Whole units, dealt out class by class."""
    _, first, unit_of_row = np.unique(units, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(labels[first], kind="stable"))[unit_of_row] % PARTS)
