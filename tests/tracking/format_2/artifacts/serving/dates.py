"""Dates and times as people write them. Nothing here depends on today's date or this machine."""

import re
import warnings
from datetime import datetime
from typing import Any

import numpy as np

from .cells import Array, CellError
from .spelling import SEVERAL, Spelling

ISO = "ISO8601"
LONGEST = 64  # Characters of a date.
MOST_FORMATS = 30  # In one batch of one column.
_TIME = "((?::[0-9]{2}|T[0-9]{4,6})(?:[.][0-9]+)?(?: ?[AaPp][Mm])?)"
ZONED = _TIME + " ?(Z|UTC|GMT|[-+](?:[01][0-9]|2[0-3])(?::?[0-5][0-9])?)$"
_DIGITS = "[0-9][-./0-9]{0,15}(?:[ T][0-9:.]{1,24})?"  # No words, and no zone.
_PARTS = re.compile(r"(.+?)(?:(,? |T)\d\d?:\d\d(:\d\d)?(\.\d+)?( ?[AP]M)?)?", re.IGNORECASE)
ZONED_YEARS = datetime(1700, 1, 1), datetime(9998, 12, 31)  # pandas has no zones beyond.
_YEAR_LAST = re.compile(r"^%[dm]([-/])%[dm]\1%y")
_ORDER = re.compile(r"%[dm][^%]+%[dm]")


def read_dates(texts: Any, spelling: Spelling) -> Array:
    """A Series of trimmed texts as days since 1970, with NaN for those that are no dates."""
    clocks, offsets = split_zones(texts)
    dates = in_format(clocks, spelling.format or ISO, spelling.first_year)
    if spelling.format and dates.isna().any():
        dates = dates.fillna(in_format(clocks[dates.isna()], ISO))
    for _ in range(MOST_FORMATS):
        if (left := clocks[dates.isna()]).empty:
            break
        dates = dates.fillna(_like_the_first(left, spelling))
        if dates.isna()[left.index[0]]:
            break
    return as_days(dates, offsets, spelling.zone)


def split_zones(texts: Any) -> tuple[Any, Any]:
    """The texts without their zones, and the offset from UTC of those that had one."""
    import pandas as pd

    if texts.str.fullmatch(_DIGITS).all():  # The search below is slow for a small request.
        return texts, pd.Series(index=texts.index[:0], dtype="timedelta64[us]")
    # pandas would read "now" and "today" from the clock.
    texts = texts.where(texts.str.contains("[0-9]") & (texts.str.len() <= LONGEST), "-")
    texts = texts.str.replace("[\u00a0\u202f]", " ", regex=True)
    texts = texts.mask(texts.str.contains("[^ -~]"), "-")  # It takes other digits only at times.
    clocks = texts.str.replace(ZONED, r"\1", regex=True)
    zones = texts[clocks != texts].str.replace(f"(?s)^.*{ZONED}", r"\2", regex=True)
    known = {zone: pd.Timestamp(f"2000-01-01 00:00 {zone}").utcoffset() for zone in zones.unique()}
    return clocks, zones.map(known).astype("timedelta64[us]")


def as_days(clocks: Any, offsets: Any, zone: str | None) -> Array:
    """Days since 1970: in UTC if the column has a zone, or else as the clock shows them."""
    clocks = clocks.dt.as_unit("us")
    if zone is not None:
        bare = clocks.drop(offsets.index).dropna()
        if zone == SEVERAL and len(bare):
            raise CellError(
                bare.index[0],
                f"the time {bare.iloc[0]} is ambiguous: it has no zone, and the training data has "
                "several. Write its offset, such as +01:00; or train with the column's `zone` in "
                "contract.yaml, such as Europe/Berlin.",
            )
        clocks[offsets.index] -= offsets
        if len(bare):
            summer = np.ones(len(bare), bool)  # For the hour that a change of clocks repeats.
            near = bare.clip(*ZONED_YEARS)
            local = near.dt.tz_localize(zone, ambiguous=summer, nonexistent="shift_forward")
            clocks[bare.index] = local.dt.tz_convert(None) + (bare - near)
    return np.asarray((clocks.to_numpy() - np.datetime64(0, "us")) / np.timedelta64(1, "D"))


def in_format(clocks: Any, form: str, first_year: int | None = 1969) -> Any:
    """The dates of the texts that fit this format, and NaT for the others."""
    import pandas as pd

    form = re.sub(" ?%[zZ]$", "", form)
    # Digits beyond the microsecond would make pandas refuse the whole batch's far dates.
    clocks = clocks.str.replace("([.][0-9]{6})[0-9]+$", r"\1", regex=True)
    dates = pd.to_datetime(clocks, format=form, errors="coerce", utc=True)
    dates = dates.dt.tz_localize(None).dt.as_unit("us")
    if "%y" not in form or (years := dates.dropna().dt.year).empty:
        return dates
    if first_year is None:
        raise CellError(
            years.index[0],
            f"the date {clocks[years.index[0]]!r} is ambiguous: which century? Write four digits.",
        )
    moves = (years - first_year) % 100 + first_year - years
    for move, cells in moves.groupby(moves).groups.items():
        dates[cells] += pd.DateOffset(years=move)
    return dates


def formats_of(clock: str) -> list[str]:
    """Those in which a text may be written: two, if the day and month could change places."""
    from pandas.tseries.api import guess_datetime_format

    if not (parts := _PARTS.fullmatch(clock)):
        return []
    # pandas guesses no year of two digits, no AM or PM, and no month in capitals.
    day, separator, seconds, fraction, half = parts.groups("")
    whole_year = day if re.search(r"\d{4}", day) else re.sub(r"(?<=\D)(\d\d)$", r"20\1", day)
    with warnings.catch_warnings(action="ignore"):
        try:
            form = guess_datetime_format(whole_year.title())
        except ValueError, ArithmeticError:
            return []
    if not form or sorted(re.findall("%([^aA])", re.sub("%[bB]", "%m", form))) != [*"Ydm"]:
        return []
    form = form.replace("%Y", "%y") if whole_year != day else form
    if separator:
        form += separator + ("%I:%M" if half else "%H:%M") + ":%S" * bool(seconds)
        form += ".%f" * bool(fraction) + (half and f"{half[:-2]}%p")
    if not _ORDER.match(form):
        return [form]
    swapped = re.sub("%[dm]", lambda found: {"%d": "%m", "%m": "%d"}[found[0]], form)
    return sorted([form, swapped])


def _like_the_first(clocks: Any, spelling: Spelling) -> Any:
    """The dates that are written as the first text is. Each must be clear by itself."""
    forms = formats_of(clocks.iloc[0]) or [ISO]
    if order := _ORDER.match(spelling.format or ""):
        forms = [form for form in forms if form.startswith(order[0])] or forms
    one, *others = (in_format(clocks, form, spelling.first_year) for form in forms)
    for other in others:
        refuse_either_order(clocks, one, other, forms)
        one = one.fillna(other)
    if not order:
        other = year_first(clocks, forms[0], spelling.first_year)
        for cell in clocks.index[other.notna() & (other != one)][:1]:
            raise year_in_doubt(clocks, cell, forms[0])
    return one.where(one.dt.year >= 1000)  # Alone, such a slip would have no format.


def refuse_either_order(clocks: Any, one: Any, other: Any, forms: list[str]) -> None:
    for cell in clocks.index[(one != other) & one.notna() & other.notna()][:1]:
        raise CellError(
            cell,
            f"the date {clocks[cell]!r} is ambiguous: day first or month first? Write dates as "
            "YYYY-MM-DD; or, for training, give the column's format in contract.yaml: "
            f'{{type: date, format: "{forms[0]}"}} or "{forms[1]}".',
        )


def year_first(clocks: Any, form: str, first_year: int | None = 1969) -> Any:
    """The dates of texts such as 24-09-05, were their year first and not last; else NaT."""
    other = _YEAR_LAST.sub(r"%y\1%m\1%d", form)
    alike = clocks.str.match("([0-9]{2}[-/]){2}") & (other != form)
    return in_format(clocks.where(alike, "-"), other, first_year)


def year_in_doubt(clocks: Any, cell: int, form: str) -> CellError:
    other = _YEAR_LAST.sub(r"%y\1%m\1%d", form)
    return CellError(
        cell,
        f"the date {clocks[cell]!r} is ambiguous: year first or last? Write years with four "
        "digits; or, for training, give the column's format in contract.yaml: "
        f'{{type: date, format: "{form}"}} or "{other}".',
    )
