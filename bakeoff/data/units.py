"""Units: the rows that belong together, and so stay on one side of every split."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.data.identity import full_prints
from bakeoff.data.links import components, equal_pairs
from bakeoff.serving.cells import Array, mix


@dataclass(frozen=True)
class Units:
    of_row: Array  # For each of the rows given, its unit's position.
    sizes: Array
    draws: Array  # A seeded uint64 that follows from the unit's content alone.


def seeded_order(dataset: Dataset, seed: int) -> Array:
    """All positions, shuffled by content: only rows that are alike in every way can tie."""
    draws = dataset.split_keys
    # A numeric target's bins would tie unequal targets, and move as rows are added.
    labels = dataset.target_hashes() if dataset.schema.is_regression else dataset.labels
    for part in (labels.astype(np.uint64), dataset.groups, dataset.times):
        if part is not None:
            draws = mix(draws, f"order {seed}") ^ part.view(np.uint64)
    draws = mix(draws, f"order {seed}")
    if dataset.schema.derivation:  # Rows with equal keys may differ in their derived columns.
        return np.lexsort((full_prints(dataset), draws))
    return np.argsort(draws)


def with_units(dataset: Dataset, links: Sequence[Array] = (), by_id: bool = True) -> Dataset:
    """Join equal rows, those of one id or group, and those that `links` pair. The rules chain.

    A unit is named after its least group, else its least id, else its least row. So a subject keeps
    its split when its columns change.
    """
    rules = [keys for keys in (dataset.split_keys, dataset.ids, dataset.groups) if keys is not None]
    unit = components(np.hstack([*map(equal_pairs, rules), *links]), len(dataset.labels))
    none = np.uint64(2**64 - 1)
    names = np.full(unit.max(initial=0) + 1, none)
    for keys in rules:
        if by_id or keys is not dataset.ids:
            least = np.full(len(names), none)
            np.minimum.at(least, unit, np.where(keys == 0, none, keys))
            names = np.where(least == none, names, least)
    return replace(dataset, units=names[unit])


def find_units(dataset: Dataset, rows: Array, salt: str) -> Units:
    names, of_row = np.unique(dataset.units[rows], return_inverse=True)
    return Units(of_row, np.bincount(of_row), mix(names, salt))


def independent_units(dataset: Dataset, rows: Array) -> Array | None:
    """What intervals, the ranking and the gate count. None: each row."""
    units = dataset.units[rows]
    if dataset.periods is not None:
        links = np.hstack([equal_pairs(units), equal_pairs(dataset.periods[rows])])
        units = components(links, len(rows))
    return None if np.diff(np.sort(units)).all() else units
