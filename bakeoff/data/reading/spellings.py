"""What a file, or a column of it, shows of how its numbers and dates are written.

A cell such as 1,234 or 01/02/24 is read by the evidence of the others. Where there is none, the
spelling that training learned holds.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.data.reading.batch import Batch, Options, find_name
from bakeoff.serving.cells import CellError, distinct_texts
from bakeoff.serving.dates import (
    ISO,
    formats_of,
    in_format,
    refuse_either_order,
    split_zones,
    year_first,
    year_in_doubt,
)
from bakeoff.serving.numerals import are_numbers, marks_shown
from bakeoff.serving.spelling import IN_DOUBT, SEVERAL, Spelling

CODE = "0[0-9]|[0-9]{16}"  # A leading zero, or more digits than a float holds.
OTHER_MARK = {".": ",", ",": "."}


def spellings_of_head(
    names: list[str],
    columns: Mapping[int, set[str]],
    delimiter: str,
    options: Options,
    real: Collection[int] | None,
) -> dict[str, Spelling]:
    """For the columns that may be numbers, from their first cells."""
    cells = pd.Series(list(set().union(*columns.values())), dtype="str")
    shown = marks_shown(bare := cells.str.strip())
    with_commas = set(cells[are_numbers(bare) & bare.str.contains(",", regex=False)])
    doubtful = delimiter == ";" or real is not None or with_commas
    # Beside whole numbers such as 950, a cell such as 1.200 may well mean 1200.
    padded, whole = (
        set(cells[bare.str.fullmatch(f"-?[1-9][0-9]{{0,2}}{end}")]) for end in (r"\.[0-9]{2}0", "")
    )
    learned_marks = {spelling.decimal for spelling in options.spellings.values()} - {None}
    as_trained = options.delimiter == (delimiter if real is None else None)
    found = {}
    for at, own in columns.items():
        learned = options.learned(names[at])
        evidence = shown if len(learned_marks) < 2 or not as_trained else set()
        if evidence == {delimiter} and real is None and with_commas.isdisjoint(own):
            evidence = set()  # A quoted "1,2" may be a list, and says little of other columns.
        if at in (real or ()):
            found[names[at]] = _with_mark(learned, ".")
        elif options.decimal or len(evidence) == 1:
            found[names[at]] = _with_mark(learned, options.decimal or min(evidence))
        elif as_trained and learned.decimal:
            found[names[at]] = learned
        elif as_trained and learned_marks == {"."}:
            found[names[at]] = replace(learned, decimal=".")
        elif doubtful or learned.thousands == "." or (own & padded and own & whole):
            found[names[at]] = replace(learned, decimal=IN_DOUBT, thousands=None)
        else:
            found[names[at]] = replace(learned, decimal=None)
    return found


def _with_mark(spelling: Spelling, mark: str) -> Spelling:
    return replace(spelling, decimal=mark, thousands=OTHER_MARK.get(mark))


def own_marks(batch: Batch, options: Options) -> dict[str, Spelling]:
    """For the number columns that came as text, where their own cells show the decimal mark."""
    found, names = {}, batch.table.columns.tolist()
    kinds = [dtype.kind for dtype in batch.table.dtypes]
    for at, (name, may) in enumerate(zip(names, options.may_be_numbers(names), strict=True)):
        # A sheet's real numbers are written with a point, whatever the texts beside them have.
        is_text = batch.dialect.delimiter or name in batch.dialect.stated
        if not (may and is_text and kinds[at] == "O"):
            continue
        if (cells := batch.table.iloc[:, at]).str.contains("[.,]").any():
            shown = marks_shown(distinct_texts(cells)[1])
            if not shown and options.decimal and name not in batch.dialect.spellings:
                shown = {options.decimal}
            if shown:
                mark = min(shown) if len(shown) == 1 else IN_DOUBT
                found[name] = _with_mark(options.learned(name), mark)
    return found


def own_formats(batch: Batch, options: Options) -> dict[str, Spelling]:
    """For the date columns whose cells all fit one format, and not the learned one."""
    found = {}
    for name in options.dates:
        own, learned = find_name(name, batch.table.columns.tolist()), options.learned(name)
        if own is None or (column := batch.column(own)).dtype.kind != "O":
            continue
        clocks = _not_iso(one_a_day(distinct_texts(column)[1]))
        if len(clocks) and not _all_fit(clocks, learned.format):
            with suppress(CellError):  # Parsing will name the cell.
                if _all_fit(clocks, form := _best_format(clocks)):
                    found[own] = replace(learned, format=form)
    return found


def one_a_day(texts: Any) -> Any:
    """Enough of a column's dates to show their spelling."""
    return texts[~texts.str.slice(0, 10).duplicated()]


def date_spelling(texts: Any, given: Spelling) -> Spelling:
    """`given`, completed from a column's texts. A CellError says what they leave open."""
    clocks, offsets = split_zones(texts)
    form = given.format or _best_format(_not_iso(clocks))
    dates = in_format(clocks, form or ISO).fillna(in_format(clocks, ISO)).dropna()
    years = dates.dt.year
    if form and "%y" in form and not given.first_year and len(years):
        years = _in_centuries(years, clocks, is_given=bool(given.format))
    zone = None
    if len(minutes := offsets.dt.total_seconds().unique() // 60):
        hours, rest = divmod(abs(int(minutes[0])), 60)
        zone = (
            f"{'-' if minutes[0] < 0 else '+'}{hours:02}:{rest:02}"
            if len(minutes) == 1
            else SEVERAL
        )
    first_year = given.first_year or century_around(years, has_two_digits="%y" in (form or ""))
    return replace(given, format=form, zone=given.zone or zone, first_year=first_year)


def century_around(years: Any, has_two_digits: bool = False) -> int | None:
    """The first of a hundred years with these in their middle; None if they span too many."""
    years = years if has_two_digits else years[years.between(1000, 8999)]  # 9999 means "never".
    if years.empty or years.max() - years.min() >= 100:
        return None
    first = round(int(years.min() + years.max()) // 2 - 50, -1)
    return int(np.clip(first, years.max() - 99, years.min()))


def _in_centuries(years: Any, clocks: Any, is_given: bool) -> Any:
    """Years that were read as 1969 to 2068, in the hundred years that keep them together."""
    seen = np.unique(years)
    gaps = np.diff(seen, append=seen[0] + 100)
    others = np.sort(gaps)[-2] if len(gaps) > 1 else 0
    if gaps[-1] < gaps.max() and gaps.max() >= max(10, 2 * others) and gaps[-1] <= 5:
        return years.mask(years > seen[gaps.argmax()], years - 100)  # 68 runs on into 69.
    if seen[-1] < 2040 or (is_given and gaps[-1] == gaps.max()):
        return years
    raise CellError(
        cell := years.idxmax(),
        f"the date {clocks[cell]!r} is ambiguous: {seen[-1] - 100} or {seen[-1]}? Write years with "
        "four digits, or give the earliest possible in contract.yaml: "
        "{type: date, first_year: 1930}.",
    )


def _not_iso(texts: Any) -> Any:
    clocks = split_zones(texts)[0]
    return clocks[in_format(clocks, ISO).isna()]


def _all_fit(clocks: Any, form: str | None) -> bool:
    return form is not None and bool(in_format(clocks, form).notna().all())


def _best_format(clocks: Any) -> str | None:
    some = clocks.iloc[:: 1 + len(clocks) // 20]
    forms = Counter(form for clock in some for form in formats_of(clock))
    dates = {form: in_format(clocks, form) for form, _ in forms.most_common(6)}
    most = max((each.count() for each in dates.values()), default=0)
    best = [form for form in dates if dates[form].count() == most > 0]
    for other in best[1:]:
        refuse_either_order(clocks, dates[best[0]], dates[other], [best[0], other])
    if not best:
        return None
    years, others = dates[best[0]].dt.year, year_first(clocks, best[0]).dt.year
    # Days run over a month, so days that are taken for years spread over decades.
    if others.count() >= most and others.max() - others.min() <= years.max() - years.min():
        raise year_in_doubt(clocks, others.first_valid_index(), best[0])
    return best[0]
