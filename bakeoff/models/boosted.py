"""Gradient-boosted trees, from scikit-learn."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
from onnx import ModelProto
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from bakeoff.config.variants import Boosted
from bakeoff.inference.runtime import Array, Rows
from bakeoff.models.graphs import OPSETS
from bakeoff.models.lesson import Lesson, Point, curve_point

# Below this many rows, the tenth that chose the number of rounds is worth a second fit.
REFIT_BELOW = 5_000
# Every node of every tree wakes the threads. On a small table that takes ten times the work itself.
CELLS_THAT_REPAY_A_THREAD = 3_000_000


class BoostedLearner:
    def __init__(self, settings: Boosted, threads: int) -> None:
        self._settings = settings
        self._most_threads = threads

    def fit(self, lesson: Lesson) -> None:
        self._lesson, settings = lesson, self._settings
        rows = lesson.training_rows(settings)
        kept, stop = lesson.stopping_slice(rows) if settings.early_stopping else (rows, rows[:0])
        cells = len(rows) * self._features(rows[:1]).size
        self._threads = int(np.clip(cells // CELLS_THAT_REPAY_A_THREAD, 1, self._most_threads))
        with threadpool_limits(self._threads):
            if not len(stop):
                self._trees = self._grow(rows, settings.rounds)
            else:
                self._trees = self._grow(kept, settings.rounds, stop)
                if len(rows) < REFIT_BELOW:
                    best = int(np.argmax(self._trees.validation_score_))
                    self._trees = self._grow(rows, max(best, 10))
            _round_thresholds_down(self._trees)
            if lesson.watch:
                for point in self._curves(rows):
                    lesson.watch(point)
        lesson.progress(1)

    def _grow(self, rows: Array, rounds: int, stop: Array | None = None) -> Any:
        settings, labels = self._settings, self._lesson.dataset.labels
        class_weights = self._lesson.class_weights(settings, rows)
        # One all but weightless row for each absent class keeps a column for every class.
        absent = np.setdiff1d(np.arange(len(class_weights)), labels[rows])
        targets = np.concatenate([labels[rows], absent])
        weights = np.concatenate([class_weights[labels[rows]], np.full(len(absent), 1e-6)])
        features = self._features(np.concatenate([rows, rows[:1].repeat(len(absent))]))
        features[:, np.isnan(features).all(axis=0)] = 0  # scikit-learn cannot bin an empty column.
        stopping = {}
        if stop is not None:
            stopping = {
                "X_val": self._features(stop),
                "y_val": labels[stop],
                "sample_weight_val": class_weights[labels[stop]],
            }
        return HistGradientBoostingClassifier(
            learning_rate=settings.learning_rate,
            max_iter=rounds,
            max_leaf_nodes=settings.leaves,
            min_samples_leaf=settings.min_rows_per_leaf or int(np.clip(len(rows) // 30, 2, 20)),
            l2_regularization=settings.l2,
            max_features=settings.feature_share,
            early_stopping=stop is not None,
            n_iter_no_change=settings.early_stopping or 1,
            tol=1e-3,
            validation_fraction=None,
            random_state=self._lesson.seed,
        ).fit(features, targets, None if (weights == 1).all() else weights, **stopping)

    def _features(self, rows: Array) -> Array:
        encoded = self._lesson.encode(self._lesson.dataset.rows.take(rows), "trees")
        return encoded.astype(np.float32, copy=False)

    def _curves(self, train: Array) -> list[Point]:
        points: list[Point] = [{"epoch": index + 1} for index in range(self._trees.n_iter_)]
        for prefix, rows in self._lesson.curve_rows(train).items():
            stages = self._trees.staged_predict_proba(self._features(rows))
            for point, probabilities in zip(points, stages, strict=True):
                point |= curve_point(prefix, probabilities, self._lesson.dataset.labels[rows])
        return points

    def predict(self, rows: Rows) -> Array:
        with threadpool_limits(self._threads):
            probabilities = self._trees.predict_proba(self._lesson.encode(rows, "trees"))
        return np.asarray(probabilities, np.float32)

    def layers(self) -> list[dict[str, Any]]:
        trees = [tree for its_round in self._trees._predictors for tree in its_round]
        nodes = sum(len(tree.nodes) for tree in trees)
        shape = f"{len(trees)} trees"
        return [{"name": "trees", "kind": "GradientBoosting", "shape": shape, "parameters": nodes}]

    def export(self, keras_path: Path) -> ModelProto:
        inputs = [("trees", FloatTensorType([None, self._trees.n_features_in_]))]
        model: ModelProto = to_onnx(
            self._trees, initial_types=inputs, target_opset=OPSETS, options={"zipmap": False}
        )
        del model.graph.output[0]  # The label, which the runtime decides.
        return model


def _round_thresholds_down(trees: Any) -> None:
    """ONNX rounds to the nearest float32, which could put a value on the other side of its cut."""
    for tree in itertools.chain.from_iterable(trees._predictors):
        exact = tree.nodes["num_threshold"]
        nearest = exact.astype(np.float32)
        exact[:] = np.where(nearest > exact, np.nextafter(nearest, np.float32(-np.inf)), nearest)
