"""Image files: naming them by content, and decoding them."""

import base64
import hashlib
import io
import re
import reprlib
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

import numpy as np

from .cells import Array, InputError

FORMATS = ("PNG", "JPEG", "WebP", "BMP", "TIFF", "GIF")
ANY_FORMAT = f"{', '.join(FORMATS[:-1])} or {FORMATS[-1]}"
KEY_LENGTH = 32
OVERSHOOT = 0.25  # Resampling leaves floats a little outside of 0 to 1.
# Files that are often met where an image should be, by how they start.
OTHER_FORMATS = {
    rb"\Z": "the file is empty",
    rb"....ftypavi[fs]": "AVIF is not read: convert it to JPEG or PNG",
    rb"....ftyp(he[iv]|m[is]f1)": "HEIC is not read: convert it to JPEG or PNG",
    rb"(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body)": "it is a web page, not an image",
    rb"version https://git-lfs": "it is a Git LFS pointer: run `git lfs pull`",
}


class UnreadableError(InputError):
    """A file that holds no whole image. The message is the reason."""


class Picture(str):
    """An image as a level. Its text starts with a hash of its content; `source` leads to it."""

    source: Any  # A file's path as text, a file's bytes, or a Pillow image.

    @classmethod
    def named(cls, text: str, source: Any) -> Self:
        picture = cls(text)
        picture.source = source
        return picture

    @classmethod
    def of(cls, content: Any, path: Path | None = None) -> Self:
        """From a file's bytes or a Pillow image. With a `path`, the bytes are not kept."""
        if isinstance(content, bytes):
            return cls.named(_key(content), str(path) if path else content)
        image = content.copy()  # Decoding at a smaller size would change the caller's.
        traits = image.mode, image.size, image.getpalette(), sorted(map(repr, image.info.items()))
        return cls.named(_key(repr(traits).encode() + image.tobytes()), image)

    @property
    def key(self) -> str:
        return self[:KEY_LENGTH]

    def in_memory(self) -> "Picture":
        """For a process that may lack the file."""
        if not isinstance(self.source, str):
            return self
        if _key(content := Path(self.source).read_bytes()) != self.key:
            raise InputError(f"{self.source} has changed since it was read. Run the command again.")
        return self.named(self, content)

    def open(self) -> Any:
        source = self.in_memory().source
        return open_picture(source) if isinstance(source, bytes) else source


def _key(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:KEY_LENGTH]


def open_picture(content: bytes) -> Any:
    from PIL import Image, UnidentifiedImageError

    try:
        return Image.open(io.BytesIO(content), formats=FORMATS)
    except UnidentifiedImageError:
        known = (why for start, why in OTHER_FORMATS.items() if re.match(b"(?is)" + start, content))
        raise UnreadableError(next(known, f"it is not a {ANY_FORMAT} image")) from None


@contextmanager
def decoding() -> Iterator[None]:
    """Pillow reads lazily, and damaged files make it raise errors of many kinds."""
    from PIL import Image

    try:
        yield
    except Image.DecompressionBombError as error:
        raise InputError(f"it is beyond the limit on image size. {error}") from None
    except (
        OSError,
        SyntaxError,
        ValueError,
        TypeError,
        LookupError,
        EOFError,
        struct.error,
    ) as error:
        if getattr(error, "is_user_mistake", False):
            raise
        raise UnreadableError(f"the image is damaged or cut short ({error})") from None


def picture_of(cell: Any) -> Picture:
    """From a file's bytes, base64, a data: URI or a Pillow image. No path or URL is followed."""
    if isinstance(cell, str):
        cell = _from_base64(str(cell))
    elif isinstance(cell, bytes | bytearray | memoryview):
        cell = bytes(cell)
    elif not hasattr(cell, "getpixel"):
        raise _no_image(cell)
    with decoding():
        (picture := Picture.of(cell)).open().load()
    return picture


def _from_base64(text: str) -> bytes:
    """Also in lines, without padding, or in the alphabet for URLs."""
    uri = re.match(r"(?i)\s*data:[^,]*;base64,", text)
    letters = "".join((unquote(text[uri.end() :]) if uri else text).split()).rstrip("=")
    letters = letters.replace("-", "+").replace("_", "/")
    try:
        return base64.b64decode(letters + "=" * (-len(letters) % 4), validate=True)
    except ValueError:
        raise _no_image(text) from None


def _no_image(cell: Any) -> InputError:
    hint = " A path or URL is not opened: send the file's content." * isinstance(cell, str)
    return InputError(
        f"expected an image as bytes, base64 or a data: URI, found {reprlib.repr(cell)}.{hint}"
    )


def parse_picture(picture: Any, shape: Sequence[int], bits: int = 16) -> Array:
    """A Pillow image as uint8 pixels: upright, opaque, of this height, width and channels."""
    from PIL import Image

    height, width, channels = shape
    picture = plain_picture(picture, 4 * max(height, width), bits)
    picture = picture.convert("L" if channels == 1 else "RGB")
    picture = picture.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=3)
    return np.asarray(picture).reshape(height, width, channels)


def plain_picture(picture: Any, least_side: int, bits: int) -> Any:
    """Upright, opaque and of 8 bits. A large JPEG decodes faster at nearer to `least_side`."""
    from PIL import Image, ImageOps

    picture.draft(None, (least_side, least_side))
    picture = ImageOps.exif_transpose(picture)
    if is_deep(picture):
        picture = Image.fromarray(_as_bytes(deep_values(picture), bits))
    elif picture.mode == "LAB":  # Pillow cannot make it grey in one step.
        picture = picture.convert("RGB")
    if picture.has_transparency_data:
        picture = picture.convert("RGBA")
        grey, alpha = np.asarray(picture.convert("LA"), np.float32).transpose(2, 0, 1)
        dark_ink = (grey * alpha).sum() < 128 * alpha.sum()
        paper = Image.new("RGBA", picture.size, "white" if dark_ink else "black")
        picture = Image.alpha_composite(paper, picture)
    return picture


def is_deep(picture: Any) -> bool:
    """Whether it is grey with more than 8 bits: whole numbers, or floats."""
    return bool(picture.mode.startswith(("I", "F")))


def deep_values(picture: Any) -> Array:
    """Floats that are not finite mark missing data, and count as black."""
    return np.nan_to_num(np.asarray(picture), posinf=0, neginf=0)


def _as_bytes(values: Array, bits: int) -> Array:
    white = 2**bits - 1
    if values.dtype.kind == "f" and values.min() >= -OVERSHOOT and values.max() <= 1 + OVERSHOOT:
        values, white = values.clip(0, 1), 1
    if values.min() < 0:
        raise InputError(f"expected values from 0, found {values.min():,}. Scale the image.")
    if values.max() > white:
        raise InputError(
            f"expected {bits}-bit values, up to {white:,}, found {values.max():,}. Scale the "
            "image, or train with more `bits` under `pixels` in contract.yaml."
        )
    return np.asarray((values / (white / 255)).round(), np.uint8)
