"""Trying the function of `data.features` on other selections of rows and columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.config.errors import UserError, listed
from bakeoff.serving.cells import Array, InputError, mix
from bakeoff.serving.columns.category import level_key
from bakeoff.serving.derivation import Function
from bakeoff.serving.parsing import parse_derived
from bakeoff.serving.schema import Schema

SAMPLE = 300
MOST_SINGLE_ROWS = 100
MOST_BLANKED = 20
ONE_ROW = (
    "A served model may get one row at a time, so use only the row's own values, and constants. "
    "Filling, scaling and encoding are done for you, on training rows."
)


@dataclass(frozen=True)
class TypedFunction:
    """The user's function, with the types of the columns that it returns."""

    function: Function
    outputs: Schema

    def results(self, table: Any) -> dict[str, Array]:
        """Each derived column as a model gets it: floats, or texts."""
        columns = self.function.call(table.reset_index(drop=True), fresh=True)
        rows = parse_derived(self.outputs, self.function, columns)
        texts = [
            np.array(own, object)[codes]
            for own, codes in zip(rows.levels, rows.codes.T, strict=True)
        ]
        return dict(zip(self.outputs.features, (*rows.numbers.T, *texts), strict=True))

    def gives(self, table: Any, expected: dict[str, Array]) -> bool:
        try:
            return not _differing(self.results(table), expected)
        except InputError:
            return False


def checked_inputs(typed: TypedFunction, table: Any) -> list[str]:
    """The columns that the function needs. It is refused unless a row's result is its own."""
    whole = typed.results(table)
    if names := _differing(typed.results(table), whole):
        raise UserError(
            f"{typed.function} is random: {listed(names)} changed between two calls on the same "
            "rows. A row must always get the same result."
        )
    some = _shuffled(len(table))[:SAMPLE]
    needed = _needed(typed, table.iloc[some])
    if not typed.gives(table[needed], whole):  # It reads some column only for rare rows.
        needed = _needed(typed, table)
    _refuse_dependence(typed, table[needed], whole)
    # Serving may bring missing values where training had none.
    for name in needed[:MOST_BLANKED]:
        blanked = table[needed].iloc[some].reset_index(drop=True)
        blanked[name] = blanked[name].mask(blanked.index % 3 == 1)
        try:
            results = typed.results(blanked)
        except InputError:
            continue  # Serving will refuse such rows with the same error.
        _refuse_dependence(typed, blanked, results, [np.array([0]), np.array([1])])
    return needed


def _needed(typed: TypedFunction, table: Any) -> list[str]:
    """Columns are taken away by halves, for as long as the results stay the same."""
    kept = list(table.columns)
    try:
        expected = typed.results(table)
    except InputError:
        return kept
    waiting = [kept]
    while waiting:
        names = waiting.pop()
        if typed.gives(table[rest := list(pd.Index(kept).difference(names, False))], expected):
            kept = rest
        elif len(names) > 1:
            waiting += [names[: len(names) // 2], names[len(names) // 2 :]]
    return kept


def _refuse_dependence(
    typed: TypedFunction, table: Any, whole: dict[str, Array], selections: list[Array] | None = None
) -> None:
    failure = None
    for rows in selections or _selections(table, whole):
        rows = rows[rows < len(table)]
        among = "alone" if len(rows) == 1 else "among other rows"
        try:
            found = typed.results(table.iloc[rows])
        except InputError as error:
            failure = failure or f"{len(rows):,} of its rows.\n{error}"
            continue  # Other rows may show which column is at fault.
        expected = {name: values[rows] for name, values in whole.items()}
        if names := _differing(found, expected):
            one, other = expected[names[0]], found[names[0]]
            at = np.flatnonzero(~_equal(one, other))[:1]
            raise UserError(
                f"{typed.function} lets {listed(names)} depend on other rows: one row's "
                f"{names[0]!r} is {one[at].item()!r} in the whole table, and {other[at].item()!r} "
                f"{among}.\n{ONE_ROW}"
            )
    if failure:
        raise UserError(
            f"{typed.function} depends on other rows: it works on the whole table, but not on "
            f"{failure}\n{ONE_ROW}"
        )


def _selections(table: Any, whole: dict[str, Array]) -> Iterator[Array]:
    """Single rows, subsets, repeated rows and a shuffle."""
    order = _shuffled(len(table))
    columns = [*map(pd.Series, whole.values()), *(table[name] for name in table)]
    unusual = [row for column in columns for row in _unusual_rows(column)]
    singles = list(dict.fromkeys([*unusual[:MOST_SINGLE_ROWS], *order[:20], len(table) - 1]))
    yield from np.array(singles)[:, None]
    yield from (order[:2], order[:7], np.tile(order[:SAMPLE], 2), order[::2], order)


def _unusual_rows(column: Any) -> list[int]:
    """One with a missing value, and those with the extreme values or the extreme counts."""
    missing, filled = column.index[column.isna()][:1], column.dropna()
    if filled.empty:
        return list(missing)
    sizes = filled.map(filled.value_counts()) if filled.dtype.kind == "O" else filled
    return [*missing, sizes.idxmin(), sizes.idxmax()]


def _shuffled(count: int) -> Array:
    return np.argsort(mix(np.arange(count, dtype=np.uint64), "features"))


def _differing(one: dict[str, Array], other: dict[str, Array]) -> list[str]:
    return [name for name in one if not _equal(one[name], other[name]).all()]


def _equal(one: Array, other: Array) -> Array:
    if one.dtype == object:  # A missing date makes the month "3" a "3.0", which is the same level.
        same = np.asarray(one == other)
        pairs = zip(one[~same], other[~same], strict=True)
        same[~same] = [level_key(left) == level_key(right) for left, right in pairs]
        return same
    # NumPy may round a long array in another way than a short one.
    return np.isclose(one, other, rtol=1e-9, atol=1e-12, equal_nan=True)
