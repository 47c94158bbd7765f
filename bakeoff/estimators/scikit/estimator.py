"""Fit, export and check. Predictions come from the export, so they are what will be served."""

import re
import warnings
from copy import deepcopy
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from joblib import parallel_config
from onnx import ModelProto
from sklearn.base import is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from threadpoolctl import threadpool_limits

from bakeoff.config.process import note
from bakeoff.estimators import base
from bakeoff.estimators.graphs import Graph
from bakeoff.estimators.library_errors import first_line
from bakeoff.estimators.scikit import export
from bakeoff.estimators.scikit.building import (
    build,
    last_step,
    parts_of,
    takes_no_negative_target,
    weight_argument,
)
from bakeoff.estimators.scikit.settings import Scikit
from bakeoff.serving.cells import Array
from bakeoff.serving.class_output import softmax
from bakeoff.serving.schema import Rows, Schema
from bakeoff.tasks.regression.scales import TargetScale

ROWS_TO_CHECK = 64
# float32 may put a value on the other side of a tree's threshold.
SHARE_THAT_MAY_DIFFER = 0.05
# Some options, such as many neighbours, cannot work on the smaller sample.
DRY_RUN_ROWS = (200, 2_000)
CLIP_LIMIT = 20  # The encoder clips scaled numbers here.
SMALL_TABLE_CELLS = 3_000_000  # Up to here, waking BLAS's threads costs more than it saves.
WAY_OUT = "docs/scikit-learn.md lists what works."


class _NoConverter(base.Unexportable):
    """No number of rows would help."""


class ScikitEstimator(base.Estimator):
    def __init__(self, settings: Scikit, threads: int, is_dry_run: bool = False) -> None:
        self._settings, self._threads, self._is_dry_run = settings, threads, is_dry_run

    def fit(self, data: base.FitData) -> None:
        self._data, settings = data, self._settings
        schema = data.dataset.schema
        model = build(settings, schema.task, data.seed, self._threads)
        rows = data.training_rows(settings)
        graph, name, features = self._features(model, rows)
        if data.scale:
            targets = data.targets(rows)
            origin = _origin(data.scale, targets) if takes_no_negative_target(model) else 0.0
            converted = self._fit_and_convert(model, features, targets - origin, {}, 1)
            output = export.add_origin(
                graph, export.add_graph(graph, converted.graph, name), origin
            )
        else:
            model, present, converted = self._fit_classifier(model, features, rows)
            probabilities = export.add_graph(graph, converted.graph, name)
            output = export.add_all_classes(graph, probabilities, present, schema.outputs)
        self._graph = graph.model(output, schema.outputs)
        self._session = export.Session(self._graph, self._threads)
        kind_name, size = type(last_step(model)).__name__, export.count_parameters(converted)
        self._layer = base.Layer("estimator", kind_name, f"{features.shape[1]} features", size)
        data.progress(1)

    def _fit_classifier(
        self, model: Any, features: Array, rows: Array
    ) -> tuple[Any, Array, ModelProto]:
        """What was fitted, the classes that it saw, and its graph."""
        data, settings = self._data, self._settings
        present, labels = np.unique(data.targets(rows), return_inverse=True)
        if len(present) == 1:  # Most estimators refuse a single class.
            model = DummyClassifier()
        weights = {}
        if settings.class_weight:
            by_class = data.class_weights(settings, rows)
            weights[str(weight_argument(model))] = by_class[present][labels]
        return model, present, self._fit_and_convert(model, features, labels, weights, len(present))

    def _fit_and_convert(
        self, model: Any, features: Array, targets: Array, weights: dict[str, Array], outputs: int
    ) -> ModelProto:
        checked = features[:: -(-len(features) // ROWS_TO_CHECK)]
        # Among equally near neighbours, the library and ONNX choose differently, and both are
        # right. So those are compared only in the dry run, where noise leaves no ties.
        has_ties = any(hasattr(part, "n_neighbors") for part in parts_of(model))
        if has_ties and self._is_dry_run:
            features, checked = _with_noise(features), _with_noise(checked[::-1])
        expected = self._fit_library(model, features, targets, weights, checked)
        try:
            converted = export.convert(model, features.shape[1], outputs)
            if self._is_dry_run or not has_ties:
                noun = "values" if self._data.scale else "probabilities"
                _check(export.Session(converted, self._threads), checked, expected, noun)
        except Exception as error:  # Converters and onnxruntime share no narrower class.
            lacks_converter = type(error).__name__ in ("MissingShapeCalculator", "MissingConverter")
            kind = _NoConverter if lacks_converter else base.Unexportable
            reason = _missing_converter(error) if lacks_converter else first_line(error)
            raise kind(f"{self._settings.title} cannot be exported: {reason}. {WAY_OUT}") from error
        return converted

    def _features(self, model: Any, rows: Array) -> tuple[Graph, str, Array]:
        """The graph so far, the name of its output, and that output for these rows."""
        data, schema = self._data, self._data.dataset.schema
        scaling = self._settings.scaling or default_scaling(model, schema)
        self._form = "pixels" if schema.image and scaling != "per_image" else scaling
        encoded = data.encode(data.dataset.rows.take(rows), self._form)
        graph, width = Graph({self._form: encoded.shape[1]}), encoded.shape[1]
        if schema.image and scaling == "unit":
            name = graph.add("Div", self._form, float(data.encoder.image.white))
        elif scaling != "trees" and (sizes := data.encoder.vocabulary_sizes()):
            name, width = export.add_one_hot(graph, sizes), width - len(sizes) + sum(sizes)
        else:
            name = graph.add("Identity", self._form)
        features = export.Session(graph.model(name, width), self._threads).run(encoded)
        features[:, np.isnan(features).all(axis=0)] = 0  # scikit-learn cannot bin an empty column.
        return graph, name, features

    def _fit_library(
        self, model: Any, features: Array, targets: Array, weights: dict[str, Array], checked: Array
    ) -> Array:
        """Gives the library's own outputs for the `checked` rows."""
        title = self._settings.title
        with (
            threadpool_limits(self._threads if features.size > SMALL_TABLE_CELLS else 1),
            parallel_config("threading"),  # joblib's processes would outlive the stage.
            warnings.catch_warnings(record=True, action="always") as caught,
        ):
            try:
                model.fit(features, targets, **weights)
                expected = _outputs(model, checked)
            except Exception as error:  # Each library has its own.
                raise base.Diverged(f"{title} cannot be fitted: {first_line(error)}.") from error
        if not self._is_dry_run and any(one.category is ConvergenceWarning for one in caught):
            _note_once(f"{title} stopped before it converged. A higher max_iter may score better.")
        if not self._is_dry_run and _is_constant(model, expected):
            _note_once(
                f"{title} predicts one value for all rows. It learns a standardised target, "
                "so a penalty such as alpha may need to be far lower."
            )
        return expected

    def predict(self, rows: Rows) -> Array:
        return self._session.run(self._data.encode(rows, self._form))

    def layers(self) -> list[base.Layer]:
        return [self._layer]

    def export(self, stem: Path) -> ModelProto:
        return deepcopy(self._graph)  # `join` renames in place.


def _origin(scale: TargetScale, targets: Array) -> float:
    """What to count scaled targets from, so that none is negative: the target's zero, if it can."""
    return float(scale.scaled(np.zeros(1))[0] if scale.shift is None else targets.min() - 1)


def default_scaling(model: Any, schema: Schema) -> str:
    # A Pipeline's tags do not say what all of its steps take.
    takes = get_tags(model).input_tags
    if takes.allow_nan and not isinstance(model, Pipeline):
        return "trees"
    return "unit" if schema.image or takes.positive_only else "standard"


def dry_run(settings: Scikit, workload: base.Workload) -> None:
    """Fit and export on a sample, to learn before training whether that works."""
    dataset, data = workload.dataset, workload.final_fit_data()
    if dataset.schema.is_regression:
        data = replace(data, scale=TargetScale.fit(dataset.targets[data.train], log=False))
    usable = replace(data, train=data.training_rows(settings))
    for size in DRY_RUN_ROWS:
        each = max(10, size // dataset.label_count)
        sample = usable.training_rows(settings.model_copy(update={"rows_per_class": each}))
        try:
            ScikitEstimator(settings, threads=1, is_dry_run=True).fit(replace(data, train=sample))
        except (base.Diverged, base.Unexportable) as error:
            is_last = size == DRY_RUN_ROWS[-1] or len(sample) == len(usable.train)
            if is_last or isinstance(error, _NoConverter):
                raise base.Unexportable(str(error)) from error
        else:
            return


def _outputs(model: Any, features: Array) -> Array:
    if is_regressor(model):
        return np.asarray(model.predict(features)).reshape(len(features), -1)
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(features))
    if not hasattr(model, "decision_function"):
        raise ValueError("it has neither predict_proba nor decision_function")
    scores = model.decision_function(features)
    if scores.ndim == 1:
        scores = np.column_stack([np.zeros_like(scores), scores])
    return softmax(scores)


def _is_constant(model: Any, outputs: Array) -> bool:
    """As Lasso is with its default penalty."""
    return is_regressor(model) and not isinstance(model, DummyRegressor) and not np.ptp(outputs)


def _check(session: export.Session, features: Array, expected: Array, noun: str) -> None:
    """Also a row alone: its prediction must not depend on the others in its batch."""
    exported = session.run(features)
    if exported.shape != expected.shape:
        raise ValueError(f"it gives {expected.shape[1]} scores for {exported.shape[1]} classes")
    agrees = (np.abs(exported - expected) <= base.EXPORT_TOLERANCE).all(axis=1)
    if 1 - agrees.mean() > SHARE_THAT_MAY_DIFFER:
        raise ValueError(f"ONNX gives other {noun} for {1 - agrees.mean():.0%} of rows")
    alone = session.run(features[:1])
    if not np.allclose(alone, exported[:1], atol=base.EXPORT_TOLERANCE, equal_nan=True):
        raise ValueError(f"in ONNX, a row's {noun} depend on the rest of its batch")
    try:
        session.run(features[:1] + CLIP_LIMIT)
    except Exception as error:
        raise ValueError("in ONNX, it fails on values that training did not see") from error


def _with_noise(features: Array) -> Array:
    return features + np.random.default_rng(0).random(features.shape, np.float32) / 10


def _missing_converter(error: Exception) -> str:
    found = re.search(r"<class '(?:[\w.]+\.)?(\w+)'>", str(error))
    return f"skl2onnx has no converter for {found[1] if found else 'a part of it'}"


@cache
def _note_once(message: str) -> None:
    note(message)
