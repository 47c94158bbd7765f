"""A split: which rows train, which rank, and which are kept for the report and the gate."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bakeoff.config import layout
from bakeoff.inference.runtime import Array


@dataclass(frozen=True)
class Fold:
    train: Array
    validation: Array


@dataclass(frozen=True)
class Split:
    """Positions in the data set, each array in a seeded order that file order cannot change."""

    folds: list[Fold]  # One validation split is the one-fold case.
    train: Array  # Trains the exported model: the one fold's rows, or all but the test rows.
    test: Array

    @property
    def held_out(self) -> Array:
        """The rows that rank the variants, fold after fold."""
        return np.concatenate([fold.validation for fold in self.folds])

    @property
    def held_out_folds(self) -> Array:
        """The fold of each of `held_out`."""
        return np.repeat(np.arange(len(self.folds)), [len(f.validation) for f in self.folds])


def save_split(split: Split, folder: Path = layout.SPLIT) -> None:
    arrays = {"train": split.train, "test": split.test}
    for index, fold in enumerate(split.folds):
        arrays |= {f"train_{index}": fold.train, f"validation_{index}": fold.validation}
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / "rows.npz", allow_pickle=False, **arrays)


def load_split(folder: Path = layout.SPLIT) -> Split:
    with np.load(folder / "rows.npz") as arrays:
        count = sum(name.startswith("validation_") for name in arrays)
        folds = [Fold(arrays[f"train_{i}"], arrays[f"validation_{i}"]) for i in range(count)]
        return Split(folds, arrays["train"], arrays["test"])
