"""Export a user's network, and run the export. A failure names the layer and the way out.

A user's layer may raise any error at all, so each step catches them all.
"""

import json
import re
import tempfile
from bisect import bisect_left
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from onnx import ModelProto

from bakeoff.estimators.base import EXPORT_TOLERANCE, Unexportable, Workload
from bakeoff.estimators.graphs import join
from bakeoff.estimators.keras.backend import configure, keras, tf
from bakeoff.estimators.keras.export import save_keras, to_onnx
from bakeoff.estimators.keras.internals import all_layers, wrap_call
from bakeoff.estimators.keras.networks import build_network, forward_pass, input_form
from bakeoff.estimators.keras.settings import Custom, resolve
from bakeoff.estimators.library_errors import first_paragraph
from bakeoff.serving.cells import Array
from bakeoff.serving.session import open_session
from bakeoff.tasks.regression.scales import TargetScale
from bakeoff.workspace.imports import own_modules_unloaded

ROWS_TO_CHECK = 16


def checked_export(
    function: str,
    network: Any,
    forward: Any,
    rows: Array,
    keras_path: Path,
    scale: TargetScale | None,
) -> ModelProto:
    """`function` names the user's, and `forward` is the network's `tf.function`."""
    expected = _keras_predictions(function, network, forward, rows)
    _save(function, network, keras_path, scale)
    try:
        model = to_onnx(forward, network)
        copy = ModelProto.FromString(model.SerializeToString())  # `join` renames in place.
        check_agrees(join([copy], expected.shape[1]), rows, expected)
    except Exception as error:
        reason = (
            str(error)
            if isinstance(error, Unexportable)
            else f"tf2onnx fails ({first_paragraph(error)})"
        )
        layer = first_unexportable_layer(network, rows)
        raise Unexportable(
            f"{function} cannot be exported: {reason}. Change or replace "
            f"{named(layer) if layer else 'the layer that brings this in'}; "
            "custom/README.md lists what works."
        ) from error
    return model


def _keras_predictions(function: str, network: Any, forward: Any, rows: Array) -> Array:
    try:
        return np.asarray(forward(rows))
    except Exception as error:
        place = re.findall(r"when calling (\w+)\.call", str(error))
        way_out = (
            f"Make {place[-1] if place else 'each layer'} work in a tf.function, "
            "with training=False and any batch size"
        )
        for layer in all_layers(network):
            if isinstance(layer, keras.layers.RandomCrop):
                way_out = f"Follow {named(layer)}, which crops only in training, with a CenterCrop"
        raise Unexportable(
            f"{function} cannot be exported: it fails outside training "
            f"({first_paragraph(error)}). {way_out}."
        ) from error


def _save(function: str, network: Any, path: Path, scale: TargetScale | None) -> None:
    try:
        save_keras(network, path, scale)
    except OSError:  # A full disk is no fault of the network.
        raise
    except Exception as error:
        layer = innermost_unsavable_layer(network)
        raise Unexportable(
            f"{function} cannot be saved. Give {named(layer) if layer else 'each layer'} a "
            "get_config() that returns its arguments as plain values. "
            f"Keras says: {first_paragraph(error)}."
        ) from error


def dry_run_export(given: Custom, workload: Workload) -> None:
    """Export an untrained twin, to learn before training whether that works."""
    configure(workload.threads)
    dataset, data = workload.dataset, workload.final_fit_data()
    settings = resolve(given, workload, len(data.train))
    form = input_form(settings, dataset.schema)
    rows = data.encode(dataset.rows.take(data.train[:ROWS_TO_CHECK]), form).astype(np.float32)
    with own_modules_unloaded(), tempfile.TemporaryDirectory() as folder:
        network = build_network(settings, dataset.schema, data.encoder, data.seed)
        _replace_zeros(network)
        forward, path = forward_pass(network, form), Path(folder, "model.keras")
        scale = TargetScale(0, 1) if dataset.schema.is_regression else None
        checked_export(settings.function, network, forward, rows, path, scale)


def _replace_zeros(network: Any) -> None:
    """Weights that start at zero would hide whatever comes before them."""
    random = np.random.default_rng(0)
    for weight in network.trainable_weights:
        if not weight.numpy().any():
            weight.assign(random.normal(0, 0.05, weight.shape))


def check_agrees(model: ModelProto, rows: Array, expected: Array) -> None:
    """Also on fewer rows: a row's prediction must not depend on the others in its batch."""
    finite = np.isfinite(expected)  # Overflow is for training to report, as divergence.
    scale = np.abs(expected[finite]).max(initial=1)
    batches = [rows, rows[:3], rows[:1]]
    for batch, predictions in zip(batches, _run(model, batches), strict=True):
        own, kept = expected[: len(batch)], finite[: len(batch)]
        if predictions.shape != own.shape:
            raise Unexportable(f"the export has the shape {predictions.shape}, not {own.shape}")
        difference = np.abs(predictions[kept] - own[kept]).max(initial=0)
        if not difference <= EXPORT_TOLERANCE * scale:
            raise Unexportable(
                f"the export differs from Keras by up to {difference:.2g}, as it would if a "
                "layer stays random outside training, or mixes the rows of a batch"
            )


def _run(model: ModelProto, batches: list[Array]) -> list[Any]:
    try:
        session = open_session(model.SerializeToString(), threads=1)
        return [session.run(None, {model.graph.input[0].name: batch})[0] for batch in batches]
    except Exception as error:  # Its errors share no narrower class.
        reason = first_paragraph(error)
        raise Unexportable(f"onnxruntime cannot run the export ({reason})") from error


class _StopTrace(BaseException):
    """Ends a trace. Keras would wrap an `Exception` in one of its own."""


def first_unexportable_layer(network: Any, rows: Array) -> Any | None:
    """Bisect: export the network up to one layer, then up to another."""

    def fails(index: int) -> bool:
        forward = tf.function(
            lambda given: tf.cast(_calls(network, given, index + 1)[-1][1], tf.float32),
            input_signature=signature,
            autograph=False,
        )
        try:
            check_agrees(to_onnx(forward, network), rows, forward(rows).numpy())
        except Exception:
            return True
        return False

    signature = [tf.TensorSpec(network.input_shape, tf.float32, "rows")]
    layers: list[Any] = []
    tf.function(
        lambda given: layers.extend(layer for layer, _ in _calls(network, given)), autograph=False
    ).get_concrete_function(*signature)
    index = bisect_left(range(len(layers)), True, key=fails)
    return layers[index] if index < len(layers) else None


def _calls(network: Any, rows: Any, most: int | None = None) -> list[tuple[Any, Any]]:
    """Trace the network. Each layer and its output, in the order in which their calls end."""
    calls = []

    def recording(layer: Any, call: Any) -> Any:
        def record(*arguments: Any, **keywords: Any) -> Any:
            outputs = call(*arguments, **keywords)
            first: Any = next(iter(tf.nest.flatten(outputs)), None)
            # Not from inside a loop, and with a line for each row.
            if getattr(first, "graph", None) is rows.graph and first.shape[:1] == [None]:
                calls.append((layer, first))
                if len(calls) == most:
                    raise _StopTrace
            return outputs

        return record

    undos = [wrap_call(layer, partial(recording, layer)) for layer in all_layers(network)]
    try:
        with suppress(_StopTrace):
            network(rows, training=False)
    finally:
        for undo in undos:
            undo()
    return calls


def innermost_unsavable_layer(network: Any) -> Any | None:
    for layer in reversed(all_layers(network)):
        try:
            json.dumps(keras.saving.serialize_keras_object(layer))
        except Exception:
            return layer
    return None


def named(layer: Any) -> str:
    return f"the layer {layer.name!r} ({type(layer).__name__})"
