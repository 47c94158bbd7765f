"""One ONNX graph from the members' graphs, in a form that is the same bytes on every run."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper

OPSETS = {"": 18, "ai.onnx.ml": 3}


def _make_model(
    nodes: Sequence[NodeProto], weights: Sequence[TensorProto], inputs: dict[str, int], classes: int
) -> ModelProto:
    """A model from inputs of the given widths to the tensor named "probabilities"."""
    *given, output = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", width])
        for name, width in (*inputs.items(), ("probabilities", classes))
    )
    graph = helper.make_graph(nodes, "bakeoff", given, [output], weights)
    opsets = [helper.make_opsetid(*entry) for entry in OPSETS.items()]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9, producer_name="bakeoff")


def join(members: Sequence[ModelProto], classes: int) -> ModelProto:
    """The mean of the members' probabilities."""
    numbers = count()
    inputs = {}
    for member in members:
        (given,) = member.graph.input
        inputs[given.name] = given.type.tensor_type.shape.dim[1].dim_value
        _make_canonical(member.graph, {given.name: given.name}, numbers)
    nodes = [node for member in members for node in member.graph.node]
    weights = [weight for member in members for weight in member.graph.initializer]
    outputs = [member.graph.output[0].name for member in members]
    nodes.append(helper.make_node("Mean", outputs, ["probabilities"]))
    return _make_model(nodes, weights, inputs, classes)


def sklearn_to_onnx(fitted: Any, form: str) -> ModelProto:
    # skl2onnx imports a switch that scikit-learn no longer needs, and warns of.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        from skl2onnx import to_onnx
        from skl2onnx.common.data_types import FloatTensorType

    inputs = [(form, FloatTensorType([None, fitted.n_features_in_]))]
    model: ModelProto = to_onnx(
        fitted, initial_types=inputs, target_opset=OPSETS, options={"zipmap": False}
    )
    del model.graph.output[0]  # The label, which serving decides.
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
