"""contract.yaml: what a project's data must look like."""

import re
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    PositiveInt,
    model_validator,
)

from bakeoff.config import layout
from bakeoff.config.sections import Section, known_name, read_yaml, validated
from bakeoff.serving.columns import COLUMN_TYPES
from bakeoff.serving.spelling import SEVERAL, Spelling

Expectation = dict[str, Any]  # Its `type`, and the arguments that Great Expectations takes for it.
Sizes = tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]


def _usable_format(form: str) -> str:
    import pandas as pd

    try:
        pd.to_datetime(["0"], format=form, errors="coerce")
    except re.error as error:
        raise ValueError(f"{form!r} is no date format: {error}") from None
    return form


def _known_zone(zone: str) -> str:
    import pandas as pd

    try:
        pd.Timestamp(0, tz=None if zone == SEVERAL else zone)
    except KeyError, ValueError, OSError:
        raise ValueError(
            f"expected a zone such as Europe/Berlin or +01:00; received {zone!r}"
        ) from None
    return zone


class NumberTerms(Section):
    """Those of a number column that a numeric target has too."""

    range: tuple[float | None, float | None] = (None, None)
    typical: Sizes | None = None  # The 1%, median and 99% size of the values that are not zero.
    # The fields of a `Spelling`. Those that are not given are learned from the data.
    decimal: Literal[".", ","] | None = None
    thousands: Literal[".", ","] | None = None
    percent: Literal["points", "fraction"] | None = None

    @model_validator(mode="after")
    def keep_marks_apart(self) -> Self:
        if self.thousands == (self.decimal or "."):
            raise ValueError("`thousands` and `decimal` must be different marks")
        return self

    def spelling(self) -> Spelling:
        keys = {field.name for field in fields(Spelling)}
        return Spelling(**self.model_dump(include=keys, exclude_none=True))


class Column(NumberTerms):
    type: Annotated[str, AfterValidator(lambda name: known_name("type", name, COLUMN_TYPES))]
    gaps: Literal["none", "some", "any"] = "some"  # "some": no file is wholly empty.
    # The other fields of a `Spelling`.
    format: Annotated[str, AfterValidator(_usable_format)] | None = None
    zone: Annotated[str, AfterValidator(_known_zone)] | None = None
    first_year: Annotated[int, Field(ge=1000, le=9000)] | None = None
    levels: list[str] | None = None


class PixelTerms(Section):
    shape: tuple[PositiveInt, PositiveInt, PositiveInt]
    range: tuple[int, int] = (0, 255)
    bits: Annotated[int, Field(ge=8, le=16)] | None = None  # Those that 16-bit files use.


class Contract(Section):
    classes: list[str] | None = None
    target: NumberTerms = NumberTerms()  # For regression.
    pixels: PixelTerms | None = None
    columns: dict[str, Column] = Field(default_factory=dict)
    expectations: list[Expectation] = Field(default_factory=list)

    def of_target(self, name: str) -> Contract:
        """With the target's terms as those of the only column."""
        return Contract(columns={name: Column(type="number", **self.target.model_dump())})


def load_contract(path: Path = layout.CONTRACT) -> Contract:
    """The project's contract; without the file, one that asks nothing."""
    content = (read_yaml(path) if path.is_file() else None) or {}
    if isinstance(content, dict):
        content = {key: value for key, value in content.items() if value is not None}
    return validated(Contract, content, str(path))


def columns_named_by(expectation: Expectation) -> list[str] | None:
    """The columns that a user's expectation reads; None if it may read any."""
    names = [expectation[key] for key in ("column", "column_A", "column_B") if key in expectation]
    names += expectation.get("column_list") or []
    about_table = str(expectation.get("type")).startswith("expect_table_column")
    return None if about_table or "row_condition" in expectation else list(map(str, names))
