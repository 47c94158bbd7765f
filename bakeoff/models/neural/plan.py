"""Which rows and which learning rate each step gets."""

import numpy as np

from bakeoff.config.variants import Neural
from bakeoff.inference.runtime import Array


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
