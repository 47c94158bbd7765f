"""The expectations that all data must meet, and what to tell the user when one fails."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.config import layout
from bakeoff.config.errors import did_you_mean, listed
from bakeoff.config.params import DataParams
from bakeoff.data.dataset import Dataset
from bakeoff.data.validation import profiles
from bakeoff.data.validation.contract import Contract, columns_named_by
from bakeoff.data.validation.engine import Expectation, Outcome
from bakeoff.data.validation.labels import whereabouts

MOST_FAULTS = 5
AMEND = f"If the data is right, change {layout.CONTRACT}."
Explain = Callable[[Outcome], list[str]]


@dataclass(frozen=True)
class Suite:
    name: str
    table: Any
    checks: list[tuple[Expectation, Explain]]


def suites_for(dataset: Dataset, data: DataParams, contract: Contract, checked: Any) -> list[Suite]:
    """From the most basic fault to the least: a failing suite makes the later ones moot."""
    suites = [
        _shape(dataset, data),
        _classes(dataset, data, contract),
        _files(dataset, data, contract),
        _columns(dataset, data, contract),
    ]
    return suites + ([_own(dataset, data, contract, checked)] if contract.expectations else [])


def _each(describe: Callable[[int], str]) -> Explain:
    return lambda outcome: [*map(describe, outcome.rows[:MOST_FAULTS])] or [outcome.observed]


def _values(kind: str, column: str, **arguments: object) -> Expectation:
    return {"type": f"expect_column_values_to_{kind}", "column": column, **arguments}


def _at_least(greater: str, lesser: str) -> Expectation:
    kind = "expect_column_pair_values_a_to_be_greater_than_b"
    return {"type": kind, "column_A": greater, "column_B": lesser, "or_equal": True}


def _shape(dataset: Dataset, data: DataParams) -> Suite:
    table, schema = profiles.shape_profile(dataset), dataset.schema
    only = schema.classes[dataset.labels[0]]
    column = f", column {schema.target!r}" if schema.target else ""
    one_class = (
        f"{Path(data.folder, data.train)}{column}: expected at least two classes, found only one "
        f"class, {only!r}. Check `data.target`, or add rows of another class."
    )
    misshapen = (
        f"{Path(data.folder, data.train)}: images of shape {schema.image} need "
        f"{table.expected_features[0]:,} pixel columns, found {table.features[0]:,}. "
        "Correct `data.image`, or list the other columns in `data.ignore`."
    )
    equal = {"column_A": "features", "column_B": "expected_features"}
    checks = [
        (_values("be_between", "classes", min_value=2), _each(lambda _: one_class)),
        ({"type": "expect_column_pair_values_to_be_equal", **equal}, _each(lambda _: misshapen)),
    ]
    return Suite("shape", table, checks)


def _classes(dataset: Dataset, data: DataParams, contract: Contract) -> Suite:
    classes, declared = dataset.schema.classes, data.classes or contract.classes
    listing = "`data.classes`" if data.classes else f"`classes` in {layout.CONTRACT}"

    def rows_of(label: int) -> str:
        rows = np.flatnonzero(dataset.labels == label)
        return whereabouts(dataset, data.folder, rows, dataset.schema.target)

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
    return Suite("classes", profiles.class_profile(dataset), checks)


def _files(dataset: Dataset, data: DataParams, contract: Contract) -> Suite:
    table = profiles.file_profile(dataset, contract)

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
    table, numbers = profiles.column_profile(dataset, contract), dataset.rows.numbers

    def outside(index: int) -> str:
        values, (low, high) = (
            numbers[:, index],
            table.loc[index, ["least_allowed", "greatest_allowed"]],
        )
        if len(rows := np.flatnonzero(np.isinf(values))):
            expected, way_out = (
                "a finite number (below 3e38)",
                "Correct the cell, or leave it empty.",
            )
        else:
            rows = np.flatnonzero((values < low) | (values > high))
            ends = [f"{end:g}" if abs(end) < profiles.LARGEST else "any" for end in (low, high)]
            expected = f"a value from {ends[0]} to {ends[1]}"
            way_out = f"Is it a slip, or another unit? {AMEND}"
        where = whereabouts(dataset, data.folder, rows, table.column[index])
        return f"{where}: expected {expected}, found {values[rows[0]]:g}. {way_out}"

    def gap(index: int) -> str:
        category = index - numbers.shape[1]
        gaps = np.isnan(numbers[:, index]) if category < 0 else dataset.rows.codes[:, category] == 0
        where = whereabouts(dataset, data.folder, np.flatnonzero(gaps), table.column[index])
        return f"{where}: expected a value (`gaps: none`), found an empty cell. {AMEND}"

    checks = [
        (_at_least("least", "least_allowed"), _each(outside)),
        (_at_least("greatest_allowed", "greatest"), _each(outside)),
        (_at_least("gaps_allowed", "gaps"), _each(gap)),
    ]
    return Suite("columns", table, checks)


def _own(dataset: Dataset, data: DataParams, contract: Contract, table: Any) -> Suite:
    if table is None:
        table = pd.DataFrame({"label": np.array(dataset.schema.classes, object)[dataset.labels]})

    def explain(expectation: Expectation) -> Explain:
        names = [name for name in columns_named_by(expectation) or () if name in table]
        terms = ", ".join(f"{key}: {value}" for key, value in expectation.items() if key != "type")
        fails = f"fails {expectation.get('type')} ({terms}) of {layout.CONTRACT}"

        def lines(outcome: Outcome) -> list[str]:
            if not outcome.rows:
                return [f"The data {fails}: {outcome.observed}."]
            where = whereabouts(dataset, data.folder, np.array(outcome.rows), ", ".join(names))
            cells = table.loc[[outcome.rows[0]], names].astype(object).iloc[0].tolist()
            return [f"{where}: {listed(cells) or 'the row'} {fails}."]

        return lines

    return Suite("own", table, [(given, explain(given)) for given in contract.expectations])
