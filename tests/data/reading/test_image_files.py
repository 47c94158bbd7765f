"""Image files as they are found: in many formats and modes, and some of them broken."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import read_json
from bakeoff.data.reading import pictures
from bakeoff.data.reading.read import read_batches
from bakeoff.data.reading.source import find_source
from bakeoff.data.reread import reread
from tests.data.samples import digits, inspected, params_for, validated, write, write_pictures

GLYPH = digits(1, side=6)[0][0, :5]
PLAIN = Image.fromarray(GLYPH)
TURNED = Image.Exif()
TURNED[0x0112] = 6
FRAMES = {"save_all": True, "append_images": [PLAIN.rotate(180)]}
HEIC = b"\0\0\0\x18ftypheic" + bytes(40)
FORMS = {
    "plain.bmp": (PLAIN.convert("RGB"), {}),
    "palette.bmp": (PLAIN.convert("P"), {}),
    "animated.gif": (PLAIN, FRAMES),
    "animated.webp": (PLAIN, FRAMES | {"lossless": True}),
    "pages.tiff": (PLAIN, FRAMES),
    "cmyk.tif": (PLAIN.convert("CMYK"), {"compression": "tiff_lzw"}),
    "16.tif": (Image.fromarray(GLYPH.astype(np.uint16) * 257), {}),
    "12-big-endian.tif": (Image.fromarray((GLYPH / 255 * 4095).round().astype(">u2")), {}),
    "fractions.tif": (Image.fromarray(GLYPH / np.float32(255)), {}),
    "floats.tif": (Image.fromarray(GLYPH.astype(np.float32)), {}),
    "turned.tif": (PLAIN.rotate(90, expand=True), {"exif": TURNED}),
    "turned.webp": (PLAIN.rotate(90, expand=True), {"exif": TURNED, "lossless": True}),
    "bmp.JPG": (PLAIN, {"format": "BMP"}),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_glyph_has_the_same_pixels_in_every_format(name):
    picture, options = FORMS[name]
    for label in "ab":
        picture.save(write(b"", f"p/{label}/{name}"), **options)
    dataset = inspected("p").dataset
    assert dataset.schema.image == [5, 6, 1]
    assert dataset.rows.numbers[0].tolist() == GLYPH.ravel().tolist()


def test_a_fax_and_a_lab_scan_are_read():
    ink = Image.fromarray(GLYPH > 127)
    ink.save(write(b"", "p/a/fax.tif"), compression="group4")
    ink.convert("RGB").convert("LAB").save(write(b"", "p/b/lab.tif"))
    found = inspected("p", image=[5, 6, 1]).dataset.rows.numbers
    assert np.abs(found - 255 * (GLYPH.ravel() > 127)).max() <= 2


def test_negative_values_are_refused_rather_than_wrapped():
    Image.fromarray(GLYPH.astype(np.float32) - 1000).save(write(b"", "p/a/scan.tif"))
    with pytest.raises(UserError, match=r"scan.tif: expected values from 0, found -"):
        inspected("p")


def break_three():
    cut = Path("raw/pictures/1/4.png")
    cut.write_bytes(cut.read_bytes()[:100])
    write("", "pictures/0/0.png")
    write("\n<!DOCTYPE html><title>404</title>", "pictures/2/lost.jpg")


def test_a_stray_few_are_left_out_and_named(monkeypatch):
    monkeypatch.setattr(pictures, "BYTES", 1)  # A batch for each file, so that some hold none.
    pixels, labels = digits(30, side=16)
    write_pictures(pixels, labels)
    break_three()
    dataset = validated("pictures", None)
    summary = read_json(layout.VALIDATION_SUMMARY)
    assert {file: why[:16] for file, why in summary["unreadable"].items()} == {
        "pictures/0/0.png": "the file is empt",
        "pictures/1/4.png": "the image is dam",
        "pictures/2/lost.jpg": "it is a web page",
    }
    assert "Left out 3 image files that cannot be read: pictures/0/0.png" in summary["notes"][0]
    numbers = [int(Path(dataset.files[index]).stem) for index in dataset.file_index]
    assert sorted(numbers) == sorted({*range(30)} - {0, 4})
    assert dataset.labels.tolist() == labels[numbers].tolist()
    again, *_ = reread(params_for("pictures").data, dataset, dataset.schema, np.arange(28))
    assert again.numbers.tobytes() == dataset.rows.numbers.tobytes() == pixels[numbers].tobytes()


def test_groups_stay_with_their_files_after_one_is_left_out():
    for number, picture in enumerate(digits(12)[0]):
        Image.fromarray(picture).save(write(b"", f"p/{number % 2}/g{number % 6}/{number}.png"))
    write("", "p/0/g0/0.png")
    dataset = inspected("p", None, group="folder").dataset
    folders = [Path(dataset.files[index]).parent.name for index in dataset.file_index]
    assert len(set(zip(folders, dataset.groups, strict=True))) == len(set(dataset.groups)) == 6


def test_more_are_an_error_that_lists_those_of_every_split():
    write_pictures(*digits(30, side=16))
    write_pictures(*digits(9), folder="more")
    break_three()
    write(HEIC, "more/1/phone.HEIC")
    with pytest.raises(UserError, match="4 of 41 image files cannot be read") as error:
        inspected("pictures", test="more")
    assert str(error.value).count("cannot be read: ") == 4
    assert "phone.HEIC cannot be read: HEIC is not read: convert it" in str(error.value)


def test_most_of_a_class_is_never_left_out():
    write_pictures(*digits(30))
    write("", "pictures/rare/1.png")
    with pytest.raises(UserError, match="they are most of 'rare'"):
        inspected("pictures")


def test_a_folder_with_no_readable_file_lists_them_all():
    for name in ("a/1.heic", "b/2.heic"):
        write(HEIC, f"p/{name}")
    with pytest.raises(UserError, match=r"(?s)1.heic.*2.heic.*2 of 2 image files"):
        inspected("p")


def test_a_reader_that_takes_no_strays_is_never_short_of_rows():
    write_pictures(*digits(30, side=16))
    break_three()
    with pytest.raises(UserError, match="3 of 31 image files"):
        list(read_batches(find_source("raw/pictures")))


def test_files_outside_the_sample_are_read_once(monkeypatch):
    write_pictures(*digits(30))
    monkeypatch.setattr(pictures, "SAMPLE", 1)
    reads, read = Counter(), Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: reads.update([path]) or read(path))
    inspected("pictures")
    assert [count for path, count in reads.items() if path.suffix == ".png"][1:] == [1] * 29
