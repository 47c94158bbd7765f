"""Workloads made in memory, so that tests of training need no files."""

import numpy as np
import pandas as pd

from bakeoff.config.params import SplitParams, parse_params
from bakeoff.data.dataset import Dataset
from bakeoff.data.normalize import fit_state
from bakeoff.data.split import Fold, Split
from bakeoff.data.splitting import make_split
from bakeoff.inference import runtime
from bakeoff.models.fitting import Trainer, Workload


def variant(**keys):
    content = {"name": "x", "data": {"folder": ".", "train": "."}, "variants": {"x": keys}}
    return parse_params(content).variants["x"]


def dataset_of(features, labels):
    """From a DataFrame, or from uint8 images of shape (rows, height, width, channels)."""
    classes, labels = np.unique(labels, return_inverse=True)
    classes = [str(name) for name in classes]
    if isinstance(features, pd.DataFrame):
        kinds = {
            str(name): "number" if column.dtype.kind in "if" else "category"
            for name, column in features.items()
        }
        schema = runtime.Schema(classes, "label", kinds, {})
        rows = runtime.parse_table(schema, features)
    else:
        schema = runtime.Schema(classes, None, {}, {}, image=list(features.shape[1:]))
        rows = runtime.pixel_rows(features)
    zeros = np.zeros(len(rows), int)
    identities = runtime.hash_texts([str(row) for row in range(len(rows))])
    return Dataset(schema, rows, ["x"], "x", labels, identities, zeros > 0, zeros, zeros)


def workload_of(features, labels, threads=2, **split):
    """Without `split` keys, every row both trains and validates."""
    dataset = dataset_of(features, labels)
    rows = np.arange(len(dataset.rows))
    parts = Split([Fold(rows, rows)], rows, rows[:0])
    if split:
        parts = make_split(dataset, SplitParams(**split))[0]
    state = fit_state(dataset, parts.train)
    return Workload(dataset, parts, state, [state] * len(parts.folds), threads)


def fitted(workload, seed=0, **keys):
    trainer = Trainer(workload, variant(**keys))
    return trainer, trainer.fit_fold(0, seed, describe=True)
