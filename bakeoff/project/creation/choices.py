"""The models, the metric and the split that suit a data set."""

import math
from typing import Any

import numpy as np

from bakeoff.data.dataset import Dataset
from bakeoff.data.reading.pictures import LONGEST_SIDE
from bakeoff.data.split import Split
from bakeoff.estimators.pretrained.settings import embedded_kinds
from bakeoff.serving.columns.image import borders

SMALL = 2_000  # Below this many rows, one validation split cannot rank close variants.
FOLDED_ROWS, FOLDED_CELLS = 50_000, 3_000_000  # Up to here, three folds take seconds.
ROWS_TO_RANK_ON = 200  # Of a rare class. If one split would hold fewer, folds are worth their time.
AMPLE_POSITIVES = 500  # With fewer to test on, the gate seldom proves a gain in average precision.
# Boosting grows a tree for each class in each round; a forest keeps each class in each leaf.
MOST_CLASSES = {"boosted": 12, "forest": 100}
LOPSIDED = 0.3  # The smallest class against the largest: with two classes, a 23% minority.
SMALLEST_PHOTOGRAPH = 32


def are_photographs(dataset: Dataset) -> bool:
    """Or else glyphs: tiny; small, and grey or on plain paper; or grey strokes on plain paper."""
    shape = dataset.schema.image
    if not (shape and dataset.schema.image_files and max(shape[:2]) >= SMALLEST_PHOTOGRAPH):
        return False
    some = dataset.rows.take(slice(None, None, 1 + len(dataset.rows) // 64))
    assert some.originals is not None
    is_large = np.median([max(own.open().size) for own in some.originals]) > 2 * LONGEST_SIDE
    pixels = some.numbers.reshape(len(some), -1, shape[2]).astype(np.int16)
    edges = borders(some.numbers, shape).reshape(len(some), -1, shape[2])
    paper = np.median(edges, axis=1, keepdims=True)
    on_paper = np.mean(np.abs(edges - paper).max(axis=2) < 16) > 0.7
    is_writing = shape[2] == 1 and np.mean(np.abs(pixels - paper) < 16) > 0.7
    return bool(not (on_paper and is_writing) if is_large else shape[2] == 3 and not on_paper)


def choose_variants(dataset: Dataset) -> dict[str, dict[str, Any]]:
    schema = dataset.schema
    if schema.image and not are_photographs(dataset):
        linear = {"model": "mlp", "learning_rate": 0.01, "schedule": "cosine", "epochs": None}
        return {"linear": linear | {"batch_size": None}, "cnn": {"model": "cnn"}}
    if not embedded_kinds(schema):
        models = ["linear", "forest", "boosted", "tabular", "blend"]
        if schema.is_regression and len(dataset.rows) < SMALL:
            models.remove("tabular")  # It takes most of the time, and adds about 1% to the blend.
    elif schema.named("number", "date", "category"):
        models = ["linear", "boosted", "pretrained", "blend"]
    else:  # From pixels, a network that starts afresh is far behind, and slower.
        models = ["linear", "pretrained"] if schema.named("text") else ["pretrained"]
    suiting = (name for name in models if len(schema.classes) <= MOST_CLASSES.get(name, math.inf))
    return {name: {"model": name} for name in suiting}


def choose_metric(dataset: Dataset, split: Split) -> str:
    """For a table of two classes, one that judges the order of rows: it is far less noisy."""
    if dataset.schema.is_regression:
        return "rmse"
    sizes = dataset.class_counts(split.train)
    is_binary = len(sizes) == 2 and not dataset.schema.image
    if sizes.min() >= LOPSIDED * sizes.max():
        return "roc_auc" if is_binary else "accuracy"
    is_ample = dataset.class_counts(split.test).min() >= AMPLE_POSITIVES
    return "average_precision" if is_binary and is_ample else "balanced_accuracy"


def choose_splits(dataset: Dataset) -> list[dict[str, Any]]:
    """The best first: data with few groups or times may fill only a later one."""
    sizes = dataset.class_counts(dataset.supplied == 0)
    rows, schema = int(sizes.sum()), dataset.schema
    share = 0.2 if rows < SMALL else 0.1
    test = {} if dataset.supplied_test.any() else {"test": share}
    if dataset.supplied_validation is not None:
        return [{**test, "seed": 0}]
    cells = rows * (len(schema.columns) + len(schema.classes))
    is_quick = not schema.image or are_photographs(dataset)  # Their head alone is fitted.
    is_affordable = is_quick and rows <= FOLDED_ROWS and cells <= FOLDED_CELLS
    is_rare = sizes.min() < LOPSIDED * sizes.mean() and share * sizes.min() < ROWS_TO_RANK_ON
    is_rare &= not schema.is_regression
    counts = (5, 3) if rows < SMALL else (3,) if is_affordable or is_rare else ()
    folded = [{"folds": count, **test, "seed": 0} for count in counts]
    return [*folded, {"validation": share, **test, "seed": 0}]
