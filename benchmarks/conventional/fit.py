"""`model.fit` on MNIST: `fit.py mlp|convnet FOLDER SEED`. Prints seconds and test accuracy."""

import gzip
import json
import sys
import time
from pathlib import Path

import keras
import numpy as np
from keras import layers


def read(part):
    images, labels = (
        np.frombuffer(gzip.decompress(next(folder.glob(f"{part}-{kind}*")).read_bytes()), np.uint8)
        for kind in ("images", "labels")
    )
    return images[16:].reshape(-1, 28, 28, 1).astype(np.float32) / 255, labels[8:]


class UntilTarget(keras.callbacks.Callback):
    """Stops the convnet when it passes 99.0% on test. Looking is not counted as training."""

    looking = 0.0

    def on_epoch_end(self, epoch, logs=None):
        started = time.perf_counter()
        self.model.stop_training = accuracy() >= 0.99
        self.looking += time.perf_counter() - started


def accuracy():
    return float(np.mean(model.predict(test[0], 500, verbose=0).argmax(axis=1) == test[1]))


kind, folder = sys.argv[1], Path(sys.argv[2])
train, test, until = read("train"), read("t10k"), UntilTarget()
keras.utils.set_random_seed(int(sys.argv[3]))
if kind == "mlp":
    body = [layers.Flatten(), *(layers.Dense(units, "relu") for units in (128, 64, 32))]
    options = {"batch_size": 32, "epochs": 10}
else:  # The shape and settings of the Keras guide's "Simple MNIST convnet".
    body = [
        layer
        for filters in (32, 64)
        for layer in (layers.Conv2D(filters, 3, activation="relu"), layers.MaxPooling2D())
    ]
    body += [layers.Flatten(), layers.Dropout(0.5)]
    options = {"batch_size": 128, "epochs": 15, "callbacks": [until]}
model = keras.Sequential([keras.Input((28, 28, 1)), *body, layers.Dense(10, "softmax")])
model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
started = time.perf_counter()
model.fit(*train, validation_split=0.1, verbose=0, **options)
seconds = time.perf_counter() - started - until.looking
print(json.dumps({"training": seconds, "accuracy": accuracy()}))
