"""How a column's cells are written. Training learns it, and the model keeps it."""

from dataclasses import dataclass, field

IN_DOUBT = "?"  # As `decimal` or `percent`: a cell that depends on it is refused.
SEVERAL = "several"  # As `zone`: the cells' offsets differ, so none can be assumed.


@dataclass(frozen=True)
class Spelling:
    """The fields are keys of a column in contract.yaml. Each settles what a cell leaves open."""

    decimal: str | None = None  # The mark before the decimals. None: a point, by default.
    thousands: str | None = None
    percent: str = "points"  # 12% is 12 "points", or the "fraction" 0.12.
    format: str | None = None  # Of dates that are not written in ISO 8601.
    zone: str | None = None  # Of a time without one. None: times count as their clock shows them.
    first_year: int | None = None  # Of the hundred years that two digits stand for.
    levels: list[str] = field(default_factory=list)  # Never taken for missing, or for each other.


PLAIN = Spelling()
