"""A regressor's 90% intervals, by normalised conformal prediction on its held-out residuals.

Small trees learn how large a row's error tends to be, from its columns and its prediction. The
quantiles of the residuals in those sizes then give the ends. Each residual is measured by trees
that did not learn from it.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from onnx import ModelProto, TensorProto

from bakeoff.estimators.base import Workload
from bakeoff.estimators.boosted import boosted_trees
from bakeoff.estimators.graphs import double, side_by_side
from bakeoff.estimators.trees import add_trees
from bakeoff.serving.cells import Array
from bakeoff.serving.numeric_output import NumericOutput
from bakeoff.statistics.metric import NumericPredictions
from bakeoff.training.postprocessing import cross_fitting_parts

COVERAGE = 0.9
FORM = "head"  # Numbers and categories, without text or images.
PARTS = 3
FEWEST_ROWS, MOST_ROWS, MOST_COLUMNS = 60, 20_000, 300
MOST_ROUNDS = 60


class Intervals(NamedTuple):
    output: NumericOutput
    graph: ModelProto  # It gives each prediction and the typical size of its error.
    held_out: list[NumericPredictions]


def with_intervals(
    workload: Workload,
    output: NumericOutput,
    graph: ModelProto,
    repeats: Sequence[NumericPredictions],
) -> Intervals:
    dataset, rows, first = workload.dataset, workload.split.held_out, repeats[0]
    parts = cross_fitting_parts(dataset, rows) % PARTS
    centre, typical = float(np.median(first.predicted)), float(np.abs(first.residuals).mean())
    typical = typical or output.spread * 1e-6
    columns = _columns(workload)
    features = np.column_stack([columns, (first.predicted - centre) / output.spread])
    models, logs = _learn_sizes(features, np.abs(first.residuals) / typical, parts)
    sizes = typical * np.exp(logs)
    scores = first.residuals / sizes

    ends = np.empty((len(rows), 2))
    for part in set(parts):
        ends[parts == part] = _reach(scores[parts != part])
    held_out = [
        replace(own, bounds=output.clipped(own.predicted[:, None] + sizes[:, None] * ends))
        for own in repeats
    ]

    whole, [value] = side_by_side([graph])
    scaled = whole.add("Add", value, double(output.offset))
    if output.least is not None:
        scaled = whole.add("Max", scaled, double(output.least))
    scaled = whole.add("Div", whole.add("Sub", scaled, double(centre)), double(output.spread))
    given = whole.add("Cast", scaled, to=TensorProto.FLOAT)
    log_size = whole.add("Mul", given, 0.0)
    if models and columns.shape[1]:
        whole.inputs[FORM] = columns.shape[1]
        given = whole.add("Concat", FORM, given, axis=1)
    if models:
        each = [add_trees(whole, given, *boosted_trees(model)) for model in models]
        log_size = whole.add("Mean", *each)
    size = whole.add("Cast", whole.add("Exp", log_size), to=TensorProto.DOUBLE)
    both = whole.add("Concat", value, whole.add("Mul", size, double(typical)), axis=1)
    output = replace(output, reach=_reach(scores))
    return Intervals(output, whole.model(both, 2, TensorProto.DOUBLE), held_out)


def _columns(workload: Workload) -> Array:
    dataset, rows = workload.dataset, workload.split.held_out
    if dataset.schema.image or len(dataset.schema.columns) > MOST_COLUMNS:
        return np.empty((len(rows), 0))
    return workload.final_fit_data().encode(dataset.rows.take(rows), FORM)


def _learn_sizes(features: Array, errors: Array, parts: Array) -> tuple[list[Any], Array]:
    """A model for each part, and the logarithm of the size that it gives the part's own rows."""
    from sklearn.ensemble import HistGradientBoostingRegressor
    from threadpoolctl import threadpool_limits

    models, logs = list[Any](), np.zeros(len(errors))
    if len(errors) < FEWEST_ROWS or len(set(parts)) < PARTS:
        return models, logs
    # Neither an exact hit nor one wild miss may decide a leaf.
    errors = errors.clip(0.02, max(0.02, np.quantile(errors, 0.995)))
    with threadpool_limits(1):
        for part in range(PARTS):
            own, others = parts == part, np.flatnonzero(parts != part)[:MOST_ROWS]
            model = HistGradientBoostingRegressor(
                loss="gamma",
                learning_rate=0.15,
                max_iter=int(np.clip(math.sqrt(len(others)) / 2, 6, MOST_ROUNDS)),
                max_leaf_nodes=3 if len(others) < 2_000 else 6,
                min_samples_leaf=int(np.clip(len(others) // 12, 15, 100)),
                max_bins=32,
                early_stopping=False,
                random_state=0,
            ).fit(features[others].astype(np.float32), errors[others])
            logs[own] = np.log(model.predict(features[own].astype(np.float32)))
            models.append(model)
    return models, logs


def _reach(scores: Array) -> tuple[float, float]:
    """The ranks between which a new score falls nine times in ten. The prediction lies inside."""
    if not len(scores):
        return 0.0, 0.0
    tail = (1 - COVERAGE) / 2
    low, high = np.quantile(scores, [tail, 1 - tail], method="weibull")
    return min(float(low), 0.0), max(float(high), 0.0)
