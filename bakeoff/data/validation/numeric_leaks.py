"""How a column can give a numeric target away. See docs/data.md.

A high correlation proves nothing, since honest predictors reach 0.99. But they have noise, which
puts some rows out of order, and a column that was computed from the target has none.
"""

from collections.abc import Iterator

import numpy as np

from bakeoff.serving.cells import Array

FEWEST_IN_ORDER = 40  # Fewer rows may be in order by luck, if the predictor is strong.
FEWEST_VALUES = 20  # Fewer may be the steps of an experiment, each far above the last.
FEWEST_ON_A_LINE = 8
FEWEST_BANDS = 5
MOST_TERMS = 100


def follows(values: Array, targets: Array) -> bool:
    """Whether the numbers are the targets rescaled, logged, rounded or the like."""
    filled = np.isfinite(values)
    distinct, counts = np.unique(values[filled], return_counts=True)
    if len(distinct) < FEWEST_ON_A_LINE:
        return False
    # The commonest value may stand in for the missing ones.
    return any(
        2 * rows.sum() >= len(rows) and _follows(*_distinct_pairs(values[rows], targets[rows]))
        for rows in (filled, filled & (values != distinct[counts.argmax()]))
    )


def _follows(values: Array, targets: Array) -> bool:
    if not _in_order(values, targets):
        return False
    fewer = min(len(np.unique(values)), len(np.unique(targets)))
    if len(values) >= FEWEST_IN_ORDER and fewer >= FEWEST_VALUES:
        return True
    if fewer >= FEWEST_ON_A_LINE and any(_on_a_line(*pair) for pair in _scales(values, targets)):
        return True
    return are_bands(targets, values)  # The target is the rounded one.


def _in_order(values: Array, targets: Array) -> bool:
    """Whether no two rows go against the trend, be it up or down."""
    return any((np.diff(own[np.lexsort((own, values))]) >= 0).all() for own in (targets, -targets))


def _scales(values: Array, targets: Array) -> Iterator[tuple[Array, Array]]:
    yield values, targets
    for one, other in ((values, targets), (targets, values)):
        yield from ((np.log(one + shift), other) for shift in (0, 1) if one.min() + shift > 0)


def _on_a_line(one: Array, other: Array) -> bool:
    with np.errstate(all="ignore"):
        return bool(np.corrcoef(one, other)[0, 1] ** 2 > 0.9999)


def _distinct_pairs(values: Array, targets: Array) -> tuple[Array, Array]:
    """Sorted by value, then by target. Copies of a row prove nothing."""
    order = np.lexsort((targets, values))
    values, targets = values[order], targets[order]
    new = np.append(True, (values[1:] != values[:-1]) | (targets[1:] != targets[:-1]))
    return values[new], targets[new]


def _ranges(codes: Array, targets: Array) -> tuple[Array, Array]:
    """The least and the greatest target of each code, from the lowest range to the highest."""
    codes, targets = _distinct_pairs(codes, targets)
    first = np.append(True, codes[1:] != codes[:-1])
    lows, highs = targets[first], targets[np.roll(first, -1)]
    order = np.lexsort((highs, lows))
    return lows[order], highs[order]


def apart(codes: Array, targets: Array) -> bool:
    """Whether each code has a range of targets to itself."""
    lows, highs = _ranges(codes, targets)
    return bool((lows[1:] > highs[:-1]).all())


def are_bands(codes: Array, targets: Array) -> bool:
    """Whether the codes were cut from the targets: their ranges meet, and none overlaps another."""
    if not len(codes):
        return False
    lows, highs = _ranges(codes, targets)
    if ((gaps := lows[1:] - highs[:-1]) < 0).any():
        return False
    # Noise that just fails to overlap leaves some gaps narrow. A cut leaves nearly all so.
    widths = highs - lows
    meet = widths > 2 * np.maximum(np.append(gaps, 0), np.append(0, gaps))
    in_most = np.isin(np.searchsorted(lows, targets, "right") - 1, np.flatnonzero(meet))
    return bool(meet.sum() >= FEWEST_BANDS and in_most[targets > targets.min()].mean() >= 0.75)


def empty_beyond(empty: Array, targets: Array) -> str | None:
    """The targets of the empty rows in words, if all lie on one side of the others."""
    lacking, having = targets[empty], targets[~empty]
    if not np.ptp(lacking) and lacking[0] not in having:
        return f"{lacking[0]:g}"
    if lacking.min() > having.max():
        return f"above {having.max():g}"
    return f"below {having.min():g}" if lacking.max() < having.min() else None


def terms_of(numbers: Array, targets: Array) -> list[int]:
    """The columns of which the target is a weighted sum, a product or a ratio, if any."""
    with np.errstate(all="ignore"):
        return _summands(numbers, targets) or _summands(np.log(numbers), np.log(targets))


def _summands(numbers: Array, targets: Array) -> list[int]:
    usable = np.flatnonzero(np.isfinite(numbers).mean(axis=0) >= 0.9)
    table = np.unique(np.column_stack([numbers[:, usable], targets]), axis=0)
    table = table[np.isfinite(table).all(axis=1)]
    if len(usable) > MOST_TERMS or len(table) < 2 * len(usable) + FEWEST_VALUES:
        return []
    table = (table - table.mean(axis=0)) / np.maximum(table.std(axis=0), 1e-30)
    if not np.isfinite(table).all():
        return []
    terms, total = table[:, :-1], table[:, -1]
    weights = np.linalg.lstsq(terms, total)[0]
    # Quantiles, or one huge row would make any fit look exact. The rest is room for rounding.
    spread = np.ptp(np.quantile(np.unique(total), [0.25, 0.75]))
    is_exact = np.quantile(np.abs(terms @ weights - total), 0.9) < 0.003 * spread
    return usable[np.abs(weights) > 0.003 * spread].tolist() if is_exact else []
