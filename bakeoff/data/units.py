"""Units: sets of rows that must stay in one split, because they are equal or share a group."""

from dataclasses import dataclass

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.inference.runtime import Array, hash_texts


@dataclass(frozen=True)
class Units:
    of_row: Array  # For each of the rows given, its unit's position.
    sizes: Array
    draws: Array  # A seeded uint64 that follows from the unit's content alone.


def mix(values: Array, salt: str) -> Array:
    """Scramble uint64 values one to one (SplitMix64's finaliser), differently for each salt."""
    mixed = values ^ hash_texts([salt])[0]
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB
    return np.asarray(mixed ^ (mixed >> 31))


def seeded_order(dataset: Dataset, seed: int) -> Array:
    """All positions, shuffled by content: only rows that are alike in every way can tie."""
    draws = dataset.identities
    for part in (dataset.labels.astype(np.uint64), dataset.groups, dataset.times):
        if part is not None:
            draws = mix(draws, f"order {seed}") ^ part.view(np.uint64)
    return np.argsort(mix(draws, f"order {seed}"))


def find_units(dataset: Dataset, rows: Array, salt: str) -> Units:
    names, of_row = np.unique(dataset.identities[rows], return_inverse=True)
    if dataset.groups is not None:
        names, group = np.unique(dataset.groups[rows], return_inverse=True)
        a_group_of = np.empty(len(rows), np.intp)
        a_group_of[of_row] = group
        roots, unit = np.unique(_roots(len(names), group, a_group_of[of_row]), return_inverse=True)
        names, of_row = names[roots], unit[group]
    return Units(of_row, np.bincount(of_row), mix(names, salt))


def _roots(count: int, left: Array, right: Array) -> Array:
    """For each of `count` nodes, the least node that the links from `left` to `right` reach."""
    roots = np.arange(count)
    while (apart := roots[left] != roots[right]).any():
        left, right = left[apart], right[apart]
        ends = roots[left], roots[right]
        np.minimum.at(roots, np.maximum(*ends), np.minimum(*ends))
        while (roots[roots] != roots).any():
            roots = roots[roots]
    return roots
