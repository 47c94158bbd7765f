"""One ONNX graph from the members' graphs, in a form that is the same bytes on every run."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, count
from typing import Any

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from bakeoff.serving.class_output import ClassOutput
from bakeoff.serving.numeric_output import NumericOutput

OPSETS = {"": 18, "ai.onnx.ml": 3}
OUTPUT: dict[int, str] = {TensorProto.FLOAT: "probabilities", TensorProto.DOUBLE: "values"}


class double(float):
    """A constant that stays float64."""


@dataclass
class Graph:
    """Built a node at a time."""

    inputs: dict[str, int]  # Their widths, by the names of the encoder's forms; 0 for any.
    nodes: list[NodeProto] = field(default_factory=list)
    weights: list[TensorProto] = field(default_factory=list)

    def add(self, operator: str, *operands: Any, **attributes: Any) -> str:
        """The name of the result. An operand is such a name, or else a constant."""
        names = [given if isinstance(given, str) else self._constant(given) for given in operands]
        result = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        if not (array.dtype == np.int8 or isinstance(value, double)):
            array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.weights.append(numpy_helper.from_array(array, f"w{len(self.weights)}"))
        return self.weights[-1].name

    def model(self, result: str, outputs: int, kind: int = TensorProto.FLOAT) -> ModelProto:
        nodes = [*self.nodes, helper.make_node("Identity", [result], [OUTPUT[kind]])]
        given = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", width or None])
            for name, width in self.inputs.items()
        ]
        output = helper.make_tensor_value_info(OUTPUT[kind], kind, ["rows", outputs])
        graph = helper.make_graph(nodes, "bakeoff", given, [output], self.weights)
        opsets = [helper.make_opsetid(*entry) for entry in OPSETS.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9, producer_name="bakeoff")


def join(members: Sequence[ModelProto], outputs: int) -> ModelProto:
    """The mean of the members' outputs."""
    graph, results = side_by_side(members)
    return graph.model(graph.add("Mean", *results), outputs)


def blend(
    members: Sequence[ModelProto],
    outputs: Sequence[Any],
    weights: Sequence[float],
    max_deviation: float = math.inf,
) -> ModelProto:
    """The weighted sum of the members' outputs, each after the `calibrate` of its `Output`.

    A value counts as no farther than `max_deviation` from the members' median.
    """
    if isinstance(outputs[0], ClassOutput):
        return _blend_probabilities(members, outputs, weights)
    return _blend_values(members, outputs, weights, max_deviation)


def _blend_probabilities(
    members: Sequence[ModelProto], outputs: Sequence[ClassOutput], weights: Sequence[float]
) -> ModelProto:
    graph, raws = side_by_side(members)
    terms, classes = [], len(outputs[0].classes)
    for raw, output, weight in zip(raws, outputs, weights, strict=True):
        smoothed = graph.add("Max", graph.add("Add", raw, output.smoothing), 1e-30)
        logits = graph.add("Div", graph.add("Log", smoothed), output.temperature)
        scaled = graph.add("Softmax", graph.add("Add", logits, output.offsets or 0.0))
        scaled = graph.add("Mul", scaled, weight * (1 - classes * output.floor))
        terms.append(graph.add("Add", scaled, weight * output.floor))
    return graph.model(graph.add("Sum", *terms), classes)


def _blend_values(
    members: Sequence[ModelProto],
    outputs: Sequence[NumericOutput],
    weights: Sequence[float],
    max_deviation: float,
) -> ModelProto:
    for member in members:  # A stored model ends by putting its errors' sizes beside its value.
        *_, last, _ = member.graph.node
        if member.graph.output[0].type.tensor_type.shape.dim[1].dim_value > 1:
            member.graph.output[0].name = last.input[0]
    graph, raws = side_by_side(members)
    values = []
    for raw, output in zip(raws, outputs, strict=True):
        value = graph.add("Add", raw, double(output.offset))
        values.append(
            value if output.least is None else graph.add("Max", value, double(output.least))
        )
    if max_deviation < math.inf:
        middle = _median(graph, values)
        low, high = (graph.add(step, middle, double(max_deviation)) for step in ("Sub", "Add"))
        values = [graph.add("Min", graph.add("Max", value, low), high) for value in values]
    terms = [
        graph.add("Mul", own, double(weight)) for own, weight in zip(values, weights, strict=True)
    ]
    used = {name for node in graph.nodes for name in _inputs_of(node)}
    graph.inputs = {name: width for name, width in graph.inputs.items() if name in used}
    return graph.model(graph.add("Sum", *terms), 1, TensorProto.DOUBLE)


def _median(graph: Graph, values: Sequence[str]) -> str:
    ordered = list(values)
    for first, second in combinations(range(len(values)), 2):
        pair = ordered[first], ordered[second]
        ordered[first], ordered[second] = graph.add("Min", *pair), graph.add("Max", *pair)
    both = graph.add("Add", ordered[len(values) // 2], ordered[(len(values) - 1) // 2])
    return graph.add("Mul", both, double(0.5))


def side_by_side(members: Sequence[ModelProto]) -> tuple[Graph, list[str]]:
    """One graph in which members share their inputs, and the name of each one's output."""
    graph, numbers = Graph({}), count()
    for member in members:
        widths = {x.name: x.type.tensor_type.shape.dim[1].dim_value for x in member.graph.input}
        _make_canonical(member.graph, {name: name for name in widths}, numbers)
        graph.inputs |= widths
        graph.nodes += member.graph.node
        graph.weights += member.graph.initializer
    return graph, [member.graph.output[0].name for member in members]


def sklearn_to_onnx(fitted: Any, form: str) -> ModelProto:
    """A classifier's probabilities, from this form of the encoder. For added estimators."""
    model = run_skl2onnx(fitted, form, fitted.n_features_in_, {"zipmap": False})
    del model.graph.output[0]  # The label, which serving decides.
    return model


def run_skl2onnx(fitted: Any, input_name: str, width: int, options: dict[Any, Any]) -> ModelProto:
    # skl2onnx imports a switch that scikit-learn no longer needs, and warns of.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        from skl2onnx import to_onnx
        from skl2onnx.common.data_types import FloatTensorType

    inputs = [(input_name, FloatTensorType([None, width]))]
    model: ModelProto = to_onnx(fitted, initial_types=inputs, target_opset=OPSETS, options=options)
    return model


def _make_canonical(graph: GraphProto, names: dict[str, str], numbers: Iterator[int]) -> None:
    """Order and name everything by a walk back from the outputs: tf2onnx's own order varies."""
    producers = {output: node for node in graph.node for output in node.output}
    stored = {weight.name: weight for weight in graph.initializer}
    nodes, weights = [], []
    names = names | {"": ""}
    for given in graph.input:
        given.name = names.setdefault(given.name, f"t{next(numbers)}")
    waiting = [output.name for output in reversed(graph.output)]
    while waiting:
        name = waiting.pop()
        if name in names:
            continue
        if name in stored:
            names[name] = stored[name].name = f"t{next(numbers)}"
            weights.append(stored[name])
            continue
        node = producers[name]
        if needed := [source for source in _inputs_of(node) if source not in names]:
            waiting += [name, *reversed(needed)]
            continue
        names |= {output: f"t{next(numbers)}" for output in node.output if output}
        node.input[:] = [names[source] for source in node.input]
        node.output[:] = [names[target] for target in node.output]
        node.name = ""
        node.attribute.sort(key=lambda attribute: attribute.name)
        for body in bodies(node):
            _make_canonical(body, names, numbers)
        nodes.append(node)
    for output in graph.output:
        output.name = names[output.name]
    for value in (*graph.input, *graph.output):
        for dimension in value.type.tensor_type.shape.dim:
            dimension.ClearField("dim_param")
    graph.CopyFrom(helper.make_graph(nodes, "graph", graph.input, graph.output, weights))


def bodies(node: NodeProto) -> list[GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def _inputs_of(node: NodeProto) -> list[str]:
    """A node's inputs, and what the body of its loop or branch takes from outside."""
    inputs = list(node.input)
    for body in bodies(node):
        own = {value.name for value in (*body.input, *body.initializer)}
        own |= {output for inner in body.node for output in inner.output}
        inputs += sorted({source for inner in body.node for source in _inputs_of(inner)} - own)
    return inputs
