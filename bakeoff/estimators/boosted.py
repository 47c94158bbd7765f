"""Gradient-boosted trees, from scikit-learn."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from bakeoff.config.progress import repeating
from bakeoff.estimators import base
from bakeoff.serving.cells import Array
from bakeoff.serving.schema import Rows

if TYPE_CHECKING:
    from onnx import ModelProto

    from bakeoff.estimators.trees import Tree

# Early stopping holds out a tenth of the rows. With fewer rows than these, a second fit uses all.
# The first limit is for a classifier's folds; the second for any model's fit after its folds.
REFIT_BELOW, FINAL_REFIT_BELOW = 2_000, 100_000
# Every node of every tree wakes the threads. On a small table that takes ten times the work itself.
CELLS_THAT_REPAY_A_THREAD = 3_000_000
SECONDS_BETWEEN_REPORTS = 1.0


class Boosted(base.SingleModel):
    """scikit-learn's histogram gradient boosting, with tuned defaults."""

    LIBRARIES = ("sklearn.ensemble",)
    FOR_REGRESSION: ClassVar = {
        "rounds": 600,
        "learning_rate": 0.06,
        "feature_share": 0.5,
        "early_stopping": 25,
        "log_target": False,
    }

    model: Literal["boosted"]
    rounds: PositiveInt = Field(300, description="Most rounds of boosting.")
    learning_rate: PositiveFloat = Field(0.1, description="Shrinkage of each tree.")
    leaves: int | None = Field(
        None, ge=2, description="Most leaves a tree. Unset: by number of rows."
    )
    min_rows_per_leaf: PositiveInt | None = Field(None, description="Unset: by number of rows.")
    l2: float = Field(2.0, ge=0, description="L2 penalty on leaf values.")
    feature_share: float = Field(0.3, gt=0, le=1, description="Columns that a split may use.")
    early_stopping: PositiveInt | None = Field(
        15, description="Stop after this many rounds without gain on a tenth of the training rows."
    )

    def estimator(self, workload: base.Workload) -> base.Estimator:
        return BoostedEstimator(self, workload)

    def search_space(self) -> base.SearchSpace:
        return {
            "learning_rate": base.log_range(0.02, 0.3),
            "leaves": base.log_range(4, 128),
            "min_rows_per_leaf": base.log_range(2, 64),
            "l2": base.log_range(0.01, 30.0),
            "feature_share": base.even_range(0.2, 1.0),
        }


class BoostedEstimator(base.Estimator):
    def __init__(self, settings: Boosted, workload: base.Workload) -> None:
        self._settings, self._most_threads = settings, workload.threads
        self._most_rows = settings.most_rows(workload)
        self._loss = "absolute_error" if workload.goal.metric_name == "mae" else "squared_error"

    def fit(self, data: base.FitData) -> None:
        from threadpoolctl import threadpool_limits

        self._data, settings = data, self._settings
        rows = data.training_rows(settings)
        kept, stop = data.stopping_slice(rows) if settings.early_stopping else (rows, rows[:0])
        cells = len(rows) * self._features(rows[:1]).size
        self._threads = int(np.clip(cells // CELLS_THAT_REPAY_A_THREAD, 1, self._most_threads))
        with threadpool_limits(self._threads):
            if not len(stop):
                self._trees = self._grow(rows, settings.rounds, (0, 1))
            else:
                in_folds = 0 if data.scale else REFIT_BELOW
                refits = len(rows) < (in_folds if len(data.validation) else FINAL_REFIT_BELOW)
                self._trees = self._grow(kept, settings.rounds, (0, 0.5 if refits else 1), stop)
                if refits:
                    best = int(np.argmax(self._trees.validation_score_))
                    self._trees = self._grow(rows, min(max(best, 10), settings.rounds), (0.5, 1))
            if data.watch:
                for point in self._curves(rows):
                    data.watch(point)
        data.progress(1)

    def settings_used(self) -> dict[str, int]:
        settings, size = self._settings, self._most_rows  # Not this fit's: all folds grow alike.
        leaves = 8 if size < 8_000 else 16 if size < 100_000 else 31
        if self._data.scale:
            leaves = 8 if size < 4_000 else 31  # A row's value tells more than its class does.
        return {
            "leaves": settings.leaves or leaves,
            "min_rows_per_leaf": settings.min_rows_per_leaf or int(np.clip(size // 30, 2, 10)),
        }

    def _grow(
        self, rows: Array, rounds: int, shares: tuple[float, float], stop: Array | None = None
    ) -> Any:
        """`shares` are those of the whole fit that are done before and after this."""
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        settings, data = self._settings, self._data
        padded, targets, weights = self._data.weighted_rows(settings, rows)
        features = self._features(padded)
        features[:, np.isnan(features).all(axis=0)] = 0  # scikit-learn cannot bin an empty column.
        stopping = {}
        if stop is not None:
            stopping = {"X_val": self._features(stop), "y_val": data.targets(stop)}
            if not data.scale:
                stopping["sample_weight_val"] = data.class_weights(settings, rows)[
                    stopping["y_val"]
                ]
        kind = HistGradientBoostingClassifier
        if data.scale:
            kind = partial(HistGradientBoostingRegressor, loss=self._loss)
        sizes = self.settings_used()
        trees = kind(
            learning_rate=settings.learning_rate,
            max_iter=rounds,
            max_leaf_nodes=sizes["leaves"],
            min_samples_leaf=sizes["min_rows_per_leaf"],
            l2_regularization=settings.l2,
            max_features=settings.feature_share,
            early_stopping=stop is not None,
            n_iter_no_change=settings.early_stopping or 1,
            tol=2e-4,
            validation_fraction=None,
            random_state=self._data.seed,
        )

        def report_progress() -> None:
            """scikit-learn calls nothing back. It has no `n_iter_` until the columns are binned."""
            done = getattr(trees, "n_iter_", 0)
            self._data.progress(float(np.interp(done, (0, rounds), shares)))

        with repeating(report_progress, SECONDS_BETWEEN_REPORTS, SECONDS_BETWEEN_REPORTS):
            return trees.fit(features, targets, weights, **stopping)

    def _features(self, rows: Array) -> Array:
        encoded = self._data.encode(self._data.dataset.rows.take(rows), "trees")
        return encoded.astype(np.float32, copy=False)

    def _curves(self, train: Array) -> list[base.Point]:
        points: list[base.Point] = [{"epoch": index + 1} for index in range(self._trees.n_iter_)]
        for prefix, rows in self._data.curve_rows(train).items():
            staged = getattr(self._trees, "staged_predict_proba", self._trees.staged_predict)
            targets = self._data.targets(rows)
            for point, raw in zip(points, staged(self._features(rows)), strict=True):
                point |= self._data.curve_point(prefix, raw.reshape(len(rows), -1), targets)
        return points

    def predict(self, rows: Rows) -> Array:
        from threadpoolctl import threadpool_limits

        predict = getattr(self._trees, "predict_proba", self._trees.predict)
        with threadpool_limits(self._threads):
            raw = predict(self._data.encode(rows, "trees"))
        return np.asarray(raw, np.float32).reshape(len(rows), -1)

    def layers(self) -> list[base.Layer]:
        sizes = [len(nodes) for one_round in tree_nodes(self._trees) for nodes in one_round]
        return [base.Layer("trees", "GradientBoosting", f"{len(sizes)} trees", sum(sizes))]

    def export(self, stem: Path) -> "ModelProto":
        from bakeoff.estimators.graphs import Graph
        from bakeoff.estimators.trees import add_trees

        graph = Graph({"trees": self._trees.n_features_in_})
        sums = add_trees(graph, "trees", *boosted_trees(self._trees))
        result = sums if self._data.scale else graph.add("Softmax", sums)
        return graph.model(result, self._data.dataset.schema.outputs)


def boosted_trees(fitted: Any) -> tuple[list["Tree"], Array]:
    """With the outputs' starting values."""
    from bakeoff.estimators.trees import Tree

    # Two classes share one logit, and the first's stays zero.
    first = int(len(getattr(fitted, "classes_", ())) == 2)
    trees = [
        Tree(
            nodes["is_leaf"] > 0,
            nodes["feature_idx"],
            nodes["num_threshold"],
            nodes["left"],
            nodes["right"],
            nodes["missing_go_to_left"],
            nodes["value"][:, None],
            at,
        )
        for one_round in tree_nodes(fitted)
        for at, nodes in enumerate(one_round, first)
    ]
    return trees, np.append(np.zeros(first), fitted._baseline_prediction)


def tree_nodes(trees: Any) -> list[list[Array]]:
    """By round and class, each tree's nodes, which scikit-learn gives no public way to read."""
    return [[tree.nodes for tree in one_round] for one_round in trees._predictors]
