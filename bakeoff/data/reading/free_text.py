"""Whether a column holds free text, rather than categories, names, ids or addresses."""

import re
from typing import Any

import numpy as np

from bakeoff.serving.cells import distinct_texts
from bakeoff.serving.columns.category import LARGEST_VOCABULARY
from bakeoff.serving.ngrams import UNSPACED
from bakeoff.serving.shingles import WORD, weight_of

SAMPLE_SIZE = 1_000
FIRST_CHARACTERS = 400
TEXT_HEADER = re.compile(
    "text|message|comment|review|descr|title|headline|subject|body|note|summary|question|query|"
    "sentence|tweet|feedback|product|item",
    re.IGNORECASE,
)
NAME_HEADER = re.compile(
    "name|nom|author|customer|person|contact|owner|姓名|氏名|名前|ชื่อ", re.IGNORECASE
)
HONORIFIC = re.compile(r"\b(Mr|Mrs|Ms|Miss|Master|Dr|Prof)\b")
# URLs, paths, files' names and e-mail addresses, also those with spaces in them.
ADDRESS = re.compile(
    r"\w+://\S+|([A-Za-z]:|~|\.{0,2})[/\\].*[/\\].*|\S+( \S+){0,3}\.[a-z][a-z0-9]{1,3}"
    r"|.{0,60}<\S+@\S+>|\S+@\S+"
)
_UNSPACED = re.compile(f"[{UNSPACED}]")
_LETTER = re.compile(r"[^\W\d_]")


def is_free_text(column: Any) -> bool:
    """Of a pandas column. Its name settles close cases."""
    codes, texts = distinct_texts(column)
    if len(texts) < 10:
        return False
    counts = np.bincount(codes[codes >= 0])[texts.index]
    some = sorted(texts.str.slice(0, FIRST_CHARACTERS))[:: 1 + len(texts) // SAMPLE_SIZE]
    words = float(np.mean([_count_words(text) for text in some]))
    if words < 1.75 or _mostly(ADDRESS.fullmatch(text) for text in some):
        return False
    is_named = bool(TEXT_HEADER.search(header := str(column.name)))
    if words < 4 and _are_numbered(some):
        return False
    if not is_named and _are_names(some, words, header):
        return False
    # Categories are a closed list, whose values recur. New texts keep coming.
    distinct, rows, single = len(counts), int(counts.sum()), int(np.sum(counts == 1))
    if distinct >= rows / 3 and (words >= 6 or single >= max(10, distinct / 2)):
        return True
    is_open = single >= max(distinct / 3, rows / 50)
    return distinct > LARGEST_VOCABULARY or (
        distinct >= 100 and (is_open or is_named or words >= 7)
    )


def _mostly(findings: Any) -> bool:
    return bool(np.mean([bool(each) for each in findings]) >= 0.8)


def _count_words(text: str) -> float:
    """What has a digit in it is no word."""
    unspaced = sum(map(weight_of, _UNSPACED.findall(text))) / WORD
    parts = _UNSPACED.sub(" ", text).split()
    return unspaced + sum(bool(_LETTER.search(p)) and not re.search(r"\d", p) for p in parts)


def _are_numbered(texts: list[str]) -> bool:
    """As "Purchase Order 1042" and "GB 29 NWBK 6016" are: few words, or short ones in capitals."""
    if not _mostly(re.search(r"\d", text) for text in texts):
        return False
    forms = {re.sub(r"[A-Za-z_-]*\d[A-Za-z0-9_-]*", "", text) for text in texts}
    return len(forms) <= len(texts) / 10 or _mostly(
        text.isupper() and not re.search("[A-Z]{5}", text) for text in texts
    )


def _are_names(texts: list[str], words: float, header: str) -> bool:
    if words > 5.5 or not _mostly(
        not re.search(r"[\d?!\uff1f\uff01\u3002]", text) for text in texts
    ):
        return False
    if NAME_HEADER.search(header):
        return True
    parts = [text.split() for text in texts]
    if _mostly(text.lower() == text.upper() for text in texts):  # A script with no capitals.
        return words <= 4 and _mostly(len(own) == 2 for own in parts)
    in_capitals = _mostly(
        len(own) > 1 and own[0][0].isupper() and not own[-1].islower() for own in parts
    )
    return in_capitals and (words <= 3.2 or _mostly(map(HONORIFIC.search, texts)))
