"""What a column type must do, and the part that all types with numeric features share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ..cells import Array, Locate, Warn, hash_texts
from ..spelling import Spelling

CELLS_A_BATCH = 1 << 20
CELLS_IN_CACHE = 1 << 16  # For work of many small steps.


class Parsed(NamedTuple):
    values: Array
    levels: list[str] | None = None  # Of a coded type. The first is "", for a missing value.


@dataclass(frozen=True)
class Block:
    """All columns of one type."""

    names: list[str]
    values: Array
    levels: list[list[str]]

    def cells(self, rows: Array | slice = slice(None)) -> list[list[str]]:
        """Of a coded type: for each column, these rows' levels."""
        pairs = zip(self.levels, self.values[rows].T, strict=True)
        return [[levels[code] for code in codes.tolist()] for levels, codes in pairs]


def factorize(texts: Sequence[str]) -> tuple[Array, list[str]]:
    """Each text's code, and the sorted levels, which start with "" for a missing value."""
    levels = sorted({"", *texts})
    position = {level: code for code, level in enumerate(levels)}
    return np.array([position[text] for text in texts], np.int32), levels


def hash_levels(block: Block, key: Callable[[str], str]) -> Array:
    """For each cell of a coded type, the hash of its level's key."""
    hashes = [hash_texts(list(map(key, levels))) for levels in block.levels]
    return np.stack([own[codes] for own, codes in zip(hashes, block.values.T, strict=True)], 1)


class Features(NamedTuple):
    """A model's input is every type's numbers, then their flags, then their slots."""

    numbers: Array | None = None
    flags: Array | None = None  # Whether a value was missing.
    slots: Array | None = None  # Places in a vocabulary, for one-hot encoding or an embedding.


@dataclass(frozen=True)
class ColumnType:
    """Static methods need no training rows. An instance is the fitted state, stored as JSON."""

    CODED: ClassVar[bool] = False  # Values are positions in `levels`, rather than floats.
    SHAPE: ClassVar[tuple[str, ...]] = ()  # The fields that shape a network, which folds share.

    @staticmethod
    def parse(column: Any, spelling: Spelling, locate: Locate) -> Parsed:
        """One pandas column. Other cells may put a cell in doubt, but never change its value."""
        raise NotImplementedError

    @staticmethod
    def exact(block: Block) -> Array:
        """Values of 64 bits, which are equal just where the cells mean the same."""
        # Adding zero makes -0.0 plain 0.0.
        return np.where(np.isnan(block.values), np.nan, block.values + 0.0)

    @staticmethod
    def show(value: Any, levels: list[str]) -> str:
        """A value that is not missing, as the report writes it."""
        rounded = float(f"{value:.15g}") if value % 1 else value  # 0.1 + 0.2 is shown as 0.3.
        return str(rounded).removesuffix(".0")

    @classmethod
    def fit(cls, block: Block, rows: Array, labels: Array) -> Self:
        """Learn from these rows of the block; `labels` are theirs."""
        raise NotImplementedError

    def encode(self, block: Block, form: str) -> Features:
        """`form` is "pixels", "trees", or the name of a scaling."""
        raise NotImplementedError

    def check(self, block: Block, locate: Locate, warn: Warn) -> list[str]:
        """What would make predictions wrong in silence. Lesser things go to `warn`."""
        return []

    def drift_columns(self, block: Block) -> Block:
        """The values on which a batch is compared with training: numbers, or slots."""
        return block

    def vocabulary_sizes(self) -> list[int]:
        """One for each column of `Features.slots`."""
        return []


@dataclass(frozen=True)
class Scaled(ColumnType):
    """A type with numeric features, which are filled and scaled for a network."""

    SHAPE = ("flagged",)

    fill: list[float]
    flagged: list[int]  # The columns that had missing values.
    scalings: dict[str, list[tuple[float, float]]]  # By form, each feature's centre and factor.

    @staticmethod
    def features(block: Block) -> Array:
        """A feature for each column, then any that are derived from them."""
        return block.values

    @classmethod
    def fit(cls, block: Block, rows: Array, labels: Array) -> Self:
        fitted = cls([], [], {"unit": [], "standard": [], "robust": [], "trees": []})
        for index, column in enumerate(cls.features(block).T):
            values = np.sort(column[rows])
            values = values[~np.isnan(values)]
            if index < len(block.names) and len(values) < len(rows):
                fitted.flagged.append(index)
            values = values if len(values) else np.zeros(1)
            least, lower, median, upper, greatest = np.quantile(values, [0, 0.25, 0.5, 0.75, 1])
            fitted.fill.append(median)
            for form, centre, spread in (
                ("unit", least, greatest - least),
                ("standard", values.mean(), values.std()),
                ("robust", median, upper - lower or min((greatest - least) / 2, 4 * values.std())),
            ):
                # A column that was constant taught the model nothing, so it stays at zero.
                fitted.scalings[form].append((centre, 1 / spread if greatest > least else 0.0))
            # float32 would merge values that lie close together and far from zero, as times do.
            is_far = abs(median) > 100 * (upper - lower or greatest - least)
            fitted.scalings["trees"].append((median if is_far else 0.0, 1.0))
        return fitted

    def encode(self, block: Block, form: str) -> Features:
        numbers = self.features(block)
        if form == "trees":
            return Features(numbers - np.array(self.scalings[form])[:, 0])
        missing = np.isnan(numbers)
        numbers = np.where(missing, np.array(self.fill), numbers)
        if form != "none":
            centre, factor = np.array(self.scalings[form]).T
            numbers = (numbers - centre) * factor
            is_robust = form == "robust"
            numbers = numbers / np.hypot(1, numbers / 3) if is_robust else numbers.clip(-20, 20)
        return Features(numbers, missing[:, self.flagged])
