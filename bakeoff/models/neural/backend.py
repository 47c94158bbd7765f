"""TensorFlow and Keras: imported quickly and quietly, and made deterministic."""

import logging
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from bakeoff.config.process import go_offline, without_modules


@contextmanager
def _stderr_closed() -> Iterator[None]:
    """TensorFlow's C++ logs from before it has read its own log level."""
    saved = os.dup(2)
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


go_offline()
os.environ["KERAS_BACKEND"] = "tensorflow"
if platform.machine() in ("x86_64", "AMD64"):
    # Halves the time of a convolution, yet is off by default on processors without AVX-512.
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"
# Keras imports these if it can, for features that are not used here: a third of its start-up.
OPTIONAL = ("jax", "matplotlib", "pandas", "pydot", "scipy", "sklearn", "torch")
with without_modules(*OPTIONAL), _stderr_closed():
    import keras
    import tensorflow as tf

__all__ = ["configure", "keras", "tf"]


@cache
def configure(threads: int) -> None:
    """Weights follow from the thread count, which a process can set only once."""
    tf.get_logger().setLevel(logging.ERROR)
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(min(threads, 2))
    tf.config.experimental.enable_op_determinism()
