"""Made-up rows with the values that were typical in training, from the drift reference.

Each column is drawn on its own, so none of these is a training row.
"""

import numpy as np

from .cells import Array, mix
from .columns.category import Category
from .columns.column_type import factorize
from .drift import CategorySummary, NumberSummary
from .encoder import Encoder
from .schema import Rows, Schema

UNSEEN = "(a level that training did not see)"


def typical_rows(schema: Schema, encoder: Encoder, count: int) -> Rows:
    """In each column, evenly spaced quantiles in an order of its own: a Latin hypercube.

    A coded column that is no category, such as a text, is left empty: a model keeps none of them.
    """
    reference = encoder.drift
    assert reference
    names = encoder.drift_columns(schema, schema.no_rows()).names
    summaries = dict(zip(names, reference["numbers"], strict=False))
    numeric = [summaries[name] for name in schema.numeric]
    coded, rows = reference["categories"], reference["rows"]
    ranks = (shuffles(len(numeric) + len(coded), count, "typical") + 0.5) * rows / count
    numbers = np.empty((count, len(numeric)))
    for at, summary in enumerate(numeric):
        numbers[:, at] = _numbers(summary, ranks[at])
    categories = [kind for kind in encoder.fitted.values() if isinstance(kind, Category)]
    vocabularies = [[UNSEEN, *each] for kind in categories for each in kind.vocabularies]
    codes, levels = np.zeros((count, len(schema.coded)), np.int32), schema.no_rows().levels
    for at, vocabulary in enumerate(vocabularies):
        slots = _slots(coded[at], rows, ranks[len(numeric) + at])
        texts = [vocabulary[slot] for slot in slots]
        column = schema.coded.index(names[len(reference["numbers"]) + at])
        codes[:, column], levels[column] = factorize(texts)
    return Rows(numbers, codes, levels)


def shuffles(count: int, length: int, purpose: str) -> Array:
    """Permutations that come from hashes, so that no release of NumPy changes them."""
    draws = mix(np.arange(count * length, dtype=np.uint64), purpose)
    return np.argsort(draws.reshape(count, length), axis=1, kind="stable")


def _numbers(summary: NumberSummary, ranks: Array) -> Array:
    """The decile nearest to each rank among the training rows. Missing values rank last."""
    filled = summary["filled"]
    if not filled:
        return np.full(len(ranks), np.nan)
    first, last = np.array(summary["below"]), filled - np.array(summary["above"])
    distances = np.maximum(first - ranks[:, None], ranks[:, None] - last)
    is_extreme = (first == 0) | (last == filled)
    distances[:, is_extreme & (last - first < filled / 100)] = np.inf  # It may be an outlier.
    return np.where(ranks < filled, np.array(summary["cuts"])[distances.argmin(axis=1)], np.nan)


def _slots(summary: CategorySummary, rows: int, ranks: Array) -> Array:
    """The rare levels, whose own counts are not stored, share the remaining rows equally."""
    rare = summary["size"] - len(summary["codes"])
    counts = np.full(summary["size"], (rows - sum(summary["counts"])) / max(rare, 1))
    counts[summary["codes"]] = summary["counts"]
    return np.searchsorted(counts.cumsum(), ranks)
