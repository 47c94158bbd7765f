"""Columns of categories."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ..cells import MISSING, Array, InputError, Locate, Warn, loose, tidy
from ..spelling import Spelling
from .column_type import Block, ColumnType, Features, Parsed, factorize, hash_levels

LARGEST_VOCABULARY = 1000
MISSING_LEVELS = MISSING - {"none"}  # Among categories, "none" is a value.
TRUTHS = {"true": "1", "false": "0"}
_NUMERAL = re.compile(r"(-?)0*([0-9]+)(?:(\.[0-9]*[1-9])0*|\.0*)?").fullmatch


@dataclass(frozen=True)
class Category(ColumnType):
    CODED = True
    SHAPE = ("sizes",)

    vocabularies: list[list[str]]
    sizes: list[int]  # Of each vocabulary, with the slot for all other levels.
    rare: list[list[str]] = field(default_factory=list)  # Rare levels that resemble a common one.

    @staticmethod
    def parse(column: Any, spelling: Spelling, locate: Locate) -> Parsed:
        try:
            codes, values = column.array.factorize()  # A Series would build an index too.
        except TypeError:
            raise InputError(f"Column {column.name!r} has a list or record in a cell.") from None
        is_numeric = values.dtype.kind in "iuf"
        texts = [tidy(value) for value in (values.astype(str) if is_numeric else values).tolist()]
        if is_numeric or column.dtype in (object, "category"):
            for code, value in enumerate(values.tolist()):
                if isinstance(value, int | float) and not isinstance(value, bool):
                    if doubt := _doubt(value, texts[code], spelling.levels):
                        place = f"{locate(int(np.argmax(codes == code)))}, column {column.name!r}"
                        raise InputError(f"{place}: {doubt}. Send it as text, in JSON a string.")
                    texts[code] = texts[code].removesuffix(".0")
        stated = set(spelling.levels)
        texts = ["" if t.casefold() in MISSING_LEVELS and t not in stated else t for t in texts]
        positions, levels = factorize([*texts, ""])  # The last is for pandas's code -1.
        return Parsed(positions[codes], levels)

    @staticmethod
    def exact(block: Block) -> Array:
        return hash_levels(block, level_key)

    @staticmethod
    def show(value: Any, levels: list[str]) -> str:
        return levels[int(value)]

    @classmethod
    def fit(cls, block: Block, rows: Array, labels: Array) -> Self:
        vocabularies, rare = [], []
        for levels, column in zip(block.levels, block.values.T, strict=True):
            kept = _vocabulary(codes := column[rows], labels)
            vocabularies.append([levels[code] for code in kept])
            keys = {resemblance(level) for level in vocabularies[-1]}
            others = np.setdiff1d(np.flatnonzero(np.bincount(codes)), kept)
            rare.append([levels[code] for code in others if resemblance(levels[code]) in keys])
        return cls(vocabularies, [len(vocabulary) + 1 for vocabulary in vocabularies], rare)

    def encode(self, block: Block, form: str) -> Features:
        return Features(slots=self.slots(block))

    def slots(self, block: Block) -> Array:
        """Each value's place in its vocabulary, counted from 1; 0 if it is not there."""
        placed = np.empty(block.values.shape, np.int32)
        for index, vocabulary in enumerate(self.vocabularies):
            levels, codes = block.levels[index], block.values[:, index]
            exact = {level: slot for slot, level in enumerate(vocabulary, 1)}
            table = np.array([exact.get(level, 0) for level in levels], np.int32)
            placed[:, index] = table[codes]
            if len(unknown := np.unique(codes[placed[:, index] == 0])):
                rare = dict.fromkeys(self.rare[index] if self.rare else (), 0)
                table[unknown] = _similar(exact | rare, [levels[code] for code in unknown])
                placed[:, index] = table[codes]
        return placed

    def check(self, block: Block, locate: Locate, warn: Warn) -> list[str]:
        for index in np.flatnonzero(((self.slots(block) == 0) & (block.values != 0)).any(axis=0)):
            warn(f"Column {block.names[index]!r} has categories that training saw rarely or never.")
        return []

    def drift_columns(self, block: Block) -> Block:
        return replace(block, values=self.slots(block))

    def vocabulary_sizes(self) -> list[int]:
        return self.sizes


def caseless(level: str) -> str:
    return unicodedata.normalize("NFKC", level).casefold()


def level_key(level: str) -> str:
    """Equal for one level in another letter case, as a float, or as a bit for true or false."""
    key = caseless(level)
    return TRUTHS.get(key) or (key[:-2] if key.endswith(".0") and _NUMERAL(key) else key)


def is_decimal(level: str) -> bool:
    return level.lstrip("-").replace(".", "", 1).isdecimal()


def resemblance(level: str) -> str:
    """Also equal for codes that become one number, as in a spreadsheet: 042 and 42.0."""
    key = loose(level_key(level))
    return "".join(numeral.groups("")) if (numeral := _NUMERAL(key)) else key


def _doubt(number: float, text: str, stated: list[str]) -> str | None:
    """Why a number cannot stand for a code, if it cannot."""
    if isinstance(number, float) and abs(number) >= 2**53:
        return f"the code {text} came as a float, which has lost its last digits"
    codes = [level for level in stated if resemblance(level) == resemblance(text)]
    if len(codes) > 1:
        return f"the number {text} is ambiguous: it may be the code {' or '.join(map(repr, codes))}"
    return None


def _similar(slots: dict[str, int], levels: list[str]) -> list[int]:
    """For each level, the slot of the only one that it could be; else 0."""
    found = {level: slots[level] for level in levels if level in slots}
    for key in (level_key, resemblance):
        counts = Counter(map(key, slots))
        only = {key(level): slot * (counts[key(level)] == 1) for level, slot in slots.items()}
        only.setdefault("", only.get("none") or only.get("na", 0))  # pandas reads these as missing.
        found = {level: only[key(level)] for level in levels if key(level) in only} | found
    return [found.get(level, 0) for level in levels]


def _vocabulary(codes: Array, labels: Array) -> Array:
    """The commonest levels, ordered by their mix of classes, so that trees need few splits."""
    counts = np.bincount(codes)
    kept = np.argsort(-counts, kind="stable")[:LARGEST_VOCABULARY]
    kept = kept[counts[kept] >= 2]  # Levels seen once share the slot of unseen ones, and train it.
    if len(kept) < 3:
        return kept
    classes = int(labels.max()) + 1
    position = np.full(len(counts), len(kept))
    position[kept] = np.arange(len(kept))
    cells = np.bincount(position[codes] * classes + labels, minlength=(len(kept) + 1) * classes)
    mix = cells.reshape(-1, classes)[:-1]
    usual = np.bincount(labels) / len(labels)
    deviations = (mix + 20 * usual) / (counts[kept, None] + 20) - usual  # Shrunk, for rare levels.
    axis = np.linalg.svd(deviations * np.sqrt(counts[kept, None]), full_matrices=False)[2][0]
    axis *= np.sign(axis[np.argmax(np.abs(axis).round(9))])
    return np.asarray(kept[np.argsort((deviations @ axis).round(9), kind="stable")])
