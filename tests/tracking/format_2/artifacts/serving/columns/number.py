"""Columns of numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, Self

import numpy as np

from ..cells import Array, Locate, Warn, parse_texts
from ..numerals import read_numbers
from ..spelling import Spelling
from .column_type import Block, Parsed, Scaled

POWERS_OF_TEN = 10.0 ** np.arange(-300, 301)


@dataclass(frozen=True)
class Number(Scaled):
    sizes: list[list[float]] = field(default_factory=list)  # Each column's `magnitudes`.

    @staticmethod
    def parse(column: Any, spelling: Spelling, locate: Locate) -> Parsed:
        if column.dtype.kind == "m":
            column = column.dt.total_seconds()
        if column.dtype.kind not in "biuf":
            return Parsed(_from_cells(column, spelling, locate))
        values = column.to_numpy(np.float64, na_value=np.nan)
        if is_float32(column.dtype):  # Its 10.23 would otherwise become 10.229999542.
            short = _to_digits(values, 7)
            values = np.where(short.astype(np.float32) == values, short, values)
        return Parsed(values)

    @staticmethod
    def exact(block: Block) -> Array:
        """Fractions count to twelve digits: saving a file again often changes later ones."""
        values = block.values
        small = (np.abs(values) < 1e8) & (np.abs(values) > 1e-200)
        return Scaled.exact(replace(block, values=np.where(small, _to_digits(values, 12), values)))

    @classmethod
    def fit(cls, block: Block, rows: Array, labels: Array) -> Self:
        sizes = [magnitudes(column[rows]) for column in block.values.T]
        return replace(super().fit(block, rows, labels), sizes=sizes)

    def check(self, block: Block, locate: Locate, warn: Warn) -> list[str]:
        return [
            f"Column {name!r} seems to have changed its unit: {change}."
            for name, sizes, values in zip(block.names, self.sizes, block.values.T, strict=True)
            if (change := change_of_unit(sizes, values))
        ]


def _from_cells(column: Any, spelling: Spelling, locate: Locate) -> Array:
    """A spelling is about text. A number among texts is itself: 2.125 has no thousands."""
    cells = [] if column.dtype == "str" else column.tolist()
    real = {
        at: float(str(cell))
        for at, cell in enumerate(cells)
        if isinstance(cell, int | float | Decimal | np.floating) and not isinstance(cell, bool)
    }
    if real:
        column = column.astype(object).mask(np.isin(range(len(column)), list(real)))
    values = parse_texts(column, "a number", locate, lambda texts: read_numbers(texts, spelling))
    values[list(real)] = list(real.values())
    return values


def is_float32(dtype: Any) -> bool:
    return bool(dtype.kind == "f" and dtype.itemsize == 4)


def _to_digits(values: Array, digits: int) -> Array:
    with np.errstate(all="ignore"):
        decimals = (digits - 1 - np.floor(np.log10(np.abs(values)))).astype(np.intp)
        scale = POWERS_OF_TEN.take(decimals + 300, mode="clip")
        return np.asarray(np.rint(values * scale) / scale)


def magnitudes(values: Array) -> list[float]:
    """The least, 1%, median, 99% and greatest size of the values that are not zero."""
    if not len(sizes := sorted_sizes(values)):
        return []
    return list(np.quantile(sizes, [0, 0.01, 0.5, 0.99, 1], overwrite_input=True).tolist())


def sorted_sizes(values: Array) -> Array:
    """The absolute values that are finite and not zero."""
    sizes = np.abs(values, dtype=np.float64)
    sizes.sort()
    return np.asarray(sizes[sizes.searchsorted(0, "right") : sizes.searchsorted(np.inf)])


def change_of_unit(expected: Sequence[float], values: Array) -> str | None:
    """Say how the values' typical size is beyond what `magnitudes` found before, if it is."""
    sizes = sorted_sizes(values)
    if not (len(expected) and len(sizes)):
        return None
    typical = float(sizes[len(sizes) // 2])
    least, low, median, high, greatest = expected
    if len(sizes) >= 20:
        plausible = max(low / 5, min(low, median / 300)) <= typical
        plausible &= typical <= min(high * 5, max(high, median * 300))
    else:  # A few values may all come from a tail, and any one may happen to be near zero.
        plausible = typical <= greatest * 10 and (typical >= least / 10 or least < median / 10)
    return None if plausible else f"its values are typically {typical:.4g}, not {median:.4g}"
