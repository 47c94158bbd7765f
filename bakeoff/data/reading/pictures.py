"""Image files."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from bakeoff.config.errors import UserError
from bakeoff.config.process import usable_cores
from bakeoff.data.limits import refuse_beyond_limit
from bakeoff.data.reading.batch import Batch, Options
from bakeoff.data.reading.source import Source, unreadable
from bakeoff.data.reading.strays import unreadable_files
from bakeoff.serving.cells import Array
from bakeoff.serving.pictures import (
    Picture,
    UnreadableError,
    decoding,
    deep_values,
    is_deep,
    open_picture,
    parse_picture,
)

LONGEST_SIDE = 64
BYTES = 1 << 22
SAMPLE = 64
LARGE_FILE = 10_000  # Decoding releases the interpreter's lock, which pays only for larger files.

type Look[Result] = Callable[[Image.Image, bytes, Path], Result]


def picture_shape(files: Sequence[Path]) -> list[int]:
    """A size for these images: their usual one, shrunk to 64 pixels a side; grey if all are."""

    def traits(picture: Image.Image, *_: object) -> tuple[tuple[int, ...], bool]:
        # Pillow gives a TIFF's size as it is once upright.
        turned = picture.format != "TIFF" and picture.getexif().get(0x0112) in (5, 6, 7, 8)
        size = picture.size if turned else picture.size[::-1]
        return size, bool(np.ptp(parse_picture(picture, (16, 16, 3)), 2).max() > 2)

    found = _of_readable(traits, _sample(files)) or _of_readable(traits, files)
    # If no file is readable, any size will do for finding out why.
    sizes, coloured = zip(*found or [((1, 1), False)], strict=True)
    usual = np.median(sizes, axis=0)
    usual *= min(1, LONGEST_SIDE / usual.max())
    return [*(max(1, round(side)) for side in usual), 3 if any(coloured) else 1]


def bits_used(files: Sequence[Path]) -> int:
    """By the brightest of the 16-bit files: cameras and scanners often fill only 10 or 12."""

    def brightest(picture: Image.Image, *_: object) -> int:
        return math.ceil(deep_values(picture).max()) if is_deep(picture) else -1

    if max(_of_readable(brightest, _sample(files)), default=-1) < 0:
        return 16
    return min(16, max(8, max(_of_readable(brightest, files)).bit_length()))


def read_pictures(source: Source, options: Options) -> Iterator[Batch]:
    """Unreadable files get no row. If they are an error, it comes last and lists them all."""
    files, shape = source.files, options.image or picture_shape(source.files)

    def decode(picture: Image.Image, content: bytes, path: Path) -> tuple[Array, Picture]:
        return options.parse_picture(picture, shape), Picture.of(content, path)

    step, faults = max(1, BYTES // math.prod(shape)), dict[Path, str]()
    for start in range(0, len(files), step):
        decoded = {}
        for index, result in enumerate(_of_each(decode, files[start : start + step]), start):
            if not isinstance(result, UnreadableError):
                decoded[index] = result
                continue
            faults[files[index]] = str(result)
            if options.on_unreadable:
                options.on_unreadable(files[index], str(result))
        if decoded:
            pixels, originals = zip(*decoded.values(), strict=True)
            yield Batch(
                files,
                np.array(list(decoded)),
                np.zeros(len(decoded), np.int64),
                pixels=np.stack(pixels),
                originals=np.fromiter(originals, object),
                labels=source.labels and [source.labels[index] for index in decoded],
            )
    if faults and (len(faults) == len(files) or not options.on_unreadable):
        raise unreadable_files(faults, len(files))


def _sample(files: Sequence[Path]) -> Sequence[Path]:
    return files[:: max(1, len(files) // SAMPLE)]


def _of_readable[Result](look: Look[Result], files: Sequence[Path]) -> list[Result]:
    return [each for each in _of_each(look, files) if not isinstance(each, UnreadableError)]


def _of_each[Result](look: Look[Result], files: Sequence[Path]) -> list[Result | UnreadableError]:
    sizes = [path.stat().st_size for path in _sample(files) if path.exists()]
    with ThreadPoolExecutor(usable_cores()) as pool:
        each = pool.map if sum(sizes) > LARGE_FILE * len(sizes) else map
        return list(each(partial(_of_one, look), files))


def _of_one[Result](look: Look[Result], path: Path) -> Result | UnreadableError:
    try:
        content = path.read_bytes()
    except OSError as error:  # A fault of this machine must not change which rows there are.
        raise unreadable(path, error) from None
    try:
        with decoding(), open_picture(content) as picture:
            refuse_beyond_limit("pixels in an image file", math.prod(picture.size), path)
            return look(picture, content, path)
    except UnreadableError as error:
        return UnreadableError(str(error))  # Its traceback would keep the content in memory.
    except UserError:
        raise
    except ValueError as error:
        raise UserError(f"{path}: {error}") from None
