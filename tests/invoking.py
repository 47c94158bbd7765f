"""Commands and stages run in this process, which spares their start-up."""

import shutil
from contextlib import chdir

import numpy as np
from sklearn.datasets import load_digits

from bakeoff.cli.main import dispatch
from bakeoff.data.dataset import save_dataset
from bakeoff.data.normalize import normalize_data
from bakeoff.data.split import split_data
from bakeoff.data.validation.inspection import inspect_data
from bakeoff.params import load_params
from bakeoff.training.train import train_variant
from tests.projects import REPOSITORY, write_params

TREES = {"model": "boosted", "rounds": 15, "learning_rate": 0.3, "early_stopping": None}


def bakeoff(*words):
    dispatch([str(word) for word in words])


def train_trees(folder, **data):
    """Train the variant `trees` on what lies in data/raw."""
    data = {"folder": "data/raw", "train": "*"} | data
    write_params(folder, data=data, variants={"trees": TREES}, threads=1)
    for name in ("stages", "custom"):
        shutil.copytree(REPOSITORY / name, folder / name, dirs_exist_ok=True)
    with chdir(folder):
        params = load_params()
        save_dataset(inspect_data(params.data).dataset)
        split_data(params.split)
        normalize_data()
        train_variant(params, "trees")
    return folder


def digits(classes=3):
    """8x8 digits from 0 to 16, with their labels."""
    images, labels = load_digits(n_class=classes, return_X_y=True)
    return images.reshape(-1, 8, 8).astype(np.uint8), labels


def write_class_folders(folder, images, labels):
    from PIL import Image

    for index, (image, label) in enumerate(zip(images, labels, strict=True)):
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / str(label) / f"{index}.png")
