"""A trained network as an ONNX graph, as a reproducible .keras file, and as a table of layers."""

import json
import logging
import math
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, defs, helper, numpy_helper

from bakeoff.estimators.base import Layer, Unexportable
from bakeoff.estimators.graphs import OPSETS, bodies
from bakeoff.estimators.keras.backend import keras, tf
from bakeoff.estimators.keras.internals import all_layers, turn_off_onnx_optimizers
from bakeoff.tasks.regression.scales import TargetScale


def to_onnx(forward: Any, network: Any) -> ModelProto:
    """Convert a `tf.function` that calls the network, and has an input signature."""
    import tf2onnx  # Here, so that `backend` is the first to import TensorFlow.

    logging.getLogger("tf2onnx").setLevel(logging.CRITICAL)
    turn_off_onnx_optimizers()
    signature = forward.input_signature
    if _uses_xla_or_cudnn(forward):
        forward = tf.function(forward.python_function, input_signature=signature, autograph=False)
        with _plain_ops(network):
            forward.get_concrete_function()
    model: ModelProto
    if holds_tensors(forward):  # `from_function` would make each of them an input.
        traced = forward.get_concrete_function()
        inputs, outputs = [traced.inputs[0].name], [traced.outputs[0].name]
        model, _ = tf2onnx.convert.from_graph_def(
            tf2onnx.tf_loader.from_function(traced, inputs, outputs),
            input_names=inputs,
            output_names=outputs,
            opset=OPSETS[""],
            tensors_to_rename={inputs[0]: signature[0].name},
        )
    else:
        model, _ = tf2onnx.convert.from_function(forward, signature, OPSETS[""])
    _repair_nodes(model.graph)
    kinds = {node.op_type for node in model.graph.node}
    if foreign := sorted(kind for kind in kinds if not defs.has(kind, OPSETS[""])):
        raise Unexportable(f"ONNX has no operator for {', '.join(foreign)}")
    return model


def holds_tensors(forward: Any) -> bool:
    """Whether a layer keeps a tensor outside its variables, as `Normalization` keeps its mean."""
    return any(
        tensor.dtype != tf.resource for tensor in forward.get_concrete_function().captured_inputs
    )


def nodes_of(traced: Any) -> list[Any]:
    """The ops of a traced function, with those in its loops and inner functions."""
    graph = traced.graph.as_graph_def()
    return [*graph.node, *(node for inner in graph.library.function for node in inner.node_def)]


def _uses_xla_or_cudnn(forward: Any) -> bool:
    """Keras compiles grouped convolutions with XLA, and on a GPU gives LSTM and GRU to cuDNN."""
    return any(
        node.op.startswith("CudnnRNN")
        or ("_XlaMustCompile" in node.attr and node.attr["_XlaMustCompile"].b)
        for node in nodes_of(forward.get_concrete_function())
    )


@contextmanager
def _plain_ops(network: Any) -> Iterator[None]:
    """While tracing, inline each inner `tf.function` and keep recurrent layers off cuDNN."""
    recurrent = [
        (layer, layer.use_cudnn) for layer in all_layers(network) if hasattr(layer, "use_cudnn")
    ]
    was_eager = tf.config.functions_run_eagerly()
    tf.config.run_functions_eagerly(True)
    for layer, _ in recurrent:
        layer.use_cudnn = False
    try:
        yield
    finally:
        tf.config.run_functions_eagerly(was_eager)
        for layer, choice in recurrent:
            layer.use_cudnn = choice


def _repair_nodes(graph: GraphProto) -> None:
    """Mend what tf2onnx leaves invalid. A graph that is valid already stays as it is."""
    for index in reversed(range(len(graph.node))):
        node = graph.node[index]
        for body in bodies(node):
            _repair_nodes(body)
        if node.op_type == "Identity":
            del node.input[1:]  # A recurrent layer's list of steps keeps its shape as an input.
        elif node.op_type in ("Erfc", "Expm1"):  # From gelu and celu.
            parts = _spelled_out(node)
            del graph.node[index]
            for part in reversed(parts):
                graph.node.insert(index, part)


def _spelled_out(node: NodeProto) -> list[NodeProto]:
    """erfc(x) as 1 - erf(x), or expm1(x) as exp(x) - 1."""
    (given,), (output,) = node.input, node.output
    number, one, inner = (f"{output}/{part}" for part in ("number", "one", "inner"))
    function, terms = ("Erf", [one, inner]) if node.op_type == "Erfc" else ("Exp", [inner, one])
    value = numpy_helper.from_array(np.array(1, np.float32))
    return [
        helper.make_node("Constant", [], [number], value=value),
        helper.make_node("CastLike", [number, given], [one]),
        helper.make_node(function, [given], [inner]),
        helper.make_node("Sub", terms, [output]),
    ]


def _in_own_terms(scores: Any, scale: TargetScale | None) -> Any:
    """Probabilities, or values in the target's unit."""
    if not scale:
        return keras.layers.Softmax(name="probabilities", dtype="float32")(scores)
    values = keras.layers.Rescaling(scale.spread, scale.centre, name="unscaled", dtype="float32")
    if scale.shift is None:
        return values(scores)
    return keras.ops.exp(keras.ops.minimum(values(scores), scale.ceiling)) - scale.shift


def save_keras(network: Any, path: Path, scale: TargetScale | None) -> None:
    """Save the network, less the clock and the memory addresses."""
    keras.Model(network.input, _in_own_terms(network.output, scale), name="model").save(path)
    with zipfile.ZipFile(path) as saved:
        parts = {name: saved.read(name) for name in sorted(saved.namelist())}
    parts["metadata.json"] = json.dumps({"keras_version": keras.__version__}).encode()
    ids: dict[bytes, int] = {}
    parts["config.json"] = re.sub(
        rb'(?<="shared_object_id": )\d+',
        lambda found: b"%d" % ids.setdefault(found[0], len(ids) + 1),
        parts["config.json"],
    )
    with zipfile.ZipFile(path, "w") as canonical:
        for name, content in parts.items():
            canonical.writestr(zipfile.ZipInfo(name), content)


def layer_table(network: Any) -> list[Layer]:
    table = []
    for layer in network.layers:
        if isinstance(layer, keras.Model):
            table += [inner for inner in layer_table(layer) if inner.kind != "InputLayer"]
            continue
        shape = getattr(getattr(layer, "output", None), "shape", (None,))
        parameters = sum(math.prod(weight.shape) for weight in layer.trainable_weights)
        table.append(
            Layer(layer.name, type(layer).__name__, " x ".join(map(str, shape[1:])), parameters)
        )
    return table
