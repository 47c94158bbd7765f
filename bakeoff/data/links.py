"""Links between rows, as pairs of positions in an array [2, n]; and how far their labels agree."""

from typing import Literal

import numpy as np

from bakeoff.serving.cells import Array

NO_LINKS = np.empty((2, 0), np.intp)
STRONG_ASSOCIATION = 0.4  # From this `association` or `kappa`, rows leak each other's label.


def equal_pairs(keys: Array, sort: Literal["stable"] | None = None) -> Array:
    """Links that chain all rows of each key. The key zero is no key."""
    order = np.argsort(keys, kind=sort)
    ordered = keys[order]
    at = np.flatnonzero((ordered[1:] == ordered[:-1]) & (ordered[1:] != 0))
    return np.stack([order[at], order[at + 1]])


def components(links: Array, count: int) -> Array:
    """For each of `count` rows, the number of the set into which the links join it."""
    if not links.size:
        return np.arange(count)
    from scipy.sparse import coo_array, csgraph

    graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), (count, count))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1])


def chance_of_agreement(labels: Array) -> float:
    """That two rows drawn at random have one label."""
    shares = np.bincount(labels) / len(labels)
    return float(shares @ shares)


def kappa(agreement: float, chance: float) -> float:
    """Cohen's: 0 where rows agree as often as by chance, and 1 where they always do."""
    return (agreement - chance) / (1 - chance) if chance < 1 else 0.0


def association(codes: Array, labels: Array) -> float:
    """How far rows of one code share a label, from 0 to about 1; and 0 unless it is beyond doubt.

    It is Pearson's chi-squared above its expectation, as a share of the most that it could be.
    The code zero is no code.
    """
    from scipy.special import chdtrc

    repeats = (np.bincount(codes)[codes] > 1) & (codes != 0)
    codes, labels = codes[repeats].astype(np.int64), labels[repeats]
    sizes, classes = np.bincount(codes), np.bincount(labels)
    values, others = np.count_nonzero(sizes), np.count_nonzero(classes) - 1
    if values < 2 or others < 1:
        return 0.0
    cells, counts = np.unique(codes * len(classes) + labels, return_counts=True)
    code, label = np.divmod(cells, len(classes))
    square = len(codes) * (np.sum(counts / sizes[code] * counts / classes[label]) - 1)
    freedom = (values - 1) * others
    if chdtrc(freedom, square) > 1e-4:
        return 0.0
    return float((square - freedom) / ((len(codes) - values) * others))
