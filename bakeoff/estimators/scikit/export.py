"""A fitted estimator as ONNX, between the nodes that prepare its features and its output."""

import warnings
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from onnx import GraphProto, ModelProto, TensorProto, compose, helper
from sklearn.base import RegressorMixin, is_regressor
from sklearn.svm import SVC, NuSVC

from bakeoff.estimators.graphs import Graph, join, run_skl2onnx
from bakeoff.estimators.scikit.building import parts_of
from bakeoff.serving.cells import Array
from bakeoff.serving.session import open_session

FEATURES = "features"
LEAST_PROBABILITY = 1e-6  # Calibration takes the logarithm.
ROWS_A_STEP = 512  # Nearest neighbours hold a distance from each of these to every training row.
_LIGHTGBM = "onnxmltools.convert.lightgbm.operator_converters.LightGbm", "convert_lightgbm"
_XGBOOST = "onnxmltools.convert.xgboost.operator_converters.XGBoost", "convert_xgboost"
CONVERTERS = {
    "LGBMClassifier": _LIGHTGBM,
    "LGBMRegressor": _LIGHTGBM,
    "XGBClassifier": _XGBOOST,
    "XGBRegressor": _XGBOOST,
    # skl2onnx registers this one without the option `zipmap`, which it then needs in a Pipeline.
    "LinearSVC": (
        "skl2onnx.operator_converters.linear_classifier",
        "convert_sklearn_linear_classifier",
    ),
}


def add_one_hot(graph: Graph, sizes: Sequence[int]) -> str:
    """The input's last columns are slots, in vocabularies of these sizes."""
    ((form, width),) = graph.inputs.items()
    numbers = width - len(sizes)
    slots = graph.add("Gather", form, np.arange(numbers, width).repeat(sizes), axis=1)
    is_level = graph.add("Equal", slots, np.concatenate([np.arange(float(n)) for n in sizes]))
    parts = [graph.add("Slice", form, [0], [numbers], [1])] if numbers else []
    return graph.add("Concat", *parts, graph.add("Cast", is_level, to=TensorProto.FLOAT), axis=1)


def convert(fitted: Any, width: int, outputs: int) -> ModelProto:
    """From its features to its value, its probabilities, or the softmax of its decisions."""
    graph = Graph({FEATURES: width})
    if is_regressor(fitted):
        result = graph.add(
            "Reshape", add_graph(graph, _to_onnx(fitted, width, {}), FEATURES), [-1, 1]
        )
    else:
        result = _add_probabilities(graph, fitted, outputs)
    return join([graph.model(result, outputs)], outputs)  # Which drops the unused nodes.


def _add_probabilities(graph: Graph, fitted: Any, classes: int) -> str:
    has_probabilities = hasattr(fitted, "predict_proba")
    # Otherwise the scores of two classes come out with the opposite sign.
    options = {} if has_probabilities else {kind: {"raw_scores": True} for kind in (SVC, NuSVC)}
    scores = add_graph(graph, _to_onnx(fitted, graph.inputs[FEATURES], options), FEATURES)
    # Most converters end with a dictionary for each row. Not all take the option that omits it.
    scores = next((node.input[0] for node in graph.nodes if node.op_type == "ZipMap"), scores)
    if not has_probabilities:
        if classes == 2:  # One score, whichever way the converter fills another column.
            scores = graph.add("Mul", graph.add("Gather", scores, [-1], axis=1), [[0.0, 1.0]])
        scores = graph.add("Softmax", scores, axis=1)
    return scores


def add_graph(graph: Graph, inner: GraphProto, features: str) -> str:
    """Feed `features` to another graph, and give the name of its last output."""
    inner = compose.add_prefix_graph(inner, "inner_")
    graph.nodes += [helper.make_node("Identity", [features], [inner.input[0].name]), *inner.node]
    graph.weights += inner.initializer
    return str(inner.output[-1].name)


def add_all_classes(graph: Graph, probabilities: str, present: Array, classes: int) -> str:
    """A column for each class, also one that training lacked, and no probability of zero."""
    # Where an estimator gives NaN, as when every likelihood underflows, classes are equal.
    known = graph.add("Where", graph.add("IsNaN", probabilities), 1 / len(present), probabilities)
    spread = graph.add("MatMul", known, np.eye(classes)[present])
    return graph.add("Clip", spread, LEAST_PROBABILITY, 1.0)


def add_origin(graph: Graph, values: str, origin: float) -> str:
    """Where an estimator gives NaN, as with no neighbour in reach, the value is the mean."""
    return graph.add("Where", graph.add("IsNaN", values), 0.0, graph.add("Add", values, origin))


def _to_onnx(fitted: Any, width: int, options: dict[Any, Any]) -> GraphProto:
    with warnings.catch_warnings(action="ignore"):
        for part in parts_of(fitted):
            kind: type = type(part)
            if kind.__name__ in CONVERTERS:
                _register_converter(kind)
        return run_skl2onnx(fitted, FEATURES, width, options).graph


@cache
def _register_converter(kind: type) -> None:
    """With skl2onnx, so that it also works inside a Pipeline."""
    from skl2onnx import update_registered_converter
    from skl2onnx.common import shape_calculator

    module, function = CONVERTERS[kind.__name__]
    shapes = shape_calculator.calculate_linear_classifier_output_shapes
    options: dict[str, Any] = {key: [True, False] for key in ("nocl", "zipmap", "raw_scores")}
    if issubclass(kind, RegressorMixin):
        shapes, options = shape_calculator.calculate_linear_regressor_output_shapes, {"split": None}
    update_registered_converter(
        kind,
        f"Bakeoff{kind.__name__}",
        shapes,
        getattr(import_module(module), function),
        options=options,
    )


class Session:
    """Runs a graph with one input, as serving does."""

    def __init__(self, model: ModelProto, threads: int) -> None:
        self._session = open_session(model.SerializeToString(), threads)
        self._input = model.graph.input[0].name
        self._width = model.graph.output[0].type.tensor_type.shape.dim[1].dim_value

    def run(self, encoded: Array) -> Array:
        results = np.empty((len(encoded), self._width), np.float32)
        for start in range(0, len(encoded), ROWS_A_STEP):
            step = slice(start, start + ROWS_A_STEP)
            feed = {self._input: np.ascontiguousarray(encoded[step], np.float32)}
            results[step] = self._session.run(None, feed)[0]
        return results


def count_parameters(model: ModelProto) -> int:
    """The nodes of trees, and the stored floats of anything else."""
    weights = model.graph.initializer
    count = sum(int(np.prod(one.dims)) for one in weights if one.data_type == TensorProto.FLOAT)
    for node in model.graph.node:
        sizes = {one.name: len(one.ints) for one in node.attribute}
        count += sizes.get("nodes_nodeids") or sum(len(one.floats) for one in node.attribute)
    return count
