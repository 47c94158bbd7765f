"""Rows whose texts are near-copies: templates, forwarded messages, retweets. See docs/text.md."""

from dataclasses import dataclass

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.data.links import NO_LINKS, components, equal_pairs
from bakeoff.serving.cells import Array, mix
from bakeoff.serving.memory import TextMemory, texts_of
from bakeoff.serving.shingles import TEXTS_A_BATCH, Signatures, shingles_of

SAMPLE_SIZE = 4_000
FEW = 20  # So many rows may share a text, whatever their labels.
ONE_LABEL = 0.7  # How far the rows of a template go from their class's share towards all.


@dataclass(frozen=True)
class Compared:
    boilerplate: Array
    signatures: Signatures
    sets: Array  # Equal for near-copies; zero for a row in a crowd.


def find_text_copies(dataset: Dataset) -> Array:
    """Pairs of positions, [2, n], that link each set of near-copies."""
    if not (names := dataset.schema.named("text")):
        return NO_LINKS
    rows = _distinct(dataset, np.arange(len(dataset.labels)))
    links = np.hstack([equal_pairs(_compare(dataset, name, rows).sets) for name in names])
    sets = components(links, len(rows))  # Several columns may chain what none does alone.
    return np.asarray(rows[links[:, ~_crowds(sets, dataset.labels[rows])[links[0]]]])


def remember_texts(dataset: Dataset, positions: Array) -> list[TextMemory]:
    memories = []
    for name in dataset.schema.named("text"):
        found = _compare(dataset, name, rows := _distinct(dataset, positions))
        kept = np.flatnonzero((found.sets != 0) & (found.signatures.keys != 0))
        # A new row matches by chance as often as one of these matches a row of another unit.
        sets = np.unique(
            np.stack([found.sets.astype(np.uint64), dataset.units[rows]])[:, kept], axis=1
        )[0]
        counts = np.unique(sets, return_counts=True)[1]
        chance = round(int(counts[counts > 1].sum()) / max(1, len(sets)), 4)
        memories.append(TextMemory(name, chance, found.boilerplate, found.signatures.take(kept)))
    return memories


def _distinct(dataset: Dataset, rows: Array) -> Array:
    """One of each set of copies with one label, in an order that the files' cannot change."""
    labels = dataset.target_hashes(rows)
    keys = mix(dataset.identities[rows], "text") ^ labels
    return np.asarray(rows[np.unique(keys, return_index=True)[1]])


def _compare(dataset: Dataset, name: str, rows: Array) -> Compared:
    schema, labels = dataset.schema, dataset.labels[rows]
    texts = texts_of(schema, dataset.rows.take(rows), name)
    boilerplate = _boilerplate(texts[:SAMPLE_SIZE], labels[:SAMPLE_SIZE])
    signatures = Signatures.of(texts, boilerplate, TextMemory.is_alone(schema))
    sets = np.arange(len(rows))
    for pairs in signatures.pairs():
        if (new := sets[pairs][:, sets[pairs[0]] != sets[pairs[1]]]).size:
            sets = components(new, len(rows))[sets]
    return Compared(boilerplate, signatures, np.where(_crowds(sets, labels), 0, sets + 1))


def _boilerplate(texts: list[str], labels: Array) -> Array:
    """The shingles of greetings, disclaimers and stock phrases, which make no text a copy."""
    batches = list(shingles_of(texts))
    rows = np.concatenate([own.texts + at * TEXTS_A_BATCH for at, own in enumerate(batches)])
    hashes, codes = np.unique(np.concatenate([own.hashes for own in batches]), return_inverse=True)
    return np.asarray(hashes[_are_common(codes, labels[rows], np.bincount(labels), FEW)])


def _crowds(sets: Array, labels: Array) -> Array:
    """Whether each row's set is a kind of case, or a chain of texts on one topic."""
    return np.asarray(
        _are_common(sets, labels, np.bincount(labels), max(FEW, len(sets) / 200))[sets]
    )


def _are_common(codes: Array, labels: Array, class_sizes: Array, few: float) -> Array:
    """For each code: whether many rows have it that differ in label, or else much of one class."""
    sizes = np.bincount(codes)
    many = sizes[codes] > few
    cells, counts = np.unique(
        codes[many].astype(np.int64) * len(class_sizes) + labels[many], return_counts=True
    )
    code, label = np.divmod(cells, len(class_sizes))
    usual = class_sizes[label] / class_sizes.sum()
    has_one_label = counts / sizes[code] >= usual + ONE_LABEL * (1 - usual)
    common = sizes > few
    common[code[has_one_label & (counts <= class_sizes[label] / 3)]] = False
    return common
