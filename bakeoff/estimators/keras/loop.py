"""The one training loop: hundreds of steps in one call, on data that stays in TensorFlow."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from bakeoff.estimators.keras.backend import keras, tf
from bakeoff.estimators.keras.export import nodes_of
from bakeoff.estimators.keras.settings import Augment, Custom, Neural
from bakeoff.serving.cells import Array

ROWS_AT_ONCE = 1 << 14
# XLA takes about a second to compile, and then saves a fraction of a millisecond a step.
STEPS_THAT_REPAY_XLA = 1000
# On a CPU, XLA's convolutions are dozens of times slower than TensorFlow's own.
XLA_LAYERS = (
    keras.layers.Activation,
    keras.layers.BatchNormalization,
    keras.layers.Concatenate,
    keras.layers.Dense,
    keras.layers.Dropout,
    keras.layers.Embedding,
    keras.layers.Flatten,
    keras.layers.InputLayer,
    keras.layers.Rescaling,
    keras.layers.Reshape,
)
# How the names of TensorFlow's ops start that keep a state which nothing can read.
OPS_WITH_HIDDEN_STATE = (
    *("Random", "TruncatedNormal", "ParameterizedTruncatedNormal", "Multinomial"),
    *("PyFunc", "EagerPyFunc"),
)


class Loop:
    """Traced once for a network; `restart` makes it ready for another fit."""

    def __init__(self, network: Any, settings: Neural, image: list[int] | None, steps: int) -> None:
        self.network = network
        self._settings = settings
        self._image = image
        self._optimizer = _optimizer(settings, network.trainable_variables)
        self._fresh_optimizer = [variable.numpy() for variable in self._optimizer.variables]
        suits_xla = not settings.augment and all(
            isinstance(layer, XLA_LAYERS) for layer in network.layers
        )
        self._run = tf.function(
            self._steps, autograph=False, jit_compile=suits_xla and steps >= STEPS_THAT_REPAY_XLA
        )
        self._is_inspected = not isinstance(settings, Custom)
        self.has_only_own_state = True  # In `variables`. Known after the first step.

    @property
    def variables(self) -> list[Any]:
        """The weights, the layers' random state and the optimizer's state."""
        return [*self.network.variables, *self._optimizer.variables]

    def restart(self, fresh: Any) -> None:
        """Take over the weights and random state of a newly built twin of the network."""
        values = (*fresh.variables, *self._fresh_optimizer)
        for variable, value in zip(self.variables, values, strict=True):
            variable.assign(value)

    def run(
        self, data: tuple[Any, Any, Any], batches: Array, rates: Array, seed: int, first: int = 0
    ) -> Iterator[tuple[int, float]]:
        """Take a step for each batch. Now and then, yield the steps taken and their mean loss.

        `data` holds the features and target of every row, and the weight of each class, if any.
        The batches before `first` were taken by an earlier run.
        """
        at_once = int(np.clip(ROWS_AT_ONCE // batches.shape[1], 1, 512))
        for start in range(first, len(batches), at_once):
            count = min(at_once, len(batches) - start)
            # Padded to one shape, so that XLA compiles once.
            part = np.resize(batches[start : start + count], (at_once, batches.shape[1]))
            own_rates = np.resize(rates[start : start + count], at_once)
            arguments = *data, part, own_rates, np.array([count, seed, start], np.int32)
            loss = float(self._run(*arguments)) / count
            if not self._is_inspected:
                self._inspect(self._run.get_concrete_function(*arguments))
            yield count, loss

    def _inspect(self, traced: Any) -> None:
        own = {id(variable.value) for variable in self.variables}
        self._is_inspected = True
        self.has_only_own_state = all(
            id(variable) in own for variable in traced.variables
        ) and not any(node.op.startswith(OPS_WITH_HIDDEN_STATE) for node in nodes_of(traced))

    def _steps(
        self, features: Any, targets: Any, weights: Any, batches: Any, rates: Any, numbers: Any
    ) -> Any:
        count, seed, first = tf.unstack(numbers)

        def step(index: Any, total: Any) -> tuple[Any, Any]:
            batch = batches[index]
            rows = tf.maximum(batch, -1 - batch)
            real = tf.cast(batch >= 0, tf.float32)
            inputs, own = tf.cast(tf.gather(features, rows), tf.float32), tf.gather(targets, rows)
            if self._settings.augment and self._image:
                inputs = warp(inputs, self._image, self._settings.augment, [seed, first + index])
            with tf.GradientTape() as tape:
                losses = self._losses(self.network(inputs, training=True), own) * real
                if own.dtype.is_integer:
                    losses *= tf.gather(weights, own)
                loss = tf.reduce_sum(losses) / tf.reduce_sum(real) + sum(self.network.losses)
            variables = self.network.trainable_variables
            gradients = [
                None if gradient is None else tf.convert_to_tensor(gradient)
                for gradient in tape.gradient(loss, variables)
            ]
            self._optimizer.learning_rate = rates[index]
            self._optimizer.apply(gradients, variables)
            return index + 1, total + loss

        _, total = tf.while_loop(
            lambda index, _: index < count, step, (0, 0.0), parallel_iterations=1
        )
        return total

    def _losses(self, outputs: Any, targets: Any) -> Any:
        if targets.dtype.is_integer:
            return self._class_losses(outputs, targets)
        size = tf.abs if self._settings.loss == "absolute_error" else tf.square
        return size(outputs[:, 0] - targets)

    def _class_losses(self, logits: Any, labels: Any) -> Any:
        classes, smoothing = logits.shape[1], self._settings.label_smoothing
        targets = tf.one_hot(labels, classes) * (1 - smoothing) + smoothing / classes
        if self._settings.loss == "squared_error":
            return tf.reduce_mean(tf.square(tf.nn.softmax(logits) - targets), axis=1)
        return -tf.reduce_sum(targets * tf.nn.log_softmax(logits), axis=1)


def _optimizer(settings: Neural, variables: list[Any]) -> Any:
    kind, options = {
        "sgd": (keras.optimizers.SGD, {"momentum": float(settings.momentum)}),
        "rmsprop": (keras.optimizers.RMSprop, {"momentum": float(settings.momentum)}),
        "adam": (keras.optimizers.Adam, {}),
        "adamw": (keras.optimizers.Adam, {}),  # In Keras, weight decay is always decoupled.
    }[settings.optimizer]
    optimizer = kind(settings.learning_rate, weight_decay=settings.weight_decay or None, **options)
    optimizer.exclude_from_weight_decay([weight for weight in variables if len(weight.shape) < 2])
    optimizer.build(variables)
    return optimizer


def epoch_batches(rows: int, size: int, random: np.random.Generator | None) -> Array:
    """Every row once, a batch a line; unshuffled without `random`.

    The last batch is filled up with other rows, written as `~row`, which carry no weight. So
    every step has one shape, and batch norm never has to work from one stray row.
    """
    order = np.arange(rows) if random is None else random.permutation(rows)
    filler = ~np.resize(order, -len(order) % size)
    return np.concatenate([order, filler]).astype(np.int32).reshape(-1, size)


def learning_rates(settings: Neural, steps: int) -> Array:
    rising = int(settings.warmup * steps)
    gone = np.arange(steps - rising) / (steps - rising)
    falling = {
        "constant": np.ones_like(gone),
        "cosine": (1 + np.cos(np.pi * gone)) / 2,
        "linear": 1 - gone,
    }[settings.schedule]
    shares = np.concatenate([np.arange(1, rising + 1) / (rising + 1), falling])
    return (settings.learning_rate * shares).astype(np.float32)


def warp(pixels: Any, shape: list[int], settings: Augment, seed: Any) -> Any:
    """Flat rows of pixels, each moved, turned, zoomed and mirrored by its own draw."""
    height, width, _ = shape
    draws = tf.random.stateless_uniform([5, pixels.shape[0]], seed, -1, 1)
    right, down, turn, zoom, mirror = tf.unstack(draws)
    turn, zoom = turn * math.radians(settings.rotate), 1 + zoom * settings.zoom
    cos, sin = zoom * tf.cos(turn), zoom * tf.sin(turn)
    mirror = tf.where(mirror < 0, -1.0, 1.0) if settings.flip else 1.0
    right, down = right * settings.shift * width, down * settings.shift * height
    if not (settings.rotate or settings.zoom):  # Whole pixels, so that nothing is blurred.
        right, down = tf.round(right), tf.round(down)
    x, y, zero = (width - 1) / 2, (height - 1) / 2, tf.zeros_like(cos)
    source_x = [mirror * cos, -sin, x - mirror * cos * x + sin * y + right]
    source_y = [mirror * sin, cos, y - mirror * sin * x - cos * y + down]
    warped = tf.raw_ops.ImageProjectiveTransformV3(
        images=tf.reshape(pixels, [-1, *shape]),
        transforms=tf.stack([*source_x, *source_y, zero, zero], axis=1),
        output_shape=[height, width],
        fill_value=0.0,
        interpolation="BILINEAR" if settings.rotate or settings.zoom else "NEAREST",
        fill_mode="NEAREST",
    )
    return tf.reshape(warped, pixels.shape)
