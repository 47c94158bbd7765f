"""Dropout that deals its masks from a stock.

Under XLA on a CPU, drawing new masks takes as long as all the rest of a step.
"""

from typing import Any

import numpy as np

from bakeoff.models.neural.backend import keras, tf

MASKS = 4099  # A prime, so that the deal starts at every mask before it starts at any again.
STRIDE = 2533  # The golden ratio of it, so that nearby steps start far apart.


def dropout(features: Any, rate: float | None) -> Any:
    if not rate:
        return features
    layer = keras.layers.Dropout(rate)

    def call(inputs: Any, training: bool = False) -> Any:
        if not training:
            return inputs
        rows, units = inputs.shape
        kept = np.random.default_rng(0).random((MASKS, units)) >= rate
        seed, step = tf.unstack(tf.cast(layer.seed_generator.next() % MASKS, tf.int32))
        dealt = (seed + step * STRIDE + tf.range(rows)) % MASKS
        return inputs * tf.gather((kept / (1 - rate)).astype(np.float32), dealt)

    layer.call = call  # On the instance, so that model.keras holds a plain Keras layer.
    return layer(features)
