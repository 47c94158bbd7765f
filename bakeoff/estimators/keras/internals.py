"""All that reaches into private parts of Keras and tf2onnx, since no public call does it."""

from collections.abc import Callable
from typing import Any


def all_layers(network: Any) -> list[Any]:
    """Every layer at any depth, each before those inside it. `layers` lists only a model's own."""
    return list(network._flatten_layers(include_self=False))


def wrap_call(layer: Any, wrap: Callable[[Any], Any]) -> Callable[[], None]:
    """Change what one layer does, but not its class, which a .keras file names. Gives the undo."""
    original = layer.call
    layer.call = wrap(original)
    return lambda: setattr(layer, "call", original)


def turn_off_onnx_optimizers() -> None:
    """They walk sets, so the graph would vary from run to run. onnxruntime has its own."""
    import tf2onnx.optimizer  # Here, so that `backend` is the first to import TensorFlow.

    tf2onnx.optimizer._get_optimizers().clear()
