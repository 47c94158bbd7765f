"""A confusion matrix as a picture. Pillow draws it before Matplotlib would have started."""

from importlib.metadata import distribution
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from bakeoff.config import layout
from bakeoff.config.files import read_json
from bakeoff.report.escaping import one_line

PAPER, RIGHT, WRONG = (246, 247, 249), (31, 95, 168), (194, 84, 24)
INK, FAINT = "#1c2430", "#5b6675"
MOST_CLASSES_WITH_COUNTS = 40
LINE = 24


def confusion_colours(counts: NDArray[Any]) -> NDArray[np.uint8]:
    """Each cell by its share of the true class. Mistakes are stressed, so that rare ones show."""
    shares = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))[..., None]
    diagonal = np.eye(len(counts), dtype=bool)[..., None]
    strength = np.where(shares > 0, 0.1 + 0.9 * np.where(diagonal, shares, np.sqrt(shares)), 0)
    colours = PAPER + strength * (np.where(diagonal, RIGHT, WRONG) - PAPER)
    return np.asarray(colours.round(), np.uint8)


def needs_light_text(colours: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return np.asarray(colours @ (0.3, 0.59, 0.11) < 135)


def commonest_confusions(counts: NDArray[Any], most: int) -> list[tuple[int, int, int]]:
    """True class, predicted class and rows, for the largest cells off the diagonal."""
    wrong = counts - np.diag(counts.diagonal())
    cells = np.argwhere(wrong)[np.argsort(-wrong[wrong > 0], kind="stable")[:most]]
    return [(true, predicted, int(wrong[true, predicted])) for true, predicted in cells.tolist()]


def draw_confusion(name: str) -> None:
    """Draw the test rows of a variant's confusion.json as confusion.png, beside it."""
    folder = layout.VARIANT_REPORTS / name
    confusion = read_json(folder / "confusion.json")
    picture = confusion_picture(name, confusion["classes"], np.array(confusion["test"]["counts"]))
    picture.save(folder / "confusion.png", compress_level=3)


def confusion_picture(title: str, classes: list[str], counts: NDArray[Any]) -> Image.Image:
    labels = [_label(name, position) for position, name in enumerate(classes)]
    with_counts = len(classes) <= MOST_CLASSES_WITH_COUNTS
    cell = _cell_side(counts) if with_counts else max(1, min(16, 2400 // len(classes)))
    side, text, heading = cell * len(classes), _font(15), _font(22)
    label_font = _font(max(10, min(15, cell - 2)))
    longest = int(max(map(label_font.getlength, labels))) + 1
    upright = longest > cell - 4
    left, top = longest + 56, 84
    bottom = top + side + (longest if upright else 16) + 28
    notes = [] if with_counts else _commonest_lines(labels, counts)
    subtitle = f"{counts.trace():,} of {counts.sum():,} test rows right"
    width = max(left + side, 20 + int(heading.getlength(title)), 20 + int(text.getlength(subtitle)))
    picture = Image.new("RGB", (width + 24, bottom + LINE * (len(notes) + 1)), "white")
    draw = ImageDraw.Draw(picture)
    draw.text((20, 16), title, INK, heading)
    draw.text((20, 48), subtitle, FAINT, text)
    colours = confusion_colours(counts)
    cells = Image.fromarray(colours).resize((side, side), Image.Resampling.NEAREST)
    picture.paste(cells, (left, top))
    if with_counts:
        _write_counts(draw, counts, colours, left, top, cell)
    for position in range(0, len(labels), -(-12 // cell)):
        label, middle = labels[position], position * cell + cell // 2
        draw.text((left - 8, top + middle), label, INK, label_font, "rm")
        if upright:
            _write_upright(picture, left + middle, top + side + 8, label, label_font)
        else:
            draw.text((left + middle, top + side + 8), label, INK, label_font, "mt")
    draw.text((left + side // 2, bottom), "predicted class", FAINT, text, "mm")
    _write_upright(picture, 26, top + side // 2 - 36, "true class", text, FAINT)
    for line, note in enumerate(notes, 1):
        draw.text((left, bottom + LINE * line), note, INK, text, "lm")
    return picture


def _font(size: int) -> ImageFont.FreeTypeFont:
    # Pillow's own font has no accents. Matplotlib's is the same file on every machine.
    path = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(str(path), size, layout_engine=ImageFont.Layout.BASIC)


def _label(name: str, position: int) -> str:
    """The font has Latin, Greek and Cyrillic letters; other names go by their position."""
    label = one_line(name, 28)
    drawable = all(letter < "\u0530" or "\u1e00" <= letter < "\u2300" for letter in label)
    return label if drawable else f"class {position + 1}"


def _cell_side(counts: NDArray[Any]) -> int:
    return max(min(170, 520 // len(counts)), 10 + 9 * len(str(counts.max())), 28)


def _write_counts(
    draw: ImageDraw.ImageDraw,
    counts: NDArray[Any],
    colours: NDArray[np.uint8],
    left: int,
    top: int,
    cell: int,
) -> None:
    font, light, side = _font(max(13, cell // 7)), needs_light_text(colours), cell * len(counts)
    for edge in range(0, side, cell):
        draw.line((left + edge, top, left + edge, top + side), "white")
        draw.line((left, top + edge, left + side, top + edge), "white")
    for row, column in np.argwhere(counts if len(counts) > 4 else counts + 1).tolist():
        middle = left + column * cell + cell // 2, top + row * cell + cell // 2
        colour = "white" if light[row, column] else INK
        draw.text(middle, str(counts[row, column]), colour, font, "mm")


def _write_upright(
    picture: Image.Image, x: int, y: int, text: str, font: ImageFont.FreeTypeFont, ink: str = INK
) -> None:
    """Text that reads upwards, centred on `x` and ending at `y`."""
    mask = Image.new("L", (int(font.getlength(text)) + 1, LINE))
    ImageDraw.Draw(mask).text((0, LINE // 2), text, 255, font, "lm")
    picture.paste(ink, (x - LINE // 2, y), mask.transpose(Image.Transpose.ROTATE_90))


def _commonest_lines(labels: list[str], counts: NDArray[Any]) -> list[str]:
    """Where cells are too small to hold counts, the largest are listed instead."""
    return [
        f"{labels[true]} taken for {labels[predicted]}: {rows:,} of {counts[true].sum():,}"
        for true, predicted, rows in commonest_confusions(counts, 10)
    ]
