"""PNG and JPEG files."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from bakeoff.config.errors import UserError
from bakeoff.data.limits import refuse_beyond_limit
from bakeoff.data.reading.batch import Batch, Options
from bakeoff.data.reading.source import Source, unreadable
from bakeoff.serving.cells import Array
from bakeoff.serving.pictures import Picture, parse_picture

LONGEST_SIDE = 64
BYTES = 1 << 22


def picture_shape(files: Sequence[Path]) -> list[int]:
    """A size for these images: their usual one, shrunk to 64 pixels a side; grey if all are."""
    sizes, coloured = [], False
    for path in files[:: max(1, len(files) // 64)]:
        with _opened(path) as picture:
            turned = picture.getexif().get(0x0112, 1) > 4
            sizes.append(picture.size if turned else picture.size[::-1])
            coloured = coloured or bool(np.ptp(parse_picture(picture, (16, 16, 3)), 2).max() > 2)
    usual = np.median(sizes, axis=0)
    usual *= min(1, LONGEST_SIDE / usual.max())
    return [*(max(1, round(side)) for side in usual), 3 if coloured else 1]


def bits_used(files: Sequence[Path]) -> int:
    """By the brightest of the 16-bit files: cameras and scanners often fill only 10 or 12."""

    def brightest(path: Path) -> int:
        with _opened(path) as picture:
            return int(np.asarray(picture).max()) if picture.mode.startswith("I") else -1

    if max(map(brightest, files[:: max(1, len(files) // 64)])) < 0:
        return 16
    return max(8, max(map(brightest, files)).bit_length())


def read_pictures(source: Source, options: Options) -> Iterator[Batch]:
    shape = options.image or picture_shape(source.files)

    def decode(path: Path) -> tuple[Array, Picture]:
        with _opened(path) as picture:
            return options.parse_picture(picture, shape), Picture.of(path.read_bytes(), path)

    step = max(1, BYTES // math.prod(shape))
    with ThreadPoolExecutor(4) as pool:
        for start in range(0, len(source.files), step):
            files = source.files[start : start + step]
            # Decoding releases the interpreter's lock, which pays only for larger files.
            each = pool.map if files[0].stat().st_size > 20_000 else map
            pixels, originals = zip(*each(decode, files), strict=True)
            yield Batch(
                source.files,
                np.arange(len(files)) + start,
                np.zeros(len(files), np.int64),
                pixels=np.stack(pixels),
                originals=np.fromiter(originals, object),
                labels=source.labels and source.labels[start : start + step],
            )


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path, formats=["PNG", "JPEG"]) as picture:
            refuse_beyond_limit("pixels in an image file", math.prod(picture.size), path)
            yield picture
    except UserError:
        raise
    except UnidentifiedImageError:
        raise UserError(f"{path} is not a PNG or JPEG image. Convert or remove it.") from None
    except Image.DecompressionBombError as error:
        raise UserError(f"{path} is beyond the limit on image size. {error}") from None
    except (OSError, SyntaxError, ValueError) as error:
        if getattr(error, "is_user_mistake", False):
            raise UserError(f"{path}: {error}") from None
        raise unreadable(path, error) from None
