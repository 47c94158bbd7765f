"""TensorFlow and Keras: imported quietly, made deterministic, and the GPU that they use."""

import logging
import os
import platform
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from bakeoff.config.errors import UserError
from bakeoff.config.process import go_offline

SECONDS_FOR_NVIDIA_SMI = 10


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
with _stderr_closed():
    import keras
    import tensorflow as tf

__all__ = ["configure", "idle_gpu_warning", "keras", "tf", "training_device"]


@cache
def configure(threads: int) -> None:
    """Weights follow from the thread count, which a process can set only once."""
    tf.get_logger().setLevel(logging.ERROR)
    try:
        tf.config.threading.set_intra_op_parallelism_threads(threads)
        tf.config.threading.set_inter_op_parallelism_threads(min(threads, 2))
    except RuntimeError as error:
        raise UserError(
            f"TensorFlow has already started in this process, so it cannot use `threads: "
            f"{threads}`. Train in a new process, as `dvc repro` does."
        ) from error
    tf.config.experimental.enable_op_determinism()
    # TF32 rounds a GPU's products to 10 bits, so Keras would disagree with its float32 export.
    tf.config.experimental.enable_tensor_float_32_execution(False)
    for gpu in tf.config.list_physical_devices("GPU"):
        # Or the first process would claim all of its memory, and leave the others none.
        tf.config.experimental.set_memory_growth(gpu, True)


def training_device() -> str:
    """TensorFlow trains on the first GPU that it can use."""
    if not (gpus := tf.config.list_physical_devices("GPU")):
        return "CPU"
    name = tf.config.experimental.get_device_details(gpus[0]).get("device_name")
    return f"GPU ({name})" if name else "GPU"


def idle_gpu_warning() -> str | None:
    """Without its CUDA libraries, TensorFlow falls back to the CPU in silence."""
    if tf.config.list_physical_devices("GPU") or not (name := _first_visible_gpu()):
        return None
    return (
        f"warning: TensorFlow cannot use this machine's GPU ({name}), so it trains on the CPU. "
        "A CUDA library is probably missing: install the `gpu` extra, with "
        "`pip install '.[gpu]'` in a clone of bakeoff. "
        "To stay on the CPU without this warning, set CUDA_VISIBLE_DEVICES=-1."
    )


def _first_visible_gpu() -> str | None:
    """Ask the driver's own tool, which needs no CUDA library and ignores CUDA_VISIBLE_DEVICES."""
    # CUDA reads the list up to its first entry that names no GPU.
    wanted = os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0].strip()
    if not (wanted.isdigit() or wanted.startswith(("GPU-", "MIG-"))):
        return None
    command = ["nvidia-smi", "--list-gpus"]
    try:
        listing = subprocess.check_output(
            command, stderr=subprocess.DEVNULL, text=True, timeout=SECONDS_FOR_NVIDIA_SMI
        )
    except OSError, subprocess.SubprocessError:
        return None
    for line in listing.splitlines():  # GPU 0: NVIDIA A10 (UUID: GPU-4f2a...)
        if line.strip().startswith(f"GPU {wanted}:") or f"(UUID: {wanted}" in line:
            return line.partition(":")[2].partition("(UUID")[0].strip()
    return None
