"""Workloads made in memory, so that tests of training need no files."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bakeoff.config.sections import SplitParams
from bakeoff.data.dataset import Dataset
from bakeoff.data.holdout import Fold
from bakeoff.data.normalize import fit_encoder
from bakeoff.data.split import Split, make_split
from bakeoff.estimators.base import Workload
from bakeoff.estimators.graphs import join
from bakeoff.estimators.variants import check_suits
from bakeoff.params import parse_params
from bakeoff.serving.cells import hash_texts
from bakeoff.serving.parsing import parse_table
from bakeoff.serving.schema import Schema, numeric_rows
from bakeoff.serving.session import open_session
from bakeoff.tasks.goal import Goal
from bakeoff.tasks.regression.quantiles import quantile_bins
from bakeoff.training.trainer import Trainer, check_exportable
from tests.projects import flowers


def params_of(keys, **more):
    content = {"name": "x", "data": {"folder": ".", "train": "."}, "variants": {"x": keys}}
    return parse_params(content | more)


def variant(**keys):
    return params_of(keys).variants["x"]


def variant_for(workload, **keys):
    """With the defaults that params.yaml gives for the workload's task."""
    own = variant(**keys)
    return own.with_regression_defaults() if workload.dataset.schema.is_regression else own


def dataset_of(features, labels, texts=()):
    """From a DataFrame, or from uint8 images of shape (rows, height, width, channels).

    Labels that are floats make it a regression.
    """
    values = np.asarray(labels) if np.asarray(labels).dtype.kind == "f" else None
    classes, labels = np.unique(labels, return_inverse=True)
    classes = [str(name) for name in classes]
    if isinstance(features, pd.DataFrame):
        kinds = {
            str(name): "number" if column.dtype.kind in "if" else "category"
            for name, column in features.items()
        }
        schema = Schema(classes, "label", kinds | dict.fromkeys(texts, "text"), {})
        rows = parse_table(schema, features)
    else:
        schema = Schema(classes, None, {}, {}, image=list(features.shape[1:]))
        rows = numeric_rows(features)
    zeros = np.zeros(len(rows), int)
    identities = hash_texts([str(row) for row in range(len(rows))])
    dataset = Dataset(schema, rows, ["x"], "x", labels, *[identities] * 3, zeros > 0, zeros, zeros)
    if values is None:
        return dataset
    schema = replace(schema, classes=[], task="regression")
    return replace(dataset, schema=schema, labels=quantile_bins(values, 3), values=values)


def workload_of(features, labels, threads=2, **split):
    """Without `split` keys, every row both trains and validates."""
    dataset = dataset_of(features, labels)
    rows = np.arange(len(dataset.rows))
    parts = Split([Fold(rows, rows)], rows, rows[:0])
    if split:
        parts = make_split(dataset, SplitParams(**split))[0]
    encoder = fit_encoder(dataset, parts.train)
    goal = Goal("rmse") if dataset.schema.is_regression else Goal()
    return Workload(dataset, parts, encoder, [encoder] * len(parts.folds), threads, goal)


def fitted(workload, seed=0, **keys):
    trainer = Trainer(workload, variant_for(workload, **keys))
    return trainer, trainer.fit_fold(0, seed, describe=True)


def table(rows=150, classes=3):
    frame = flowers(rows, noise=0.2)
    frame.loc[::7, "width"] = np.nan
    frame["plot"] = [f"p{row % 20}" for row in range(rows)]
    labels = frame.pop("kind")
    return workload_of(frame, labels if classes == 3 else labels == "rose", validation=0.3)


def prices(rows=300, skewed=False):
    """Far from 0 and 1, so that a scale that is not undone shows."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"area": random.normal(size=rows), "age": random.normal(size=rows)})
    frame["town"] = random.choice(["Ash", "Elm", "Oak"], rows)
    score = frame.area - frame.age / 2 + (frame.town == "Oak") + random.normal(0, 0.1, rows)
    frame.loc[::40, "age"] = np.nan
    targets = 1e5 * np.exp(score / 2) if skewed else 2e5 + 3e4 * score
    return workload_of(frame, targets.to_numpy(), validation=0.3)


def images(shape=(12, 12, 1), rows=150, **split):
    """Noise, with the top, middle or bottom third lit."""
    labels = np.arange(rows) % 3
    pixels = np.random.default_rng(0).integers(0, 100, (rows, *shape), dtype=np.uint8)
    pixels[np.arange(shape[0]) * 3 // shape[0] == labels[:, None]] += 120
    return workload_of(pixels, labels, **split or {"validation": 0.3})


def exported(trainer, folder):
    graphs = [
        estimator.export(folder / str(index)) for index, estimator in enumerate(trainer.estimators)
    ]
    return join(graphs, trainer.workload.dataset.schema.outputs)


def check_regresses(workload, keys, folder, unexplained=0.3):
    """On each of its scales, the variant learns, and its export gives what the trainer gave."""
    schema, held = workload.dataset.schema, workload.split.held_out
    rows, targets = workload.dataset.rows.take(held), workload.dataset.targets[held]
    check_suits("x", variant_for(workload, **keys), schema)
    check_exportable(workload, variant_for(workload, **keys))
    trainer, result = fitted(workload, **keys)
    for source, predicted in zip(trainer.sources, result.outputs.T, strict=True):
        assert np.mean((predicted - targets) ** 2) < unexplained * targets.var()
        session = open_session(source.export(folder / "model").SerializeToString(), 1)
        feed = {
            given.name: workload.final_encoder.encode(schema, rows, given.name).astype(np.float32)
            for given in session.get_inputs()
        }
        (served,) = session.run(None, feed)
        np.testing.assert_allclose(served[:, 0], predicted, rtol=0, atol=1e-4 * targets.std())
    return trainer, result


NETWORK = """
import keras, numpy as np, tensorflow as tf
from keras.layers import *

class Attend(Layer):
    def __init__(self):
        super().__init__()
        self.attention = MultiHeadAttention(2, 2)

    def call(self, x):
        return x + self.attention(x, x)

class Holder(Layer):
    def __init__(self, thing):
        super().__init__()

    def call(self, x):
        return x

def adapted(shape):
    layer = Normalization()
    layer.adapt(np.random.normal(0.3, 0.5, (2, *shape)))
    return layer

def loaded(shape):
    base = keras.Sequential([keras.Input(shape), Conv2D(2, 3)])
    base.trainable = False
    base.load_weights("custom/base.weights.h5")
    return base

{more}

def build(shape, classes, odd=False):
    return keras.Sequential([keras.Input(shape), {layers}, Flatten(), Dense(classes)])
"""


def write_network(folder, layers, more=""):
    """Write a custom network around these layers, and return the keys of its variant."""
    (folder / "mine.py").write_text(NETWORK.format(layers=layers, more=more))
    return {"model": "custom", "function": "mine.build", "epochs": 1}
