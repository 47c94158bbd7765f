"""What training learns of each column's spelling, for the model to keep."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bakeoff.data.dataset import Dataset
from bakeoff.data.reading.batch import Batch, Dialect, find_name
from bakeoff.data.validation.contract import Contract
from bakeoff.serving.cells import Array, distinct_texts, tidy
from bakeoff.serving.columns.category import caseless, is_decimal, level_key, resemblance
from bakeoff.serving.columns.number import sorted_sizes
from bakeoff.serving.schema import Schema
from bakeoff.serving.spelling import IN_DOUBT, PLAIN, Spelling

SAMPLE_SIZE = 2_000
NOT_CODES = {"YES", "NO", "TRUE", "FALSE", "MALE"}  # In capitals, but no codes of places or things.
Marks = tuple[str | None, str | None]  # Before the decimals, and between thousands.


class Magnitudes(NamedTuple):
    """Of a column's values that are not zero."""

    median: float
    greatest: float


def first_spellings(
    first: Batch, columns: dict[str, str], known: dict[str, Spelling], contract: Contract
) -> dict[str, Spelling]:
    """Those to read the data by. `NA` stays a level until `settle_levels` has seen all others."""
    spellings = {name: known.get(name, PLAIN) for name in columns}
    names = first.table.columns.tolist()
    positions = {name: at for at, name in enumerate(names)}
    sample = first.table.iloc[:: 1 + len(first) // SAMPLE_SIZE]
    sizes = _float_sizes(sample)
    for name, kind in columns.items():
        terms, at = contract.columns.get(name), positions.get(name)
        at = positions.get(find_name(name, names) or "") if at is None else at
        if kind == "category":
            spellings[name] = replace(
                spellings[name], levels=[*stated_levels(contract, name), "NA"]
            )
        elif kind == "number" and at is not None and not (terms and terms.percent):
            plain, percents = (sizes[at], None) if at in sizes else _text_sizes(sample.iloc[:, at])
            plain = Magnitudes(*terms.typical[1:]) if terms and terms.typical else plain
            spellings[name] = replace(spellings[name], percent=_percent(plain, percents))
    return {name: spelling for name, spelling in spellings.items() if spelling != PLAIN}


def _percent(plain: Magnitudes | None, percents: Magnitudes | None) -> str:
    """12% is what lies nearer to the column's other numbers: 12, or 0.12."""
    if percents:
        return "points" if plain and plain.median > percents.median / 10 else "fraction"
    if not plain or plain.median > 1:
        return "points"
    return "fraction" if plain.greatest <= 1 else IN_DOUBT


def _float_sizes(table: Any) -> dict[int, Magnitudes | None]:
    """By position, for the columns that were read as floats."""
    floats = [at for at, dtype in enumerate(table.dtypes) if dtype.kind == "f"]
    columns = table.iloc[:, floats].to_numpy(np.float64).T
    return dict(zip(floats, map(_sizes, columns), strict=True))


def _text_sizes(column: Any) -> list[Magnitudes | None]:
    """Roughly, those of the cells without a per cent sign, and of the cells with one."""
    texts = distinct_texts(column)[1]
    digits = texts.str.replace(",([0-9]{1,2}([^0-9]|$))", r".\1", regex=True)
    sizes = pd.to_numeric(digits.str.replace("[^0-9.]", "", regex=True), errors="coerce")
    signed = texts.str.contains("%", regex=False)
    return [_sizes(sizes[cells].to_numpy(np.float64)) for cells in (~signed, signed)]


def _sizes(values: Array) -> Magnitudes | None:
    values = sorted_sizes(values)
    return Magnitudes(values[len(values) // 2], values[-1]) if len(values) else None


def stated_levels(contract: Contract, name: str) -> list[str]:
    """Those that the contract lists: in `levels`, or as a column's allowed values."""
    terms = contract.columns.get(name)
    levels = list(terms.levels or ()) if terms else []
    for expectation in contract.expectations:
        allows = expectation.get("type") == "expect_column_values_to_be_in_set"
        if (
            allows
            and expectation.get("column") == name
            and isinstance(values := expectation.get("value_set"), list)
        ):
            levels += [value for value in values if isinstance(value, str)]
    return list(dict.fromkeys(filter(None, map(tidy, levels))))


def marks_used(batch: Batch, schema: Schema) -> dict[str, Marks]:
    """For each number column whose marks another reader could not take for granted."""
    used: dict[str, Marks] = {}
    if schema.image:
        return used
    texts = set(batch.table.select_dtypes("str").columns)
    spellings = batch.spellings(schema.named("number"))
    has_commas = any(spelling.decimal == "," for spelling in spellings.values())
    for name, spelling in spellings.items():
        if spelling.decimal in (None, IN_DOUBT):
            continue
        grouped = False
        if spelling.thousands and (name in texts or name not in batch.table):
            cells = batch.column(name)
            grouped = (
                cells.dtype.kind == "O"
                and cells.str.contains(f"[0-9][{spelling.thousands}][0-9]").any()
            )
        if grouped or has_commas or batch.dialect.delimiter == ";":
            used[name] = spelling.decimal, spelling.thousands if grouped else None
    return used


def with_marks(schema: Schema, used: dict[str, set[Marks]]) -> Schema:
    """Where the training files disagree, no later cell gets the benefit of the doubt."""
    learned = {}
    for name, marks in used.items():
        given = schema.spelling(name)
        decimals = {decimal for decimal, _ in marks} | ({given.decimal} - {None})
        thousands = max(mark or "" for mark in (given.thousands, *(pair[1] for pair in marks)))
        if len(decimals) == 1:
            learned[name] = replace(given, decimal=decimals.pop(), thousands=thousands or None)
        else:
            learned[name] = replace(given, decimal=IN_DOUBT, thousands=None)
    return schema.respelled(learned)


def settle_levels(
    dataset: Dataset, contract: Contract, dialect: Dialect
) -> tuple[Dataset, list[str]]:
    """Merge the spellings of one level, and note which levels must never be merged."""
    schema, codes = dataset.schema, dataset.rows.codes
    all_levels, spellings, notes = [], dict(schema.spellings), []
    for index, (name, levels) in enumerate(zip(schema.coded, dataset.rows.levels, strict=True)):
        if schema.columns[name] != "category":
            all_levels.append(levels)
            continue
        stated = stated_levels(contract, name)
        counts = np.bincount(codes[:, index], minlength=len(levels))
        if "NA" in levels and _is_na_a_level(levels, name in dialect.stated and bool(counts[0])):
            stated = list(dict.fromkeys([*stated, "NA"]))
        merged = _merged(levels, counts, set(stated))
        kept = sorted(set(merged))
        if kept != levels:
            position = {level: at for at, level in enumerate(kept)}
            codes[:, index] = np.array([position[level] for level in merged])[codes[:, index]]
            pairs = [pair for pair in zip(levels, merged, strict=True) if pair[0] != pair[1] != ""]
            notes += [
                f"Column {name!r}: {old!r} counts as {new!r}. To keep them apart, list both as "
                "its `levels` in contract.yaml."
                for old, new in pairs[:1]
            ]
        all_levels.append(kept)
        spellings[name] = replace(
            schema.spelling(name), levels=sorted({*stated, *_colliding_codes(kept)})
        )
    schema = replace(schema, spellings={k: own for k, own in spellings.items() if own != PLAIN})
    rows = replace(dataset.rows, codes=codes, levels=all_levels)
    return replace(dataset, schema=schema, rows=rows), notes


def _is_na_a_level(levels: list[str], beside_nulls: bool) -> bool:
    """It is among codes such as EMEA and APAC, and where a typed file has true nulls too."""
    others = set(levels) - {"", "NA"}
    are_codes = all(re.fullmatch("[A-Z]{2,5}", level) for level in others)
    return beside_nulls or (are_codes and len(others) > 1 and not others & NOT_CODES)


def _merged(levels: list[str], counts: Array, stated: set[str]) -> list[str]:
    """For each level, the one that it counts as: a stated one, or else the commonest spelling."""
    # Among codes such as 250.1, the 250.0 is no float's way to write 250.
    has_points = any(
        re.fullmatch(r"[0-9]+\.(?!0$)[0-9]+", level) for level in levels if "." in level
    )
    keys = list(map(caseless if has_points else level_key, levels))
    chosen = {keys[at]: levels[at] for at in np.argsort(counts, kind="stable")}
    chosen |= {key: level for key, level in zip(keys, levels, strict=True) if level in stated}
    chosen["na"] = "NA" if "NA" in stated else ""
    return [
        level if level in stated else chosen[key] for level, key in zip(levels, keys, strict=True)
    ]


def _colliding_codes(levels: list[str]) -> list[str]:
    """Codes that would become the same number."""
    alike = defaultdict(list)
    for level in levels:
        if is_decimal(level):
            alike[resemblance(level)].append(level)
    return [level for codes in alike.values() if len(codes) > 1 for level in codes]
