"""Every model on a numeric target. `model: sklearn` has more in its own file."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bakeoff.config.errors import UserError
from bakeoff.estimators.keras import estimator
from bakeoff.estimators.keras.backend import keras
from bakeoff.estimators.keras.settings import resolve
from bakeoff.estimators.variants import check_suits
from bakeoff.tasks.goal import Goal
from bakeoff.training.trainer import check_exportable
from tests.workloads import (
    check_regresses,
    fitted,
    prices,
    table,
    variant,
    variant_for,
    workload_of,
    write_network,
)

MLP = {"model": "mlp", "hidden": [16], "learning_rate": 0.02}
CNN = {"model": "cnn", "filters": [4], "dense": 16}


def brightness(rows=200):
    random = np.random.default_rng(0)
    light = random.integers(0, 150, rows)
    pixels = random.integers(0, 100, (rows, 8, 8, 1)) + light[:, None, None, None]
    return workload_of(pixels.astype(np.uint8), light / 1e4 - 1, validation=0.3)


MODELS = {
    "mlp": (prices, MLP | {"early_stopping": 3}),
    "tabular": (prices, {"model": "tabular", "hidden": [32]}),
    "boosted": (prices, {"model": "boosted", "rounds": 60}),
    "forest": (prices, {"model": "forest"}),
    "linear": (prices, {"model": "linear"}),
    "ensemble": (prices, {"model": "ensemble", "members": [MLP, {"model": "linear"}]}),
    "mlp on images": (brightness, MLP | {"learning_rate": 0.005, "epochs": 40}),
    "cnn": (brightness, CNN | {"epochs": 7}),
}


@pytest.mark.parametrize(("make", "keys"), MODELS.values(), ids=MODELS)
def test_a_model_learns_a_number_and_its_export_agrees(make, keys, tmp_path):
    check_regresses(make(), keys, tmp_path)


@pytest.mark.slow
def test_a_custom_network_on_both_scales_saves_files_in_the_targets_unit(custom_folder):
    workload = replace(prices(skewed=True), goal=Goal("mae"))  # Which corrects no logarithm's bias.
    keys = write_network(custom_folder, "Dense(16, 'relu')") | {"epochs": 15, "learning_rate": 0.02}
    _, result = check_regresses(workload, keys, custom_folder)
    rows = workload.dataset.rows.take(workload.split.held_out)
    encoded = workload.final_encoder.encode(workload.dataset.schema, rows, "standard")
    for stem, predicted in zip(("model", "model-log"), result.outputs.T, strict=True):
        saved = keras.saving.load_model(custom_folder / f"{stem}.keras")
        np.testing.assert_allclose(saved(encoded)[:, 0], predicted, rtol=1e-4)
    last = np.sqrt(
        np.mean((result.outputs[:, 0] - workload.dataset.targets[workload.split.held_out]) ** 2)
    )
    assert result.curves[-1]["validation_rmse"] == pytest.approx(last, rel=1e-4)


@pytest.mark.parametrize(
    ("metric", "loss", "centre"),
    [("rmse", None, 12), ("mae", None, 10), ("mae", "squared_error", 12)],
)
def test_the_metric_chooses_between_the_mean_and_the_median(metric, loss, centre):
    targets = np.tile([10.0, 10, 10, 10, 20], 20)
    workload = replace(
        workload_of(pd.DataFrame({"same": np.ones(100)}), targets), goal=Goal(metric)
    )
    keys = {"batch_size": "full", "epochs": 40, "schedule": "cosine", "learning_rate": 0.05}
    _, result = fitted(workload, model="mlp", loss=loss, log_target=False, **keys)
    np.testing.assert_allclose(result.outputs, centre, atol=0.3)


@pytest.mark.parametrize(("enough", "epochs"), [(0.2, 7), (0.9999, 8)])
def test_a_cnn_goes_on_only_if_it_has_not_learned(enough, epochs, monkeypatch):
    monkeypatch.setattr(estimator, "further_epochs", lambda given, epochs: 1)
    monkeypatch.setattr(estimator, "LEARNED", enough)
    assert len(fitted(brightness(), **CNN, epochs=7)[1].curves) == epochs


def test_a_cnn_augments_only_when_told():
    workload = brightness()
    assert resolve(variant(**CNN), workload, 200).augment is None
    assert resolve(variant(**CNN, augment={"flip": True}), workload, 200).augment.flip


@pytest.mark.parametrize(
    ("make", "keys", "message"),
    [
        (
            prices,
            {"model": "tabular", "label_smoothing": 0.1},
            "label_smoothing is not for regression",
        ),
        (prices, MLP | {"output": "sigmoid"}, "output is not for regression"),
        (prices, MLP | {"loss": "cross_entropy"}, "loss: cross_entropy is not for regression"),
        (table, MLP | {"loss": "absolute_error"}, "loss: absolute_error is not for classification"),
    ],
)
def test_a_key_of_the_other_task(make, keys, message):
    with pytest.raises(UserError, match=f"variants.x: {message}"):
        check_suits("x", variant_for(workload := make(), **keys), workload.dataset.schema)


@pytest.mark.filterwarnings("ignore:You are using a softmax")
@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("Dense(2)", r"one value for each row.*shape \(None, 2\)"),
        ("Dense(classes, 'softmax')", "always gives 1, as a softmax over one output does"),
        ("Dense(classes, 'sigmoid')", "ends in sigmoid.*no activation"),
        ("Dense(classes), ReLU()", "ends in relu.*no activation"),
    ],
)
def test_a_custom_network_that_cannot_regress(ending, message, custom_folder):
    keys, path = write_network(custom_folder, "Dense(4)"), custom_folder / "mine.py"
    path.write_text(path.read_text().replace("Dense(classes)", ending))
    with pytest.raises(UserError, match=f"mine.build .*{message}"):
        check_exportable(prices(), variant(**keys))
