"""Logistic or ridge regression on numbers, categories, n-grams and embeddings."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bakeoff.estimators import base, descent
from bakeoff.estimators.embedding_cache import CachedEmbedder
from bakeoff.estimators.kernel import Kernel
from bakeoff.serving.cells import Array
from bakeoff.serving.class_output import softmax
from bakeoff.serving.embedding import embeddable, embeddings
from bakeoff.serving.ngrams import NGRAM_INPUTS, TEXTS_A_BATCH
from bakeoff.serving.schema import Rows

if TYPE_CHECKING:
    from onnx import ModelProto

MOST_STEPS = 200
MOST_FOR_NEWTON = 300  # Coefficients. Each of its few steps costs their square.
COLUMNS_A_PENALTY = 8  # The more columns share a target's variance, the less each should get.
MAX_Z_SCORE = 3.0  # A linear model extrapolates badly to outliers.


class LinearEstimator(base.Estimator):
    """Its dense features are numbers, then embeddings; its sparse ones categories, then n-grams."""

    def __init__(self, settings: base.SingleModel, l2: float, workload: base.Workload) -> None:
        self._settings, self._l2 = settings, l2
        backbones, threads = settings.backbones(workload), workload.threads
        self._embedders = {name: CachedEmbedder.of(own, threads) for name, own in backbones.items()}
        self._uses_adagrad = bool(backbones or workload.final_encoder.text)
        self.fits_in_threads = self._uses_adagrad

    def fit(self, data: base.FitData) -> None:
        from threadpoolctl import threadpool_limits

        self._data, schema, text = data, data.dataset.schema, data.encoder.text
        self._form = "head" if self._embedders else "linear" if text else "standard"
        if schema.image:
            self._form = "" if self._embedders else "per_image"
        self._number_count = self._encode(schema.no_rows()).shape[1] - len(self._sizes)
        rows, targets, weights = data.weighted_rows(self._settings)
        with threadpool_limits(1):
            solve = self._descend if self._uses_adagrad else self._solve
            dense, self._sparse = solve(rows, targets, weights)
        self._dense, self._intercepts = dense[:-1], dense[-1]
        data.progress(1)

    def _solve(self, rows: Array, targets: Array, weights: Array | None) -> tuple[Array, Array]:
        from scipy.sparse import hstack
        from sklearn.exceptions import ConvergenceWarning

        dense, sparse = self._features(self._data.dataset.rows.take(rows))
        features = hstack([dense, sparse], "csr") if sparse.shape[1] else dense
        solver, outputs = self._solver(features.shape[1]), self._data.dataset.schema.outputs
        # Stopping short of the optimum only regularises a little more.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            solver.fit(features.astype(np.float64), targets, weights)
        table = np.vstack([np.atleast_2d(solver.coef_).T, solver.intercept_]).astype(np.float32)
        table = np.hstack([0 * table, table]) if outputs == 2 else table
        return np.vstack([table[: self._number_count], table[-1]]), table[self._number_count : -1]

    def _solver(self, inputs: int) -> Any:
        from sklearn.linear_model import LogisticRegression, Ridge

        schema = self._data.dataset.schema
        if schema.is_regression:
            columns = self._number_count + len(self._sizes)
            return Ridge(self._l2 * max(1, columns / COLUMNS_A_PENALTY), max_iter=MOST_STEPS)
        count = inputs * (1 if schema.outputs == 2 else schema.outputs)
        solver = "newton-cholesky" if count <= MOST_FOR_NEWTON else "lbfgs"
        return LogisticRegression(alpha=self._l2, solver=solver, max_iter=MOST_STEPS)

    def _descend(self, rows: Array, targets: Array, weights: Array | None) -> tuple[Array, Array]:
        data, outputs = self._data, self._data.dataset.schema.outputs
        weights = np.ones(len(rows)) if weights is None else weights
        if self._embedders:
            sample = self._embedded(data.dataset.rows.take(rows[:5_000]))
            self._kernel = Kernel.fit(sample, data.seed, with_fourier=bool(data.encoder.text))
        batches: list[descent.Batch] = []
        for span in _spans(len(rows)):
            dense, sparse = self._features(data.dataset.rows.take(rows[span]))
            batches += descent.batches_of(dense, sparse, targets[span], weights[span])
        # Each class has fewer rows to go by as classes multiply, and so gets a lighter penalty.
        l2, shape = self._l2 * 2 / outputs, (sparse.shape[1], outputs)
        rate = 1.0 if self._embedders else 2.0  # Without embeddings, weights must grow larger.
        if data.scale:  # A squared error's gradient has no bound.
            rate /= 8
        return descent.descend(batches, self._expand, shape, l2, rate, data.seed, data.progress)

    def _expand(self, dense: Array) -> Array:
        if not self._embedders:
            return dense
        numbers, embedded = np.hsplit(dense, [self._number_count])
        return np.hstack([numbers, self._kernel.features(embedded)])

    @property
    def _sizes(self) -> list[int]:
        return self._data.encoder.vocabulary_sizes()

    def _encode(self, rows: Rows) -> Array:
        return self._data.encode(rows, self._form) if self._form else np.empty((len(rows), 0))

    def _embedded(self, rows: Rows) -> list[Array]:
        """For each column that a backbone reads."""
        schema, encoder = self._data.dataset.schema, self._data.encoder
        return [
            embeddings([column], embed)
            for embed in self._embedders.values()
            for column in embeddable(schema, encoder, rows, embed.backbone.kind)
        ]

    def _features(self, rows: Rows) -> tuple[Array, Any]:
        from scipy.sparse import csr_array, hstack, vstack

        numbers, slots = np.hsplit(self._encode(rows), [self._number_count])
        numbers = numbers.clip(-MAX_Z_SCORE, MAX_Z_SCORE) if self._data.scale else numbers
        *starts, count = np.cumsum([0, *self._sizes])
        places, ends = (slots + starts).astype(np.int32), np.arange(len(rows) + 1) * len(starts)
        sparse = csr_array((np.ones(places.size, "f4"), places.ravel(), ends), (len(rows), count))
        if text := self._data.encoder.text:
            parts = [
                csr_array(own[::-1], (len(own.starts) - 1, text.ngram_count))
                for own in text.ngrams(self._data.dataset.schema.blocks(rows)["text"])
            ]
            sparse = hstack([sparse, vstack(parts)], "csr")
        return np.hstack([numbers, *self._embedded(rows)], dtype=np.float32), sparse

    def predict(self, rows: Rows) -> Array:
        from threadpoolctl import threadpool_limits

        sums = [np.empty((0, len(self._intercepts)))]
        with threadpool_limits(1):  # The last bits of a product depend on the number of threads.
            for span in _spans(len(rows)):
                dense, sparse = self._features(rows.take(span))
                sums.append(self._expand(dense) @ self._dense + sparse @ self._sparse)
        raw = np.vstack(sums) + self._intercepts
        return (raw if self._data.scale else softmax(raw)).astype(np.float32)

    def layers(self) -> list[base.Layer]:
        frozen = [
            base.Layer(f"{own.kind} backbone", own.title, f"{own.width}, frozen", 0)
            for own in (embedder.backbone for embedder in self._embedders.values())
        ]
        inputs, outputs = len(self._dense) + len(self._sparse), len(self._intercepts)
        count = (inputs + 1) * (1 if outputs == 2 else outputs)
        kind = "Ridge" if self._data.scale else "LogisticRegression"
        return [*frozen, base.Layer("linear", kind, f"{inputs} x {outputs}", count)]

    def export(self, stem: Path) -> "ModelProto":
        from onnx import TensorProto

        from bakeoff.estimators.graphs import Graph

        number_count, form, terms = self._number_count, self._form, [self._intercepts]
        *starts, levels = np.cumsum([0, *self._sizes]).tolist()
        graph = Graph({form: width} if (width := number_count + len(starts)) else {})
        if number_count:
            numbers = graph.add("Slice", form, [0], [number_count], [1])
            if self._data.scale:
                numbers = graph.add("Clip", numbers, -MAX_Z_SCORE, MAX_Z_SCORE)
            terms.append(graph.add("MatMul", numbers, self._dense[:number_count]))
        for name, embedder in self._embedders.items():
            columns = len(self._data.dataset.schema.named(embedder.backbone.kind)) or 1
            graph.inputs[name] = columns * embedder.backbone.width
        if self._embedders:
            features = self._kernel.add_to(graph, graph.add("Concat", *self._embedders, axis=1))
            terms.append(graph.add("MatMul", features, self._dense[number_count:]))
        if starts:
            slots = graph.add("Slice", form, [number_count], [width], [1])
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
        sums = graph.add("Sum", *terms)
        result = sums if self._data.scale else graph.add("Softmax", sums)
        return graph.model(result, len(self._intercepts))


def _spans(rows: int) -> Iterator[slice]:
    step = 4 * TEXTS_A_BATCH
    return (slice(start, start + step) for start in range(0, rows, step))
