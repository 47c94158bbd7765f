"""Choosing what a model remembers, so that the gate knows its rows after they have changed."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.data.near_copies import column_parts, typical_distance
from bakeoff.data.text_copies import remember_texts
from bakeoff.serving.cells import Array
from bakeoff.serving.fingerprints import identifying
from bakeoff.serving.likeness import Sketch, kinds_of, part_prints
from bakeoff.serving.memory import RARELY, Memory, View, view_hashes

MOST_HASHES = 6_000_000  # For views of each sort: the model has to carry them.


@dataclass(frozen=True)
class SeenRows:
    """The rows that make a model, in the forms that views read."""

    units: Array
    prints: Array
    points: Array
    kinds: Array

    def hashes(self, view: View) -> Array:
        return view_hashes(view, self.prints, self.points, self.kinds)

    def measured(self, view: View) -> View:
        """A new row matches by chance as often as one of these matches a row of another unit."""
        hashes = _distinct(self.hashes(view).astype(np.uint64) << 32 | self.units >> 32) >> 32
        same = hashes[1:] == hashes[:-1]
        shared = np.count_nonzero(np.append(same, False) | np.append(False, same))
        return replace(view, chance=round(int(shared) / len(hashes), 4))


def remember(dataset: Dataset, positions: Array) -> Memory:
    """`positions` are in an order that the files' order cannot change."""
    exact, groups, ids = (
        np.empty(0, np.uint64) if keys is None else _distinct(keys[positions][keys[positions] != 0])
        for keys in (dataset.identities, dataset.groups, dataset.ids)
    )
    schema, rows = identifying(dataset.schema, dataset.rows)
    dataset = replace(dataset, schema=schema, rows=rows)
    texts = remember_texts(dataset, positions)
    if schema.low_cardinality:  # A changed row is just another of the few that are possible.
        return Memory(exact, groups, ids, Sketch([], []), [], [], [], texts)
    sketch, parts = Sketch.fit(schema, rows, positions), column_parts(dataset, positions)
    seen = SeenRows(
        dataset.units[positions],
        part_prints(schema, rows, parts)[:, positions] if parts else np.empty(0),
        sketch.points(schema, rows)[positions],
        kinds_of(schema, rows)[positions],
    )
    most = max(3, MOST_HASHES // len(positions))
    views = _column_views(seen)[:most] + _grid_views(seen, min(8, most))
    views = sorted((view for view in views if view.chance < 0.5), key=lambda view: view.chance)
    hashes = [_distinct(seen.hashes(view)) for view in views]
    return Memory(exact, groups, ids, sketch, parts, views, hashes, texts)


def _column_views(seen: SeenRows) -> list[View]:
    """The fewest views such that any two columns are left out of one, if those tell rows apart."""
    count, views = len(seen.prints), list[View]()
    for sets in sorted({min(count, size) for size in (3, 4, count)}):
        omitted: list[tuple[int, ...]] = list(combinations(range(sets), 2))
        omitted += [(one,) for one in range(sets) if sets == count]
        views = []
        for out in omitted:
            covered = len(out) == 1 and any(
                out[0] not in view.parts and view.chance <= RARELY for view in views
            )
            if not covered and (kept := [at for at in range(count) if at % sets not in out]):
                views.append(seen.measured(View(0, kept)))
        if all(view.chance <= RARELY for view in views):
            break
    return sorted(views, key=lambda view: view.chance)


def _grid_views(seen: SeenRows, count: int) -> list[View]:
    """Grids as coarse as still tells the rows apart."""
    if not (typical := typical_distance(seen.points)):
        return []

    def grid(step: int, number: int = 0) -> View:
        width = float(f"{typical / 2 ** (step / 2):.3g}")
        return seen.measured(View(0, width=width, salt=f"grid {number}"))

    coarse, fine = -1, 31
    while fine - coarse > 1:
        middle = (coarse + fine) // 2
        coarse, fine = (coarse, middle) if grid(middle).chance <= RARELY / 2 else (middle, fine)
    return [grid(fine, number) for number in range(count)]


def _distinct(values: Array) -> Array:
    """Several times as fast as `np.unique`, which hashes before it sorts."""
    values = np.sort(values)
    return np.append(values[:1], values[1:][values[1:] != values[:-1]])
