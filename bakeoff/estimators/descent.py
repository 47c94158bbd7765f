"""Logistic regression by mini-batch AdaGrad, for n-grams and embeddings.

scikit-learn's solvers take over ten times as long over millions of coefficients, and would need the
embeddings copied into one sparse matrix with the n-grams.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bakeoff.serving.cells import Array
from bakeoff.serving.class_output import softmax

ROWS_A_BATCH = 128
EPOCHS, FEWEST_STEPS = 8, 400
RATE = 2.0
FIRST_SQUARE = 2.0  # It keeps the first steps of a rare feature small.


@dataclass(frozen=True)
class Batch:
    dense: Array  # Its last column is constant, for the intercepts.
    sparse: Any  # SciPy's, with only the columns that these rows use.
    used: Array  # Those columns.
    labels: Array
    weights: Array


def batches_of(dense: Array, sparse: Any, labels: Array, weights: Array) -> Iterator[Batch]:
    from scipy.sparse import csr_array

    dense = np.hstack([dense, np.ones((len(dense), 1))], dtype=np.float32)
    weights = weights[:, None].astype(np.float32)
    for start in range(0, len(dense), ROWS_A_BATCH):
        span = slice(start, start + ROWS_A_BATCH)
        whole = sparse[span]
        used, places = np.unique(whole.indices, return_inverse=True)
        compressed = whole.data, places.astype(np.int32), whole.indptr.astype(np.int32)
        own = csr_array(compressed, (whole.shape[0], len(used)))
        yield Batch(dense[span], own, used.astype(np.int32), labels[span], weights[span])


def descend(
    batches: list[Batch],
    shape: tuple[int, int],
    l2: float,
    seed: int,
    progress: Callable[[float], None],
) -> tuple[Array, Array]:
    """The dense coefficients, which end with the intercepts, and the sparse ones of this shape."""
    count, classes = shape
    dense = np.zeros((batches[0].dense.shape[1], classes), np.float32)
    sparse = np.zeros(shape, np.float32)
    dense_squares, sparse_squares = (
        np.full(len(w), FIRST_SQUARE, np.float32) for w in (dense, sparse)
    )
    # An epoch applies each coefficient's penalty once, shared among the batches that use it.
    uses = np.zeros(count, np.float32)
    for batch in batches:
        uses[batch.used] += 1
    dense_penalty = np.full((len(dense), 1), l2 / len(batches), np.float32)
    dense_penalty[-1] = 0
    random, epochs = np.random.default_rng(seed), max(EPOCHS, -(-FEWEST_STEPS // len(batches)))
    order = np.concatenate([random.permutation(len(batches)) for _ in range(epochs)])
    for step, batch in enumerate(batches[at] for at in order):
        rate, own = RATE * (1 - step / len(order)), sparse[batch.used]
        errors = softmax(batch.dense @ dense + batch.sparse @ own)
        errors[np.arange(len(errors)), batch.labels] -= 1
        errors *= batch.weights
        dense -= _move(batch.dense.T @ errors + dense_penalty * dense, dense_squares, ..., rate)
        gradient = batch.sparse.T @ errors + l2 / uses[batch.used, None] * own
        sparse[batch.used] = own - _move(gradient, sparse_squares, batch.used, rate)
        progress((step + 1) / len(order))
    return dense, sparse


def _move(gradient: Array, squares: Array, features: Any, rate: float) -> Array:
    squares[features] += np.einsum("fc,fc->f", gradient, gradient)
    gradient *= (rate / np.sqrt(squares[features]))[:, None]
    return gradient
