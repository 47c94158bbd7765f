"""Whether one column carries nearly all of a model's skill, as a leak would."""

import math
from collections.abc import Sequence

import numpy as np

from bakeoff.config import layout
from bakeoff.config.files import read_typed
from bakeoff.data.dataset import ValidationSummary
from bakeoff.serving.cells import Array
from bakeoff.training.results import Training


def sole_support(names: Sequence[str], gains: Array, weights: Array) -> str | None:
    """`gains` has the rows' skill with each column shuffled in turn, and last with none."""
    *shuffled, whole = (gains @ weights).tolist()
    if whole <= 4 * math.sqrt(np.sum((weights * (gains[-1] - whole)) ** 2)):
        return None
    lost = {name: 1 - rest / whole for name, rest in zip(names, shuffled, strict=True)}
    first, *others = sorted(lost, key=lost.__getitem__, reverse=True)
    return first if lost[first] >= 0.7 and others and lost[others[0]] <= 0.25 else None


def open_question(variant: str, training: Training) -> str | None:
    """What only the user can know, until `data.keep` says that they do."""
    if training.support is None:
        return None
    if training.support in read_typed(layout.VALIDATION_SUMMARY, ValidationSummary).kept:
        return None
    return (
        f"Nearly all the skill of {variant} comes from one column, {training.support[:80]!r}. "
        "Is it known at prediction time? If so, list it in data.keep in params.yaml; if not, in "
        "data.ignore."
    )
