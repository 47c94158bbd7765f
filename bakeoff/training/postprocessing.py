"""All that is chosen on held-out predictions: a blend's weights, calibration, the decision rule.

Those predictions also rank the variant. So they are cross-fitted: each part of them goes through
a postprocessor that was fitted on the other parts.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.estimators.base import Workload
from bakeoff.estimators.variants import Variant, members_of
from bakeoff.serving.cells import Array
from bakeoff.serving.model import Output
from bakeoff.statistics.metric import AnyPredictions
from bakeoff.tasks.goal import OutputContext
from bakeoff.tasks.table import task_of

PARTS = 10  # With fewer, the parts' postprocessors differ enough to reorder the rows.
LEAST_WEIGHT = 0.05  # A source with less adds more to the model's size than to its skill.
MOST_COST_OF_CLIPPING = 1.02  # As a factor on the squared error of held-out rows.


@dataclass(frozen=True)
class Postprocessor:
    """It takes arrays with a first axis of sources: a blend's variants, or `Trainer.sources`."""

    weights: Array
    output: Output
    max_deviation: float = math.inf

    def outputs(self, sources: Array) -> Array:
        raw = mixed(self.weights, clipped_to_median(sources, self.max_deviation))
        return self.output.calibrate(raw.reshape(-1, raw.shape[-1])).reshape(raw.shape)


def clipped_to_median(sources: Array, max_deviation: float) -> Array:
    """Each within `max_deviation` of the median of all."""
    if max_deviation == math.inf:
        return sources
    middle = np.median(sources, axis=0)
    return np.asarray(sources.clip(middle - max_deviation, middle + max_deviation))


def mixed(weights: Array, sources: Array) -> Array:
    return np.asarray(np.einsum("s,s...->...", weights.astype(sources.dtype), sources))


def fit_postprocessor(
    workload: Workload, variant: Variant, sources: Array, rows: Array | slice
) -> Postprocessor:
    """`rows` are positions among the held-out rows. `sources` may lack the last folds."""
    dataset, split = workload.dataset, workload.split
    schema, members = dataset.schema, members_of(variant)
    targets, sources = dataset.targets[split.held_out[: sources.shape[1]]][rows], sources[:, rows]
    weights, max_deviation = _mix(workload, sources, targets)
    prior_shift, calibrate = np.zeros(len(schema.classes)), variant.calibrate
    if members and schema.classes:
        sizes = dataset.class_counts(split.train)
        ratios = [member.prior_ratios(schema.classes, sizes) for member in members]
        prior_shift = np.mean(np.log(ratios), axis=0)
    if calibrate is None and any(member.class_weight for member in members):
        calibrate = True
    trained = dataset.targets[split.train]
    context = OutputContext(
        workload.goal, schema.classes, trained, calibrate, variant.threshold, prior_shift
    )
    raw = mixed(weights, clipped_to_median(sources, max_deviation))
    return Postprocessor(weights, task_of(schema).fit_output(context, raw, targets), max_deviation)


def _mix(workload: Workload, sources: Array, targets: Array) -> tuple[Array, float]:
    """The weights, and `max_deviation`, which is infinite if clipping would cost accuracy."""
    free = _weights(workload, sources, targets)
    max_deviation = task_of(workload.dataset.schema).max_deviation(sources, targets)
    if max_deviation < math.inf:
        clipped = clipped_to_median(sources, max_deviation)
        weights = _weights(workload, clipped, targets)
        with_clipping, without = (
            np.sum((mixed(*pair)[:, 0] - targets) ** 2)
            for pair in ((weights, clipped), (free, sources))
        )
        if with_clipping <= MOST_COST_OF_CLIPPING * without:
            return weights, max_deviation
    return free, math.inf


def _weights(workload: Workload, sources: Array, targets: Array) -> Array:
    if len(sources) == 1 or not len(targets):
        return np.full(len(sources), 1 / len(sources))
    best_mix, kept = task_of(workload.dataset.schema).best_mix, np.arange(len(sources))
    while True:
        found = best_mix(sources[kept], targets, workload.goal)
        if found.min() >= min(LEAST_WEIGHT, 1 / len(kept)):
            break
        kept = np.delete(kept, found.argmin())
    weights = np.zeros(len(sources))
    weights[kept] = found.round(3) / found.round(3).sum()
    return weights


def cross_fitted(
    workload: Workload, variant: Variant, repeats: Sequence[Array]
) -> list[AnyPredictions]:
    """Each repeat's held-out predictions, on the folds that it has. Only the first is fitted on."""
    dataset = workload.dataset
    rows = workload.split.held_out[: repeats[0].shape[1]]
    parts, task = cross_fitting_parts(dataset, rows), task_of(dataset.schema)
    postprocessors = {
        part: fit_postprocessor(workload, variant, repeats[0], parts != part) for part in set(parts)
    }

    def finished(sources: Array) -> AnyPredictions:
        count = sources.shape[1]
        targets, outputs = dataset.targets[rows[:count]], np.empty_like(sources[0])
        predicted = np.empty(count, np.result_type(targets, np.int64))
        for part, postprocessor in postprocessors.items():
            own = parts[:count] == part
            outputs[own] = postprocessor.outputs(sources[:, own])
            predicted[own] = postprocessor.output.decide(outputs[own])
        return task.predictions(targets, predicted, outputs, postprocessor.output)

    return list(map(finished, repeats))


def cross_fitting_parts(dataset: Dataset, rows: Array) -> Array:
    """Whole units, dealt out in the order of their targets."""
    _, first, unit_of_row = np.unique(dataset.units[rows], return_index=True, return_inverse=True)
    order = np.argsort(dataset.targets[rows][first], kind="stable")
    return np.asarray(np.argsort(order)[unit_of_row] % PARTS)
