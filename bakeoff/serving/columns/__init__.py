"""The column types. `ColumnType` says what each does."""

from .category import Category
from .column_type import ColumnType
from .date import Date
from .image import Image
from .number import Number

# By their names in contract.yaml.
COLUMN_TYPES: dict[str, type[ColumnType]] = {"number": Number, "date": Date, "category": Category}
BLOCK_TYPES = COLUMN_TYPES | {"image": Image}  # An image takes up a whole row.
