"""IDX, the format of MNIST: a file of images, and beside it a file of labels."""

import math
import re
import struct
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.config.errors import UserError
from bakeoff.data.limits import refuse_beyond_limit
from bakeoff.data.reading.batch import Batch, Options
from bakeoff.data.reading.source import open_bytes
from bakeoff.serving.cells import Array

BYTES = 1 << 24
TYPES = {0x08: ">u1", 0x09: ">i1", 0x0B: ">i2", 0x0C: ">i4"}
EMNIST = re.compile(r"(^|--)emnist[-_]", re.IGNORECASE)  # Its images are stored transposed.


def labels_file(images: Path) -> Path | None:
    """`train-labels-idx1-ubyte.gz` for `train-images-idx3-ubyte.gz`, compressed or not."""
    name = images.name.replace("images", "labels").replace("idx3", "idx1").replace("idx4", "idx1")
    plain = name.removesuffix(".gz")
    names = (
        name,
        plain,
        f"{plain}.gz",
        *(plain.replace("idx1-ubyte", f"idx2-int{end}") for end in ("", ".gz")),
    )
    paths = map(images.with_name, names)
    return next((path for path in paths if name != images.name and path.is_file()), None)


def read_idx(files: Sequence[Path], index: int, options: Options) -> Iterator[Batch]:
    path = files[index]
    with open_bytes(path) as stream:
        _, (count, *sides) = _header(
            path, stream, [0x08], (3, 4), "images stored as unsigned bytes"
        )
        shape = [*sides, 1][:3]
        refuse_beyond_limit("pixels in a model's input", shape[0] * shape[1], path)
        if shape[2] not in (1, 3) or not all(shape):
            raise UserError(f"{path}: expected images of 1 or 3 channels, found shape {shape}.")
        refuse_beyond_limit("cells", count * math.prod(shape), path)
        labels, size = _labels(path, count), math.prod(shape)
        for start in range(0, count, BYTES // size):
            rows = np.arange(start, min(count, start + BYTES // size)) + 1
            data = stream.read(len(rows) * size)
            if len(data) < len(rows) * size:
                raise UserError(
                    f"{path} is cut short: it ends in image {start + len(data) // size + 1:,} "
                    f"of {count:,}. Copy it again."
                )
            pixels = np.frombuffer(data, np.uint8).reshape(-1, *shape)
            if options.upright and EMNIST.search(path.name):
                pixels = pixels.swapaxes(1, 2)
            pixels = _resized(pixels, options)
            written = None if labels is None else labels[start : start + len(rows)]
            yield Batch(files, np.full(len(rows), index), rows, pixels=pixels, labels=written)
        if stream.read(1):
            raise UserError(f"{path} goes on after the {count:,} images that it declares.")


def _header(
    path: Path, stream: Any, types: Collection[int], dimensions: tuple[int, ...], what: str
) -> tuple[Any, tuple[int, ...]]:
    magic = stream.read(4)
    if len(magic) < 4 or any(magic[:2]) or magic[2] not in types or magic[3] not in dimensions:
        raise UserError(f"{path} is not an IDX file of {what}.")
    data = stream.read(4 * magic[3])
    if len(data) < 4 * magic[3]:
        raise UserError(f"{path} is cut short: it ends in its header. Copy it again.")
    sizes = struct.unpack(f">{magic[3]}I", data)
    refuse_beyond_limit("rows", sizes[0], path)
    return np.dtype(TYPES[magic[2]]), sizes


def _labels(images: Path, count: int) -> list[str] | None:
    if (path := labels_file(images)) is None:
        return None
    with open_bytes(path) as stream:
        dtype, (declared, *more) = _header(path, stream, TYPES, (1, 2), "whole-number labels")
        if declared != count:
            raise UserError(f"{images} has {count:,} images, but {path} has {declared:,} labels.")
        width = math.prod(more)  # QMNIST has eight numbers an image, and the class comes first.
        if not 0 < width <= 8:
            raise UserError(f"{path}: expected 1 to 8 numbers an image, found {width:,}.")
        data = stream.read((size := count * width * dtype.itemsize) + 1)
    if len(data) != size:
        held = len(data) // (width * dtype.itemsize)
        raise UserError(f"{path} declares {declared:,} labels but holds {held:,}.")
    values, codes = np.unique(np.frombuffer(data, dtype)[::width], return_inverse=True)
    return list(values.astype(str).astype(object)[codes])


def _resized(pixels: Array, options: Options) -> Array:
    if options.image is None or tuple(options.image) == pixels.shape[1:]:
        return pixels
    from PIL import Image

    pictures = map(Image.fromarray, pixels[..., 0] if pixels.shape[3] == 1 else pixels)
    return np.stack([options.parse_picture(picture, options.image) for picture in pictures])
