"""Activations and layers train, and their export predicts as Keras does."""

import sys
from typing import get_args

import numpy as np
import onnxruntime
import pytest

from bakeoff.estimators.keras.backend import configure, keras
from bakeoff.estimators.keras.settings import Mlp
from bakeoff.training.trainer import Trainer, check_exportable
from tests.projects import REPOSITORY, run
from tests.workloads import exported, fitted, images, variant, write_network

SHAPE = (6, 6, 2)
STEPS = "Reshape((6, 12))"
# One of each layer whose graph needs mending.
MENDED = (
    "adapted(shape), Normalization(mean=[0.2, 0.4], variance=[0.3, 0.2]), "
    f"Conv2D(2, 3, padding='same', groups=2), {STEPS}, GRU(4, activation='gelu')"
)


def check_export_agrees(trainer, folder):
    rows = trainer.workload.dataset.rows
    expected = trainer.predict(rows)
    assert np.ptp(expected, axis=0).max() > 0.002
    session = onnxruntime.InferenceSession(exported(trainer, folder).SerializeToString())
    for size in (1, 7, len(rows)):
        [predictions] = session.run(None, {"pixels": rows.numbers[:size].astype(np.float32)})
        np.testing.assert_allclose(predictions, expected[:size], atol=1e-5)


@pytest.mark.parametrize("activation", get_args(Mlp.model_fields["activation"].annotation))
def test_every_documented_activation_exports(activation, tmp_path):
    trainer, _ = fitted(images(SHAPE, 30), model="mlp", hidden=[8], activation=activation, epochs=1)
    check_export_agrees(trainer, tmp_path)


@pytest.mark.slow
def test_normalization_grouped_convolution_and_gru_export(custom_folder):
    trainer, _ = fitted(images(SHAPE, 30), **write_network(custom_folder, MENDED))
    check_export_agrees(trainer, custom_folder)


@pytest.mark.slow
def test_a_later_fold_does_not_keep_the_statistics_of_the_first(custom_folder):
    workload = images(SHAPE, 30, folds=2)
    keys = write_network(custom_folder, "adapted(shape)")
    trainer, _ = fitted(workload, seed=1, **keys)
    second = trainer.fit_fold(1, seed=2).outputs
    assert np.array_equal(second, Trainer(workload, variant(**keys)).fit_fold(1, 2).outputs)
    check_export_agrees(trainer, custom_folder)


@pytest.mark.slow
@pytest.mark.parametrize(
    "layers",
    [
        f"{STEPS}, Bidirectional(LSTM(3, return_sequences=True)), SimpleRNN(4)",
        f"{STEPS}, Conv1D(4, 3, groups=2), Attend(), LayerNormalization(), MaxPooling1D()",
        "DepthwiseConv2D(2), SeparableConv2D(4, 2), GroupNormalization(2), Conv2DTranspose(2, 2)",
        "RandomFlip(), RandomRotation(0.1), RandomCrop(5, 5), CenterCrop(5, 5)",
        "Lambda(lambda x: x * x), Dense(3, 'celu', activity_regularizer='l1'), AveragePooling2D(2)",
    ],
)
def test_common_layers_export(layers, custom_folder):
    workload, keys = images(SHAPE, 30), write_network(custom_folder, layers)
    check_exportable(workload, variant(**keys))
    check_export_agrees(fitted(workload, **keys)[0], custom_folder)


@pytest.mark.slow
def test_a_network_keeps_the_frozen_weights_that_it_loads(custom_folder):
    configure(2)
    base = keras.Sequential([keras.Input(SHAPE), keras.layers.Conv2D(2, 3)])
    base.save_weights(custom_folder / "base.weights.h5")
    trainer, _ = fitted(images(SHAPE, 30), **write_network(custom_folder, "loaded(shape)"))
    assert np.array_equal(trainer.estimators[0].network.get_weights()[0], base.get_weights()[0])
    check_export_agrees(trainer, custom_folder)


@pytest.mark.slow
def test_mended_graphs_are_the_same_bytes_in_a_new_process(custom_folder):
    keys = write_network(custom_folder, MENDED)
    script = (
        "import hashlib, pathlib; from tests.workloads import *;"
        f"graph = exported(fitted(images({SHAPE}, 30), **{keys})[0], pathlib.Path());"
        "stored = graph.SerializeToString() + pathlib.Path('0.keras').read_bytes();"
        "print(hashlib.md5(stored).hexdigest())"
    )
    settings = [{"PYTHONHASHSEED": seed, "PYTHONPATH": str(REPOSITORY)} for seed in "12"]
    first, second = (run(".", sys.executable, "-c", script, env=seed).stdout for seed in settings)
    assert first == second != ""
