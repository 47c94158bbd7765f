"""A trained network as ONNX, as a reproducible .keras file, and as a table of layers."""

import json
import logging
import math
import re
import zipfile
from pathlib import Path
from typing import Any

from onnx import ModelProto, defs

from bakeoff.config.errors import UserError
from bakeoff.models.graphs import OPSETS
from bakeoff.models.neural.backend import keras


def to_onnx(answer: Any) -> ModelProto:
    """Convert a `tf.function` that has an input signature."""
    import tf2onnx.optimizer  # Here, so that `backend` is the first to import TensorFlow.

    logging.getLogger("tf2onnx").setLevel(logging.CRITICAL)
    # Its optimizers walk sets, so the graph would vary from run to run. onnxruntime has its own.
    tf2onnx.optimizer._get_optimizers().clear()
    model: ModelProto = tf2onnx.convert.from_function(answer, answer.input_signature, OPSETS[""])[0]
    if foreign := sorted({its.op_type for its in model.graph.node if not defs.has(its.op_type)}):
        raise UserError(
            f"The network uses {', '.join(foreign)}, which ONNX cannot express. "
            "Replace the layer that brings it in."
        )
    return model


def save_keras(network: Any, path: Path) -> None:
    """Save the network with a softmax on top, less the clock and the memory addresses."""
    softmax = keras.layers.Softmax(name="probabilities", dtype="float32")
    keras.Model(network.input, softmax(network.output), name="model").save(path)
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


def layer_table(network: Any) -> list[dict[str, Any]]:
    table = []
    for layer in network.layers:
        if isinstance(layer, keras.Model):
            table += [its for its in layer_table(layer) if its["kind"] != "InputLayer"]
            continue
        shape = getattr(getattr(layer, "output", None), "shape", (None,))
        table.append(
            {
                "name": layer.name,
                "kind": type(layer).__name__,
                "shape": " x ".join(map(str, shape[1:])),
                "parameters": sum(math.prod(its.shape) for its in layer.trainable_weights),
            }
        )
    return table
