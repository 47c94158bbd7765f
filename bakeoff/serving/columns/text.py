"""Columns of free text, which models read as TF-IDF of word and character n-grams."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, Self

import numpy as np

from ..cells import Array, Locate
from ..ngrams import (
    BITS,
    KINDS,
    TEXTS_A_BATCH,
    Sparse,
    count_ngrams,
    count_words,
    row_of_each,
    side_by_side,
)
from ..spelling import PLAIN, Spelling
from .category import Category
from .column_type import Block, ColumnType, Features, Parsed

LARGEST_VOCABULARY = 60_000  # Of each kind, in each column.
MOST_WEIGHTS = 4_000_000  # A vocabulary times the classes.
DENSE_NGRAMS = 128  # Word n-grams for the models that take no sparse input.


@dataclass(frozen=True)
class Text(ColumnType):
    CODED = True

    # By column and kind: the hashes of the commonest n-grams, and how many training rows had each.
    hashes: list[list[list[int]]]
    frequencies: list[list[list[int]]]
    telling: list[list[int]]  # By column: the places of the most discriminative word n-grams.
    rows: int

    @staticmethod
    def parse(column: Any, spelling: Spelling, locate: Locate) -> Parsed:
        return Category.parse(column, PLAIN, locate)

    exact = staticmethod(Category.exact)
    show = staticmethod(Category.show)

    @classmethod
    def fit(cls, block: Block, rows: Array, labels: Array) -> Self:
        fitted, classes = cls([], [], [], len(rows)), int(labels.max()) + 1
        for texts in block.cells(rows):
            counts = np.zeros((len(KINDS), 1 << BITS), np.int32)
            for batch in count_ngrams(texts):
                for total, own in zip(counts, batch, strict=True):
                    np.add.at(total, own.places, np.int32(1))
            most = min(LARGEST_VOCABULARY, MOST_WEIGHTS // classes)
            kept = [_commonest(total, most) for total in counts]
            fitted.hashes.append([own.tolist() for own in kept])
            fitted.frequencies.append([counts[at, own].tolist() for at, own in enumerate(kept)])
            fitted.telling.append(_most_discriminative(texts, labels, kept[0]))
        return fitted

    def encode(self, block: Block, form: str) -> Features:
        dense = np.zeros((len(block.values), len(block.names), DENSE_NGRAMS), np.float32)
        for column, texts in enumerate(block.cells()):
            place = _lookup(np.array(self.telling[column], np.intp), len(self.hashes[column][0]))
            for batch, (counts,) in enumerate(count_ngrams(texts, KINDS[:1])):
                words = self._weighted(counts, column, 0)
                kept = place[words.places] >= 0
                rows = row_of_each(words)[kept] + batch * TEXTS_A_BATCH
                # Near 1, as the other inputs of a network are.
                dense[rows, column, place[words.places[kept]]] = 4 * words.values[kept]
        return Features(dense.reshape(len(dense), len(block.names) * DENSE_NGRAMS))

    @property
    def ngram_count(self) -> int:
        return sum(len(own) for column in self.hashes for own in column)

    def ngrams(self, block: Block) -> Iterator[Sparse]:
        """The TF-IDF of every column and kind, a batch of rows at a time."""
        for batch in zip(*map(count_ngrams, block.cells()), strict=True):
            parts = [
                self._weighted(counts, column, kind)
                for column, kinds in enumerate(batch)
                for kind, counts in enumerate(kinds)
            ]
            firsts = accumulate((len(own) for column in self.hashes for own in column), initial=0)
            yield side_by_side(
                [
                    part._replace(places=part.places + first)
                    for part, first in zip(parts, firsts, strict=False)
                ]
            )

    def _weighted(self, counts: Sparse, column: int, kind: int) -> Sparse:
        """Those in the vocabulary, by their places there. Each row has the length 1."""
        lookup, rarity = self._tables[column][kind]
        places = lookup[counts.places]
        kept = places >= 0
        rows, places = row_of_each(counts)[kept], places[kept]
        values = (1 + np.log(counts.values[kept])) * rarity[places]
        values /= np.sqrt(np.bincount(rows, values**2))[rows]
        starts = np.searchsorted(rows, np.arange(len(counts.starts)))
        return Sparse(starts, places, values.astype(np.float32))

    @cached_property
    def _tables(self) -> list[list[tuple[Array, Array]]]:
        return [
            [
                (
                    _lookup(np.array(hashes, np.intp), 1 << BITS),
                    1 + np.log((1 + self.rows) / (1 + np.array(frequencies, np.float64))),
                )
                for hashes, frequencies in zip(*column, strict=True)
            ]
            for column in zip(self.hashes, self.frequencies, strict=True)
        ]

    def drift_columns(self, block: Block) -> Block:
        lengths = [[len(text) or np.nan for text in texts] for texts in block.cells()]
        shares = self.unknown_shares(block)
        names = [*(f"length of {name}" for name in block.names), *shares]
        return Block(names, np.array([*lengths, *shares.values()]).T, [])

    def unknown_shares(self, block: Block, units: Array | None = None) -> dict[str, Array]:
        """By drift column: the share of each text's words that training saw rarely or never.

        For training rows, give their `units`, whole and numbered from 0. A word then counts as
        known only through other units, as it would for a fresh row.
        """
        shares = {}
        for column, texts in enumerate(block.cells()):
            rows, words = [np.empty(0, int)], [np.empty(0, int)]
            for batch, counts in enumerate(count_words(texts)):
                rows.append(row_of_each(counts) + batch * TEXTS_A_BATCH)
                words.append(counts.places)
            row, word = np.concatenate(rows), np.concatenate(words)
            frequencies = self.frequencies[column][0]
            seen = np.array([*frequencies, 0])[self._tables[column][0][0][word]]
            if units is not None:
                _, at, own = np.unique(units[row] << BITS | word, False, True, True)
                seen -= own[at]
            # A full vocabulary holds only some of the words that are as rare as its rarest.
            unknown = np.bincount(row, seen <= min(frequencies, default=0), len(texts))
            sizes = np.bincount(row, minlength=len(texts))
            name = f"share of unknown words in {block.names[column]}"
            shares[name] = (unknown / np.where(sizes, sizes, np.nan)).round(3)
        return shares


def _commonest(counts: Array, most: int) -> Array:
    """An n-gram of one row alone could only memorise that row."""
    repeated = np.flatnonzero(counts >= 2)
    return np.sort(repeated[np.argsort(-counts[repeated], kind="stable")[:most]])


def _lookup(kept: Array, size: int) -> Array:
    """For each number below `size`, its place among `kept`, or -1."""
    places = np.full(size, -1, np.int32)
    places[kept] = np.arange(len(kept))
    return places


def _most_discriminative(texts: list[str], labels: Array, hashes: Array) -> list[int]:
    """By the G statistic of the classes of the rows that have each word n-gram."""
    lookup, shares = _lookup(hashes, 1 << BITS), np.bincount(labels) / len(labels)
    found = np.zeros((len(hashes), len(shares)), np.float32)
    for batch, (words,) in enumerate(count_ngrams(texts, KINDS[:1])):
        places, own = lookup[words.places], labels[row_of_each(words) + batch * TEXTS_A_BATCH]
        np.add.at(found, (places[places >= 0], own[places >= 0]), np.float32(1))
    expected = found.sum(axis=1, keepdims=True) * shares
    gains = (found * np.log(np.maximum(found, 1) / np.maximum(expected, 1e-9))).sum(axis=1)
    return list(np.argsort(-gains.round(6), kind="stable")[:DENSE_NGRAMS].tolist())
