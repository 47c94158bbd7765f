"""What each column holds: numbers, dates or categories."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from bakeoff.config.errors import UserError
from bakeoff.data.reading.batch import Batch, Options
from bakeoff.data.reading.read import read_batches
from bakeoff.data.reading.source import Source
from bakeoff.inference.runtime import GAPS

SAMPLE = 20_000
_DAYS = [
    *(mark.join(order) for mark in "/.-" for year in ("%Y", "%y")
      for order in (("%d", "%m", year), ("%m", "%d", year))),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y"),
]  # fmt: skip
_TIMES = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]
DATE_FORMATS = ["ISO8601", *(day + time for day in _DAYS for time in _TIMES)]
DATE_LIKE = re.compile(
    r"(\d{1,4}|[A-Za-z]{3,9})[-/. ]+(\d{1,2}|[A-Za-z]{3,9})[-/., ]+\d|\d{4}-\d\d$"
)


@dataclass(frozen=True)
class Kinds:
    columns: dict[str, str]  # "number", "date" or "category". Lacks empty and doubtful columns.
    date_formats: dict[str, str]  # For dates that are not written in ISO 8601.
    doubts: dict[str, str]  # For dates that may be day first or month first: what to tell the user.


def sample(source: Source, options: Options | None = None) -> Batch:
    """The first batch: the whole of a small file, or some thousands of rows of a large one."""
    for batch in read_batches(source, replace(options or Options(), small_batches=True)):
        return batch
    raise UserError(f"{source.files[0]} has no rows.")


def infer_kinds(
    source: Source, options: Options, names: Collection[str], first: Batch | None = None
) -> Kinds:
    """The kinds of the named columns of a table. `first` is its `sample`, if that is at hand.

    It reads on only while a column is empty, or its dates may be day first or month first.
    A few stray cells do not make numbers or dates a category: parsing will name them.
    """
    kinds: dict[str, str] = {}
    formats: dict[str, list[str]] = {}
    doubts: dict[str, str] = {}

    def settled_by(batch: Batch) -> bool:
        numeric = batch.table.select_dtypes("number")
        filled = set(numeric.columns[numeric.notna().any()])
        for name in names:
            if name in kinds and name not in doubts:
                continue
            if name in filled and name not in kinds:
                kinds[name] = "number"
            elif (column := batch.column(name)) is not None:
                kind, fitting = _kind_of(column, formats.get(name, DATE_FORMATS))
                if kind and kinds.setdefault(name, kind) == kind == "date":
                    formats[name] = fitting
                    doubts[name] = doubts.get(name) or _doubt(batch, column, fitting)
                    if len(fitting) == 1:
                        del doubts[name]
        return len(kinds) == len(names) and not doubts

    if first is None or not settled_by(first):
        any(map(settled_by, read_batches(source, options)))
    doubts = {name: doubt for name, doubt in doubts.items() if doubt}
    unusual = {name: fitting[0] for name, fitting in formats.items() if fitting != ["ISO8601"]}
    settled = {name: kinds[name] for name in names if name in kinds and name not in doubts}
    return Kinds(settled, {name: unusual[name] for name in unusual if name in settled}, doubts)


def _cells(column: Any) -> Any:
    texts = column.dropna().astype("str").str.strip()
    return texts[~texts.str.lower().isin(GAPS)]


def _kind_of(column: Any, formats: list[str]) -> tuple[str | None, list[str]]:
    if column.dtype.kind == "M":
        return "date", ["ISO8601"]
    cells = _cells(column)
    if cells.empty:
        return None, []
    counts = cells.iloc[:: 1 + len(cells) // SAMPLE].value_counts()
    texts = counts.index.to_series()
    if _prevail(counts, pd.to_numeric(texts, errors="coerce").notna()):
        return "number", []
    dated = texts.map(DATE_LIKE.match).notna()
    if not _prevail(counts, dated):
        return "category", []
    fits = {form: _fit(texts[dated].iloc[:20], form).sum() for form in formats}
    fits = {form: _fit(texts[dated], form).sum() for form, few in fits.items() if few}
    best = max(fits.values(), default=0)
    if 2 * best <= dated.sum():
        return "category", []
    return "date", [form for form in fits if fits[form] == best]


def _dates(texts: Any, form: str) -> Any:
    return pd.to_datetime(texts, format=form, errors="coerce", utc=True)


def _fit(texts: Any, form: str) -> Any:
    return _dates(texts, form).notna()


def _prevail(counts: Any, fitting: Any) -> bool:
    """Whether the values that do not fit are strays, rather than categories in their own right."""
    fit, strays = counts[fitting], counts[~fitting]
    few_cells = strays.sum() <= max(1, 0.02 * counts.sum())
    few_words = len(strays) <= 3 and len(fit) > 20
    return bool(fit.sum() > strays.sum() and (few_cells or few_words))


def _doubt(batch: Batch, column: Any, formats: list[str]) -> str:
    """What to ask the user; nothing if the formats that fit give the same dates here."""
    if len(formats) == 1:
        return ""
    cells = _cells(column)
    one, other = (_dates(cells, form) for form in formats[:2])
    if not (differ := (one != other) & one.notna()).any():
        return ""
    row = differ.idxmax()
    return (
        f"{batch.locate(row)}, column {column.name!r}: the date {cells[row]!r} is ambiguous: "
        "day first or month first? Write dates as YYYY-MM-DD, or give the column's format in "
        f'contract.yaml: {{type: date, format: "{formats[0]}"}} or "{formats[1]}".'
    )
