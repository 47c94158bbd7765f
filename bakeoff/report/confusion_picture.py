"""A confusion matrix's colours, which the page shares, and its picture."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bakeoff.config import layout
from bakeoff.config.escaping import one_line
from bakeoff.training.results import load_confusion

PAPER, RIGHT, WRONG = (246, 247, 249), (31, 95, 168), (194, 84, 24)
INK, FAINT = "#1c2430", "#5b6675"
MOST_CLASSES_WITH_COUNTS = 40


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
    confusion = load_confusion(name)
    picture = confusion_picture(name, confusion.classes, np.array(confusion.test.counts))
    picture.save(folder / "confusion.png", compress_level=3)


def confusion_picture(title: str, classes: list[str], counts: NDArray[Any]) -> Image.Image:
    from matplotlib import style
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    labels = [_label(name, position) for position, name in enumerate(classes)]
    with_counts = len(classes) <= MOST_CLASSES_WITH_COUNTS
    notes = [] if with_counts else _commonest_lines(labels, counts)
    cell = max(1, min(16, 2400 // len(classes)))  # In pixels, as are all sizes here.
    if with_counts:
        cell = max(min(170, 520 // len(classes)), 10 + 9 * len(str(counts.max())), 28)
    font = FontProperties(family="DejaVu Sans", size=min(14, max(10, cell - 3)))
    widths = [text_to_path.get_text_width_height_descent(text, font, False)[0] for text in labels]
    side, longest = cell * len(classes), int(1.05 * max(widths)) + 4
    upright = longest > cell
    left, below = longest + 64, (longest if upright else 16) + 56 + 22 * len(notes)
    width, height = max(left + side, 16 * len(title)) + 24, below + side + 84
    # Not the user's matplotlibrc; and a $ in a class's name is no formula.
    own = {"text.parse_math": False, "text.color": INK, "font.size": font.get_size()}
    with style.context(["default", own]):
        figure = Figure(((width + 0.5) / 72, (height + 0.5) / 72), dpi=72)  # A point is a pixel.
        figure.text(20 / width, 1 - 34 / height, title, size=22)
        subtitle = f"{counts.trace():,} of {counts.sum():,} test rows right"
        figure.text(20 / width, 1 - 62 / height, subtitle, color=FAINT, size=15)
        figure.text(left / width, 14 / height, "\n".join(notes), size=15, linespacing=1.4)
        place = left / width, below / height, side / width, side / height
        axes, colours = figure.add_axes(place, frameon=False), confusion_colours(counts)
        axes.pcolormesh(colours, edgecolors="white", linewidth=int(with_counts), antialiased=False)
        axes.invert_yaxis()
        ticks = np.arange(0, len(labels), -(-12 // cell))
        axes.set_xticks(ticks + 0.5, [labels[tick] for tick in ticks], rotation=90 * upright)
        axes.set_yticks(ticks + 0.5, [labels[tick] for tick in ticks])
        axes.tick_params(length=0, pad=8, colors=INK)
        axes.set_xlabel("predicted class", color=FAINT, size=15)
        axes.set_ylabel("true class", color=FAINT, size=15)
        inks, size = np.where(needs_light_text(colours), "white", INK), max(13, cell // 7)
        for y, x in np.argwhere(counts + (len(counts) <= 4)) if with_counts else ():
            count, ink = counts[y, x], inks[y, x]
            axes.text(x + 0.5, y + 0.5, count, color=ink, size=size, ha="center", va="center")
        canvas: Any = FigureCanvasAgg(figure)
        canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _label(name: str, position: int) -> str:
    """The font has Latin, Greek and Cyrillic letters; other names go by their position."""
    label = one_line(name, 28)
    drawable = all(letter < "\u0530" or "\u1e00" <= letter < "\u2300" for letter in label)
    return label if drawable else f"class {position + 1}"


def _commonest_lines(labels: list[str], counts: NDArray[Any]) -> list[str]:
    """Where cells are too small to hold counts, the largest are listed instead."""
    return [
        f"{labels[true]} taken for {labels[predicted]}: {rows:,} of {counts[true].sum():,}"
        for true, predicted, rows in commonest_confusions(counts, 10)
    ]
