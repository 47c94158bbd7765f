"""Profiles of a data set: small tables with a row for each column, file or class.

An expectation that runs on a profile checks thousands of columns at once.
"""

import math
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.data.dataset import Dataset
from bakeoff.data.validation.contract import Column, Contract
from bakeoff.serving.columns.number import change_of_unit
from bakeoff.serving.encoder import LARGEST

ENOUGH_ROWS = 20  # A smaller file may be empty in a column, or dark, by chance.


def shape_profile(dataset: Dataset) -> Any:
    schema = dataset.schema
    features = len(schema.columns) or dataset.rows.numbers.shape[1]
    return pd.DataFrame(
        {
            "classes": [len(np.unique(dataset.labels[dataset.supplied == 0]))],
            "features": features,
            "expected_features": math.prod(schema.image) if schema.image else features,
        }
    )


def class_profile(dataset: Dataset) -> Any:
    classes = dataset.schema.classes
    sizes = np.bincount(dataset.labels[dataset.supplied == 0], minlength=len(classes))
    return pd.DataFrame({"label": [name or None for name in classes], "training_rows": sizes})


def column_profile(dataset: Dataset, contract: Contract) -> Any:
    """In the order of `Schema.features`; or a row a pixel."""
    schema, numbers = dataset.schema, dataset.rows.numbers
    names = schema.features
    if schema.image:
        pixel = Column(type="number", range=contract.pixels.range if contract.pixels else (0, 255))
        terms, missing = [pixel] * numbers.shape[1], np.zeros(numbers.shape[1], int)
    else:
        unstated = Column(type="number")
        terms = [contract.columns.get(name, unstated) for name in names]
        missing = dataset.rows.missing_counts()
    categories = np.full(len(dataset.rows.levels), np.nan)
    low, high = np.array([term.range for term in terms], np.float64).T
    return pd.DataFrame(
        {
            "column": names or [f"pixel {index}" for index in range(len(terms))],
            "least": np.append(np.fmin.reduce(numbers), categories),
            "greatest": np.append(np.fmax.reduce(numbers), categories),
            "least_allowed": np.nan_to_num(low, nan=-LARGEST).astype(float),
            "greatest_allowed": np.nan_to_num(high, nan=LARGEST).astype(float),
            "missing": missing,
            "missing_allowed": [0 if term.gaps == "none" else len(numbers) for term in terms],
        }
    ).fillna({"least": LARGEST, "greatest": -LARGEST})


def file_profile(dataset: Dataset, contract: Contract) -> Any:
    """Each file by itself, so that one changed batch cannot hide among many."""
    # Image files are judged together: one of them may well be black.
    index = dataset.supplied.astype(int) if dataset.schema.image_files else dataset.file_index
    starts = np.flatnonzero(np.diff(index, prepend=-1))
    spans = [slice(*ends) for ends in zip(starts, [*starts[1:], len(index)], strict=True)]
    return pd.DataFrame(
        {
            "file": [dataset.files[dataset.file_index[start]] for start in starts],
            "change_of_unit": [_change_of_unit(dataset, contract, span) for span in spans],
            "empty_column": [_empty_column(dataset, contract, span) for span in spans],
        },
        dtype=object,
    )


def _change_of_unit(dataset: Dataset, contract: Contract, span: slice) -> str | None:
    numbers = dataset.rows.numbers[span]
    if dataset.schema.image:
        white = contract.pixels.range[1] if contract.pixels else 0
        brightest = int(numbers.max())
        if 0 < brightest <= (white / 8 if len(numbers) >= ENOUGH_ROWS else min(1, white / 8)):
            return f"its pixels run from 0 to {brightest}, not to {white}"
        return None
    numbers = numbers[:: 1 + len(numbers) // 20_000]
    for index, name in enumerate(dataset.schema.numeric):
        if (column := contract.columns.get(name)) and column.typical:
            low, median, high = column.typical
            greatest = max(high, *(abs(end or 0) / 10 for end in column.range))
            if change := change_of_unit([low, low, median, high, greatest], numbers[:, index]):
                return f"in column {name!r}, {change}"
    return None


def _empty_column(dataset: Dataset, contract: Contract, span: slice) -> str | None:
    rows = span.stop - span.start
    if dataset.schema.image or not contract.columns or rows < ENOUGH_ROWS:
        return None
    names = dataset.schema.features
    empty = [
        names[index] for index in np.flatnonzero(dataset.rows.take(span).missing_counts() == rows)
    ]
    wanted = [name for name in empty if name in contract.columns]
    return next((name for name in wanted if contract.columns[name].gaps != "any"), None)
