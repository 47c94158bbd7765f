"""Texts as MinHash signatures of their pairs of words, by which edited copies are found."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .cells import Array, hash_texts, mix
from .ngrams import UNSPACED, words_of

WORD = 12  # The weight of a word. A letter of a script with no spaces has a part of it.
SPAN = 18  # Of a shingle: two words, three Chinese characters or six Thai letters.
HASHES, BAND, WINDOW = 128, 3, 2
TEXTS_A_BATCH = 500
LONG = 7  # Shingles. Different people write a shorter text alike by chance.
_UNSPACED = re.compile(f"[{UNSPACED}]")
_VARYING = re.compile(r"https?://\S+|(?<!\S)@\w+|^(?:(?:rt|re|fwd?)\b:? *)+", re.IGNORECASE)


def weight_of(word: str) -> int:
    if not _UNSPACED.match(word):
        return WORD
    return WORD // 2 if word >= "\u3040" else WORD // 4


class Shingles(NamedTuple):
    """Those of a batch of texts, each text's once, in the order of the texts."""

    keys: Array  # For each text, a hash of its words in order; zero if it has none.
    texts: Array
    hashes: Array
    weights: Array


def shingles_of(texts: Sequence[str]) -> Iterator[Shingles]:
    """Whatever the letter case, punctuation, numbers, links and mentions."""
    for start in range(0, len(texts), TEXTS_A_BATCH):
        words = [_plain_words(text) for text in texts[start : start + TEXTS_A_BATCH]]
        known: dict[str, int] = {}
        codes = [known.setdefault(word, len(known)) for own in words for word in own]
        tokens, weights = (
            hash_texts(list(known))[codes],
            np.fromiter(map(weight_of, known), int)[codes],
        )
        text = np.repeat(np.arange(len(words), dtype=np.uint64), list(map(len, words)))
        # A shingle's hash is the sum of those of its neighbouring pairs.
        sums = np.cumulative_sum(
            mix(mix(tokens[:-1], "first") + tokens[1:], "pair"), include_initial=True
        )
        ends = weights.cumsum()
        lasts = np.searchsorted(ends, ends - weights + SPAN)
        firsts = np.flatnonzero(lasts < len(text))
        firsts = firsts[text[firsts] == text[lasts[firsts]]]
        pairs, at = np.unique(text[firsts] << 32 | (sums[lasts[firsts]] - sums[firsts]) >> 32, True)
        keys = hash_texts([" ".join(own) for own in words]) * np.array(list(map(bool, words)))
        yield Shingles(
            keys, (pairs >> 32).astype(int), pairs.astype(np.uint32), weights[firsts[at]]
        )


def _plain_words(text: str) -> list[str]:
    words = words_of(re.sub(r"\d+([.,:/-]\d+)*", "0", _VARYING.sub(" ", text)))
    return [word for word in words if word[0].isalnum() or _UNSPACED.match(word)]


@dataclass(frozen=True)
class Signatures:
    keys: Array  # As in `Shingles`.
    sizes: Array  # Each text's shingles, in words.
    minima: Array  # For each text and hash function, one byte of the least hash.

    @classmethod
    def of(cls, texts: Sequence[str], boilerplate: Array, alone: bool) -> Self:
        """Unless the text is `alone` in its row, a short one is a copy of no other."""
        keys, sizes = np.zeros(len(texts), np.uint64), np.zeros(len(texts), np.float32)
        minima = np.zeros((len(texts), HASHES), np.uint8)
        factors = mix(np.arange(HASHES, dtype=np.uint64), "minhash").astype(np.uint32) | 1
        for number, batch in enumerate(shingles_of(texts)):
            span = slice(number * TEXTS_A_BATCH, (number + 1) * TEXTS_A_BATCH)
            kept = ~np.isin(batch.hashes, boilerplate)
            text, hashes = batch.texts[kept], batch.hashes[kept]
            keys[span] = batch.keys
            sizes[span] = np.bincount(text, batch.weights[kept], len(batch.keys)) / WORD
            filled, starts = np.unique(text, return_index=True)
            least = np.array([np.minimum.reduceat(hashes * factor, starts) for factor in factors])
            minima[span][filled] = mix(least.T.astype(np.uint64), "byte").astype(np.uint8)
        return cls(keys * (alone | (sizes >= LONG)), sizes, minima)

    def take(self, texts: Array) -> "Signatures":
        return Signatures(self.keys[texts], self.sizes[texts], self.minima[texts])

    def pairs(self) -> Iterator[Array]:
        """Near-copies, as positions [2, n]: enough of them to join each set.

        Texts are sorted by each band of their signatures, and compared with the next few alone.
        """
        order = np.argsort(self.keys, kind="stable")
        pairs = np.stack([order[:-1], order[1:]])
        left, right = self.keys[pairs]
        yield pairs[:, (left == right) & (left != 0)]
        long = np.flatnonzero(self.sizes >= LONG)
        for start in range(0, HASHES - 8, 2):
            bands = np.ascontiguousarray(self.minima[long, start : start + 8]).view(">u8")[:, 0]
            order = np.argsort(bands, kind="stable")
            texts, bands = long[order], bands[order] >> 8 * (8 - BAND)
            for apart in range(1, WINDOW + 1):
                at = np.flatnonzero(bands[:-apart] == bands[apart:])
                pairs = np.stack([texts[at], texts[at + apart]])
                yield pairs[:, self._are_alike(*pairs)]

    def _are_alike(self, left: Array, right: Array) -> Array:
        """Whether they share much, or one holds nearly all of the other, as when forwarded."""
        jaccard = np.count_nonzero(self.minima[left] == self.minima[right], axis=1) / HASHES
        shared = jaccard / (1 + jaccard) * (self.sizes[left] + self.sizes[right])
        least = np.minimum(self.sizes[left], self.sizes[right])
        is_edited = (jaccard >= 0.4) & (shared >= 1.5 * LONG)
        return np.asarray(
            is_edited | ((jaccard >= 0.2) & (shared >= np.maximum(0.8 * least, LONG)))
        )
