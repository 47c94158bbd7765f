"""How far a network's fit has come, and how that goes to and from a checkpoint."""

import math
from dataclasses import dataclass, field

from bakeoff.estimators.base import Point
from bakeoff.estimators.checkpoint import Checkpoint, State
from bakeoff.estimators.keras.loop import Loop
from bakeoff.serving.cells import Array


@dataclass
class FitState:
    """With the loop's variables, all that the rest of a fit follows from.

    The order of rows and the draws for augmentation follow from the seed and the step.
    """

    steps: int = 0
    epoch: int = 0  # The last that is whole, and scored.
    curves: list[Point] = field(default_factory=list)
    best_loss: float = math.inf
    best_epoch: int = 0
    best_weights: list[Array] = field(default_factory=list)
    is_finished: bool = False


def save_fit(checkpoint: Checkpoint, state: FitState, loop: Loop) -> None:
    if not loop.has_only_own_state:
        checkpoint.folder.disable(
            "its network draws random numbers, or keeps state, outside its layers' variables. "
            "Give each random op a `keras.random.SeedGenerator` that its layer holds."
        )
    values = vars(state) | {"curves": list(state.curves)}
    best_weights = values.pop("best_weights")
    checkpoint.save(State(values, [*(one.numpy() for one in loop.variables), *best_weights]))


def restore_fit(checkpoint: Checkpoint | None, loop: Loop) -> FitState:
    """The start of a fit, if the checkpoint holds nothing."""
    if not (checkpoint and (saved := checkpoint.load())):
        return FitState()
    variables = loop.variables
    # NumPy's files do not name a type such as bfloat16.
    owners = [*variables, *loop.network.weights]
    arrays = [array.view(one.dtype) for array, one in zip(saved.arrays, owners, strict=False)]
    for variable, array in zip(variables, arrays, strict=False):
        variable.assign(array)
    return FitState(**saved.values, best_weights=arrays[len(variables) :])
