"""Numbers as people write them: decimal commas, grouped thousands, currency signs."""

import re
from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bakeoff.config.errors import UserError
from bakeoff.inference.runtime import GAPS, Locate

SPACE = "[ '\u2019\u00a0\u202f]"
RESPELLINGS = [
    (r"^\((.+)\)$|^(.+)-$|^[\x{2212}\x{2013}](.+)$", r"-\1\2\3"),  # Negatives, as in accounts.
    (f"^(-?)[$€£¥]{SPACE}?|{SPACE}?[$€£¥%]$", r"\1"),
]
EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
WRITTEN_WITH = {
    mark: rf"^[-+]?((\d+|[1-9]\d{{0,2}}(([{other}]|{SPACE})\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
    r"([eE][-+]?\d+)?$"
    for mark, other in (".,", ",.")
}
_WITH_POINT, _WITH_COMMA = (re.compile(pattern).match for pattern in WRITTEN_WITH.values())


def is_numeral(text: str) -> bool:
    return bool(_WITH_POINT(text) or _WITH_COMMA(text))


def marks_shown(cells: Iterable[str]) -> set[str]:
    """The decimal marks of those cells that can be read in only one way."""
    readings = {(bool(_WITH_POINT(cell)), bool(_WITH_COMMA(cell))) for cell in set(cells)}
    return {"." if point else "," for point, comma in readings if point != comma}


def as_numbers(texts: Any, name: str, mark: str | None, locate: Locate) -> Any:
    """An Arrow text column as floats, if it holds only numbers and gaps.

    Among a few other cells, numbers are only respelled, so that the runtime can name the others.
    `mark` is the file's decimal mark, which counts where the column shows none of its own.
    """
    bare = pc.utf8_trim_whitespace(texts)
    gaps = pc.is_in(pc.utf8_lower(bare), pa.array(sorted(GAPS)))
    bare = pc.if_else(gaps, None, bare)
    first = pc.drop_null(bare)[:200].to_pylist()
    if first and not any(re.match(r"\W{0,3}\d[\d\W]*([eE].*)?$", cell) for cell in first):
        return texts
    points_are_decimal = mark == "." or not pc.any(pc.match_substring(bare, ".")).as_py()
    if points_are_decimal and (numbers := _cast(bare)) is not None:
        return numbers
    for pattern, plain in RESPELLINGS:
        bare = pc.replace_substring_regex(bare, pattern, plain)
    point, comma = (pc.match_substring_regex(bare, form) for form in WRITTEN_WITH.values())
    if 2 * (pc.sum(pc.or_(point, comma)).as_py() or 0) < len(bare) - bare.null_count:
        return texts
    only = {".": pc.and_not(point, comma), ",": pc.and_not(comma, point)}
    if shown := [its for its, cells in only.items() if pc.any(cells).as_py()]:
        mark = shown[0] if len(shown) == 1 else None
    row = pc.index(pc.match_substring_regex(bare, EITHER), True).as_py()
    if mark is None and row >= 0:
        raise _ambiguity(f"{locate(row)}, column {name!r}", bare[row].as_py(), len(shown) > 1)
    with_comma = comma if mark == "," else only[","]
    respelled = pc.if_else(
        with_comma,
        pc.replace_substring(pc.replace_substring_regex(bare, f"[.]|{SPACE}", ""), ",", "."),
        pc.if_else(point, pc.replace_substring_regex(bare, f",|{SPACE}", ""), texts),
    )
    numbers = _cast(respelled)
    return pc.coalesce(respelled, texts) if numbers is None else numbers


def _cast(texts: Any) -> Any:
    try:
        return texts.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _ambiguity(place: str, cell: str, mixed: bool) -> UserError:
    way_out = (
        "The column uses both decimal marks: write all its numbers in one way."
        if mixed
        else 'Set `data.decimal` in params.yaml to "." or ",", the mark before the decimals.'
    )
    small, large = cell.replace(",", "."), re.sub("[.,]", "", cell)
    return UserError(f"{place}: {cell!r} is ambiguous: it may be {small} or {large}. {way_out}")
