"""Boosted trees as an ONNX graph.

skl2onnx reads the same node arrays, but one node at a time, which takes longer than the training.
`evaluate` checks every export against scikit-learn's own answers.
"""

from typing import Any

import numpy as np
from onnx import ModelProto, helper

from bakeoff.models.graphs import make_model


def trees_to_onnx(model: Any) -> ModelProto:
    trees = [tree.nodes for its_round in model._predictors for tree in its_round]
    sizes = [len(tree) for tree in trees]
    nodes = np.concatenate(trees)
    tree_ids = np.repeat(np.arange(len(trees)), sizes)
    node_ids = np.concatenate([np.arange(size) for size in sizes])
    leaf = nodes["is_leaf"].astype(bool)
    # Inputs are float32, so rounding each threshold down keeps every comparison as it was.
    thresholds = nodes["num_threshold"].astype(np.float32)
    too_high = thresholds > nodes["num_threshold"]
    thresholds[too_high] = np.nextafter(thresholds[too_high], np.float32(-np.inf))
    # With two classes there is one tree a round, for the second; the first's score stays 0.
    classes, per_round = len(model.classes_), model.n_trees_per_iteration_
    start = np.zeros(classes, np.float32)
    start[-per_round:] = model._baseline_prediction.ravel()
    scores = helper.make_node(
        "TreeEnsembleRegressor",
        ["trees"],
        ["scores"],
        domain="ai.onnx.ml",
        n_targets=classes,
        base_values=start.tolist(),
    )
    for name, values in (
        ("nodes_treeids", tree_ids),
        ("nodes_nodeids", node_ids),
        ("nodes_featureids", nodes["feature_idx"]),
        ("nodes_modes", np.where(leaf, b"LEAF", b"BRANCH_LEQ")),
        ("nodes_values", thresholds),
        ("nodes_truenodeids", nodes["left"]),
        ("nodes_falsenodeids", nodes["right"]),
        ("nodes_missing_value_tracks_true", nodes["missing_go_to_left"]),
        ("target_treeids", tree_ids[leaf]),
        ("target_nodeids", node_ids[leaf]),
        ("target_ids", tree_ids[leaf] % per_round + classes - per_round),
        ("target_weights", nodes["value"][leaf]),
    ):
        # `make_attribute` would test the type of each of a million values; one tells it enough.
        attribute = helper.make_attribute(name, values[:1].tolist())
        field = attribute.ints or attribute.floats or attribute.strings
        field.extend(values[1:].tolist())
        scores.attribute.append(attribute)
    softmax = helper.make_node("Softmax", ["scores"], ["probabilities"])
    return make_model([scores, softmax], [], {"trees": model.n_features_in_}, classes)
