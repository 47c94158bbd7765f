"""Whether one column carries nearly all of a model's skill, as a leak would."""

import math
from collections.abc import Sequence

import numpy as np

from bakeoff.config import layout
from bakeoff.config.files import read_typed
from bakeoff.data.dataset import ValidationSummary
from bakeoff.serving.cells import Array
from bakeoff.training.results import Training


def sole_support(
    names: Sequence[str], probabilities: Array, labels: Array, trained: Array
) -> str | None:
    """`probabilities` has the rows with each column shuffled in turn, and last the rows whole.
    `trained` counts the training rows of each class.

    Skill is how much likelier a model finds each row's own class than that class at large.
    """
    # As if the classes were even: a rare one's probability would exaggerate the strongest column.
    probabilities = probabilities / np.maximum(trained, 1)
    probabilities /= probabilities.sum(axis=2, keepdims=True)
    sizes = np.bincount(labels)
    weights = 1 / (sizes[labels] * np.count_nonzero(sizes))  # A rare class counts in full.
    at_large = np.einsum("r,crk->ck", weights, probabilities)[:, labels]
    gains = probabilities[:, np.arange(len(labels)), labels] - at_large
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
        "Is it known at prediction time? If so, list it in data.keep; if not, in data.ignore."
    )
