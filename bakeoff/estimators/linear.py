"""Logistic regression, from scikit-learn."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from bakeoff.estimators import base
from bakeoff.serving.cells import Array
from bakeoff.serving.class_output import softmax
from bakeoff.serving.schema import Rows

if TYPE_CHECKING:
    from onnx import ModelProto

MOST_STEPS = 200
MOST_FOR_NEWTON = 300  # Coefficients. Each of its few steps costs their square.


class Linear(base.SingleModel):
    """Logistic regression on scaled numbers and one-hot categories."""

    LIBRARIES = ("sklearn.linear_model",)

    model: Literal["linear"]
    l2: PositiveFloat = Field(1.0, description="L2 penalty: scikit-learn's `alpha`.")

    def estimator(self, workload: base.Workload) -> base.Estimator:
        return LinearEstimator(self)

    def search_space(self) -> base.SearchSpace:
        return {"l2": base.log_range(0.001, 1000.0)}


class LinearEstimator(base.Estimator):
    def __init__(self, settings: Linear) -> None:
        self._settings = settings

    def fit(self, data: base.FitData) -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression
        from threadpoolctl import threadpool_limits

        self._data, self._form = data, "per_image" if data.dataset.schema.image else "standard"
        rows, labels, weights = data.weighted_rows(self._settings)
        features = self._features(data.dataset.rows.take(rows))
        classes = len(data.dataset.schema.classes)
        count = features.shape[1] * (1 if classes == 2 else classes)
        solver = "newton-cholesky" if count <= MOST_FOR_NEWTON else "lbfgs"
        regression = LogisticRegression(alpha=self._settings.l2, solver=solver, max_iter=MOST_STEPS)
        # Stopping short of the optimum only regularises a little more.
        with (
            threadpool_limits(1),
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ):
            regression.fit(features, labels, weights)
        table = np.vstack([regression.coef_.T, regression.intercept_]).astype(np.float32)
        table = np.hstack([0 * table, table]) if classes == 2 else table
        self._coefficients, self._intercepts = table[:-1], table[-1]
        data.progress(1)

    def _features(self, rows: Rows) -> Any:
        """Sparse if there are categories: each may have a thousand levels."""
        from scipy import sparse

        encoded, starts = self._data.encode(rows, self._form), self._starts()
        if len(starts) == 1:
            return encoded.astype(np.float64)
        plain = int(starts[0])
        values, places = (
            encoded.astype(np.float64),
            np.tile(np.arange(encoded.shape[1]), (len(rows), 1)),
        )
        places[:, plain:], values[:, plain:] = encoded[:, plain:].astype(int) + starts[:-1], 1
        ends = np.arange(len(rows) + 1) * encoded.shape[1]
        return sparse.csr_array((values.ravel(), places.ravel(), ends), (len(rows), starts[-1]))

    def _starts(self) -> Array:
        """Where each category's coefficients begin, after those of numbers; and their end."""
        encoder, sizes = self._data.encoder, self._data.encoder.vocabulary_sizes()
        return np.cumsum([encoder.width(self._data.dataset.schema) - len(sizes), *sizes])

    def predict(self, rows: Rows) -> Array:
        logits = self._features(rows) @ self._coefficients + self._intercepts
        return softmax(logits).astype(np.float32)

    def layers(self) -> list[base.Layer]:
        inputs, classes = self._coefficients.shape
        count = (inputs + 1) * (1 if classes == 2 else classes)
        return [base.Layer("linear", "LogisticRegression", f"{inputs} x {classes}", count)]

    def export(self, stem: Path) -> "ModelProto":
        from onnx import TensorProto

        from bakeoff.estimators.graphs import Graph

        *starts, _ = all_starts = self._starts().tolist()
        plain, form = all_starts[0], self._form
        graph = Graph({form: (width := plain + len(starts))})
        terms = [self._intercepts]
        if plain:
            numbers = graph.add("Slice", form, [0], [plain], [1])
            terms.append(graph.add("MatMul", numbers, self._coefficients[:plain]))
        if starts:
            slots = graph.add(
                "Cast", graph.add("Slice", form, [plain], [width], [1]), to=TensorProto.INT64
            )
            chosen = graph.add(
                "Gather",
                self._coefficients[plain:],
                graph.add("Add", slots, np.subtract(starts, plain)),
            )
            terms.append(graph.add("ReduceSum", chosen, [1], keepdims=0))
        return graph.model(graph.add("Softmax", graph.add("Sum", *terms)), len(self._intercepts))
