"""A fitted estimator as ONNX, between the nodes that prepare its features and its probabilities."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper
from sklearn.svm import SVC, NuSVC

from bakeoff.estimators import graphs
from bakeoff.estimators.scikit.building import parts_of
from bakeoff.serving.cells import Array
from bakeoff.serving.model import open_session

FEATURES = "features"
LEAST_PROBABILITY = 1e-6  # Calibration takes the logarithm.
ROWS_A_STEP = 512  # Nearest neighbours hold a distance from each of these to every training row.
CONVERTERS = {
    "LGBMClassifier": (
        "onnxmltools.convert.lightgbm.operator_converters.LightGbm",
        "convert_lightgbm",
    ),
    "XGBClassifier": ("onnxmltools.convert.xgboost.operator_converters.XGBoost", "convert_xgboost"),
    # skl2onnx registers this one without the option `zipmap`, which it then needs in a Pipeline.
    "LinearSVC": (
        "skl2onnx.operator_converters.linear_classifier",
        "convert_sklearn_linear_classifier",
    ),
}


@dataclass
class Graph:
    """Grows from one of the encoder's forms."""

    form: str
    width: int
    nodes: list[NodeProto] = field(default_factory=list)
    weights: list[TensorProto] = field(default_factory=list)

    def add(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        output = f"bakeoff_node_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def append(self, converted: ModelProto, features: str) -> str:
        """Feed `features` to a model from `convert`."""
        self.nodes += [helper.make_node("Identity", [features], [FEATURES]), *converted.graph.node]
        self.weights += converted.graph.initializer
        return str(converted.graph.output[0].name)

    def _constant(self, values: Array) -> str:
        self.weights.append(numpy_helper.from_array(values, f"bakeoff_weight_{len(self.weights)}"))
        return self.weights[-1].name

    def model(self, output: str, width: int) -> ModelProto:
        given, result = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", columns])
            for name, columns in ((self.form, self.width), (output, width))
        )
        graph = helper.make_graph(self.nodes, "graph", [given], [result], self.weights)
        return graphs.join([helper.make_model(graph)], width)


def _floats(values: Any) -> Array:
    return np.asarray(values, np.float32)


def add_one_hot(graph: Graph, sizes: Sequence[int]) -> str:
    """The last columns are slots, in vocabularies of these sizes."""
    numbers = graph.width - len(sizes)
    slots = graph.add("Gather", graph.form, np.arange(numbers, graph.width).repeat(sizes), axis=1)
    is_level = graph.add("Equal", slots, _floats(np.concatenate([np.arange(n) for n in sizes])))
    parts = [graph.add("Gather", graph.form, np.arange(numbers), axis=1)] if numbers else []
    return graph.add("Concat", *parts, graph.add("Cast", is_level, to=TensorProto.FLOAT), axis=1)


def convert(fitted: Any, width: int, classes: int) -> ModelProto:
    """From its features to its probabilities, or else to the softmax of its decision function."""
    has_probabilities = hasattr(fitted, "predict_proba")
    # Otherwise the scores of two classes come out with the opposite sign.
    options = {} if has_probabilities else {kind: {"raw_scores": True} for kind in (SVC, NuSVC)}
    converted = _to_onnx(fitted, width, options)
    graph = Graph(FEATURES, width, list(converted.node), list(converted.initializer))
    # Most converters end with a dictionary for each row. Not all take the option that omits it.
    before_dictionaries = (node.input[0] for node in converted.node if node.op_type == "ZipMap")
    scores = next(before_dictionaries, converted.output[-1].name)
    if has_probabilities:
        return graph.model(scores, classes)
    if classes == 2:  # One score, whichever way the converter fills another column.
        last = graph.add("Gather", scores, np.array([-1]), axis=1)
        scores = graph.add("Mul", last, _floats([[0, 1]]))
    return graph.model(graph.add("Softmax", scores, axis=1), classes)


def add_all_classes(graph: Graph, probabilities: str, present: Array, classes: int) -> str:
    """A column for each class, also one that training lacked, and no probability of zero."""
    least = _floats(LEAST_PROBABILITY)
    # Where an estimator has no answer, as when every likelihood underflows, classes are equal.
    equal = _floats(1 / len(present))
    known = graph.add("Where", graph.add("IsNaN", probabilities), equal, probabilities)
    spread = graph.add("MatMul", known, _floats(np.eye(classes)[present]))
    return graph.add("Clip", spread, least, _floats(1))


def _to_onnx(fitted: Any, width: int, options: dict[Any, Any]) -> GraphProto:
    with warnings.catch_warnings(action="ignore"):
        from skl2onnx import to_onnx
        from skl2onnx.common.data_types import FloatTensorType

        for part in parts_of(fitted):
            if type(part).__name__ in CONVERTERS:
                _register_converter(type(part))
        inputs = [(FEATURES, FloatTensorType([None, width]))]
        model: ModelProto = to_onnx(
            fitted, initial_types=inputs, target_opset=graphs.OPSETS, options=options
        )
    return model.graph


@cache
def _register_converter(kind: type) -> None:
    """With skl2onnx, so that it also works inside a Pipeline."""
    from skl2onnx import update_registered_converter
    from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes

    module, function = CONVERTERS[kind.__name__]
    update_registered_converter(
        kind,
        f"Bakeoff{kind.__name__}",
        calculate_linear_classifier_output_shapes,
        getattr(import_module(module), function),
        options={"nocl": [True, False], "zipmap": [True, False], "raw_scores": [True, False]},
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
