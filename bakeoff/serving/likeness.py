"""What rows still share after a small change: a place in a sketch, or most of their columns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from .cells import Array, hash_texts, loose, mix
from .columns.column_type import CELLS_IN_CACHE
from .columns.picture import COLOURS, colours
from .fingerprints import cell_hashes, fingerprints
from .schema import Rows, Schema

DIMENSIONS = 32
SAMPLE_SIZE = 20_000


@dataclass(frozen=True)
class Sketch:
    """Rows as short points whose distances follow the rows' own. Images need no scaling."""

    centre: list[float]
    scale: list[float]

    @classmethod
    def fit(cls, schema: Schema, rows: Rows, positions: Array) -> Self:
        if schema.image or schema.named("image"):
            return cls([], [])
        step = 1 + len(positions) // max(
            500, min(SAMPLE_SIZE, 2_000_000 // (1 + len(schema.numeric)))
        )
        some = np.ma.masked_invalid(rows.numbers[positions[::step]].clip(-1e38, 1e38))
        centre, scale = some.mean(axis=0).filled(0), some.std(axis=0).filled(0)
        return cls(centre.tolist(), np.where(scale > 1e-12 * abs(centre), scale, 1).tolist())

    def points(self, schema: Schema, rows: Rows) -> Array:
        if names := schema.named("image"):  # Rows that show one photograph are alike.
            own = colours(schema.blocks(rows)["image"])[:, np.argsort(list(map(loose, names)))]
            return np.nan_to_num(own.reshape(len(rows), len(names) * COLOURS)).astype(np.float32)
        basis, centre, scale = _by_name(schema.numeric), np.array(self.centre), np.array(self.scale)

        def of_numbers(values: Array) -> Array:
            with np.errstate(over="ignore"):
                scaled = ((values - centre) / scale).clip(-1e6, 1e6).astype(np.float32)
            return np.asarray(np.where(np.isnan(scaled), np.float32(0), scaled) @ basis)

        project = _low_frequencies(*schema.image) if schema.image else of_numbers
        points = np.empty((len(rows), project(rows.numbers[:0]).shape[1]), np.float32)
        for span in rows.batches(CELLS_IN_CACHE):
            points[span] = project(rows.numbers[span])
        return points


def _by_name(names: list[str]) -> Array:
    """The same basis in whatever order a file has its columns."""
    count = len(names)
    basis = np.eye(count) if count <= DIMENSIONS else directions(count, DIMENSIONS, "sketch")
    return basis[np.argsort(np.argsort(list(map(loose, names))))].astype(np.float32)


def _low_frequencies(height: int, width: int, channels: int) -> Callable[[Array], Array]:
    """Those of the cosine transform, which resizing and JPEG leave alone."""

    def along(size: int) -> Array:
        frequencies = np.arange(min(size, 6 if channels == 1 else 4))
        cosines = np.cos(np.pi * np.outer(np.arange(size) + 0.5, frequencies) / size)
        return np.asarray(cosines / np.linalg.norm(cosines, axis=0), np.float32)

    down, across = along(height).T, np.kron(along(width), np.eye(channels, dtype=np.float32))

    def of_pixels(pixels: Array) -> Array:
        lines = pixels.reshape(-1, width * channels).astype(np.float32) @ across
        coefficients = down @ lines.reshape(-1, height, across.shape[1])
        return np.asarray(coefficients.reshape(-1, len(down) * across.shape[1]))

    return of_pixels


def directions(inputs: int, outputs: int, salt: str) -> Array:
    """A random projection that no release of NumPy can change."""
    draws = mix(np.arange(inputs * outputs, dtype=np.uint64), salt) / 2.0**63 - 1
    basis = draws.reshape(inputs, outputs)
    return np.asarray(basis / np.linalg.norm(basis, axis=0), np.float32)


def kinds_of(schema: Schema, rows: Rows) -> Array:
    """A uint64 for what a sketch leaves out: a row's categories, and which numbers it lacks."""
    kinds = np.zeros(len(rows), np.uint64)
    if schema.image:
        return kinds
    if schema.named("image"):  # A row with no image is like no other.
        has_one = schema.blocks(rows)["image"].values.any(axis=1)
        return np.where(has_one, kinds, fingerprints(schema, rows))
    names = hash_texts(list(map(loose, schema.numeric)))
    for span in rows.batches(CELLS_IN_CACHE):
        if (missing := np.isnan(rows.numbers[span])).any():
            kinds[span] = (missing * names).sum(axis=1)
    if schema.coded:
        coded = list(range(len(schema.numeric), len(schema.features)))
        kinds += part_prints(schema, rows, [coded])[0]
    return kinds


def part_prints(schema: Schema, rows: Rows, parts: list[list[int]]) -> Array:
    """Fingerprints of each part of `Schema.features`. Those of several parts add up to one."""
    prints = np.empty((len(parts), len(rows)), np.uint64)
    for span, cells in cell_hashes(schema, rows):
        for index, columns in enumerate(parts):
            prints[index, span] = cells[:, columns].sum(axis=1)
    return prints


def grid_cells(points: Array, width: float, salt: str) -> Array:
    """A uint64 for each point's cell in a randomly turned and shifted grid."""
    basis = directions(points.shape[1], 12, salt) / np.float32(width)
    factors = mix(np.arange(basis.shape[1], dtype=np.uint64), f"{salt} axes")
    shift = (factors / 2.0**64).astype(np.float32)
    cells = np.empty(len(points), np.uint64)
    for start in range(0, len(points), 8192):
        steps = np.floor(points[start : start + 8192] @ basis + shift).astype(np.int64)
        cells[start : start + 8192] = steps.view(np.uint64) @ factors
    return cells
