"""What each column holds, and how it is spelled: by the file's own types, or else by its cells."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.config.errors import UserError
from bakeoff.data.reading.batch import Batch, Options, Stated
from bakeoff.data.reading.free_text import is_free_text
from bakeoff.data.reading.read import read_batches
from bakeoff.data.reading.source import Source
from bakeoff.data.reading.spellings import CODE, century_around, date_spelling, one_a_day
from bakeoff.serving.cells import Array, CellError, distinct_texts
from bakeoff.serving.dates import ISO, formats_of, in_format, split_zones
from bakeoff.serving.numerals import BARE, are_numbers
from bakeoff.serving.spelling import Spelling

DATE_LIKE = r"(.*[0-9][^0-9]+[0-9].*|[0-9]+[A-Za-z]{3}[0-9]+)"


@dataclass(frozen=True)
class InferredTypes:
    columns: dict[str, str]  # Lacks empty and doubtful columns. "nested" is no type for a model.
    spellings: dict[str, Spelling]  # Of the dates.
    doubts: dict[str, str]  # For dates that can be read in two ways: what to tell the user.


def sample(source: Source, options: Options | None = None) -> Batch:
    """The first batch: the whole of a small file, or some thousands of rows of a large one."""
    for batch in read_batches(source, replace(options or Options(), sampling=True)):
        return batch
    raise UserError(f"{source.files[0]} has no rows.")


def infer_types(
    source: Source,
    options: Options,
    names: Collection[str],
    first: Batch | None = None,
    given: Mapping[str, str] | None = None,
) -> InferredTypes:
    """The types of the named columns of a table, beyond those `given`. `first` is its `sample`.

    It reads on only while a column is empty, or its dates leave their order or century open.
    A few stray cells do not make numbers or dates a category: parsing will name them.
    """
    kinds = {name: given[name] for name in names if given and name in given}
    spellings: dict[str, Spelling] = {}
    doubts: dict[str, str] = {}
    days: dict[str, Any] = {}  # Texts by their place, of the date columns that are still open.

    def learn_dates(batch: Batch, name: str, column: Any) -> None:
        learned = options.learned(name)
        if column.dtype.kind == "M":
            zone = learned.zone or (
                column.dt.tz and str(column.dt.tz).replace("UTC+", "+").replace("UTC-", "-")
            )
            first_year = learned.first_year or century_around(column.dt.year.dropna())
            spellings[name] = replace(learned, zone=zone, first_year=first_year)
            return
        texts = column.set_axis(range(len(column))).astype("str").str.strip()
        texts = one_a_day(texts[texts.isin(distinct_texts(column)[1])])
        texts = one_a_day(
            pd.concat([days.get(name), texts.set_axis(texts.index.map(batch.locate))])
        )
        try:
            spellings[name] = found = date_spelling(texts.reset_index(drop=True), learned)
            doubts.pop(name, None)
            is_open = texts.empty or ("%y" in (found.format or "") and not learned.first_year)
        except CellError as error:
            doubts[name], is_open = f"{texts.index[error.cell]}, column {name!r}: {error}", True
        if is_open:
            days[name] = texts
        else:
            days.pop(name, None)

    def settled_by(batch: Batch) -> bool:
        plain = _plain_numbers(batch)
        for name in names:
            if name in plain and name not in kinds:
                kinds[name] = "number"
            is_due = name not in kinds or (
                kinds[name] == "date" and (name in days or name not in spellings)
            )
            if is_due and (column := batch.column(name)) is not None:
                if kind := kinds.get(name) or _type_of(
                    column, batch.dialect.stated.get(column.name)
                ):
                    kinds[name] = kind
                if kind == "date":
                    learn_dates(batch, name, column)
        return len(kinds) == len(names) and not days

    if first is None or not settled_by(first):
        any(map(settled_by, read_batches(source, replace(options, sampling=True))))
    settled = {name: kinds[name] for name in names if name in kinds and name not in doubts}
    return InferredTypes(settled, spellings, doubts)


def _plain_numbers(batch: Batch) -> set[str]:
    """The float columns that need no closer look: wide tables have thousands."""
    floats = batch.table.select_dtypes("floating")
    short = np.fmin.reduce(floats.to_numpy(np.float64), initial=np.inf) < 1e8
    stated = batch.dialect.stated
    return {name for name in floats.columns[short] if stated.get(name, "number") == "number"}


def _type_of(column: Any, stated: Stated | None) -> str | None:
    if column.isna().all():
        return None
    if stated in ("number", "category", "nested"):
        return stated
    if column.dtype.kind in "mM":
        return "date" if column.dtype.kind == "M" else "number"
    codes, texts = distinct_texts(column)
    counts = np.bincount(codes[codes >= 0])[texts.index]
    if texts.empty:
        return None
    if mostly_fit(counts, numeric := are_numbers(texts)):
        is_text = stated == "text" and len(texts) == codes.max() + 1 - (column == "").any()
        return "category" if are_codes(texts[numeric], counts.sum(), is_text) else "number"
    if not mostly_fit(counts, dated := texts.str.fullmatch(DATE_LIKE).to_numpy()):
        return _type_of_words(column)
    clocks = split_zones(texts[dated].iloc[:: 1 + int(dated.sum()) // 20])[0]
    is_iso = in_format(clocks, ISO).notna() & clocks.str.match("[0-9]{4}(-|[/.].*[/.])")
    fitting = [iso or _fits_a_format(clock) for clock, iso in zip(clocks, is_iso, strict=True)]
    return "date" if 2 * sum(fitting) > len(fitting) else _type_of_words(column)


def _type_of_words(column: Any) -> str:
    return "text" if is_free_text(column) else "category"


def _fits_a_format(clock: str) -> bool:
    return any(in_format(pd.Series([clock]), form).notna().all() for form in formats_of(clock))


def are_codes(numerals: Any, count: int, is_text: bool) -> bool:
    """Whether these distinct numerals, of `count` cells, name things rather than measure them."""
    digits = numerals.str.removesuffix(".0")
    decimals = numerals.str.replace("^[^.,]*", "", regex=True).str.len()
    has_many = len(digits) > (20 if decimals.nunique() == 1 else max(20, 0.3 * count))
    if has_many and digits.str.contains("[.,]").mean() > 0.5:
        return False
    # Among many numbers of several lengths, one with a leading zero is a slip.
    slips = len(digits) > 20 and digits.str.len().nunique() > 1
    if digits.str.fullmatch(f"({CODE})[0-9.]*").sum() > slips:
        return True
    if is_text and numerals.str.fullmatch(BARE).all():  # Its writer could have stored numbers.
        return True
    is_long = digits.str.fullmatch("[0-9]{9,}").all() and digits.str.len().nunique() == 1
    return bool(
        is_long and len(digits) <= min(count / 2, 1000) and not digits.str.endswith("00").all()
    )


def mostly_fit(counts: Array, fitting: Array) -> bool:
    """Whether the values that do not fit are strays, rather than categories in their own right."""
    fit, strays = counts[fitting], counts[~fitting]
    few_cells = strays.sum() <= max(1, 0.02 * counts.sum())
    few_words = len(strays) <= 3 and len(fit) > 20
    return bool(fit.sum() > strays.sum() and (few_cells or few_words))
