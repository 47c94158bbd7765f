"""Which columns of a batch have clearly moved from the training data.

The tests rest on Hoeffding's and McDiarmid's inequalities, which hold for samples of any size and
for columns of any shape.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np

from .cells import Array

FALSE_ALARMS = 0.001  # for a batch, over all its columns
LARGE = 0.15  # the share of rows that must have moved
CUTS = 11  # the minimum, the deciles and the maximum
BLOCK_CELLS = 1_000_000


@dataclass(frozen=True)
class Moved:
    column: int  # numbers first, then codes
    description: str


class DriftColumns(NamedTuple):
    names: list[str]
    numbers: Array
    codes: Array


class NumberSummary(TypedDict):
    filled: int
    cuts: list[float]
    below: list[int]
    above: list[int]
    ceiling: NotRequired[bool]  # Only higher values are drift.


class CategorySummary(TypedDict):
    size: int
    codes: list[int]
    counts: list[int]


class DriftReference(TypedDict):
    rows: int
    numbers: list[NumberSummary]
    categories: list[CategorySummary]


def drift_reference(numbers: Array, codes: Array, sizes: Sequence[int]) -> DriftReference:
    """A summary of the training rows, fit for JSON."""
    rows = len(numbers)
    width = max(16, BLOCK_CELLS // max(rows, 1))
    summaries = []
    for start in range(0, numbers.shape[1], width):
        block = np.array(numbers[:, start : start + width].T, dtype=np.float32, order="C")
        block.sort(axis=1)
        summaries += [_number_summary(column[np.isfinite(column)]) for column in block]
    categories: list[CategorySummary] = []
    for column, size in zip(codes.T, sizes, strict=True):
        counts = np.bincount(column, minlength=size)
        # Rare categories are pooled with unseen ones, which any fresh sample is bound to bring.
        common = np.flatnonzero(counts >= max(5, rows / 200))
        categories.append(
            {"size": size, "codes": common.tolist(), "counts": counts[common].tolist()}
        )
    return {"rows": rows, "numbers": summaries, "categories": categories}


def ceiling_summary(values: Array) -> NumberSummary:
    """Of a column in which lower values are no cause for alarm."""
    summary = _number_summary(np.sort(values[np.isfinite(values)].astype(np.float32)))
    summary["ceiling"] = True
    return summary


def _number_summary(ascending: Array) -> NumberSummary:
    places = np.linspace(0, len(ascending) - 1, CUTS if len(ascending) else 0).astype(int)
    cuts = np.unique(ascending[places]) + np.float32(0)  # adding zero turns -0.0 into 0.0
    return {
        "filled": len(ascending),
        "cuts": [float(str(cut)) for cut in cuts],  # the shortest digits that give the same float32
        "below": np.searchsorted(ascending, cuts).tolist(),
        "above": (len(ascending) - np.searchsorted(ascending, cuts, side="right")).tolist(),
    }


class DriftCheck:
    """Counts batches against a reference, in memory that does not grow with the rows."""

    def __init__(self, reference: DriftReference) -> None:
        self._reference = reference
        self._cuts = np.full((CUTS, len(reference["numbers"])), np.nan, dtype=np.float32)
        for column, summary in enumerate(reference["numbers"]):
            self._cuts[: len(summary["cuts"]), column] = summary["cuts"]
        self._rows = 0
        self._filled = np.zeros(self._cuts.shape[1], dtype=np.int64)
        self._beyond = {side: np.zeros(self._cuts.shape, np.int64) for side in ("below", "above")}
        self._counts = [np.zeros(each["size"], np.int64) for each in reference["categories"]]
        tests = len(self._filled) * (2 * CUTS + 1) + len(self._counts)
        self._surprise = math.log(2 * max(tests, 1) / FALSE_ALARMS)

    def add(self, numbers: Array, codes: Array) -> None:
        self._rows += len(numbers)
        height = min(60_000, max(1, BLOCK_CELLS // max(numbers.shape[1], 1)))  # sums fit 16 bits
        for start in range(0, len(numbers), height):
            block = np.asarray(numbers[start : start + height], dtype=np.float32)
            self._filled += (~np.isnan(block)).sum(axis=0, dtype=np.uint16)
            for place, cuts in enumerate(self._cuts):
                self._beyond["below"][place] += (block < cuts).sum(axis=0, dtype=np.uint16)
                self._beyond["above"][place] += (block > cuts).sum(axis=0, dtype=np.uint16)
        for counts, column in zip(self._counts, codes.T, strict=True):
            counts += np.bincount(column, minlength=len(counts))

    def moved(self) -> list[Moved]:
        if not self._rows or not self._reference["rows"]:
            return []
        found = [
            self._missing(column) or self._values(column) for column in range(len(self._filled))
        ]
        found += [self._categories(column) for column in range(len(self._counts))]
        return [Moved(column, text) for column, text in enumerate(found) if text]

    def _clear(self, distance: float, rows: int, reference_rows: int, bias: float = 0) -> bool:
        noise = math.sqrt(1 / rows + 1 / reference_rows) * (bias + math.sqrt(self._surprise / 2))
        return distance >= max(LARGE, noise)

    def _missing(self, column: int) -> str | None:
        if self._reference["numbers"][column].get("ceiling"):
            return None
        now = 1 - self._filled[column] / self._rows
        then = 1 - self._reference["numbers"][column]["filled"] / self._reference["rows"]
        if not self._clear(abs(now - then), self._rows, self._reference["rows"]):
            return None
        return f"{now:.0%} of values are missing, against {then:.0%} in training"

    def _values(self, column: int) -> str | None:
        summary, filled = self._reference["numbers"][column], int(self._filled[column])
        if not filled or not summary["filled"]:
            return None
        before = {"below": summary["below"], "above": summary["above"]}
        tails = [
            (counts[place, column] / filled, before[side][place] / summary["filled"], side, cut)
            for side, counts in self._beyond.items()
            for place, cut in enumerate(summary["cuts"])
        ]
        if summary.get("ceiling"):
            tails = [tail for tail in tails if tail[2] == "above" and tail[0] >= tail[1]]
        now, then, side, cut = max(tails, key=lambda tail: abs(tail[0] - tail[1]))
        if not self._clear(abs(now - then), filled, summary["filled"]):
            return None
        return f"{now:.0%} of values are {side} {cut:g}, against {then:.0%} in training"

    def _categories(self, column: int) -> str | None:
        summary, reference_rows = self._reference["categories"][column], self._reference["rows"]
        now = _shares(self._counts[column][summary["codes"]], self._rows)
        then = _shares(np.array(summary["counts"]), reference_rows)
        pooled = (now * self._rows + then * reference_rows) / (self._rows + reference_rows)
        distance = float(np.abs(now - then).sum() / 2)
        bias = float(np.sqrt(pooled * (1 - pooled)).sum() / 2)
        if not self._clear(distance, self._rows, reference_rows, bias):
            return None
        if now[-1] - then[-1] >= distance / 2:
            return f"{now[-1]:.0%} of values are rare or new, against {then[-1]:.0%} in training"
        return f"the mix of categories differs from training in {distance:.0%} of rows"


def _shares(common: Array, rows: int) -> Array:
    return np.asarray(np.append(common, rows - common.sum()) / rows)
