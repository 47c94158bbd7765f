"""A column's rows in segments: by level or by range of values, and those where it is missing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import batched, pairwise

import numpy as np

from bakeoff.serving.cells import Array
from bakeoff.serving.columns import COLUMN_TYPES
from bakeoff.serving.explanation import cell_texts
from bakeoff.serving.schema import Rows, Schema

RANGES = 5
MOST_LEVELS = 100
MISSING = "missing"


@dataclass(frozen=True)
class Segment:
    column: str
    members: Array  # Positions among the rows that were divided.
    middle: int  # The member with the median value.
    text: str
    masked_text: str  # It quotes no cell, for the shareable page.

    def label(self, masked: bool) -> str:
        return self.masked_text if masked else self.text


def segments_of(schema: Schema, rows: Rows, column: str) -> Iterator[Segment]:
    """Ranges from the lowest, or levels from the commonest; then the missing values.

    Texts go by their length. Other coded types are only missing or not.
    """
    if COLUMN_TYPES[kind := schema.columns[column]].CODED:
        at = schema.features.index(column) - len(schema.numeric)
        missing = rows.codes[:, at] == 0
        if kind == "category":
            yield from _levels(column, rows.codes[:, at], rows.levels[at])
        elif kind == "text":
            yield from _lengths(column, rows.codes[:, at], rows.levels[at])
    else:
        values = rows.numbers[:, schema.numeric.index(column)]
        missing = np.isnan(values)
        yield from _ranges(column, values, lambda ends: cell_texts(schema, rows.take(ends), column))
    if len(members := np.flatnonzero(missing)):
        yield Segment(column, members, members[0], MISSING, MISSING)


def _levels(column: str, codes: Array, levels: list[str]) -> Iterator[Segment]:
    present, counts = np.unique(codes[codes > 0], return_counts=True)
    for place, code in enumerate(present[np.argsort(-counts, kind="stable")[:MOST_LEVELS]], 1):
        members = np.flatnonzero(codes == code)
        yield Segment(column, members, members[0], levels[code], f"level {place}")


def _lengths(column: str, codes: Array, levels: list[str]) -> Iterator[Segment]:
    lengths = np.array([len(level) or np.nan for level in levels])[codes]
    for each in _ranges(column, lengths, lambda ends: [f"{n:,.0f}" for n in lengths[ends]]):
        yield replace(
            each, text=f"{each.text} characters", masked_text=f"{each.masked_text} by length"
        )


def _ranges(column: str, values: Array, show: Callable[[Array], list[str]]) -> Iterator[Segment]:
    """About equal in size, and equal values stay together."""
    order = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
    ascending = values[order]
    distinct, starts, counts = np.unique(ascending, return_index=True, return_counts=True)
    if len(distinct) > RANGES:
        fifths = (starts + counts // 2) * RANGES // len(order)
        starts = starts[np.unique(fifths, return_index=True)[1]]
    spans = list(pairwise([*starts, len(order)]))
    ends = show(order[[end for start, stop in spans for end in (start, stop - 1)]])
    for (start, stop), (low, high) in zip(spans, batched(ends, 2, strict=True), strict=True):
        text = low if low == high else f"{low} to {high}"
        middle = order[(start + stop) // 2]
        yield Segment(column, order[start:stop], middle, text, _shares(start, stop, len(order)))


def _shares(start: int, stop: int, rows: int) -> str:
    if start == 0:
        return f"lowest {stop / rows:.0%}"
    if stop == rows:
        return f"highest {1 - start / rows:.0%}"
    return f"{start / rows:.0%} to {stop / rows:.0%}"
