"""The training loop takes the steps that Keras, and the arithmetic, say it should."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris

from bakeoff.estimators.base import derived_seed
from bakeoff.estimators.keras import loop
from bakeoff.estimators.keras.backend import keras
from bakeoff.estimators.keras.loop import epoch_batches, learning_rates
from bakeoff.estimators.keras.networks import build_network, dropout
from tests.workloads import fitted, variant, workload_of

PERCEPTRON = {
    "model": "mlp",
    "output": "sigmoid",
    "loss": "squared_error",
    "scaling": "none",
    "initial_weights": 0.5,
    "optimizer": "sgd",
    "learning_rate": 0.1,
    "batch_size": 1,
    "shuffle": False,
}


def noise(rows):
    random = np.random.default_rng(0)
    return pd.DataFrame(random.normal(size=(rows, 5))), np.arange(rows) % 3


def weights_of(trainer):
    return np.concatenate(
        [weight.ravel() for weight in trainer.estimators[0].network.get_weights()]
    )


@pytest.mark.parametrize(
    ("keys", "optimizer", "xla"),
    [
        ({"optimizer": "sgd", "momentum": 0.9}, lambda: keras.optimizers.SGD(0.01, 0.9), False),
        ({"optimizer": "adam", "batch_size": 500}, lambda: keras.optimizers.Adam(0.01), False),
        (
            {
                "optimizer": "adamw",
                "weight_decay": 0.5,
                "label_smoothing": 0.1,
                "class_weight": {"0": 3},
                "schedule": "cosine",
            },
            lambda: keras.optimizers.AdamW(
                keras.optimizers.schedules.CosineDecay(0.01, 6), weight_decay=0.5
            ),
            True,
        ),
    ],
    ids=["one-row-left-over", "batch-larger-than-data", "everything-with-xla"],
)
@pytest.mark.slow
def test_same_steps_as_model_fit(keys, optimizer, xla, monkeypatch):
    monkeypatch.setattr(loop, "STEPS_THAT_REPAY_XLA", 0 if xla else 10**9)
    features, labels = noise(33)
    workload = workload_of(features, labels)
    common = {"model": "mlp", "hidden": [8], "scaling": "none", "learning_rate": 0.01, "epochs": 3}
    keys = common | {"batch_size": 32, "shuffle": False} | keys
    trainer, _ = fitted(workload, seed=5, **keys)

    schema, state = workload.dataset.schema, workload.final_encoder
    reference = build_network(variant(**keys), schema, state, derived_seed(5, 0))
    start = np.concatenate([weight.ravel() for weight in reference.get_weights()])
    smoothing = keys.get("label_smoothing", 0)
    own_optimizer = optimizer()
    own_optimizer.exclude_from_weight_decay(var_names=["bias"])
    reference.compile(own_optimizer, keras.losses.CategoricalCrossentropy(True, smoothing))
    reference.fit(
        features.to_numpy(np.float64),
        np.eye(3)[labels],
        sample_weight=np.where(labels == 0, keys.get("class_weight", {}).get("0", 1), 1.0),
        batch_size=keys["batch_size"],
        epochs=3,
        shuffle=False,
        verbose=0,
    )
    expected = np.concatenate([weight.ravel() for weight in reference.get_weights()])
    assert np.abs(expected - start).max() > 0.005
    np.testing.assert_allclose(weights_of(trainer), expected, atol=1e-5)


def test_perceptron_matches_the_recipe_after_ten_epochs():
    iris = load_iris()
    workload = workload_of(pd.DataFrame(iris.data[50:]), iris.target[50:])
    trainer, result = fitted(workload, epochs=10, **PERCEPTRON)
    expected = [-0.2525898, 0.1270742, 0.6004527, 0.6677727, 0.3463979]
    np.testing.assert_allclose(weights_of(trainer), expected, atol=1e-5)
    # Counting while the weights move would claim over 90%.
    assert result.curves[-1]["accuracy"] == 0.5


def test_perceptron_matches_the_recipe_after_one_row():
    iris = load_iris()
    workload = workload_of(pd.DataFrame(iris.data[[50, 100]]), [0, 1])
    fold = workload.split.folds[0]
    workload.split.folds[0] = type(fold)(fold.train[:1], fold.validation)
    trainer, _ = fitted(workload, epochs=1, **PERCEPTRON)
    expected = [0.4997549512, 0.4998879777, 0.4998354672, 0.4999509902, 0.499964993]
    np.testing.assert_allclose(weights_of(trainer), expected, atol=1e-6)


@pytest.mark.slow
def test_a_reused_graph_starts_from_scratch():
    workload = workload_of(*noise(90))
    keys = {"model": "tabular", "hidden": [8], "dropout": 0.3, "epochs": 3}
    trainer, first = fitted(workload, seed=1, **keys)
    other = trainer.fit_fold(0, seed=2)
    again = trainer.fit_fold(0, seed=1)
    assert np.array_equal(first.outputs, again.outputs)
    assert not np.allclose(first.outputs, other.outputs)
    assert trainer.estimators[0]._loop._run.experimental_get_tracing_count() == 1


@pytest.mark.slow
def test_early_stopping_never_looks_at_validation_rows():
    keys = {"model": "mlp", "hidden": [64], "learning_rate": 0.02, "epochs": 100}
    workload = workload_of(*noise(200), validation=0.3)
    trainer, result = fitted(workload, early_stopping=3, **keys)
    assert 3 < len(result.curves) < 30
    workload.dataset.labels[workload.split.held_out] = 0
    assert np.array_equal(trainer.fit_fold(0, 0).outputs, result.outputs)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 200), st.integers(1, 300))
@pytest.mark.slow
def test_an_epoch_weighs_every_row_once(rows, size):
    batches = epoch_batches(rows, size, np.random.default_rng(0))
    assert sorted(batches[batches >= 0]) == list(range(rows))
    assert (batches[:, 0] >= 0).all()
    assert (~batches[batches < 0] < rows).all()


def test_schedule_rises_then_falls():
    keys = {"model": "mlp", "learning_rate": 1, "warmup": 0.4, "schedule": "linear"}
    np.testing.assert_allclose(learning_rates(variant(**keys), 5), np.array([1, 2, 3, 2, 1]) / 3)


def test_dropout_drops_its_share_anew_at_each_step_and_only_in_training():
    keras.utils.set_random_seed(0)
    rows = keras.Input((50,))
    network, ones = keras.Model(rows, dropout(rows, 0.25)), np.ones((8, 50), np.float32)
    masks = np.array([network(ones, training=True) for _ in range(100)]).reshape(100, -1)
    np.testing.assert_allclose(np.unique(masks), [0, 1 / 0.75])
    assert np.mean(masks == 0) == pytest.approx(0.25, abs=0.01)
    assert np.abs(np.corrcoef(masks) - np.eye(100)).max() < 0.25
    assert np.array_equal(network(ones), ones)
