"""IDX, the format of MNIST: a file of images, and beside it a file of labels."""

import math
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.config.errors import UserError
from bakeoff.data.limits import refuse_beyond_limit
from bakeoff.data.reading.batch import Batch, Options
from bakeoff.data.reading.streams import open_bytes
from bakeoff.inference.runtime import Array

BYTES = 1 << 24


def labels_file(images: Path) -> Path | None:
    """`train-labels-idx1-ubyte.gz` for `train-images-idx3-ubyte.gz`, compressed or not."""
    name = images.name.replace("images", "labels").replace("idx3", "idx1").replace("idx4", "idx1")
    paths = map(images.with_name, (name, name.removesuffix(".gz"), f"{name}.gz"))
    return next((path for path in paths if name != images.name and path.is_file()), None)


def read_idx(files: Sequence[Path], index: int, options: Options) -> Iterator[Batch]:
    path = files[index]
    with open_bytes(path) as stream:
        count, *sides = _sizes(path, stream, (3, 4), "images")
        shape = [*sides, 1][:3]
        refuse_beyond_limit("pixels in a model's input", shape[0] * shape[1], path)
        if shape[2] not in (1, 3) or not all(shape):
            raise UserError(f"{path}: expected images of 1 or 3 channels, found shape {shape}.")
        labels, size = _labels(path, count), math.prod(shape)
        for start in range(0, count, BYTES // size):
            rows = np.arange(start, min(count, start + BYTES // size)) + 1
            data = stream.read(len(rows) * size)
            if len(data) < len(rows) * size:
                raise UserError(
                    f"{path} is cut short: it ends in image {start + len(data) // size + 1:,} "
                    f"of {count:,}. Copy it again."
                )
            pixels = _resized(np.frombuffer(data, np.uint8).reshape(-1, *shape), options)
            written = None if labels is None else labels[start : start + len(rows)]
            yield Batch(files, np.full(len(rows), index), rows, pixels=pixels, labels=written)
        if stream.read(1):
            raise UserError(f"{path} goes on after the {count:,} images that it declares.")


def _sizes(path: Path, stream: Any, dimensions: tuple[int, ...], what: str) -> tuple[int, ...]:
    magic = stream.read(4)
    if len(magic) < 4 or magic[:3] != b"\0\0\x08" or magic[3] not in dimensions:
        raise UserError(f"{path} is not an IDX file of {what} stored as unsigned bytes.")
    data = stream.read(4 * magic[3])
    if len(data) < 4 * magic[3]:
        raise UserError(f"{path} is cut short: it ends in its header. Copy it again.")
    sizes = struct.unpack(f">{magic[3]}I", data)
    refuse_beyond_limit("rows", sizes[0], path)
    return sizes


def _labels(images: Path, count: int) -> list[str] | None:
    if (path := labels_file(images)) is None:
        return None
    with open_bytes(path) as stream:
        [declared] = _sizes(path, stream, (1,), "labels")
        data = stream.read(declared + 1)
    if len(data) != declared:
        raise UserError(f"{path} declares {declared:,} labels but holds {len(data):,}.")
    if declared != count:
        raise UserError(f"{images} has {count:,} images, but {path} has {declared:,} labels.")
    names = [str(value) for value in range(256)]
    return [names[value] for value in data]


def _resized(pixels: Array, options: Options) -> Array:
    if options.image is None or tuple(options.image) == pixels.shape[1:]:
        return pixels
    from PIL import Image

    pictures = map(Image.fromarray, pixels[..., 0] if pixels.shape[3] == 1 else pixels)
    return np.stack([options.parse_picture(picture, options.image) for picture in pictures])
