"""From a DataFrame to typed rows, with any columns that `data.features` derives."""

from dataclasses import replace
from typing import Any

import numpy as np

from .cells import InputError, Locate, loose, row_number
from .columns import COLUMN_TYPES
from .columns.number import is_float32
from .derivation import Derivation, Function, as_texts, as_times
from .schema import Rows, Schema, gather, numeric_rows


def parse_table(schema: Schema, table: Any, locate: Locate = row_number) -> Rows:
    """Type a DataFrame's columns, found by name. Pixels come out as float32, still unchecked."""
    if schema.derivation:
        return _parse_and_derive(schema, schema.derivation, table, locate)
    table = _select(table, list(schema.columns))
    floats, numeric = np.float32 if schema.image else np.float64, schema.numeric
    # Numbers that need no parsing are taken all at once: wide tables have thousands.
    plain = {
        d for d in set(table.dtypes) if d.kind in "biuf" and (schema.image or not is_float32(d))
    }
    dtypes = dict(zip(schema.columns, table.dtypes.tolist(), strict=True))
    ready = {name for name in schema.named("number") if dtypes[name] in plain}
    with np.errstate(over="ignore"):
        if len(ready) == len(schema.columns):
            return numeric_rows(table.to_numpy(floats, na_value=np.nan))
        numbers = np.empty((len(numeric), len(table)), floats)
        if places := [index for index, name in enumerate(numeric) if name in ready]:
            names = [numeric[index] for index in places]
            numbers[places] = table[names].to_numpy(floats, na_value=np.nan).T
        codes, all_levels = np.empty((len(schema.coded), len(table)), np.int32), []
        for index, name in enumerate(schema.features):
            if name in ready:
                continue
            kind = COLUMN_TYPES[schema.columns[name]]
            values, levels = kind.parse(table[name], schema.spelling(name), locate)
            if levels is None:
                numbers[index] = values
            else:
                codes[index - len(numeric)] = values
                all_levels.append(levels)
    return Rows(numbers.T, codes.T, all_levels)


def _parse_and_derive(schema: Schema, derivation: Derivation, table: Any, locate: Locate) -> Rows:
    raw = schema.raw
    if not len(rows := parse_table(raw, table, locate)):
        return schema.no_rows()
    inputs, outputs = raw.only(derivation.inputs), schema.only(derivation.outputs)
    given = function_table(inputs, gather(inputs, (raw, rows)), derivation.codes)
    derived = parse_derived(outputs, derivation.function, derivation.function.call(given), locate)
    return gather(schema, (raw, rows), (outputs, derived))


def function_table(schema: Schema, rows: Rows, codes: dict[str, list[str]]) -> Any:
    """Typed rows as the DataFrame that the function of `data.features` takes."""
    import pandas as pd

    columns = dict(zip(schema.numeric, rows.numbers.T, strict=True))
    for name in schema.named("date"):
        columns[name] = as_times(columns[name], schema.spelling(name).zone)
    for name, values, levels in zip(schema.coded, rows.codes.T, rows.levels, strict=True):
        columns[name] = as_texts(values, levels, codes.get(name, []))
    return pd.DataFrame({name: columns[name] for name in schema.columns}, range(len(rows)))


def parse_derived(
    outputs: Schema, function: Function, columns: dict[str, Any], locate: Locate = row_number
) -> Rows:
    """Type what the function returned. An infinity, as of a ratio by zero, is a missing value."""
    import pandas as pd

    if absent := [name for name in outputs.columns if name not in columns]:
        raise InputError(f"{function} returned no column {absent[0]!r} for these rows.")
    try:
        rows = parse_table(outputs, pd.DataFrame({k: columns[k] for k in outputs.columns}), locate)
    except InputError as error:
        raise InputError(f"{function} returned what a model cannot take. {error}") from None
    return replace(rows, numbers=np.where(np.isinf(rows.numbers), np.nan, rows.numbers))


def _select(table: Any, names: list[str]) -> Any:
    given = [str(name) for name in table.columns.tolist()]
    if given == names:
        return table.set_axis(names, axis=1)
    exact: dict[str, list[int]] = {}
    similar: dict[str, list[int]] = {}
    wanted = set(names)
    for position, name in enumerate(given):
        exact.setdefault(name, []).append(position)
        if name not in wanted:
            similar.setdefault(loose(name), []).append(position)
    found = {name: exact.get(name) or similar.get(loose(name), []) for name in names}
    if missing := [name for name, positions in found.items() if not positions]:
        more = f" and {len(missing) - 5} more" if len(missing) > 5 else ""
        raise InputError(
            f"Missing column {', '.join(map(repr, missing[:5]))}{more}, which the model needs."
        )
    if twice := [name for name, positions in found.items() if len(positions) > 1]:
        raise InputError(f"Two columns are named {twice[0]!r}. Rename or remove one.")
    return table.iloc[:, [positions[0] for positions in found.values()]].set_axis(names, axis=1)
