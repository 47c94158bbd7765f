import gzip
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from bakeoff.config.errors import UserError
from bakeoff.data import limits
from bakeoff.data.reading.read import read_batches
from bakeoff.data.reading.source import find_source
from tests.data.samples import digits, inspected, pixel_table, write, write_idx, write_pictures
from tests.projects import REPOSITORY


def test_mnist_is_the_same_as_idx_csv_and_png():
    batch = next(read_batches(find_source(REPOSITORY / "data/raw/mnist/t10k*")))
    pixels, labels = batch.pixels[:60, ..., 0], np.array(batch.labels[:60]).astype(np.uint8)
    assert labels[:4].tolist() == [7, 2, 1, 0]
    write(pixel_table(pixels, labels))
    write_pictures(pixels, labels)
    forms = [
        inspected(write_idx(pixels, labels).name).dataset,
        inspected("rows.csv", "label", image=[28, 28, 1]).dataset,
        inspected("pictures").dataset,
    ]
    by_identity = [form.rows.numbers[np.argsort(form.identities)].tobytes() for form in forms]
    assert len(set(by_identity)) == len({form.digest for form in forms}) == 1
    assert len({tuple(sorted(form.identities)) for form in forms}) == 1
    assert forms[0].rows.numbers.tobytes() == pixels.tobytes()


def test_class_folders_sort_naturally_and_litter_is_ignored():
    write_pictures(*digits(24, classes=12))
    for litter in (".DS_Store", ".ipynb_checkpoints/1.png", "__MACOSX/1/1.png", "1/._1.png"):
        write("litter", f"pictures/{litter}")
    dataset = inspected("pictures").dataset
    assert dataset.schema.classes == [str(number) for number in range(12)]
    folders = [Path(dataset.files[index]).parent.name for index in dataset.file_index]
    assert [dataset.schema.classes[label] for label in dataset.labels] == folders
    assert len(folders) == 24


def test_a_glyph_has_the_same_pixels_in_every_mode():
    glyph = digits(1, side=6)[0][0, :5]
    plain, exif = Image.fromarray(glyph), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(glyph.astype(np.uint16) * 257).save(write(b"", "16.png"))
    for mode in ("L", "P", "LA", "RGBA"):
        plain.convert(mode).save(f"raw/{mode}.png")
    plain.rotate(90, expand=True).save("raw/turned.png", exif=exif)
    [batch] = read_batches(find_source("raw"))
    assert batch.labels is None
    assert batch.pixels[..., 0].tolist() == [glyph.tolist()] * 6


def test_colour_photos_of_mixed_sizes_get_one_small_shape():
    for number, size in enumerate([(200, 100), (400, 200), (90, 90)]):
        Image.new("RGB", size, "red").save(write(b"", f"p/{number % 2}/{number}.JPG"))
    assert inspected("p").dataset.schema.image == [32, 64, 3]
    assert inspected("p", image=[8, 8, 1]).dataset.rows.numbers.shape == (3, 64)


def test_a_truncated_idx_file_is_named():
    path = write_idx(*digits())
    whole = path.read_bytes()
    path.write_bytes(gzip.compress(gzip.decompress(whole)[:-20]))
    with pytest.raises(UserError, match=r"idx3-ubyte.gz is cut short: it ends in image 99 of 100"):
        inspected(path.name)
    path.write_bytes(whole[:-50])
    with pytest.raises(UserError, match=r"idx3-ubyte.gz cannot be read"):
        inspected(path.name)


def test_image_and_label_counts_must_agree():
    pixels, labels = digits()
    with pytest.raises(UserError, match=r"has 100 images, but .*labels-idx1.* has 99 labels"):
        inspected(write_idx(pixels, labels[1:]).name)


def test_unlabelled_test_images_point_to_predict():
    write_pictures(*digits(6))
    with pytest.raises(UserError, match="bakeoff predict"):
        write_pictures(*digits(2), folder="more")
        inspected("pictures", test="more/0")


def test_limits_on_image_size(monkeypatch):
    write_pictures(*digits(6))
    with pytest.raises(UserError, match="pixels in a model's input, but the limit"):
        inspected("pictures", image=[4000, 3000, 3])
    monkeypatch.setitem(limits.LIMITS, "pixels in an image file", (15, ""))
    with pytest.raises(UserError, match=r"0.png: 16 pixels in an image file"):
        inspected("pictures")


def test_folders_of_splits_are_not_taken_for_classes():
    for split in ("train", "test"):
        write_pictures(*digits(6), folder=f"all/{split}")
    with pytest.raises(UserError, match="look like splits, not classes"):
        inspected("all")
