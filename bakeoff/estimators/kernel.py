"""What a head reads of embeddings: themselves, scaled, and random Fourier features of them.

Those approximate a Gaussian kernel, so that a class may lie in several places. That helps with
text, and not with photographs.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from bakeoff.serving.cells import Array

if TYPE_CHECKING:
    from bakeoff.estimators.graphs import Graph

COMPONENTS = 512  # Random directions, each of which gives a cosine and a sine.
FREQUENCY = 1.5  # For embeddings that lie at the distance 1 from their centre.
NORM = 1.5  # Of each of the two sets of features. The n-grams of each kind have the norm 1.


@dataclass(frozen=True)
class Kernel:
    centre: Array
    factor: Array
    directions: Array

    @classmethod
    def fit(cls, columns: list[Array], seed: int, with_fourier: bool) -> Self:
        """From some training rows' embeddings of each column."""
        spreads = [max(np.sqrt(own.var(axis=0, dtype=np.float64).sum()), 0.01) for own in columns]
        factor = NORM / np.repeat(spreads, [own.shape[1] for own in columns])
        directions = np.random.default_rng(seed).normal(
            size=(len(factor), COMPONENTS * with_fourier)
        )
        directions *= FREQUENCY / NORM / np.sqrt(len(columns))
        centre = np.hstack(columns).mean(axis=0, dtype=np.float64)
        return cls(*(own.astype(np.float32) for own in (centre, factor, directions)))

    def features(self, embeddings: Array) -> Array:
        scaled = (embeddings - self.centre) * self.factor
        angles, amplitude = scaled @ self.directions, NORM / COMPONENTS**0.5
        return np.hstack([scaled, np.cos(angles) * amplitude, np.sin(angles) * amplitude])

    def add_to(self, graph: "Graph", embeddings: str) -> str:
        """`features`, in a graph."""
        scaled = graph.add("Mul", graph.add("Sub", embeddings, self.centre), self.factor)
        if not self.directions.size:
            return scaled
        angles, amplitude = graph.add("MatMul", scaled, self.directions), NORM / COMPONENTS**0.5
        fourier = [
            graph.add("Mul", graph.add(operator, angles), amplitude) for operator in ("Cos", "Sin")
        ]
        return graph.add("Concat", scaled, *fourier, axis=1)
