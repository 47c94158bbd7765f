"""Whether equal rows are a table's nature, or copies."""

import numpy as np

from bakeoff.inference.runtime import Array, Rows


def repeats_are_natural(rows: Rows, prints: Array) -> bool:
    """Whether many rows repeat, and chance explains it: the columns allow few distinct rows."""
    _, first, counts = np.unique(prints, return_index=True, return_counts=True)
    repeated = 1 - len(counts) / len(prints)
    if repeated < 0.2:
        return False
    if len(counts) <= len(prints) / 20:
        return True
    # Copying a whole data set multiplies every count, and says nothing about its nature.
    if (copies := np.gcd.reduce(counts)) > 1 and 1 - copies * len(counts) / len(prints) < 0.2:
        return False
    # Were the columns independent, how often would two rows be equal?
    distinct = rows.take(first)
    chance_of_equal = 1.0
    for column in (*distinct.numbers.T, *distinct.codes.T):
        shares = np.bincount(np.unique(column, return_inverse=True)[1], counts) / len(prints)
        chance_of_equal *= float(shares @ shares)
        if chance_of_equal * len(prints) < repeated / 2:
            return False
    return True
