"""Near-copies: rows far more alike than the rest of the data explains. See docs/splits.md.

Distinct rows join up steadily as the likeness asked of them is loosened. Near-copies have all
joined long before, and leave a plateau on which loosening joins few more.
"""

import math
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.data.identity import identified
from bakeoff.data.links import (
    NO_LINKS,
    STRONG_ASSOCIATION,
    chance_of_agreement,
    components,
    equal_pairs,
    kappa,
)
from bakeoff.serving.cells import Array, loose
from bakeoff.serving.likeness import SAMPLE_SIZE, Sketch, directions, kinds_of, part_prints

PARTS = 8
ALIKE = 0.7  # Kappa of the labels of linked rows.
WINDOW = 3


class Joins(NamedTuple):
    total: float  # How many fewer sets than rows there are.
    agreeing: float  # Of those joins, the ones between rows of one label.
    largest: int = 1  # The rows in the largest set.


NO_JOINS = Joins(0, 0)


@dataclass(frozen=True)
class PlateauTest:
    """Tells the joins of near-copies from those of distinct rows."""

    labels: Array
    chance: float  # That two rows have one label.
    fewest_sets: int  # Fewer are the classes themselves, or the few values of a column.

    def agreement(self, joins: Joins, before: Joins) -> float:
        share = (joins.agreeing - before.agreeing) / (joins.total - before.total)
        return kappa(share, self.chance)

    def are_copies(self, joins: Joins, looser: Joins, settled: Joins = NO_JOINS) -> bool:
        """Whether the joins since `settled` stand out from those that `looser` adds."""
        new, added = joins.total - settled.total, looser.total - joins.total
        sets = len(self.labels) - joins.total
        if not new or sets < self.fewest_sets:
            return False
        agreement = self.agreement(joins, settled)
        if added <= (0.2 if agreement >= ALIKE else 0.02) * min(new, sets):
            return True
        # With no plateau, copies still share a label that the next nearest rows do not.
        many = min(new * (1 - self.chance), 3 * added) >= 50
        small = joins.largest <= len(self.labels) / 25  # Or the sets are the classes' own clusters.
        return bool(many and small and agreement >= 0.85 and self.agreement(looser, joins) <= 0.35)


def find_near_copies(dataset: Dataset) -> Array:
    """Pairs of positions, [2, n], that link each set of near-copies."""
    # Beside images, likeness rests on them alone.
    if dataset.schema.named("text") and not dataset.schema.named("image"):
        return _apart_from_texts(dataset)
    # One of each set of exact copies, in an order that the files' order cannot change.
    distinct = np.unique(dataset.identities, return_index=True)[1]
    labels = dataset.labels[distinct]
    fewest = max(20, 5 * dataset.label_count, len(distinct) // 500)
    if dataset.schema.low_cardinality or len(distinct) <= fewest:
        return NO_LINKS
    plateau = PlateauTest(labels, chance_of_agreement(labels), fewest)
    links = [find(dataset, distinct, plateau) for find in (_close, _mostly_equal)]
    return np.asarray(distinct[np.hstack(links)])


def _apart_from_texts(dataset: Dataset) -> Array:
    """Among texts that all differ, a few rows with "No comment" would pass for a plateau."""
    others = dataset.without(dataset.schema.named("text"))
    if not others.schema.columns:
        return NO_LINKS
    order = np.argsort(dataset.identities, kind="stable")
    return np.asarray(order[find_near_copies(identified(others.take(order)))])


def typical_distance(points: Array) -> float:
    return math.sqrt(
        2 * points[:: 1 + len(points) // SAMPLE_SIZE].var(axis=0, dtype=np.float64).sum()
    )


def _close(dataset: Dataset, distinct: Array, plateau: PlateauTest) -> Array:
    schema, rows = dataset.schema, dataset.rows
    points = Sketch.fit(schema, rows, distinct).points(schema, rows)[distinct]
    if not (typical := typical_distance(points)):
        return NO_LINKS
    radii = typical * 2 ** (np.arange(-32, 1) / 2)
    links, steps = _neighbours(points, kinds_of(schema, rows)[distinct], radii)
    del points
    joins = _joins_by_radius(links, steps, len(radii), plateau)
    if (step := _radius_of_copies(joins, plateau)) is None:
        return NO_LINKS
    return _without_crowds(links[:, steps <= step], len(distinct))


def _radius_of_copies(joins: list[Joins], plateau: PlateauTest) -> int | None:
    """The step whose radius reaches all copies. Every two steps double the radius."""
    taken, settled, last = None, NO_JOINS, 0.0
    for step, (own, looser) in enumerate(zip(joins, joins[2:], strict=False)):
        new = own.total - settled.total
        # The farthest copies come in ever smaller numbers, and other rows in ever larger.
        is_tail = taken == step - 1 and 0 < new < last and plateau.agreement(own, settled) >= ALIKE
        if is_tail or plateau.are_copies(own, looser, settled):
            taken, settled, last = step, own, own.total - joins[step - 1].total if step else new
    return taken


def _neighbours(points: Array, kinds: Array, radii: Array) -> tuple[Array, Array]:
    """Close pairs of one kind, and the first of `radii` that reaches across each.

    Rows are compared with the next few in the order of a k-d tree, for several random projections.
    So the cost is nearly linear, however crowded the rows are.
    """
    from scipy.spatial import KDTree

    links, steps, squares = [], [], (radii**2).astype(np.float32)
    for turn in range(int(np.clip(400_000 // len(points), 2, 16))):
        turned = points @ directions(points.shape[1], min(8, points.shape[1]), f"tree {turn}")
        order = KDTree(turned, 4, compact_nodes=False, balanced_tree=False).indices
        del turned
        if kinds.any():
            order = order[np.argsort(kinds[order], kind="stable")]
        for start in range(0, len(order), 1 << 14):
            some = order[start : start + (1 << 14) + WINDOW].astype(np.int32)
            own, kind = points[some], kinds[some]
            for apart in range(1, WINDOW + 1):
                differences = own[apart:] - own[:-apart]
                square = np.einsum("ij,ij->i", differences, differences)
                near = np.flatnonzero((square <= squares[-1]) & (kind[apart:] == kind[:-apart]))
                links.append(np.stack([some[near], some[near + apart]]))
                steps.append(np.searchsorted(squares, square[near]).astype(np.uint8))
    return np.hstack(links), np.concatenate(steps)


def _joins_by_radius(links: Array, steps: Array, radii: int, plateau: PlateauTest) -> list[Joins]:
    sets = rows = len(plateau.labels)
    set_of, joins = np.arange(rows, dtype=np.int32), [NO_JOINS]
    for step in range(radii):
        ends = links[:, steps == step]
        if not (ends := ends[:, set_of[ends[0]] != set_of[ends[1]]]).size:
            joins.append(joins[-1])
            continue
        joined = components(set_of[ends], sets)
        set_of, added = joined[set_of], sets - int(joined.max()) - 1
        sets -= added
        agreeing = added * np.mean(plateau.labels[ends[0]] == plateau.labels[ends[1]])
        joins.append(
            Joins(rows - sets, joins[-1].agreeing + agreeing, int(np.bincount(set_of).max()))
        )
    return joins[1:]


def _without_crowds(links: Array, rows: int) -> Array:
    """A great many rows in one place, such as idle accounts, are a kind of case and no copies."""
    set_of = components(links, rows)
    sizes = np.bincount(set_of)
    crowd = max(50, rows / 50, 5 * np.median(sizes[sizes > 1]))
    return np.asarray(links[:, sizes[set_of[links[0]]] <= crowd])


def column_parts(dataset: Dataset, rows: Array) -> list[list[int]]:
    """The columns that vary, dealt into parts like cards, the most varied first."""
    if dataset.schema.image:
        return []
    some, names = dataset.rows.take(rows[:: 1 + len(rows) // 2_000]), dataset.schema.features
    counts = [len(np.unique(column)) for column in (*some.numbers.T, *some.codes.T)]
    varied = [at for at, count in enumerate(counts) if count > 1]
    varied.sort(key=lambda at: (-counts[at], loose(names[at])))
    return [varied[part::PARTS] for part in range(min(PARTS, len(varied)))]


def _mostly_equal(dataset: Dataset, distinct: Array, plateau: PlateauTest) -> Array:
    """Rows that differ in a column or two, as one subject's rows in two exports do."""
    if len(parts := column_parts(dataset, distinct)) < 3:
        return NO_LINKS
    prints = part_prints(dataset.schema, dataset.rows, parts)[:, distinct]
    whole, everything = prints.sum(axis=0), range(len(parts))
    one_in = 1 + len(distinct) // 100_000

    def keys_without(omitted: frozenset[int]) -> Array:
        return np.asarray(whole - sum(prints[part] for part in omitted))

    @cache
    def joins(omitted: frozenset[int]) -> Joins:
        keys = keys_without(omitted)
        some = np.flatnonzero(keys <= np.uint64((2**64 - 1) // one_in))  # Whole sets, at random.
        left, right = plateau.labels[some[equal_pairs(keys[some])]]
        return Joins(one_in * len(left), one_in * int(np.sum(left == right)))

    choices = [frozenset(out) for size in (1, 2) for out in combinations(everything, size)]
    for omitted in sorted(choices, key=joins, reverse=True):
        further = (omitted | {part} for part in everything if part not in omitted)
        # Rows of one shop share its columns too, but only rows of one case share their label.
        one_label = (
            joins(omitted).total
            and plateau.agreement(joins(omitted), NO_JOINS) >= STRONG_ASSOCIATION
        )
        if one_label and all(
            len(looser) < len(parts) and plateau.are_copies(joins(omitted), joins(looser))
            for looser in further
        ):
            return _without_crowds(equal_pairs(keys_without(omitted)), len(distinct))
    return NO_LINKS
