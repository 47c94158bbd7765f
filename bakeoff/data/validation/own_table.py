"""The table that a user's own expectations run on: as they would load it with pandas."""

import datetime
import re
from typing import Any

import pandas as pd

from bakeoff.data.reading.batch import Batch
from bakeoff.data.reading.rows import needed_column
from bakeoff.data.validation.contract import Expectation, columns_named_by
from bakeoff.serving.cells import MISSING
from bakeoff.serving.columns.category import MISSING_LEVELS
from bakeoff.serving.columns.date import Date
from bakeoff.serving.columns.number import Number
from bakeoff.serving.derivation import as_times
from bakeoff.serving.schema import Schema

ABOUT_TEXT = re.compile("regex|length|strftime|dateutil|json|like_pattern")
TRUTHS = {"true": True, "false": False}


def checked_cells(batch: Batch, names: list[str], schema: Schema) -> dict[tuple[str, str], Any]:
    """Each column as it is "written", and "typed"; or "untyped" if only all its cells can tell."""
    schema, columns = schema.respelled(batch.spellings(schema.columns)), {}
    for name in names:
        column, spelling = needed_column(batch, name), schema.spelling(name)
        kind, is_text = schema.columns.get(name), column.dtype.kind == "O"
        if is_text:
            column = column.str.strip()
            missing = column.str.lower().isin(MISSING_LEVELS if name in schema.coded else MISSING)
            if name != schema.target:
                column = column.mask(missing & ~column.isin(spelling.levels))
        columns["written", name] = columns["typed", name] = column
        if batch.typed is not None and name in batch.typed and not (kind == "date" and is_text):
            columns["typed", name] = batch.typed[name]
        elif kind == "date":
            days = Date.parse(column, spelling, batch.locate).values
            columns["typed", name] = as_times(days, zone=None)
        elif kind == "number":
            values = pd.Series(Number.parse(column, spelling, batch.locate).values)
            has_point = is_text and column.str.contains("[.,]0{1,2}$").any()
            is_whole = ((values % 1 == 0) & (values.abs() < 2**53)).all() and not has_point
            columns["typed", name] = values.astype("int64") if is_whole else values
        elif kind != "text" and name not in batch.dialect.stated:
            columns["untyped", name] = column
    return columns


def own_tables(parts: list[dict[tuple[str, str], Any]], schema: Schema) -> tuple[Any, Any]:
    """The typed table, and the same columns as they are written."""
    whole = pd.concat(map(pd.DataFrame, parts), ignore_index=True)
    typed, written = whole["typed"].copy(), whole["written"].copy()
    for name in schema.coded:  # Only now is it known whether NA is a level.
        if name in written and "NA" not in schema.spelling(name).levels:
            for table in (typed, written):
                table[name] = table[name].mask(written[name] == "NA")
    for name in whole.get("untyped", ()):
        typed[name] = as_loaded(written[name])
    return typed, written


def as_loaded(texts: Any) -> Any:
    """Numbers or booleans, if all the cells are. Codes that numbers would change stay text."""
    filled = texts.dropna()
    if texts.dtype.kind != "O" or filled.empty:
        return texts
    if filled.str.lower().isin(TRUTHS).all():
        return texts.str.lower().map(TRUTHS)
    numbers = pd.to_numeric(texts, errors="coerce")
    keeps_all = numbers.count() == len(filled) and numbers.nunique() == filled.nunique()
    return numbers if keeps_all and not filled.str.match("0[0-9]").any() else texts


def reads_text(expectation: Expectation, written: Any) -> bool:
    """Whether it treats its columns as text, by a pattern or by values in quotes."""
    names = [name for name in columns_named_by(expectation) or () if name in written]
    values = expectation.get("value_set")
    in_quotes = isinstance(values, list) and values and all(isinstance(v, str) for v in values)
    about_text = in_quotes or ABOUT_TEXT.search(str(expectation.get("type")))
    return bool(about_text and names and all(written[name].dtype.kind == "O" for name in names))


def with_datetimes(expectation: Expectation) -> Expectation:
    """YAML reads 2024-01-05 as a date, which pandas does not compare with its times."""

    def converted(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(converted, value))
        return (
            datetime.datetime.combine(value, datetime.time())
            if type(value) is datetime.date
            else value
        )

    return {key: converted(value) for key, value in expectation.items()}
