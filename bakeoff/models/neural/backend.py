"""TensorFlow and Keras: imported quickly and quietly, and made deterministic."""

import logging
import os
from functools import cache

from bakeoff.config.process import go_offline, without_modules

go_offline()
os.environ["KERAS_BACKEND"] = "tensorflow"
# Keras imports these if it can, for features that are not used here: a third of its start-up.
with without_modules("jax", "matplotlib", "pandas", "pydot", "scipy", "sklearn", "torch"):
    import keras
    import tensorflow as tf

__all__ = ["configure", "keras", "tf"]


@cache
def configure(threads: int) -> None:
    """Weights follow from the thread count, which a process can set only once."""
    tf.get_logger().setLevel(logging.ERROR)
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(int(os.environ.get("INTER", 1)))
    tf.config.experimental.enable_op_determinism()
