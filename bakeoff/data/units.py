"""Units: the rows that belong together, and so stay on one side of every split."""

import hashlib
from dataclasses import dataclass

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.serving.cells import Array, as_text, hash_each, hash_texts, loose, mix
from bakeoff.serving.schema import Rows, Schema, fingerprints


@dataclass(frozen=True)
class Units:
    of_row: Array  # For each of the rows given, its unit's position.
    sizes: Array
    draws: Array  # A seeded uint64 that follows from the unit's content alone.


def split_prints(schema: Schema, rows: Rows, exact: Array) -> Array:
    """Like the `exact` fingerprints, but of rounded values wherever those tell the rows apart.

    They choose the split. So rows keep their side when a file is saved again with fewer digits, and
    across releases: a champion of any age can be tested on rows that it has not seen.
    """
    if schema.image:
        return exact
    numeric, coded = (
        np.argsort(list(map(loose, names))) for names in (schema.numeric, schema.coded)
    )
    texts = [
        [loose(as_text(level)) if level != "NA" else "" for level in own] for own in rows.levels
    ]
    levels, hashes = list(map(hash_texts, texts)), []
    for batch in map(rows.take, rows.batches()):
        with np.errstate(over="ignore"):
            numbers = batch.numbers.astype(np.float32)[:, numeric] + np.float32(0)
        parts = [np.where(np.isnan(numbers), np.float32("nan"), numbers)]
        parts += [levels[at][batch.codes[:, [at]]] for at in coded]
        hashes.append(hash_each(np.hstack([np.ascontiguousarray(p).view(np.uint8) for p in parts])))
    rounded = np.concatenate(hashes)
    if np.diff(np.sort(rounded)).all():
        return rounded
    order = np.argsort(rounded)
    merged = (np.diff(rounded[order]) == 0) & (np.diff(exact[order]) != 0)
    return np.where(np.isin(rounded, rounded[order[1:][merged]]), exact, rounded)


def digest_of_format_1(dataset: Dataset) -> str:
    """What runs of release 0.1.0 hold as `Dataset.digest`."""
    schema, rows = dataset.schema, dataset.rows
    prints = split_prints(schema, rows, fingerprints(schema, rows))
    labels = hash_texts(schema.classes)[dataset.labels]
    content = np.stack([dataset.supplied_test.astype(np.uint64), labels, prints])
    return hashlib.sha256(content[:, np.lexsort(content)].tobytes()).hexdigest()[:32]


def seeded_order(dataset: Dataset, seed: int) -> Array:
    """All positions, shuffled by content: only rows that are alike in every way can tie."""
    draws = dataset.split_keys
    for part in (dataset.labels.astype(np.uint64), dataset.groups, dataset.times):
        if part is not None:
            draws = mix(draws, f"order {seed}") ^ part.view(np.uint64)
    return np.argsort(mix(draws, f"order {seed}"))


def unit_keys(dataset: Dataset) -> dict[str, Array]:
    """The rules. Rows with equal keys are one unit; each rule's name says how they are related."""
    rules = {"equal": dataset.split_keys, "share a group with": dataset.groups}
    return {relation: keys for relation, keys in rules.items() if keys is not None}


def find_units(dataset: Dataset, rows: Array, salt: str) -> Units:
    """Rules chain: two groups that share a row's copies are one unit."""
    first, *others = unit_keys(dataset).values()
    names, of_row = np.unique(first[rows], return_inverse=True)
    for keys in others:
        from scipy.sparse import coo_array, csgraph

        names, key = np.unique(keys[rows], return_inverse=True)
        a_key_of = np.empty(len(rows), np.intp)
        a_key_of[of_row] = key
        links = coo_array((np.ones(len(rows), bool), (key, a_key_of[of_row])), (len(names),) * 2)
        unit = csgraph.connected_components(links, directed=False)[1].astype(np.intp)
        names, of_row = names[np.unique(unit, return_index=True)[1]], unit[key]
    return Units(of_row, np.bincount(of_row), mix(names, salt))


def independent_units(dataset: Dataset, rows: Array) -> Array | None:
    """What intervals, the ranking and the gate count. None: each row."""
    return dataset.groups_of(rows)
