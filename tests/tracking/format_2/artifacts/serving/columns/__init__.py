"""The column types. `ColumnType` says what each does."""

from .category import Category
from .column_type import ColumnType
from .date import Date
from .image import Image
from .number import Number
from .picture import PictureColumn
from .text import Text

# By their names in contract.yaml.
COLUMN_TYPES: dict[str, type[ColumnType]] = {
    "number": Number,
    "date": Date,
    "category": Category,
    "text": Text,
    "image": PictureColumn,
}
BLOCK_TYPES = COLUMN_TYPES | {"pixels": Image}  # They take up a whole row.
