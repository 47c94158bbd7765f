import base64
import io
from urllib.parse import quote

import numpy as np
import pytest
from PIL import Image

from bakeoff.serving.cells import InputError
from bakeoff.serving.pictures import FORMATS, picture_of

NOISE = Image.fromarray(np.random.default_rng(0).integers(256, size=(20, 30, 3), dtype=np.uint8))


def saved(kind):
    NOISE.save(file := io.BytesIO(), kind)
    return file.getvalue()


@pytest.mark.parametrize("kind", FORMATS)
def test_every_way_of_sending_a_file_gives_one_picture(kind):
    content = saved(kind)
    text = base64.b64encode(content).decode()
    for cell in (
        bytearray(content),
        text,
        f"data:image/{kind.lower()};base64,{text}",
        f"data:;base64,{quote(text)}",
        base64.encodebytes(content).decode(),
        base64.urlsafe_b64encode(content).decode().rstrip("="),
    ):
        assert picture_of(cell).source == content
    with pytest.raises(InputError, match=r"damaged or cut short|not a PNG"):
        picture_of(content[: len(content) // 2])


@pytest.mark.parametrize(
    ("cell", "reason"),
    [(None, "found None"), ("", "empty"), ("é" * 999, "found 'é"), (saved("PPM"), "not a PNG")],
    ids=["none", "empty", "text", "ppm"],
)
def test_what_is_no_image_gets_a_short_reason(cell, reason):
    with pytest.raises(InputError, match=reason) as error:
        picture_of(cell)
    assert len(str(error.value)) < 200


def test_a_path_is_not_opened(tmp_path):
    NOISE.save(path := tmp_path / "noise.png")
    for cell in (path, str(path), path.as_uri()):
        with pytest.raises(InputError, match="expected an image as bytes"):
            picture_of(cell)
