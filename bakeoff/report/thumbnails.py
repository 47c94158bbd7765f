"""Small pictures that travel inside the page."""

import base64
import io

import numpy as np
from PIL import Image

from bakeoff.inference.runtime import Array

LARGEST_SIDE = 112


def thumbnail(pixels: Array, shape: list[int], white: int) -> str:
    """One row of pixels that run from 0 to `white`, as a data URI."""
    image = pixels.reshape(shape)
    image = image[..., :3] if shape[2] >= 3 else image[..., 0]
    picture = Image.fromarray((image * (255 / white)).round().clip(0, 255).astype(np.uint8))
    picture.thumbnail((LARGEST_SIDE, LARGEST_SIDE))
    return data_uri(picture, "png" if max(picture.size) <= 40 else "jpeg")


def data_uri(picture: Image.Image, form: str = "png") -> str:
    file = io.BytesIO()
    picture.save(file, form)
    return f"data:image/{form};base64,{base64.b64encode(file.getvalue()).decode()}"
