"""Fitted trees as an ONNX graph. skl2onnx takes seconds over a forest, a node at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bakeoff.estimators.graphs import Graph
from bakeoff.serving.cells import Array


@dataclass(frozen=True)
class Tree:
    """Arrays by node. A row goes left if its value is at most the threshold."""

    is_leaf: Array
    feature: Array
    threshold: Array
    left: Array
    right: Array
    missing_goes_left: Array
    values: Array  # What a leaf adds to each output, from `first_output` on.
    first_output: int = 0


def add_trees(graph: Graph, features: str, trees: Sequence[Tree], start: Array) -> str:
    """For each output, `start` plus the trees' values."""
    sizes = [len(tree.is_leaf) for tree in trees]

    def of_branches(name: str) -> Array:
        return np.concatenate([np.where(tree.is_leaf, 0, getattr(tree, name)) for tree in trees])

    # The nearest float32 could put a value on the other side of its cut.
    exact = of_branches("threshold")
    nearest = exact.astype(np.float32)
    thresholds = np.where(nearest > exact, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    # A leaf's first value is written even if it is zero, so that no list is empty.
    cells = [
        np.nonzero(
            tree.is_leaf[:, None] & ((tree.values != 0) | ~tree.values.any(axis=1, keepdims=True))
        )
        for tree in trees
    ]
    pairs = list(zip(trees, cells, strict=True))
    is_leaf = np.concatenate([tree.is_leaf for tree in trees])
    lists = {
        "nodes_treeids": np.repeat(np.arange(len(trees)), sizes),
        "nodes_nodeids": np.concatenate([np.arange(size) for size in sizes]),
        "nodes_featureids": of_branches("feature"),
        "nodes_modes": np.where(is_leaf, b"LEAF", b"BRANCH_LEQ"),
        "nodes_values": thresholds,
        "nodes_truenodeids": of_branches("left"),
        "nodes_falsenodeids": of_branches("right"),
        "nodes_missing_value_tracks_true": of_branches("missing_goes_left"),
        "target_treeids": np.repeat(np.arange(len(trees)), [len(nodes) for nodes, _ in cells]),
        "target_nodeids": np.concatenate([nodes for nodes, _ in cells]),
        "target_ids": np.concatenate([at + tree.first_output for tree, (_, at) in pairs]),
        "target_weights": np.concatenate([tree.values[cell] for tree, cell in pairs]),
        "base_values": start,
    }
    result = graph.add("TreeEnsembleRegressor", features, domain="ai.onnx.ml", n_targets=len(start))
    for name, values in lists.items():  # onnx's helper would look at the type of every item.
        kind = {"f": "floats", "S": "strings"}.get(values.dtype.kind, "ints")
        attribute = graph.nodes[-1].attribute.add(name=name, type=kind.upper())
        getattr(attribute, kind).extend(values.tolist())
    return result
