"""The built-in networks and the user's own: from encoded rows to a logit a class, or one value."""

import random
from typing import Any

import numpy as np

from bakeoff.config.errors import UserError
from bakeoff.estimators.keras.backend import keras, tf
from bakeoff.estimators.keras.internals import wrap_call
from bakeoff.estimators.keras.settings import Cnn, Custom, Mlp, NeuralVariant, Tabular
from bakeoff.serving.cells import Array
from bakeoff.serving.columns.image import Image
from bakeoff.serving.encoder import Encoder
from bakeoff.serving.schema import Schema
from bakeoff.workspace.custom import custom_function

layers, ops = keras.layers, keras.ops
MASKS = 4099  # A prime, so that every mask starts a batch before any does so again.
STRIDE = 2533  # The golden ratio of it, so that nearby steps start far apart.
NEVER_NEGATIVE = ("sigmoid", "hard_sigmoid", "relu", "relu6", "softplus", "exponential")


def input_form(settings: NeuralVariant, schema: Schema) -> str:
    """Which of the encoder's forms the network takes."""
    return "pixels" if schema.image and settings.scaling != "per_image" else str(settings.scaling)


def build_network(
    settings: NeuralVariant, schema: Schema, encoder: Encoder, seed: int, *, twin: bool = False
) -> Any:
    """A `twin` only lends its weights to a graph that is traced already."""
    if twin and not isinstance(settings, Custom):
        # Built-in layers draw on this alone. Seeding TensorFlow makes it optimise graphs anew.
        random.seed(seed)
    else:
        keras.backend.clear_session(free_memory=False)  # Layer names count from zero again.
        keras.utils.set_random_seed(seed)
    if schema.image:
        rows = keras.Input((int(np.prod(schema.image)),), name=input_form(settings, schema))
        features = _scaled_images(rows, schema.image, encoder.image, settings.scaling)
    else:
        rows = keras.Input((encoder.width(schema),), name=input_form(settings, schema))
        features = _table_features(
            rows, encoder.vocabulary_sizes(), embed=isinstance(settings, Tabular)
        )
    match settings:
        case Mlp():
            scores = _mlp(features, settings, schema.outputs)
        case Cnn():
            scores = _cnn(features, settings, schema.outputs)
        case Tabular():
            scores = _tabular(features, settings, schema.outputs)
        case Custom():
            scores = apply_custom(features, settings, schema)
    if scores.shape[-1] < schema.outputs:  # A sigmoid is a softmax whose first logit is zero.
        scores = ops.pad(scores, [(0, 0), (1, 0)])
    return keras.Model(rows, scores)


def forward_pass(network: Any, form: str) -> Any:
    """The frozen network's probabilities or value, traced once for batches of any size."""
    ending = tf.identity if network.output_shape[1:] == (1,) else tf.nn.softmax
    return tf.function(
        lambda rows: ending(network(rows, training=False)),
        input_signature=[tf.TensorSpec(network.input_shape, tf.float32, form)],
        autograph=False,
    )


def _scaled_images(rows: Any, shape: list[int], fitted: Image, scaling: str | None) -> Any:
    if scaling == "unit":
        rows = layers.Rescaling(1 / fitted.white)(rows)
    images = layers.Reshape(shape)(rows)
    if scaling == "standard":
        # Frozen batch norm keeps the statistics in weights, which each fold can replace.
        standardize = layers.BatchNormalization(center=False, scale=False, trainable=False)
        images = standardize(images)
        standardize.set_weights([np.array(fitted.mean), np.array(fitted.variance)])
    return images


def _table_features(rows: Any, sizes: list[int], *, embed: bool) -> Any:
    if not sizes:
        return rows
    numbers = rows.shape[1] - len(sizes)
    parts = [rows[:, :numbers]] if numbers else []
    for column, size in enumerate(sizes, numbers):
        slots = ops.cast(rows[:, column], "int32")
        if embed and size > 12:
            width = min(32, round(1.6 * size**0.56))
            parts.append(layers.Embedding(size, width)(slots))
        else:
            parts.append(ops.one_hot(slots, size))
    return layers.Concatenate()(parts) if len(parts) > 1 else parts[0]


def _mlp(features: Any, settings: Mlp, outputs: int) -> Any:
    def dense(units: int, activation: str | None = None) -> Any:
        if settings.initial_weights is None:
            return layers.Dense(units, activation)
        start = keras.initializers.Constant(settings.initial_weights)
        return layers.Dense(units, activation, kernel_initializer=start, bias_initializer=start)

    if len(features.shape) > 2:
        features = layers.Flatten()(features)
    for units in settings.hidden:
        features = dropout(dense(units, settings.activation)(features), settings.dropout)
    return dense(1 if settings.output == "sigmoid" else outputs)(features)


def _cnn(images: Any, settings: Cnn, outputs: int) -> Any:
    assert settings.filters
    for index, filters in enumerate(settings.filters):
        side = min(images.shape[1:3])
        wide = index == 0 and side >= 16
        stride = max(1, side // 32) if wide else 1
        kernel = max(settings.first_kernel, stride + 2) if wide else 3
        padding = "valid" if kernel > 3 or (side > 8 and len(settings.filters) < 3) else "same"
        images = layers.Conv2D(filters, kernel, stride, padding, use_bias=False)(images)
        # Pooling first leaves batch norm and ReLU a quarter of the work.
        if side >= 10 or (side >= 6 and index == len(settings.filters) - 2):
            images = layers.MaxPooling2D(padding="same")(images)
        images = _normalized(images, "relu")
    features = layers.Dense(settings.dense, use_bias=False)(layers.Flatten()(images))
    return layers.Dense(outputs)(dropout(_normalized(features, "relu"), settings.dropout))


def _tabular(features: Any, settings: Tabular, outputs: int) -> Any:
    for units in settings.hidden or ():
        features = _normalized(layers.Dense(units, use_bias=False)(features), "silu")
        features = dropout(features, settings.dropout)
    return layers.Dense(outputs)(features)


def _normalized(features: Any, activation: str) -> Any:
    # Keras's momentum of 0.99 would need a thousand steps to settle.
    return layers.Activation(activation)(layers.BatchNormalization(momentum=0.9)(features))


def dropout(features: Any, rate: float | None) -> Any:
    """Masks come from a fixed stock: under XLA on a CPU, drawing new ones doubles a step."""
    if not rate:
        return features
    layer = keras.layers.Dropout(rate)

    def call(inputs: Any, training: bool = False) -> Any:
        if not training:
            return inputs
        rows, units = inputs.shape
        kept = np.random.default_rng(0).random((MASKS, units)) >= rate
        seed, step = tf.unstack(tf.cast(layer.seed_generator.next() % MASKS, tf.int32))
        chosen = (seed + step * STRIDE + tf.range(rows)) % MASKS
        return inputs * tf.gather((kept / (1 - rate)).astype(np.float32), chosen)

    wrap_call(layer, lambda _: call)
    return layer(features)


def apply_custom(features: Any, settings: Custom, schema: Schema) -> Any:
    """The value of the user's network, or its logits, even if it ends in probabilities."""
    shape, classes = tuple(features.shape[1:]), schema.outputs
    network = custom_function(settings.function)(shape, classes, **settings.options)
    if not isinstance(network, keras.Model):
        raise UserError(
            f"{settings.function} must return a keras.Model; it returned {type(network).__name__}."
        )
    scores = network(features)
    if tuple(scores.shape[1:]) not in [(classes,), (1,) if classes == 2 else None]:
        wanted = f"one score for each of {classes} classes"
        if schema.is_regression:
            wanted = "one value for each row, as Dense(1) does"
        raise UserError(
            f"{settings.function} must give {wanted}; its output has shape {tuple(scores.shape)}."
        )
    random_inputs = np.random.default_rng(0).normal(0, 30, (64, *shape)).astype(np.float32)
    outputs = np.asarray(network(random_inputs))
    if schema.is_regression:
        _refuse_activation(settings.function, network.layers[-1], outputs)
    elif scores.shape[1] == 1:
        ending = getattr(network.layers[-1], "activation", None)
        if ending is keras.activations.sigmoid:
            return _log(scores) - _log(1 - scores)
    elif outputs.min() >= 0 and np.allclose(outputs.sum(axis=1), 1, atol=1e-3):
        return _log(scores)
    return scores


def _refuse_activation(function: str, last: Any, outputs: Array) -> None:
    """`outputs` count too, since the layer that a network lists last may not be its end."""
    name = getattr(getattr(last, "activation", None), "__name__", type(last).__name__.lower())
    if (outputs == 1).all():
        fault = "always gives 1, as a softmax over one output does"
    elif name in NEVER_NEGATIVE and outputs.min() >= 0:
        fault = f"ends in {name}, and so cannot reach a standardised target's negative values"
    else:
        return
    raise UserError(f"{function} {fault}. For regression, end it in Dense(1) with no activation.")


def _log(probabilities: Any) -> Any:
    return keras.ops.log(keras.ops.maximum(probabilities, 1e-30))
