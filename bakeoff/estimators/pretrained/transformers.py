"""DINOv2 and BERT as ONNX graphs, from safetensors with the names that Hugging Face gives them.

A graph takes one input at a time: int8 products take their scale from all that they are given.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import isqrt
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper

from bakeoff.estimators.graphs import OPSETS, Graph
from bakeoff.serving.cells import Array

FUSED = "com.microsoft"  # ONNX Runtime's own operators.
LARGEST_WEIGHT = 64  # Without VNNI, x86 adds pairs of products in 16 bits, which 127 overflows.


@dataclass
class Transformer:
    config: Mapping[str, Any]
    weights: Mapping[str, Array]
    int8: bool
    graph: Graph = field(default_factory=lambda: Graph({}))

    def dense(self, given: str, *layers: str, gain: Array | float = 1.0) -> str:
        """These layers' outputs side by side."""
        weight = np.vstack([self.weights[f"{layer}.weight"] for layer in layers]).T * gain
        bias = np.hstack([self.weights[f"{layer}.bias"] for layer in layers]) * gain
        if not self.int8:
            return self.graph.add("Add", self.graph.add("MatMul", given, weight), bias)
        rounded, scale = _rounded(weight, LARGEST_WEIGHT, axis=0)
        operands = given, rounded, scale[0], "", bias
        return self.graph.add("DynamicQuantizeMatMul", *operands, domain=FUSED)

    def norm(self, given: str, layer: str) -> str:
        gain, bias = self.weights[f"{layer}.weight"], self.weights[f"{layer}.bias"]
        epsilon = self.config["layer_norm_eps"]
        return self.graph.add("LayerNormalization", given, gain, bias, epsilon=epsilon)

    def attention(self, given: str, layer: str) -> str:
        add, width = self.graph.add, self.config["hidden_size"]
        whole = self.dense(given, f"{layer}.query", f"{layer}.key", f"{layer}.value")
        parts = [add("Slice", whole, [at * width], [(at + 1) * width], [2]) for at in range(3)]
        heads = self.config["num_attention_heads"]
        return add("MultiHeadAttention", *parts, num_heads=heads, domain=FUSED)

    def gelu(self, given: str, layer: str) -> str:
        return self.graph.add("Gelu", self.dense(given, layer), domain=FUSED)

    def layers(self) -> list[str]:
        return [f"encoder.layer.{index}" for index in range(self.config["num_hidden_layers"])]

    def model(self, name: str, kind: int, shape: list[Any], result: str) -> ModelProto:
        nodes = [*self.graph.nodes, helper.make_node("Identity", [result], ["last_hidden_state"])]
        given = helper.make_tensor_value_info(name, kind, shape)
        output = helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, None)
        graph = helper.make_graph(nodes, "backbone", [given], [output], self.graph.weights)
        opsets = [helper.make_opsetid("", OPSETS[""]), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9, producer_name="bakeoff")


def _rounded(weight: Array, largest: int, axis: int) -> tuple[Array, Array]:
    scale = np.maximum(np.abs(weight).max(axis=axis, keepdims=True), 1e-20) / largest
    return (weight / scale).round().astype(np.int8), scale


def dinov2(net: Transformer, side: int) -> ModelProto:
    add, weights = net.graph.add, net.weights
    patch, width = net.config["patch_size"], net.config["hidden_size"]
    places, cells = weights["embeddings.position_embeddings"], side // patch
    trained = isqrt(places.shape[1])
    grid = places[0, 1:].T.reshape(1, width, trained, trained)
    resized = add("Resize", grid, "", "", [1, width, cells, cells], mode="cubic")
    kernel = [weights[f"embeddings.patch_embeddings.projection.{k}"] for k in ("weight", "bias")]
    patches = add("Add", add("Conv", "pixel_values", *kernel, strides=[patch] * 2), resized)
    tokens = add("Transpose", add("Reshape", patches, [1, width, -1]), perm=[0, 2, 1])
    state = add("Concat", weights["embeddings.cls_token"] + places[:, :1], tokens, axis=1)
    for at in net.layers():
        first, second = (weights[f"{at}.layer_scale{number}.lambda1"] for number in (1, 2))
        attended = net.attention(net.norm(state, f"{at}.norm1"), f"{at}.attention.attention")
        state = add("Add", state, net.dense(attended, f"{at}.attention.output.dense", gain=first))
        inner = net.gelu(net.norm(state, f"{at}.norm2"), f"{at}.mlp.fc1")
        state = add("Add", state, net.dense(inner, f"{at}.mlp.fc2", gain=second))
    shape = [1, 3, cells * patch, cells * patch]
    return net.model("pixel_values", TensorProto.FLOAT, shape, net.norm(state, "layernorm"))


def bert(net: Transformer) -> ModelProto:
    add = net.graph.add
    words, places, types = (
        net.weights[f"embeddings.{kind}_embeddings.weight"]
        for kind in ("word", "position", "token_type")
    )
    if net.int8:
        rounded, scale = _rounded(words, 127, axis=1)
        state = add("Cast", add("Gather", rounded, "input_ids"), to=TensorProto.FLOAT)
        state = add("Mul", state, add("Gather", scale, "input_ids"))
    else:
        state = add("Gather", words, "input_ids")
    own_places = add("Slice", places + types[0], [0], add("Shape", "input_ids", start=1))
    state = net.norm(add("Add", state, own_places), "embeddings.LayerNorm")
    for at in net.layers():
        attended = net.attention(state, f"{at}.attention.self")
        attended = net.dense(attended, f"{at}.attention.output.dense")
        state = net.norm(add("Add", state, attended), f"{at}.attention.output.LayerNorm")
        inner = net.dense(net.gelu(state, f"{at}.intermediate.dense"), f"{at}.output.dense")
        state = net.norm(add("Add", state, inner), f"{at}.output.LayerNorm")
    return net.model("input_ids", TensorProto.INT64, [1, "tokens"], state)
