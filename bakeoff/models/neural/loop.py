"""The one training loop: hundreds of steps in one call, on data that stays in TensorFlow."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bakeoff.config.variants import Neural
from bakeoff.inference.runtime import Array
from bakeoff.models.neural.augment import warp
from bakeoff.models.neural.backend import keras, tf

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


class Loop:
    """Traced once for a network; `restart` makes it ready for another fit."""

    def __init__(self, network: Any, settings: Neural, image: list[int] | None, steps: int) -> None:
        self.network = network
        self._settings = settings
        self._image = image
        self._optimizer = _optimizer(settings, network.trainable_variables)
        self._fresh_optimizer = [variable.numpy() for variable in self._optimizer.variables]
        suits_xla = not settings.augment and all(
            isinstance(its, XLA_LAYERS) for its in network.layers
        )
        self._run = tf.function(
            self._steps, autograph=False, jit_compile=suits_xla and steps >= STEPS_THAT_REPAY_XLA
        )

    def restart(self, fresh: Any) -> None:
        """Take over the weights and random state of a newly built twin of the network."""
        for variable, value in zip(
            (*self.network.variables, *self._optimizer.variables),
            (*fresh.variables, *self._fresh_optimizer),
            strict=True,
        ):
            variable.assign(value)

    def run(
        self, data: tuple[Any, Any, Any], batches: Array, rates: Array, seed: int
    ) -> Iterator[tuple[int, float]]:
        """Take a step for each batch. Now and then, yield the steps taken and their mean loss.

        `data` holds the features and label of every row, and the weight of each class.
        """
        at_once = int(np.clip((1 << 14) // batches.shape[1], 1, 512))
        for start in range(0, len(batches), at_once):
            count = min(at_once, len(batches) - start)
            # Padded to one shape, so that XLA compiles once.
            part = np.resize(batches[start : start + count], (at_once, batches.shape[1]))
            its_rates = np.resize(rates[start : start + count], at_once)
            numbers = np.array([count, seed, start], np.int32)
            yield count, float(self._run(*data, part, its_rates, numbers)) / count

    def _steps(
        self, features: Any, labels: Any, weights: Any, batches: Any, rates: Any, numbers: Any
    ) -> Any:
        count, seed, first = tf.unstack(numbers)

        def step(index: Any, total: Any) -> tuple[Any, Any]:
            batch = batches[index]
            rows = tf.maximum(batch, -1 - batch)
            real = tf.cast(batch >= 0, tf.float32)
            inputs, targets = (
                tf.cast(tf.gather(features, rows), tf.float32),
                tf.gather(labels, rows),
            )
            if self._settings.augment and self._image:
                inputs = warp(inputs, self._image, self._settings.augment, [seed, first + index])
            with tf.GradientTape() as tape:
                losses = self._losses(self.network(inputs, training=True), targets)
                loss = tf.reduce_sum(losses * real * tf.gather(weights, targets))
                loss = loss / tf.reduce_sum(real) + sum(self.network.losses)
            variables = self.network.trainable_variables
            gradients = [
                None if gradient is None else tf.convert_to_tensor(gradient)
                for gradient in tape.gradient(loss, variables)
            ]
            self._optimizer.learning_rate = rates[index]
            self._optimizer.apply(gradients, variables)
            return index + 1, total + loss

        return tf.while_loop(lambda index, _: index < count, step, (0, 0.0), parallel_iterations=1)[
            1
        ]

    def _losses(self, logits: Any, labels: Any) -> Any:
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
    optimizer.exclude_from_weight_decay([its for its in variables if len(its.shape) < 2])
    optimizer.build(variables)
    return optimizer
