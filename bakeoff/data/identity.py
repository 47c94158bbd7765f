"""What makes two rows the same row, and two data sets the same data."""

import hashlib
from dataclasses import replace

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.data.links import association, components, equal_pairs
from bakeoff.serving.cells import Array, as_text, hash_each, hash_texts, loose, mix
from bakeoff.serving.columns.picture import DIGEST
from bakeoff.serving.fingerprints import fingerprints, identifying, identities
from bakeoff.serving.schema import Rows, Schema


def identified(dataset: Dataset) -> Dataset:
    """With its identities, split keys and digest."""
    prints = fingerprints(dataset.schema, dataset.rows)
    low = not (dataset.schema.image or dataset.schema.named("image")) and (
        _is_low_cardinality(dataset, prints) or _would_chain_subjects(dataset, prints)
    )
    schema = replace(dataset.schema, low_cardinality=low)
    labels = dataset.target_hashes()
    digest = digest_of(dataset, prints)
    own = identities(schema, prints, labels)
    keys = identities(schema, split_prints(schema, dataset.rows, prints), labels)
    return replace(dataset, schema=schema, identities=own, split_keys=keys, digest=digest)


def digest_of(dataset: Dataset, prints: Array) -> str:
    labels = dataset.target_hashes()
    content = mix(mix(prints, "row") ^ labels, "label") ^ dataset.supplied
    return hashlib.sha256(np.sort(content).data).hexdigest()[:32]


def full_prints(dataset: Dataset) -> Array:
    """Fingerprints of all that a model learns from, derived columns too."""
    return fingerprints(replace(dataset.schema, derivation=None), dataset.rows)


def _is_low_cardinality(dataset: Dataset, prints: Array) -> bool:
    """Whether many rows repeat, and chance explains it: the columns allow few distinct rows."""
    repeated = np.count_nonzero(np.diff(np.sort(prints)) == 0) / len(prints)
    # Free text alone allows any number of rows, so its repeats are copies.
    if repeated < 0.2 or set(dataset.schema.columns.values()) == {"text"}:
        return False
    _, first, codes, counts = np.unique(
        prints, return_index=True, return_inverse=True, return_counts=True
    )
    if len(counts) <= len(prints) / 20:
        if association(codes + 1, dataset.labels) < 0.6:  # Copies would share their labels.
            return True
    # Copying a whole data set multiplies every count, and says nothing about its columns.
    elif (copies := np.gcd.reduce(counts)) > 1 and 1 - copies * len(counts) / len(prints) < 0.2:
        return False
    # Were the columns independent, how often would two rows be equal?
    distinct = dataset.rows.take(first)
    chance_of_equal = 1.0
    for column in (*distinct.numbers.T, *distinct.codes.T):
        shares = np.bincount(np.unique(column, return_inverse=True)[1], counts) / len(prints)
        chance_of_equal *= float(shares @ shares)
        # Past twenty rows of each, the columns must allow hardly more rows than there are.
        if chance_of_equal * min(len(prints), 20 * len(counts)) < repeated / 2:
            return False
    return True


def _would_chain_subjects(dataset: Dataset, prints: Array) -> bool:
    """Whether rows that are equal by chance would join much of the data into one unit."""
    subjects = dataset.ids if dataset.groups is None else dataset.groups
    if subjects is None or not (links := equal_pairs(prints)).size:
        return False
    own = equal_pairs(subjects)
    alone, chained = (
        int(np.bincount(components(each, len(prints))).max())
        for each in (own, np.hstack([own, links]))
    )
    return chained > max(len(prints) / 4, 5 * alone)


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
    for at in map(schema.coded.index, schema.named("image")):
        texts[at] = [level[DIGEST] for level in rows.levels[at]]
    levels, hashes = list(map(hash_texts, texts)), []
    for batch in map(rows.take, rows.batches()):
        with np.errstate(over="ignore"):
            numbers = batch.numbers.astype(np.float32)[:, numeric] + np.float32(0)
        parts: list[Array] = [np.where(np.isnan(numbers), np.float32("nan"), numbers)]
        parts += [levels[at][batch.codes[:, [at]]] for at in coded]
        cells: list[Array] = [np.ascontiguousarray(part).view(np.uint8) for part in parts]
        hashes.append(hash_each(np.hstack(cells)))
    # Left to infer these arrays' types, mypy runs for many minutes.
    rounded: Array = np.concatenate(hashes)
    if np.diff(np.sort(rounded)).all():
        return rounded
    order = np.argsort(rounded)
    merged = (np.diff(rounded[order]) == 0) & (np.diff(exact[order]) != 0)
    shared: Array = rounded[order[1:][merged]]
    return np.where(np.isin(rounded, shared), exact, rounded)


def stored_prints(schema: Schema, rows: Rows) -> Array:
    """`split_prints` of rows that a stored model has parsed, whatever its release."""
    schema, rows = identifying(schema, rows)
    numbers = rows.numbers if schema.image else rows.numbers.astype(np.float64)
    rows = Rows(numbers, rows.codes, rows.levels)
    return split_prints(schema, rows, fingerprints(schema, rows))


def digest_of_format_1(dataset: Dataset) -> str:
    """What runs of release 0.1.0 hold as `Dataset.digest`."""
    schema, rows = dataset.schema, dataset.rows
    prints = split_prints(schema, rows, fingerprints(schema, rows))
    labels = hash_texts(schema.classes)[dataset.labels]
    content = np.stack([dataset.supplied.astype(np.uint64), labels, prints])
    return hashlib.sha256(content[:, np.lexsort(content)].tobytes()).hexdigest()[:32]
