"""The built-in networks. Each takes the runtime's flat rows and gives one logit a class."""

from typing import Any

import numpy as np

from bakeoff.config.variants import Cnn, Custom, Mlp, NeuralVariant, Tabular
from bakeoff.inference.runtime import Schema, State
from bakeoff.models.neural.backend import keras
from bakeoff.models.neural.custom import apply_custom
from bakeoff.models.neural.dropout import dropout

layers, ops = keras.layers, keras.ops


def input_form(settings: NeuralVariant, schema: Schema) -> str:
    """Which of the runtime's encodings the network takes."""
    return "pixels" if schema.image and settings.scaling != "per_image" else str(settings.scaling)


def build_network(settings: NeuralVariant, schema: Schema, state: State, seed: int) -> Any:
    keras.backend.clear_session(free_memory=False)  # Layer names count from zero again.
    keras.utils.set_random_seed(seed)
    classes = len(schema.classes)
    if schema.image:
        rows = keras.Input((int(np.prod(schema.image)),), name=input_form(settings, schema))
        features = _scaled_images(rows, schema.image, state, settings.scaling)
    else:
        numbers = len(state["fill"]) + len(state["flagged"])
        rows = keras.Input(
            (numbers + len(state["slot_counts"]),), name=input_form(settings, schema)
        )
        features = _table_features(rows, numbers, state, embed=isinstance(settings, Tabular))
    match settings:
        case Mlp():
            logits = _mlp(features, settings, classes)
        case Cnn():
            logits = _cnn(features, settings, classes)
        case Tabular():
            logits = _tabular(features, settings, classes)
        case Custom():
            logits = apply_custom(features, settings, classes)
    if logits.shape[-1] == 1:  # A sigmoid is a softmax whose first logit is zero.
        logits = ops.pad(logits, [(0, 0), (1, 0)])
    return keras.Model(rows, logits)


def _scaled_images(rows: Any, shape: list[int], state: State, scaling: str | None) -> Any:
    if scaling == "unit":
        rows = layers.Rescaling(1 / state["white"])(rows)
    images = layers.Reshape(shape)(rows)
    if scaling == "standard":
        # Frozen batch norm keeps the statistics in weights, which each fold can replace.
        standardize = layers.BatchNormalization(center=False, scale=False, trainable=False)
        images = standardize(images)
        standardize.set_weights([np.array(state["mean"]), np.array(state["variance"])])
    return images


def _table_features(rows: Any, numbers: int, state: State, *, embed: bool) -> Any:
    if not state["slot_counts"]:
        return rows
    parts = [rows[:, :numbers]] if numbers else []
    for column, size in enumerate(state["slot_counts"], numbers):
        slots = ops.cast(rows[:, column], "int32")
        if embed and size > 12:
            width = min(32, round(1.6 * size**0.56))
            parts.append(layers.Embedding(size, width)(slots))
        else:
            parts.append(ops.one_hot(slots, size))
    return layers.Concatenate()(parts) if len(parts) > 1 else parts[0]


def _mlp(features: Any, settings: Mlp, classes: int) -> Any:
    def dense(units: int, activation: str | None = None) -> Any:
        if settings.initial_weights is None:
            return layers.Dense(units, activation)
        start = keras.initializers.Constant(settings.initial_weights)
        return layers.Dense(units, activation, kernel_initializer=start, bias_initializer=start)

    if len(features.shape) > 2:
        features = layers.Flatten()(features)
    for units in settings.hidden:
        features = dropout(dense(units, settings.activation)(features), settings.dropout)
    return dense(1 if settings.output == "sigmoid" else classes)(features)


def _cnn(images: Any, settings: Cnn, classes: int) -> Any:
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
    return layers.Dense(classes)(dropout(_normalized(features, "relu"), settings.dropout))


def _tabular(features: Any, settings: Tabular, classes: int) -> Any:
    for units in settings.hidden or ():
        features = _normalized(layers.Dense(units, use_bias=False)(features), "silu")
        features = dropout(features, settings.dropout)
    return layers.Dense(classes)(features)


def _normalized(features: Any, activation: str) -> Any:
    # Keras's momentum of 0.99 would need a thousand steps to settle.
    return layers.Activation(activation)(layers.BatchNormalization(momentum=0.9)(features))
