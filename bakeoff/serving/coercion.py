"""From whatever a caller passes to typed rows: tables, arrays, records and images."""

from dataclasses import replace
from typing import Any

import numpy as np

from .cells import Array, InputError, Locate, Warn
from .columns.picture import as_picture_table, with_paths
from .encoder import Encoder
from .parsing import parse_table
from .pictures import Picture, decoding, parse_picture, picture_of
from .schema import Rows, Schema, numeric_rows


def as_rows(
    schema: Schema, encoder: Encoder, data: Any, locate: Locate, warn: Warn, opens_files: bool
) -> Rows:
    raw = schema.raw
    if raw.sole_picture:
        data = as_picture_table(raw.sole_picture, data)
    if hasattr(data, "to_frame"):  # A Series: one row of a DataFrame, or a column of images.
        data = data.tolist() if data.index.dtype.kind == "i" else data.to_frame().T
    if is_named(data) or not (schema.image or hasattr(data, "columns")):
        data = as_frame(raw, data)
    if hasattr(data, "columns"):
        indexed = [
            name for name in data.index.names if str(name) in raw.columns and name not in data
        ]
        data = data.reset_index(indexed) if indexed and None not in indexed else data
        _refuse_shifted_columns(raw, data)
    if schema.image:
        return _image_rows(schema, encoder, data, locate, warn)
    names = list(raw.columns)
    if list(data.columns) == list(range(data.shape[1])):  # No names were given.
        if data.shape[1] == len(names):
            data = data.set_axis(names, axis=1)
        elif not schema.headerless:
            raise InputError(
                f"Expected {len(names)} values a row, starting with {names[0]!r}; "
                f"received {data.shape[1]}."
            )
    if pictures := raw.named("image"):
        data = with_paths(data, pictures, opens_files)
    return parse_table(schema, data, locate)


def is_named(data: Any) -> bool:
    """Whether it is a record, a list of records, or columns by name."""
    return isinstance(data[0] if isinstance(data, list) and data else data, dict)


def as_frame(schema: Schema, data: Any) -> Any:
    """A DataFrame of one row or several, with names or without."""
    import pandas as pd
    from pandas.api.types import is_list_like

    if isinstance(data, dict):
        data = data if is_list_like(next(iter(data.values()), 0)) else [data]
    elif len(data) and not is_list_like(data[0]):
        data = [data]
    table = pd.DataFrame(data)
    # Beside a None, pandas makes floats of whole numbers, and long codes lose digits.
    if schema.coded and (np.abs(table.select_dtypes("float").to_numpy()) >= 2**53).any():
        return pd.DataFrame(data, dtype=object)
    return table


def _refuse_shifted_columns(schema: Schema, table: Any) -> None:
    """With no names to go by, one column more or less would move every other in silence."""
    count = table.shape[1]
    fitting = {len(schema.columns), schema.width, 1 if schema.image else 0}
    fitting |= {schema.width - 1} if schema.target == str(schema.width - 1) else set()
    by_position = [str(name) for name in table.columns] == [str(at) for at in range(count)]
    if schema.width and by_position and count not in fitting:
        raise InputError(
            f"Expected the model's {len(schema.columns)} columns, or all {schema.width} of its "
            f"training file; received {count}, with no names to tell which they are."
        )


def _image_rows(schema: Schema, encoder: Encoder, data: Any, locate: Locate, warn: Warn) -> Rows:
    shape = schema.image or []
    size = int(np.prod(shape))
    if hasattr(data, "columns"):
        if data.shape[1] == 1 < size:
            data = data.iloc[:, 0].tolist()
        elif schema.columns and list(data.columns) != list(range(size)):
            return parse_table(schema, data, locate)
        else:
            names = [str(name) for name in data.columns]
            given = replace(schema, columns=dict.fromkeys(names, "number"))
            data = parse_table(given, data, locate).numbers
    if _is_picture(data):
        data = [data]
    if any(map(_is_picture, data[:1] if getattr(data, "ndim", 1) > 1 else data)):
        decoded = [_decode(item, schema, locate(row)) for row, item in enumerate(data)]
        stack, originals = zip(*decoded, strict=True)
        return numeric_rows(encoder.image.adapt(np.stack(stack), warn), originals)
    pixels = np.asarray(data)
    forms = [(size,), tuple(shape), tuple(shape[:2]) if shape[2] == 1 else None]
    if pixels.shape[1:] not in forms and pixels.shape in forms:
        pixels = pixels[None]
    if pixels.shape[1:] not in forms:
        raise InputError(
            f"Expected images of shape {tuple(shape)}, or rows of {size} pixels; "
            f"received an array of shape {pixels.shape}."
        )
    return numeric_rows(pixels if pixels.dtype == np.uint8 else pixels.astype(np.float32))


def arrays_as_pictures(data: Any) -> Any:
    """A backbone wants a photograph at its own size, so RGB bytes of any size are taken as one."""
    from PIL import Image

    def is_rgb(item: Any) -> bool:
        return isinstance(item, np.ndarray) and item.dtype == np.uint8 and item.shape[2:] == (3,)

    given = [data] if is_rgb(data) else data
    if isinstance(given, list | np.ndarray) and all(map(is_rgb, given)):
        return list(map(Image.fromarray, given))
    return data


def _is_picture(item: Any) -> bool:
    return isinstance(item, bytes | bytearray | str) or hasattr(item, "getpixel")


def _decode(item: Any, schema: Schema, place: str) -> tuple[Array, Picture]:
    try:
        picture = picture_of(item)
        with decoding():
            return parse_picture(picture.open(), schema.image or [], schema.bits), picture
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
