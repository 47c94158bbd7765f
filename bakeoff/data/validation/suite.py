"""The expectations that all data must meet, and what to tell the user when one fails.

Each runs on a profile: a small table with a row for each column, file or class. One expectation
so checks thousands of columns at once.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.config import layout
from bakeoff.config.errors import did_you_mean, listed
from bakeoff.config.sections import DataParams
from bakeoff.data.dataset import Dataset
from bakeoff.data.validation.contract import Column, Contract, columns_named_by
from bakeoff.data.validation.engine import CheckResult, Expectation
from bakeoff.data.validation.inspection import describe_rows
from bakeoff.data.validation.numeric_target import target_alone
from bakeoff.data.validation.own_table import as_loaded, own_tables, reads_text, with_datetimes
from bakeoff.serving.columns.number import change_of_unit
from bakeoff.serving.encoder import LARGEST

MOST_FAULTS = 5
AMEND = f"If the data is right, change {layout.CONTRACT}."
Explain = Callable[[CheckResult], list[str]]
ENOUGH_ROWS = 20  # A smaller file may be empty in a column, or dark, by chance.


@dataclass(frozen=True)
class Suite:
    name: str
    table: Any
    checks: list[tuple[Expectation, Explain]]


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
    return suites + (_own(dataset, data, contract, checked) if contract.expectations else [])


def _each(describe: Callable[[int], str]) -> Explain:
    return lambda result: [*map(describe, result.rows[:MOST_FAULTS])] or [result.observed]


def _values(kind: str, column: str, **arguments: object) -> Expectation:
    return {"type": f"expect_column_values_to_{kind}", "column": column, **arguments}


def _at_least(greater: str, lesser: str) -> Expectation:
    kind = "expect_column_pair_values_a_to_be_greater_than_b"
    return {"type": kind, "column_A": greater, "column_B": lesser, "or_equal": True}


def _shape(dataset: Dataset, data: DataParams) -> Suite:
    table, schema = _shape_profile(dataset), dataset.schema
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
    return Suite("classes", _class_profile(dataset), checks)


def _files(dataset: Dataset, data: DataParams, contract: Contract) -> Suite:
    table = _file_profile(dataset, contract)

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
    table, numbers = _column_profile(dataset, contract), dataset.rows.numbers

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
            way_out = f"Is it a slip, or another unit? {AMEND}"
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


def _own(dataset: Dataset, data: DataParams, contract: Contract, checked: list[Any]) -> list[Suite]:
    """Those that read typed values, and those that read the cells as text."""
    if checked:
        typed, written = own_tables(checked, dataset.schema)
    elif dataset.schema.is_regression:
        typed = written = pd.DataFrame({"label": dataset.targets})
    else:
        written = pd.DataFrame({"label": np.array(dataset.schema.classes, object)[dataset.labels]})
        typed = written.apply(as_loaded)

    def explain(expectation: Expectation, table: Any) -> Explain:
        names = [name for name in columns_named_by(expectation) or () if name in table]
        terms = ", ".join(f"{key}: {value}" for key, value in expectation.items() if key != "type")
        fails = f"fails {expectation.get('type')} ({terms}) of {layout.CONTRACT}"

        def lines(result: CheckResult) -> list[str]:
            if not result.rows:
                return [f"The data {fails}: {result.observed}."]
            where = describe_rows(dataset, data.folder, np.array(result.rows), ", ".join(names))
            cells = table.loc[[result.rows[0]], names].astype(object).iloc[0].tolist()
            return [f"{where}: {listed(cells) or 'the row'} {fails}."]

        return lines

    suites = [Suite("own", table, []) for table in (typed, written)]
    for given in contract.expectations:
        suite = suites[reads_text(given, written)]
        suite.checks.append((with_datetimes(given), explain(given, suite.table)))
    return [suite for suite in suites if suite.checks]


def _shape_profile(dataset: Dataset) -> Any:
    schema = dataset.schema
    features = len(schema.columns) or dataset.rows.numbers.shape[1]
    return pd.DataFrame(
        {
            "classes": [len(np.unique(dataset.labels[dataset.supplied == 0]))],
            "features": features,
            "expected_features": math.prod(schema.image) if schema.image else features,
        }
    )


def _class_profile(dataset: Dataset) -> Any:
    classes = dataset.schema.classes
    sizes = np.bincount(dataset.labels[dataset.supplied == 0], minlength=len(classes))
    return pd.DataFrame({"label": [name or None for name in classes], "training_rows": sizes})


def _column_profile(dataset: Dataset, contract: Contract) -> Any:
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


def _file_profile(dataset: Dataset, contract: Contract) -> Any:
    """Each file by itself, so that one changed batch cannot hide among many."""
    # Image files are judged together: one of them may well be black.
    index = dataset.supplied.astype(int) if dataset.schema.image_files else dataset.file_index
    starts = np.flatnonzero(np.diff(index, prepend=-1))
    spans = [slice(*ends) for ends in zip(starts, [*starts[1:], len(index)], strict=True)]
    return pd.DataFrame(
        {
            "file": [dataset.files[dataset.file_index[start]] for start in starts],
            "change_of_unit": [_change(dataset, contract, span) for span in spans],
            "empty_column": [_empty_column(dataset, contract, span) for span in spans],
        },
        dtype=object,
    )


def _change(dataset: Dataset, contract: Contract, span: slice) -> str | None:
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
