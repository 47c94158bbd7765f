import numpy as np
import pytest
from PIL import Image

from bakeoff.config import layout
from bakeoff.config.files import write_typed
from bakeoff.report.confusion_picture import (
    RIGHT,
    WRONG,
    commonest_confusions,
    confusion_picture,
    draw_confusion,
)
from bakeoff.tasks.classification.scores import ConfusionMatrix
from bakeoff.training.results import Confusion


@pytest.mark.parametrize("classes", [2, 26, 200])
@pytest.mark.slow
def test_test_rows_are_drawn_true_class_down_and_in_the_same_bytes(classes):
    counts = 50 * np.eye(classes, dtype=int)
    counts[0] = counts[-1]  # The first class is always taken for the last.
    names = ["line\nbreak", "猫", *(f"Größe {i}" for i in range(classes - 2))]
    folder = layout.VARIANT_REPORTS / "cnn"
    parts = (ConfusionMatrix(part.tolist(), {}, {}) for part in (counts.T, counts))
    write_typed(folder / "confusion.json", Confusion(names, *parts))
    draw_confusion("cnn")
    first = (folder / "confusion.png").read_bytes()
    draw_confusion("cnn")
    assert (folder / "confusion.png").read_bytes() == first
    with Image.open(folder / "confusion.png") as picture:
        pixels = np.asarray(picture)
    assert max(pixels.shape) < 3000
    wrong, right = (np.argwhere((pixels == colour).all(axis=2)) for colour in (WRONG, RIGHT))
    assert wrong[:, 0].max() < right[:, 0].min()
    assert wrong[:, 1].max() == right[:, 1].max()


def test_the_title_the_labels_and_the_counts_are_all_written():
    counts = np.array([[90, 10], [20, 80]])
    pictures = [
        confusion_picture("one", ["a", "b"], counts),
        confusion_picture("two", ["a", "b"], counts),
        confusion_picture("one", ["b", "a"], counts),
        confusion_picture("one", ["a", "b"], np.array([[9, 1], [2, 8]])),
    ]
    assert len({picture.tobytes() for picture in pictures[:3]}) == 3
    below_the_title = [np.asarray(picture)[80:].tobytes() for picture in pictures]
    assert below_the_title[0] == below_the_title[1] != below_the_title[3]


def test_commonest_confusions_skip_right_predictions_and_empty_cells():
    counts = np.array([[99, 0, 2], [7, 99, 0], [0, 0, 99]])
    assert commonest_confusions(counts, 5) == [(1, 0, 7), (0, 2, 2)]
