"""What a model leans on: its accuracy on held-out rows that have been disturbed."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bakeoff.inference.runtime import Array, Rows, Schema, pixel_rows

MOST_COLUMNS = 300
ROWS_IN_ALL = 12_000  # Predictions that all probes of a table may cost together.


def probe(
    predict: Callable[[Rows], Array], schema: Schema, rows: Rows, labels: Array
) -> dict[str, float]:
    """For images, accuracy by pixels moved. For tables, accuracy lost by shuffling each column."""
    if schema.image:
        return _shifted(predict, schema.image, rows.numbers, labels)
    return _importance(predict, schema, rows, labels) if len(schema.columns) <= MOST_COLUMNS else {}


def rows_to_probe(schema: Schema) -> int:
    return 1000 if schema.image else min(2000, max(100, ROWS_IN_ALL // len(schema.columns)))


def _shifted(
    predict: Callable[[Rows], Array], shape: list[int], pixels: Array, labels: Array
) -> dict[str, float]:
    images, side = pixels.reshape(-1, *shape), min(shape[:2])
    accuracies = {}
    for distance in sorted({round(side * share / 28) for share in range(5)}):
        padded = np.pad(images, [(0, 0), (distance,) * 2, (distance,) * 2, (0, 0)], mode="edge")
        moved = np.empty_like(images)
        for turn, (down, right) in enumerate(((0, 1), (2, 1), (1, 0), (1, 2))):
            window = padded[turn::4, down * distance :, right * distance :]
            moved[turn::4] = window[:, : shape[0], : shape[1]]
        accuracies[str(distance)] = np.mean(predict(pixel_rows(moved)).argmax(axis=1) == labels)
    return accuracies


def _importance(
    predict: Callable[[Rows], Array], schema: Schema, rows: Rows, labels: Array
) -> dict[str, float]:
    names = schema.named("number", "date", "category")
    # One copy of the rows for each column and one left whole, so that one call answers them all.
    numbers, codes = (np.stack([part] * (len(names) + 1)) for part in (rows.numbers, rows.codes))
    other = np.random.default_rng(0).permutation(len(rows))
    for copy in range(len(names)):
        part, column = (numbers, copy) if copy < numbers.shape[2] else (codes, copy - len(names))
        part[copy, :, column] = part[copy, other, column]
    disturbed = replace(rows, numbers=np.concatenate(numbers), codes=np.concatenate(codes))
    accuracies = (predict(disturbed).argmax(axis=1).reshape(-1, len(rows)) == labels).mean(axis=1)
    return dict(zip(names, accuracies[-1] - accuracies[:-1], strict=True))
