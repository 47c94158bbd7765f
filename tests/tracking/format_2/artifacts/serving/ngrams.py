"""The word and character n-grams of texts in any script, as hashes: a model keeps no words."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from .cells import Array, hash_texts, mix

KINDS = ("words", "characters")
BITS = 20  # Of a hash.
MOST_WORDS = 1_000  # Of a text.
MOST_CHARACTERS = 300  # A longer text has words enough to go by.
SIZES = range(3, 6)  # Of character n-grams.
TEXTS_A_BATCH = 1_000
NGRAM_INPUTS = ("ngram_places", "ngram_values")  # Of a graph.
# Han, kana, Thai, Lao, Myanmar and Khmer put no space between words, so each letter counts as one.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# What word processors and phones put in place of the quotes and dashes that were typed.
AS_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


class Sparse(NamedTuple):
    """Compressed rows: row i has `places` and `values` from `starts[i]` to `starts[i + 1]`."""

    starts: Array
    places: Array
    values: Array


@cache
def word_pattern() -> re.Pattern[str]:
    """A word, or one other sign. `\\w` alone would cut Indic words at their vowel marks."""
    marks = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c)[0] == "M")
    return re.compile(rf"[{UNSPACED}]|(?:[^\W{UNSPACED}]|[{marks}])+|\S")


def words_of(text: str) -> list[str]:
    folded = unicodedata.normalize("NFKC", text[: 20 * MOST_WORDS].translate(AS_TYPED)).casefold()
    return word_pattern().findall(folded)[:MOST_WORDS]


def count_ngrams(texts: Sequence[str], kinds: Sequence[str] = KINDS) -> Iterator[list[Sparse]]:
    """For each batch of texts and each kind, how often each text has each hash."""
    for start in range(0, len(texts), TEXTS_A_BATCH):
        words = [words_of(text) for text in texts[start : start + TEXTS_A_BATCH]]
        yield [(_word_ngrams if kind == "words" else _character_ngrams)(words) for kind in kinds]


def count_words(texts: Sequence[str]) -> Iterator[Sparse]:
    """As `count_ngrams`, of single words."""
    for start in range(0, len(texts), TEXTS_A_BATCH):
        yield _word_ngrams(list(map(words_of, texts[start : start + TEXTS_A_BATCH])), range(1, 2))


def _word_ngrams(texts: list[list[str]], sizes: range = range(1, 3)) -> Sparse:
    known: dict[str, int] = {}
    codes = [known.setdefault(word, len(known)) for words in texts for word in words]
    return _counted(hash_texts(list(known))[codes], list(map(len, texts)), sizes)


def _character_ngrams(texts: list[list[str]]) -> Sparse:
    spaced = [f" {' '.join(words)[:MOST_CHARACTERS]} " * bool(words) for words in texts]
    letters = np.frombuffer("".join(spaced).encode("utf-32-le"), "<u4")
    return _counted(letters.astype(np.uint64), list(map(len, spaced)), SIZES)


def _counted(tokens: Array, lengths: list[int], sizes: range) -> Sparse:
    row = np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)
    hashes, keys = mix(tokens, "token"), []
    for size in range(1, sizes.stop):
        if size > 1:
            hashes = mix(hashes[:-1] + tokens[size - 1 :], "n-gram")
        if size in sizes:
            rows = row[: len(hashes)]
            own = rows << BITS | (hashes >> 64 - BITS).astype(np.uint32)
            keys.append(own[rows == row[size - 1 :]])
    ordered = np.sort(np.concatenate(keys))
    firsts = np.flatnonzero(np.diff(ordered, prepend=~ordered[:1]))
    distinct = ordered[firsts]
    starts = np.searchsorted(distinct >> BITS, np.arange(len(lengths) + 1))
    return Sparse(starts, distinct & (1 << BITS) - 1, np.diff(firsts, append=len(ordered)))


def row_of_each(sparse: Sparse) -> Array:
    return np.repeat(np.arange(len(sparse.starts) - 1), np.diff(sparse.starts))


def side_by_side(parts: Sequence[Sparse]) -> Sparse:
    """Of equally many rows, whose places differ already."""
    order = np.argsort(np.concatenate(list(map(row_of_each, parts))), kind="stable")
    starts, places, values = zip(*parts, strict=True)
    return Sparse(
        np.sum(starts, axis=0), np.concatenate(places)[order], np.concatenate(values)[order]
    )
