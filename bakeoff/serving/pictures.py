"""Image files: naming them by content, and decoding them."""

import hashlib
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from .cells import Array, InputError

FORMATS = ("PNG", "JPEG")
KEY_LENGTH = 32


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
    from PIL import Image

    return Image.open(io.BytesIO(content), formats=FORMATS)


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
    if picture.mode.startswith("I"):
        values, white = np.asarray(picture), 2**bits - 1
        if values.max() > white:
            raise InputError(
                f"expected {bits}-bit values, up to {white:,}, found {values.max():,}. Scale the "
                "image, or train with more `bits` under `pixels` in contract.yaml."
            )
        picture = Image.fromarray((values / (white / 255)).round().astype(np.uint8))
    if picture.has_transparency_data:
        picture = picture.convert("RGBA")
        grey, alpha = np.asarray(picture.convert("LA"), np.float32).transpose(2, 0, 1)
        dark_ink = (grey * alpha).sum() < 128 * alpha.sum()
        paper = Image.new("RGBA", picture.size, "white" if dark_ink else "black")
        picture = Image.alpha_composite(paper, picture)
    return picture
