"""contract.yaml: what a project's data must look like."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt, ValidationError

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.params import describe_problems, read_yaml
from bakeoff.config.section import Section

Sizes = tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]


class Column(Section):
    type: Literal["number", "date", "category"]
    range: tuple[float | None, float | None] = (None, None)
    typical: Sizes | None = None  # The 1%, median and 99% size of the values that are not zero.
    format: str | None = None
    gaps: Literal["none", "some", "any"] = "some"  # "some": no file is wholly empty.


class Pixels(Section):
    shape: tuple[PositiveInt, PositiveInt, PositiveInt]
    range: tuple[int, int] = (0, 255)


class Contract(Section):
    classes: list[str] | None = None
    pixels: Pixels | None = None
    columns: dict[str, Column] = Field(default_factory=dict)
    expectations: list[dict[str, Any]] = Field(default_factory=list)


def load_contract(path: Path = layout.CONTRACT) -> Contract:
    """The project's contract; without the file, one that asks nothing."""
    content = (read_yaml(path) if path.is_file() else None) or {}
    if isinstance(content, dict):
        content = {key: value for key, value in content.items() if value is not None}
    try:
        return Contract.model_validate(content)
    except ValidationError as error:
        raise UserError(describe_problems(error, content, str(path))) from None


def columns_named_by(expectation: dict[str, Any]) -> list[str] | None:
    """The columns that a user's expectation reads; None if it may read any."""
    names = [expectation[key] for key in ("column", "column_A", "column_B") if key in expectation]
    names += expectation.get("column_list") or []
    about_table = str(expectation.get("type")).startswith("expect_table_column")
    return None if about_table or "row_condition" in expectation else list(map(str, names))
