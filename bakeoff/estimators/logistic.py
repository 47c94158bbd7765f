"""Logistic regression on numbers, categories, n-grams and embeddings."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bakeoff.estimators import base, descent
from bakeoff.estimators.embedding_cache import CachedEmbedder
from bakeoff.serving.cells import Array
from bakeoff.serving.class_output import softmax
from bakeoff.serving.embedding import Backbone, embeddable, embeddings
from bakeoff.serving.ngrams import NGRAM_INPUTS, TEXTS_A_BATCH
from bakeoff.serving.schema import Rows

if TYPE_CHECKING:
    from onnx import ModelProto

MOST_STEPS = 200
MOST_FOR_NEWTON = 300  # Coefficients. Each of its few steps costs their square.
EMBEDDING_LENGTH = 2.0  # From the centre, on average. The n-grams of each kind have the length 1.


class LogisticEstimator(base.Estimator):
    """Its dense features are numbers, then embeddings; its sparse ones categories, then n-grams."""

    def __init__(
        self, settings: base.SingleModel, l2: float, backbones: dict[str, Backbone], threads: int
    ) -> None:
        self._settings, self._l2 = settings, l2
        self._embedders = {name: CachedEmbedder.of(own, threads) for name, own in backbones.items()}

    def fit(self, data: base.FitData) -> None:
        from threadpoolctl import threadpool_limits

        self._data, schema, text = data, data.dataset.schema, data.encoder.text
        self._form = "head" if self._embedders else "linear" if text else "standard"
        if schema.image:
            self._form = "" if self._embedders else "per_image"
        self._plain = self._encode(schema.no_rows()).shape[1] - len(self._sizes)
        rows, labels, weights = data.weighted_rows(self._settings)
        with threadpool_limits(1):
            solve = self._descend if text or self._embedders else self._solve
            dense, self._sparse = solve(rows, labels, weights)
        self._dense, self._intercepts = dense[:-1], dense[-1]
        data.progress(1)

    def _solve(self, rows: Array, labels: Array, weights: Array | None) -> tuple[Array, Array]:
        from scipy.sparse import hstack
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        dense, sparse = self._features(self._data.dataset.rows.take(rows))
        features = hstack([dense, sparse], "csr") if sparse.shape[1] else dense
        classes = len(self._data.dataset.schema.classes)
        count = features.shape[1] * (1 if classes == 2 else classes)
        solver = "newton-cholesky" if count <= MOST_FOR_NEWTON else "lbfgs"
        regression = LogisticRegression(alpha=self._l2, solver=solver, max_iter=MOST_STEPS)
        # Stopping short of the optimum only regularises a little more.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            regression.fit(features.astype(np.float64), labels, weights)
        table = np.vstack([regression.coef_.T, regression.intercept_]).astype(np.float32)
        table = np.hstack([0 * table, table]) if classes == 2 else table
        return np.vstack([table[: self._plain], table[-1]]), table[self._plain : -1]

    def _descend(self, rows: Array, labels: Array, weights: Array | None) -> tuple[Array, Array]:
        data, classes = self._data, len(self._data.dataset.schema.classes)
        weights = np.ones(len(rows)) if weights is None else weights
        centre, factor = self._scaling(data.dataset.rows.take(rows[:5_000]))
        batches: list[descent.Batch] = []
        for span in _spans(len(rows)):
            dense, sparse = self._features(data.dataset.rows.take(rows[span]))
            scaled = (dense - centre) * factor
            batches += descent.batches_of(scaled, sparse, labels[span], weights[span])
        # Each class has fewer rows to go by as classes multiply, and so gets a lighter penalty.
        l2, shape = self._l2 * 2 / classes, (sparse.shape[1], classes)
        dense, sparse = descent.descend(batches, shape, l2, data.seed, data.progress)
        dense[:-1] *= factor[:, None]
        dense[-1] -= centre @ dense[:-1]
        return dense, sparse

    def _scaling(self, sample: Rows) -> tuple[Array, Array]:
        """A centre and a factor for each dense feature. Numbers come scaled already."""
        centres, factors = [np.zeros(self._plain)], [np.ones(self._plain)]
        for name, vectors in self._embedded(sample).items():
            columns = vectors.shape[1] // self._embedders[name].backbone.width
            for own in np.hsplit(vectors, columns):
                spread = max(np.sqrt(own.var(axis=0, dtype=np.float64).sum()), 0.01)
                centres.append(own.mean(axis=0, dtype=np.float64))
                factors.append(np.full(own.shape[1], EMBEDDING_LENGTH / spread))
        return np.hstack(centres, dtype=np.float32), np.hstack(factors, dtype=np.float32)

    @property
    def _sizes(self) -> list[int]:
        return self._data.encoder.vocabulary_sizes()

    def _encode(self, rows: Rows) -> Array:
        return self._data.encode(rows, self._form) if self._form else np.empty((len(rows), 0))

    def _embedded(self, rows: Rows) -> dict[str, Array]:
        schema, encoder = self._data.dataset.schema, self._data.encoder
        return {
            name: embeddings(embeddable(schema, encoder, rows, embed.backbone.kind), embed)
            for name, embed in self._embedders.items()
        }

    def _features(self, rows: Rows) -> tuple[Array, Any]:
        from scipy.sparse import csr_array, hstack, vstack

        numbers, slots = np.hsplit(self._encode(rows), [self._plain])
        *starts, count = np.cumsum([0, *self._sizes])
        places, ends = (slots + starts).astype(np.int32), np.arange(len(rows) + 1) * len(starts)
        sparse = csr_array((np.ones(places.size, "f4"), places.ravel(), ends), (len(rows), count))
        if text := self._data.encoder.text:
            parts = [
                csr_array(own[::-1], (len(own.starts) - 1, text.ngram_count))
                for own in text.ngrams(self._data.dataset.schema.blocks(rows)["text"])
            ]
            sparse = hstack([sparse, vstack(parts)], "csr")
        return np.hstack([numbers, *self._embedded(rows).values()], dtype=np.float32), sparse

    def predict(self, rows: Rows) -> Array:
        logits = [np.empty((0, len(self._intercepts)))]
        for span in _spans(len(rows)):
            dense, sparse = self._features(rows.take(span))
            logits.append(dense.astype(np.float64) @ self._dense + sparse @ self._sparse)
        return softmax(np.vstack(logits) + self._intercepts).astype(np.float32)

    def layers(self) -> list[base.Layer]:
        frozen = [
            base.Layer(f"{own.kind} backbone", own.title, f"{own.width}, frozen", 0)
            for own in (embedder.backbone for embedder in self._embedders.values())
        ]
        inputs, classes = len(self._dense) + len(self._sparse), len(self._intercepts)
        count = (inputs + 1) * (1 if classes == 2 else classes)
        return [*frozen, base.Layer("linear", "LogisticRegression", f"{inputs} x {classes}", count)]

    def export(self, stem: Path) -> "ModelProto":
        from onnx import TensorProto

        from bakeoff.estimators.graphs import Graph

        plain, form, terms = self._plain, self._form, [self._intercepts]
        *starts, levels = np.cumsum([0, *self._sizes]).tolist()
        graph = Graph({form: width} if (width := plain + len(starts)) else {})
        if plain:
            numbers = graph.add("Slice", form, [0], [plain], [1])
            terms.append(graph.add("MatMul", numbers, self._dense[:plain]))
        for name, vectors in self._embedded(self._data.dataset.rows.take(slice(0))).items():
            graph.inputs[name] = vectors.shape[1]
            terms.append(graph.add("MatMul", name, self._dense[plain : plain + vectors.shape[1]]))
            plain += vectors.shape[1]
        if starts:
            slots = graph.add("Slice", form, [self._plain], [width], [1])
            slots = graph.add("Add", graph.add("Cast", slots, to=TensorProto.INT64), starts)
            chosen = graph.add("Gather", self._sparse[:levels], slots)
            terms.append(graph.add("ReduceSum", chosen, [1], keepdims=0))
        if len(self._sparse) > levels:
            graph.inputs |= dict.fromkeys(NGRAM_INPUTS, 0)
            places = graph.add("Cast", NGRAM_INPUTS[0], to=TensorProto.INT64)
            chosen = graph.add("Gather", self._sparse[levels:], places)
            weighted = graph.add("MatMul", graph.add("Unsqueeze", NGRAM_INPUTS[1], [1]), chosen)
            terms.append(graph.add("Squeeze", weighted, [1]))
        if len(terms) == 1:
            raise base.Unexportable("No two training texts have an n-gram in common.")
        return graph.model(graph.add("Softmax", graph.add("Sum", *terms)), len(self._intercepts))


def _spans(rows: int) -> Iterator[slice]:
    step = 4 * TEXTS_A_BATCH
    return (slice(start, start + step) for start in range(0, rows, step))
