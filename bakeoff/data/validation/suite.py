"""The expectations that all data must meet, and what to tell the user when one fails.

Each runs on one of the `profiles`.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.config import layout
from bakeoff.config.errors import did_you_mean
from bakeoff.config.sections import DataParams
from bakeoff.data.dataset import Dataset
from bakeoff.data.validation.contract import Contract, Expectation
from bakeoff.data.validation.engine import Explain, Suite
from bakeoff.data.validation.inspection import describe_rows
from bakeoff.data.validation.numeric_target import target_alone
from bakeoff.data.validation.own_suites import own_suites
from bakeoff.data.validation.profiles import (
    class_profile,
    column_profile,
    file_profile,
    shape_profile,
)
from bakeoff.serving.encoder import LARGEST

MOST_FAULTS = 5
AMEND = f"If the data is right, change {layout.CONTRACT}."


def suites_for(
    dataset: Dataset, data: DataParams, contract: Contract, checked: list[Any]
) -> list[Suite]:
    """From the most basic fault to the least: a failing suite makes the later ones moot."""
    numeric = dataset.schema.is_regression
    suites = [
        _shape(dataset, data),
        *(_target(dataset, data, contract) if numeric else [_classes(dataset, data, contract)]),
        _files(dataset, data, contract),
        _columns(dataset, data, contract),
    ]
    return suites + (own_suites(dataset, data, contract, checked) if contract.expectations else [])


def _each(describe: Callable[[int], str]) -> Explain:
    return lambda result: [*map(describe, result.rows[:MOST_FAULTS])] or [result.observed]


def _values(kind: str, column: str, **arguments: object) -> Expectation:
    return {"type": f"expect_column_values_to_{kind}", "column": column, **arguments}


def _at_least(greater: str, lesser: str) -> Expectation:
    kind = "expect_column_pair_values_a_to_be_greater_than_b"
    return {"type": kind, "column_A": greater, "column_B": lesser, "or_equal": True}


def _shape(dataset: Dataset, data: DataParams) -> Suite:
    table, schema = shape_profile(dataset), dataset.schema
    column = f", column {schema.target!r}" if schema.target else ""

    def one_class(_: int) -> str:
        return (
            f"{Path(data.folder, data.train)}{column}: expected at least two classes, found only "
            f"one class, {schema.classes[dataset.labels[0]]!r}. Check `data.target`, or add rows "
            "of another class."
        )

    misshapen = (
        f"{Path(data.folder, data.train)}: images of shape {schema.image} need "
        f"{table.expected_features[0]:,} pixel columns, found {table.features[0]:,}. "
        "Correct `data.image`, or list the other columns in `data.ignore`."
    )
    equal = {"column_A": "features", "column_B": "expected_features"}
    varied = (_values("be_between", "classes", min_value=2), _each(one_class))
    fits = ({"type": "expect_column_pair_values_to_be_equal", **equal}, _each(lambda _: misshapen))
    return Suite("shape", table, [fits] if schema.is_regression else [varied, fits])


def _target(dataset: Dataset, data: DataParams, contract: Contract) -> list[Suite]:
    """A numeric target's unit and range."""
    alone = target_alone(dataset)
    terms = contract.of_target(*alone.schema.columns)
    return [replace(suite(alone, data, terms), name="target") for suite in (_files, _columns)]


def _classes(dataset: Dataset, data: DataParams, contract: Contract) -> Suite:
    classes, declared = dataset.schema.classes, data.classes or contract.classes
    listing = "`data.classes`" if data.classes else f"`classes` in {layout.CONTRACT}"

    def rows_of(label: int) -> str:
        rows = np.flatnonzero(dataset.labels == label)
        return describe_rows(dataset, data.folder, rows, dataset.schema.target)

    def missing(label: int) -> str:
        way_out = "Move it into its class's folder" if dataset.schema.image_files else "Fill it in"
        return f"{rows_of(label)}: the label is missing. {way_out}, or remove it."

    def unknown(label: int) -> str:
        return (
            f"{rows_of(label)}: unknown class {classes[label]!r}. "
            f"{did_you_mean(classes[label], declared or ())} If it is new, add it to {listing}."
        )

    def untrained(label: int) -> str:
        name = classes[label]
        if not (dataset.labels == label).any():
            return f"{listing} lists {name!r}, but no row has it. Remove it, or check its spelling."
        return f"{rows_of(label)}: class {name!r} has no training rows. Add some, or remove these."

    checks = [(_values("not_be_null", "label"), _each(missing))]
    if declared:
        checks.append((_values("be_in_set", "label", value_set=declared), _each(unknown)))
    checks.append((_values("be_between", "training_rows", min_value=1), _each(untrained)))
    return Suite("classes", class_profile(dataset), checks)


def _files(dataset: Dataset, data: DataParams, contract: Contract) -> Suite:
    table = file_profile(dataset, contract)

    def rescaled(row: int) -> str:
        return (
            f"{Path(data.folder, table.file[row])} seems to have changed its unit or scale: "
            f"{table.change_of_unit[row]}. Convert it back. {AMEND}"
        )

    def empty(row: int) -> str:
        return (
            f"{Path(data.folder, table.file[row])}: column {table.empty_column[row]!r} is wholly "
            f"empty. If that is right, give it `gaps: any` in {layout.CONTRACT}."
        )

    checks = [
        (_values("be_null", "change_of_unit"), _each(rescaled)),
        (_values("be_null", "empty_column"), _each(empty)),
    ]
    return Suite("files", table, checks)


def _columns(dataset: Dataset, data: DataParams, contract: Contract) -> Suite:
    table, numbers = column_profile(dataset, contract), dataset.rows.numbers

    def outside(index: int) -> str:
        values, (low, high) = (
            numbers[:, index],
            table.loc[index, ["least_allowed", "greatest_allowed"]],
        )
        if len(rows := np.flatnonzero(np.abs(values) > LARGEST)):
            expected, way_out = (
                "a finite number (below 3e38)",
                "Correct the cell, or leave it empty.",
            )
        else:
            rows = np.flatnonzero((values < low) | (values > high))
            ends = [f"{end:g}" if abs(end) < LARGEST else "any" for end in (low, high)]
            expected = f"a value from {ends[0]} to {ends[1]}"
            way_out = f"Is it a typo, or another unit? {AMEND}"
        where = describe_rows(dataset, data.folder, rows, table.column[index])
        return f"{where}: expected {expected}, found {values[rows[0]]:g}. {way_out}"

    def empty(index: int) -> str:
        category = index - numbers.shape[1]
        missing = (
            np.isnan(numbers[:, index]) if category < 0 else dataset.rows.codes[:, category] == 0
        )
        where = describe_rows(dataset, data.folder, np.flatnonzero(missing), table.column[index])
        return f"{where}: expected a value (`gaps: none`), found an empty cell. {AMEND}"

    checks = [
        (_at_least("least", "least_allowed"), _each(outside)),
        (_at_least("greatest_allowed", "greatest"), _each(outside)),
        (_at_least("missing_allowed", "missing"), _each(empty)),
    ]
    return Suite("columns", table, checks)
