"""A forest of extremely randomised trees, from scikit-learn."""

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveInt

from bakeoff.estimators import base
from bakeoff.serving.cells import Array
from bakeoff.serving.schema import Rows

if TYPE_CHECKING:
    from onnx import ModelProto

ROWS_THAT_REPAY_THREADS = 2_000
TREES_AT_ONCE = 100


class Forest(base.SingleModel):
    """scikit-learn's extra trees, of a size that is quick to fit and to serve."""

    LIBRARIES = ("sklearn.ensemble",)
    FOR_REGRESSION: ClassVar = {
        "trees": 50,
        "leaves": 512,
        "min_rows_per_leaf": 1,
        "feature_share": None,
        "log_target": False,
    }

    model: Literal["forest"]
    trees: PositiveInt | None = Field(None, description="Unset: 100; beyond 10,000 rows, 50.")
    leaves: int = Field(256, ge=2, description="Most leaves a tree.")
    min_rows_per_leaf: PositiveInt = Field(2, description="Fewest rows in a leaf.")
    rows_per_tree: PositiveInt = Field(
        8_000, description="Of more training rows, each tree draws this many."
    )
    feature_share: float | None = Field(
        0.4, gt=0, le=1, description="Columns that a split tries. `null`: ten, within 0.3 to 0.8."
    )

    def estimator(self, workload: base.Workload) -> base.Estimator:
        trees = self.trees or (100 if self.most_rows(workload) <= 10_000 else 50)
        return ForestEstimator(self, trees, workload.threads)

    def search_space(self) -> base.SearchSpace:
        return {
            "leaves": base.log_range(32, 2048),
            "min_rows_per_leaf": base.log_range(1, 32),
            "feature_share": base.even_range(0.1, 1.0),
        }


class ForestEstimator(base.Estimator):
    def __init__(self, settings: Forest, trees: int, threads: int) -> None:
        self._settings, self._trees, self._threads = settings, trees, threads

    def fit(self, data: base.FitData) -> None:
        from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

        # Extra trees draw thresholds uniformly, so robust scaling must shrink long tails first.
        self._data, self._form = data, "pixels" if data.dataset.schema.image else "robust"
        settings, (rows, targets, weights) = self._settings, data.weighted_rows(self._settings)
        features = data.encode(data.dataset.rows.take(rows), self._form)
        is_large = len(rows) > settings.rows_per_tree
        self._forest = (ExtraTreesRegressor if data.scale else ExtraTreesClassifier)(
            warm_start=True,
            max_leaf_nodes=settings.leaves,
            min_samples_leaf=settings.min_rows_per_leaf,
            max_features=settings.feature_share or float(np.clip(10 / features.shape[1], 0.3, 0.8)),
            bootstrap=is_large,
            max_samples=settings.rows_per_tree if is_large else None,
            n_jobs=self._threads if len(rows) > ROWS_THAT_REPAY_THREADS else 1,
            random_state=data.seed,
        )
        for grown in range(0, self._trees, TREES_AT_ONCE):  # The same trees as in one go.
            trees = min(grown + TREES_AT_ONCE, self._trees)
            self._forest.set_params(n_estimators=trees).fit(features, targets, weights)
            data.progress(trees / self._trees)

    def settings_used(self) -> dict[str, float]:
        return {"trees": self._trees, "feature_share": self._forest.max_features}

    def predict(self, rows: Rows) -> Array:
        # Tree by tree: scikit-learn's threads add up in the order in which they end.
        features = np.ascontiguousarray(self._data.encode(rows, self._form), np.float32)
        total = np.zeros((len(rows), self._data.dataset.schema.outputs))
        for tree in self._forest.estimators_:
            total += tree.tree_.predict(features).reshape(total.shape)
        return (total / self._trees).astype(np.float32)

    def layers(self) -> list[base.Layer]:
        nodes = sum(tree.tree_.node_count for tree in self._forest.estimators_)
        return [base.Layer("trees", "ExtraTrees", f"{self._trees} trees", nodes)]

    def export(self, stem: Path) -> "ModelProto":
        from bakeoff.estimators.graphs import Graph
        from bakeoff.estimators.trees import Tree, add_trees

        trees = [
            Tree(
                own.children_left < 0,
                own.feature,
                own.threshold,
                own.children_left,
                own.children_right,
                own.missing_go_to_left,
                own.value[:, 0] / self._trees,
            )
            for own in (tree.tree_ for tree in self._forest.estimators_)
        ]
        graph = Graph({self._form: self._forest.n_features_in_})
        outputs = self._data.dataset.schema.outputs
        return graph.model(add_trees(graph, self._form, trees, np.zeros(outputs)), outputs)
