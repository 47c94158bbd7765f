"""The columns that `data.features` derives. See docs/features.md."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.config.errors import UserError, did_you_mean, listed
from bakeoff.config.sections import DataParams
from bakeoff.data.dataset import Dataset
from bakeoff.data.reading.free_text import is_free_text
from bakeoff.data.reading.source import Source
from bakeoff.data.validation.contract import Contract
from bakeoff.data.validation.feature_checks import TypedFunction, checked_inputs
from bakeoff.data.validation.feature_inputs import THE_LABEL, Inputs, read_inputs
from bakeoff.data.validation.feature_source import load_function
from bakeoff.data.validation.leaks import find_leaks
from bakeoff.data.validation.plan import Plan
from bakeoff.serving.cells import InputError, loose
from bakeoff.serving.derivation import Derivation, Function
from bakeoff.serving.parsing import function_table, parse_derived
from bakeoff.serving.schema import Rows, Schema, gather

# By what pandas infers. All else is a category, or text.
NUMBERS = ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "timedelta64")
TYPES = dict.fromkeys(NUMBERS, "number") | dict.fromkeys(("datetime64", "datetime", "date"), "date")


@dataclass(frozen=True)
class Derived:
    derivation: Derivation
    inputs: Schema
    outputs: Schema
    rows: Rows
    left_out: dict[str, str]

    def added_to(self, dataset: Dataset, *, identifies: bool) -> Dataset:
        raw = dataset.schema
        if not self.outputs.columns:
            return dataset
        needed = raw.columns | self.inputs.columns
        order = [
            name for name in dict.fromkeys([*self.derivation.order, *needed]) if name in needed
        ]
        schema = replace(
            raw,
            columns=raw.columns | self.outputs.columns,
            spellings=self.inputs.spellings | raw.spellings,
            derivation=replace(self.derivation, order=order, identifies=identifies),
        )
        rows = gather(schema, (raw, dataset.rows), (self.outputs, self.rows))
        return replace(dataset, schema=schema, rows=rows)


def derive(
    data: DataParams, contract: Contract, sources: list[Source], plan: Plan, dataset: Dataset
) -> Derived:
    assert data.features
    function = load_function(data.features)
    inputs = read_inputs(data, contract, sources, plan, dataset)
    function = replace(function, fillers=inputs.fillers())
    table = function_table(inputs.schema, inputs.rows, {})
    columns = _new_columns(function, table, inputs)
    for name, key in plan.unresolved.items():
        if name not in columns:
            raise UserError(
                f"{key}: neither {data.train} nor {function} has a column {name!r}. "
                f"{did_you_mean(name, [*columns, *plan.names])}"
            )
    types = {name: _type_of(column) for name, column in columns.items() if name not in data.ignore}
    outputs = Schema(dataset.schema.classes, None, types, {}, task=dataset.schema.task)
    rows = parse_derived(outputs, function, columns)
    typed = TypedFunction(function, outputs)
    _refuse_optional_label(typed, table, dataset.schema)
    needed = inputs.schema.only(checked_inputs(typed, table))

    empty = np.array(outputs.features, object)[rows.missing_counts() == len(rows)]
    alone = replace(dataset, schema=outputs, rows=rows)
    leaks = {name: why for name, why in find_leaks(alone).items() if name not in plan.keep}
    alone = alone.without(left_out := leaks | dict.fromkeys(empty, "empty"))
    codes = {name: own for name in needed.coded if (own := inputs.codes(name))}
    function = replace(function, fillers={name: function.fillers[name] for name in needed.coded})
    derivation = Derivation(
        function, needed.columns, list(alone.schema.columns), list(inputs.schema.columns), codes
    )
    return Derived(derivation, needed, alone.schema, alone.rows, left_out)


def _new_columns(function: Function, table: Any, inputs: Inputs) -> dict[str, Any]:
    try:
        returned = function.call(table, fresh=True)
    except InputError as error:
        raise _explained(error, function, inputs) from None
    columns = {
        name: column
        for name, column in returned.items()
        if not (name in table and column.equals(table[name]))
    }
    taken = {loose(name): name for name in (*table.columns, *inputs.withheld)}
    for name in columns:
        if (other := taken.get(loose(name))) is not None:
            does = (
                f"changes the column {name!r}"
                if name in table
                else f"returns {name!r}, though there is a column {other!r}"
            )
            raise UserError(
                f"{function} {does}. Give the result a new name; to do without the raw column, "
                "list it in `data.ignore`."
            )
        taken[loose(name)] = name
    if not columns:
        raise UserError(f"{function} returns no new column. Add one, or unset `data.features`.")
    return columns


def _explained(error: InputError, function: Function, inputs: Inputs) -> UserError:
    """Say why a column is not there, if the function failed for lack of one."""
    cause = error.__cause__
    if not isinstance(cause, KeyError | AttributeError | NameError):
        return UserError(str(error))
    for name, why in inputs.withheld.items():
        if repr(name) in str(cause) or str(cause).strip("'").endswith(f": {name}"):
            return UserError(f"{error}\n{function} may not read {name!r}: {why}")
    hint = f"\nIts columns are {listed(inputs.schema.columns, 30)}." * isinstance(cause, KeyError)
    return UserError(f"{error}{hint}")


def _refuse_optional_label(typed: TypedFunction, table: Any, schema: Schema) -> None:
    """A function may use the label only where there is one. It is shown a made-up column."""
    target = schema.target or ""
    if not re.search(f"[\"']{re.escape(target)}[\"']", typed.function.source):
        return
    expected = typed.results(table)
    made_up, other = pd.Series(np.arange(len(table)) % 2.0), f"not {target}"
    # One that reads every column, whatever its name, is not after the label.
    if not typed.gives(table.assign(**{target: made_up}), expected) and typed.gives(
        table.assign(**{other: made_up}), expected
    ):
        raise UserError(f"{typed.function} may not read {target!r}: {THE_LABEL}")


def _type_of(column: Any) -> str:
    kind = TYPES.get(inferred := pd.api.types.infer_dtype(column.dropna()), "category")
    return "text" if inferred == "string" and is_free_text(column) else kind
