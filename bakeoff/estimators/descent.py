"""Logistic or ridge regression by mini-batch AdaGrad, for n-grams and embeddings.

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
EPOCHS, FEWEST_STEPS = 4, 200
INITIAL_ACCUMULATOR = 2.0  # It keeps the first steps of a rare feature small.


@dataclass(frozen=True)
class Batch:
    dense: Array
    sparse: Any  # SciPy's, with only the columns that these rows use.
    used: Array  # Those columns.
    targets: Array
    weights: Array


def batches_of(dense: Array, sparse: Any, targets: Array, weights: Array) -> Iterator[Batch]:
    from scipy.sparse import csr_array

    weights = weights[:, None].astype(np.float32)
    for start in range(0, len(dense), ROWS_A_BATCH):
        span = slice(start, start + ROWS_A_BATCH)
        whole = sparse[span]
        used, places = np.unique(whole.indices, return_inverse=True)
        compressed = whole.data, places.astype(np.int32), whole.indptr.astype(np.int32)
        own = csr_array(compressed, (whole.shape[0], len(used)))
        yield Batch(dense[span], own, used.astype(np.int32), targets[span], weights[span])


def descend(
    batches: list[Batch],
    expand: Callable[[Array], Array],
    shape: tuple[int, int],
    l2: float,
    first_rate: float,
    seed: int,
    progress: Callable[[float], None],
) -> tuple[Array, Array]:
    """The dense coefficients, which end with the intercepts, and the sparse ones of this shape.

    `expand` adds a batch's random Fourier features, which would take much memory to keep.
    """
    count, outputs = shape
    dense = np.zeros((expand(batches[0].dense).shape[1] + 1, outputs), np.float32)
    sparse = np.zeros(shape, np.float32)
    dense_squares, sparse_squares = (
        np.full(len(w), INITIAL_ACCUMULATOR, np.float32) for w in (dense, sparse)
    )
    # An epoch applies each coefficient's penalty once, shared among the batches that use it.
    uses = np.zeros(count, np.float32)
    for batch in batches:
        uses[batch.used] += 1
    dense_penalty = np.full(len(dense), l2 / len(batches), np.float32)
    dense_penalty[-1] = 0
    random, epochs = np.random.default_rng(seed), max(EPOCHS, -(-FEWEST_STEPS // len(batches)))
    order = np.concatenate([random.permutation(len(batches)) for _ in range(epochs)])
    for step, batch in enumerate(batches[at] for at in order):
        rate, own = first_rate * (1 - step / len(order)), sparse.take(batch.used, axis=0)
        features = np.hstack([expand(batch.dense), np.ones_like(batch.weights)])
        errors = _errors(features @ dense + batch.sparse @ own, batch.targets)
        errors *= batch.weights
        _step(dense, features.T @ errors, dense_penalty, dense_squares, rate)
        squares = sparse_squares[batch.used]
        _step(own, batch.sparse.T @ errors, l2 / uses[batch.used], squares, rate)
        sparse[batch.used], sparse_squares[batch.used] = own, squares
        progress((step + 1) / len(order))
    return dense, sparse


def _errors(sums: Array, targets: Array) -> Array:
    """The loss's gradient: of the squared error for one output, else of the cross-entropy."""
    if sums.shape[1] == 1:
        return np.asarray(sums - targets[:, None])
    errors = softmax(sums)
    errors[np.arange(len(errors)), targets] -= 1
    return errors


def _step(weights: Array, gradient: Array, penalty: Array, squares: Array, rate: float) -> None:
    """In place. The penalty's step is implicit, so that a large one cannot overshoot."""
    squares += np.einsum("fc,fc->f", gradient, gradient)
    rates = rate / np.sqrt(squares)
    gradient *= rates[:, None]
    weights -= gradient
    weights *= (1 / (1 + rates * penalty))[:, None]
