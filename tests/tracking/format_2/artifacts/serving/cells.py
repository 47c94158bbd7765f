"""Single cells: their spelling, whether they are missing, and their hashes."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

SHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!"}
MISSING = frozenset(
    {"", "na", "n/a", "<na>", "nan", "-nan", "nat", "null", "none", "?", *SHEET_ERRORS}
)

Array = NDArray[Any]
Locate = Callable[[int], str]  # Says where a row came from.
Warn = Callable[[str], None]


class InputError(ValueError):
    """Rows that the model cannot take."""

    is_user_mistake = True


class CellError(ValueError):
    """A cell that a converter refuses, by its label in the Series that was given."""

    def __init__(self, cell: int, problem: str) -> None:
        super().__init__(problem)
        self.cell = cell


def row_number(row: int) -> str:
    return f"row {row + 1}"


def tidy(value: object) -> str:
    """A cell as written, but for what cannot be seen: spacing, and how accents are composed."""
    return unicodedata.normalize("NFC", " ".join(str(value).split()))


def as_text(value: object) -> str:
    """One spelling for a cell, whether it came as text, an integer or a float."""
    text = tidy(value)
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text) if ".0" in text else text


@lru_cache(1 << 17)  # Each batch asks again for every column's name.
def loose(text: str) -> str:
    """A key that ignores letter case, spacing and leading zeros."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return (text.lstrip("0") or "0") if text.isdecimal() else text


def distinct_texts(column: Any) -> tuple[Array, Any]:
    """Each cell's code, and the trimmed text of each code that is not missing."""
    codes, values = column.astype("str").factorize()
    texts = values.to_series(index=range(len(values))).str.strip()
    return codes, texts[~texts.str.lower().isin(MISSING)]


def parse_texts(column: Any, expected: str, locate: Locate, convert: Callable[[Any], Any]) -> Array:
    """A pandas column as floats. `convert` takes `distinct_texts`; NaN is a text it cannot read."""
    codes, texts = distinct_texts(column)
    values = np.full(codes.max(initial=0) + 2, np.nan)  # The last is for the code -1.
    try:
        values[texts.index] = converted = np.asarray(convert(texts), np.float64)
        for cell in texts.index[np.isnan(converted)][:1]:
            found = f"expected {expected}, found {texts[cell][:80]!r}"
            raise CellError(cell, f"{found}. Correct the cell, or leave it empty.")
    except CellError as error:
        row = int(np.argmax(codes == error.cell))
        raise InputError(f"{locate(row)}, column {column.name!r}: {error}") from None
    return np.asarray(values[codes])


def hash_texts(texts: Sequence[str]) -> Array:
    return hash_each([text.encode() for text in texts])


def hash_each(items: Any) -> Array:
    digests = b"".join([hashlib.blake2b(item, digest_size=8).digest() for item in items])
    return np.frombuffer(digests, "<u8")


def mix(values: Array, salt: str) -> Array:
    """Scramble uint64 values one to one (SplitMix64's finaliser), differently for each salt."""
    mixed = values ^ hash_texts([salt])[0]
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB
    return np.asarray(mixed ^ (mixed >> 31))
