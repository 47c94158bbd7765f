"""Random affine warps of a batch of images, in one pass."""

import math
from typing import Any

from bakeoff.config.variants import Augment
from bakeoff.models.neural.backend import tf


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
