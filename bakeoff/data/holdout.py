"""Choosing the rows to hold out: by class, or by time. Results keep the order of `rows`."""

from dataclasses import dataclass

import numpy as np

from bakeoff.config.errors import UserError
from bakeoff.data.dataset import Dataset
from bakeoff.data.units import Units, find_units
from bakeoff.serving.cells import Array
from bakeoff.tasks.table import task_of


@dataclass(frozen=True)
class Fold:
    train: Array
    validation: Array


def divide(
    dataset: Dataset, rows: Array, share: float, salt: str, spare: int = 1
) -> tuple[Array, Array]:
    """The rows kept and the rows held. By class, `spare` units of each are always kept."""
    if not len(rows):
        return rows, rows
    units = find_units(dataset, rows, salt)
    if dataset.times is not None:
        return _either_side(rows, units, _latest(dataset.times[rows], share))
    held = _drawn(units, _strata(units, dataset, rows, spare), share, spare)[units.of_row]
    return rows[~held], rows[held]


def make_folds(dataset: Dataset, rows: Array, count: int, salt: str) -> list[Fold]:
    if dataset.times is None:
        units = find_units(dataset, rows, salt)
        strata = _strata(units, dataset, rows, 1)
        # Round robin, large units first, so that folds match in classes and in size.
        order = np.lexsort((units.draws, -np.log2(units.sizes).round(), strata))
        fold = (np.argsort(order) % count)[units.of_row]
        return [Fold(rows[fold != index], rows[fold == index]) for index in range(count)]
    folds = []
    for blocks in range(count + 1, 1, -1):  # Each block is predicted from those before it.
        late = _latest(dataset.times[rows], 1 / blocks)
        folds.append(Fold(*_either_side(rows, find_units(dataset, rows, salt), late)))
        rows = rows[~late]
    return folds[::-1]


def _strata(units: Units, dataset: Dataset, rows: Array, spare: int) -> Array:
    """For each unit, the class of which it holds the largest share.

    The stratum -1 pools classes that have too few units, or whose rows mostly lie in others'.
    """
    labels = task_of(dataset.schema).strata(dataset.targets[rows])
    totals = np.bincount(labels)
    strata = np.empty(len(units.sizes), np.intp)
    strata[units.of_row] = labels
    if (strata[units.of_row] != labels).any():
        pairs, counts = np.unique(units.of_row * len(totals) + labels, return_counts=True)
        unit, label = np.divmod(pairs, len(totals))
        order = np.lexsort((counts / totals[label], unit))
        strata = label[order][np.diff(unit[order], append=-1) != 0]
    at_home = np.bincount(labels[strata[units.of_row] == labels], minlength=len(totals))
    distinct = (np.bincount(strata, minlength=len(totals)) > spare) & (at_home > totals / 2)
    return np.where(distinct[strata], strata, -1)


def _drawn(units: Units, strata: Array, share: float, spare: int) -> Array:
    """Whether each unit is among the lowest draws of its stratum. New rows displace few."""
    order = np.argsort(units.draws)
    order = order[np.argsort(strata[order], kind="stable")]
    held = np.zeros(len(order), bool)
    owed = 0.0  # Rounding is carried from one stratum to the next, so that it cannot add up.
    for members in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
        sizes = units.sizes[members]
        wanted = share * sizes.sum()
        giants_last = np.argsort(sizes > max(wanted, 2 * np.median(sizes)), kind="stable")
        members, sizes = members[giants_last], sizes[giants_last]
        count = int((sizes.cumsum() - sizes / 2 <= wanted + owed).sum())
        owed += wanted - sizes[:count].sum()
        # One of each class is held however small the share, unless its rows lie in other units.
        pooled = strata[members[0]] < 0
        least = 0 if pooled and len(members) < len(order) else 1
        held[members[: max(0, min(max(count, least), len(members) - spare))]] = True
    return held


def _latest(times: Array, share: float) -> Array:
    """Whether each row lies after the cut nearest to `share`. Equal times stay on one side."""
    moments, counts = np.unique(times, return_counts=True)
    if len(moments) < 2:
        return np.zeros(len(times), bool)
    after = len(times) - counts.cumsum()[:-1]
    return np.asarray(times > moments[np.abs(after - share * len(times)).argmin()])


def _either_side(rows: Array, units: Units, late: Array) -> tuple[Array, Array]:
    """Early and late rows. A unit that spans the cut takes one side, and loses the other's rows."""
    after = np.bincount(units.of_row[late], minlength=len(units.sizes))
    before = units.sizes - after
    held = before == 0
    spanning = np.flatnonzero((before > 0) & (after > 0))
    spanning = spanning[np.lexsort((units.draws[spanning], before[spanning] / after[spanning]))]
    held_rows = after[held].sum() + np.append(0, after[spanning].cumsum())
    kept_rows = before.sum() - np.append(0.0, before[spanning].cumsum())
    # Maximising this product favours training rows, and leaves neither side empty.
    held[spanning[: (held_rows * kept_rows**2).argmax()]] = True
    return rows[~late & ~held[units.of_row]], rows[late & held[units.of_row]]


def hold_out(dataset: Dataset, rows: Array, share: float, seed: int) -> tuple[Array, Array]:
    """The rows kept and a slice held for early stopping, each in the order given."""
    kept, held = divide(dataset, rows, share, f"early stopping {seed}")
    if not (len(kept) and len(held)):
        raise UserError(
            f"The {len(rows):,} training rows have too few groups or times to spare some for "
            "early stopping. Set `early_stopping: null` on the variant."
        )
    return kept, held
