"""Numbers as people write them: decimal commas, grouped thousands, currency, per cent, durations.

The patterns mean the same to Python and to Arrow, either of which pandas may use.
"""

import re
from typing import Any

import numpy as np

from .cells import Array, CellError
from .spelling import IN_DOUBT, Spelling

SPACE = "[ '\u2019\u00a0\u202f]"
CURRENCY = "[$€£¥₹]"
RESPELLINGS = [
    (f"^{CURRENCY}{SPACE}*-$", "0"),
    (f"^{CURRENCY}{SPACE}*\\(", "("),
    ("^\\((.+)\\)$|^(.+)-$|^[\u2212\u2013](.+)$", r"-\1\2\3"),  # Negatives, as in accounts.
    (f"^(-?){CURRENCY}{SPACE}*", r"\1"),
    (f"{SPACE}?({CURRENCY}|%)$", ""),
]
EXPONENT = "([eE][-+]?[0-9]+)?"
BARE = f"[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+){EXPONENT}"
EITHER = "[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"
WRITTEN_WITH = {
    mark: f"[-+]?(([0-9]+|[1-9][0-9]{{0,2}}(([{other}][0-9]{{3}})+|({SPACE}[0-9]{{3}})+){lakhs})"
    f"([{mark}][0-9]*)?|[{mark}][0-9]+){EXPONENT}"
    for mark, other, lakhs in ((".", ",", "|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}"), (",", ".", ""))
}
DURATION = "-?([0-9]{1,4} days?,? [+]?)?[0-9]{1,5}:[0-5][0-9](:[0-5][0-9]([.][0-9]{1,9})?)?"
WORDS = {"true": 1.0, "false": 0.0}
WORDS |= {
    word: float(word) for sign in ("", "+", "-") for word in (f"{sign}inf", f"{sign}infinity")
}
_NUMERAL = re.compile("|".join(WRITTEN_WITH.values()))


def is_numeral(text: str) -> bool:
    return bool(_NUMERAL.fullmatch(text))


def read_numbers(texts: Any, spelling: Spelling) -> Array:
    """A Series of trimmed texts as floats, with NaN for those that are no numbers."""
    if spelling.decimal in (None, ".") and texts.str.fullmatch(BARE).all():
        return np.asarray(texts.astype(np.float64))
    bare = _without_signs(texts)
    point, comma = _fitting(bare)
    either = bare.str.fullmatch(EITHER).to_numpy()
    if either.any():
        other = point & ~comma if spelling.decimal == "," else comma & ~point
        comma[either] = _by_comma(texts[either], bare[either], spelling, bool(other.any()))
    comma &= either | ~point
    digits = bare.str.replace(f",|{SPACE}", "", regex=True)
    if comma.any():
        digits[comma] = (
            bare[comma].str.replace(f"[.]|{SPACE}", "", regex=True).str.replace(",", ".")
        )
    numeral = point | comma
    shares = texts.str.endswith(("%", "%)", "%-")).to_numpy() & numeral
    if spelling.percent == IN_DOUBT and shares.any():
        raise CellError(
            texts.index[shares][0],
            f"{texts[shares].iloc[0]!r} is ambiguous: training had no per cent signs, and its "
            "numbers may be points or fractions. Write it as they were, or train with the "
            "column's `percent` in contract.yaml.",
        )
    if spelling.percent == "fraction":  # Dividing by 100 would miss the nearest float.
        numeral &= ~(shares & digits.str.contains("[eE]").to_numpy())
        digits[shares] += "e-2"
    values = np.full(len(texts), np.nan)
    values[numeral] = digits[numeral].astype(np.float64)
    if not numeral.all():
        values[~numeral] = _seconds(texts[~numeral]).fillna(texts[~numeral].str.lower().map(WORDS))
    return values


def _by_comma(texts: Any, bare: Any, spelling: Spelling, contradicted: bool) -> Array:
    """For cells such as 1,234 and 1.234: whether the decimal mark is the comma.

    `contradicted` is whether other cells are plainly not in the learned spelling.
    """
    has_point = bare.str.contains(".", regex=False).to_numpy()
    marks = np.where(has_point, ".", ",")
    is_decimal, groups = marks == (spelling.decimal or "."), marks == spelling.thousands
    if spelling.decimal != ",":
        groups |= ~has_point & texts.str.contains(f"{CURRENCY}[0-9]").to_numpy()
    if spelling.decimal is None:  # Most who write euros group their thousands with a point.
        is_decimal &= ~texts.str.contains("€", regex=False).to_numpy()
    if (doubtful := ~(is_decimal | groups) | contradicted).any():
        raise _ambiguity(bare[doubtful])
    return np.asarray(has_point == groups)


def marks_shown(texts: Any) -> set[str]:
    """The decimal marks of those texts that can be read in only one way."""
    point, comma = _fitting(_without_signs(texts))
    return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}


def are_numbers(texts: Any) -> Array:
    """Whether each can be read as a number, with one mark or the other."""
    point, comma = _fitting(_without_signs(texts))
    return np.asarray(
        point | comma | texts.str.fullmatch(f"{DURATION}|[-+]?[iI]nf(inity)?").to_numpy()
    )


def _without_signs(texts: Any) -> Any:
    if texts.str.contains(f"{CURRENCY}|[%(\u2212\u2013]|-$").any():
        for pattern, plain in RESPELLINGS:
            texts = texts.str.replace(pattern, plain, regex=True)
    return texts


def _fitting(bare: Any) -> list[Array]:
    return [bare.str.fullmatch(form).to_numpy(bool, copy=True) for form in WRITTEN_WITH.values()]


def _seconds(texts: Any) -> Any:
    """Of a duration, or of a time of day since midnight. 1:30 is an hour and a half."""
    import pandas as pd

    clocks = texts.where(texts.str.fullmatch(DURATION))
    short = clocks.str.count(":") == 1
    for cell in clocks.index[short & (clocks.count() > short.sum())][:1]:
        raise CellError(
            cell,
            f"{clocks[cell]!r} is ambiguous beside times with seconds: hours and minutes, or "
            "minutes and seconds? Write all as h:mm:ss.",
        )
    clocks = clocks.mask(short, clocks + ":00")
    return pd.to_timedelta(clocks, errors="coerce").dt.total_seconds()


def _ambiguity(cells: Any) -> CellError:
    text = cells.iloc[0]
    small, large = text.replace(",", "."), re.sub("[.,]", "", text)
    return CellError(
        cells.index[0],
        f"{text!r} is ambiguous: it may be {small} or {large}. Write all numbers in one way; or, "
        'for a file, set `data.decimal` in params.yaml to "." or ",", the decimal mark.',
    )
