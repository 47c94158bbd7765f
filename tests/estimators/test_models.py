"""Every kind of model learns, and its export predicts as it does."""

import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from bakeoff.config.errors import UserError
from bakeoff.data.holdout import Fold
from bakeoff.estimators.base import Diverged
from bakeoff.estimators.keras.backend import keras
from bakeoff.estimators.variants import check_suits
from bakeoff.serving.class_output import ClassOutput
from bakeoff.training.probes import plan_probes
from tests.projects import REPOSITORY, run
from tests.workloads import exported, fitted, images, table, variant, workload_of


def check_learns_and_exports(workload, keys, folder):
    trainer, result = fitted(workload, **keys)
    dataset, rows = workload.dataset, workload.split.held_out
    assert np.mean(result.outputs.argmax(axis=1) == dataset.labels[rows]) > 0.9
    session = onnxruntime.InferenceSession(exported(trainer, folder).SerializeToString())
    feed = {
        spec.name: workload.final_encoder.encode(dataset.schema, dataset.rows.take(rows), spec.name)
        for spec in session.get_inputs()
    }
    predictions = session.run(
        None, {name: values.astype(np.float32) for name, values in feed.items()}
    )[0]
    calibrate = ClassOutput(dataset.schema.classes, 0.7).calibrate
    np.testing.assert_allclose(calibrate(predictions), calibrate(result.outputs), atol=1e-4)
    return trainer, result


@pytest.mark.parametrize(
    ("make", "keys"),
    [
        (table, {"model": "tabular"}),
        (table, {"model": "boosted"}),
        (table, {"model": "linear"}),
        (table, {"model": "forest"}),
        (lambda: table(classes=2), {"model": "linear", "class_weight": "balanced"}),
        (lambda: table(classes=2), {"model": "forest", "rows_per_tree": 50}),
        (images, {"model": "linear"}),
        (images, {"model": "forest", "trees": 10}),
        (lambda: table(classes=2), {"model": "boosted", "class_weight": "balanced"}),
        (table, {"model": "ensemble", "members": [{"model": "boosted"}, {"model": "mlp"}]}),
        (images, {"model": "cnn"}),
        (lambda: images((20, 20, 1)), {"model": "cnn", "first_kernel": 3, "epochs": 7}),
        (lambda: images((40, 21, 3)), {"model": "cnn", "scaling": "standard", "epochs": 7}),
        (images, {"model": "mlp", "scaling": "per_image", "rows_per_class": 20, "epochs": 30}),
    ],
)
@pytest.mark.slow
def test_learns_150_separable_rows_and_exports(make, keys, tmp_path):
    check_learns_and_exports(make(), keys, tmp_path)


@pytest.mark.parametrize("ending", ["Dense(classes)", "Dense(classes, 'softmax')"])
def test_the_documented_custom_model(ending, custom_folder):
    source = (REPOSITORY / "custom/README.md").read_text().split("```python")[1].split("```")[0]
    (custom_folder / "wide.py").write_text(source.replace("Dense(classes)", ending))
    keys = {"model": "custom", "function": "wide.build", "options": {"units": 16}, "epochs": 30}
    trainer, result = check_learns_and_exports(images(), keys, custom_folder)
    assert sum(layer.parameters for layer in trainer.estimators[0].layers()) == 145 * 16 + 17 * 3
    assert result.outputs.max() > 0.9  # A second softmax would cap this at 0.58.


def test_custom_model_with_the_wrong_output_is_named(custom_folder):
    source = "import keras\nbuild = lambda s, c: keras.Sequential([keras.layers.Dense(7)])"
    (custom_folder / "bad.py").write_text(source)
    with pytest.raises(UserError, match=r"bad\.build must give one score for each of 3 classes"):
        fitted(table(), model="custom", function="bad.build")


def test_keras_file_loads_without_bakeoff_layers_or_a_clock(tmp_path):
    workload = table()
    trainer, result = fitted(workload, model="tabular", hidden=[8], epochs=2)
    exported(trainer, tmp_path)
    rows = workload.dataset.rows.take(workload.split.held_out)
    features = workload.final_encoder.encode(workload.dataset.schema, rows, "robust")
    loaded = keras.saving.load_model(tmp_path / "0.keras")
    np.testing.assert_allclose(loaded(features), result.outputs, atol=1e-5)
    assert b"date" not in zipfile.Path(Path(tmp_path / "0.keras"), "metadata.json").read_bytes()


def test_divergence_is_named():
    keys = {"model": "mlp", "hidden": [8, 8], "optimizer": "sgd", "scaling": "none"}
    with pytest.raises(Diverged, match="lower learning_rate"):
        fitted(table(), learning_rate=1e20, **keys)


def test_importance_finds_the_column_that_matters(rng):
    frame = pd.DataFrame({"noise": rng.normal(size=400), "a": rng.choice(["x", "y"], 400)})
    frame["b"] = rng.choice(["x", "y"], 400)
    workload = workload_of(frame, frame["a"] == "x", validation=0.5)
    _, result = fitted(workload, model="boosted")
    importance = plan_probes(workload).importance(result.probed, ClassOutput(["no", "yes"]))
    assert importance["a"] > 0.35 and importance["noise"] == importance["b"] == 0


def noisy_table(rng, rows, logits):
    frame = pd.DataFrame(rng.normal(size=(rows, 8)), columns=list("abcdefgh"))
    labels = rng.logistic(size=rows) < logits(frame)
    return workload_of(frame, labels, validation=0.4, test=0.01)


def held_out_auc(workload, **keys):
    trainer, result = fitted(workload, **keys)
    labels = workload.dataset.labels[workload.split.held_out]
    return roc_auc_score(labels, result.outputs[:, 1]), trainer.estimators[0].layers()


@pytest.mark.slow
def test_tabular_does_not_memorise_a_noisy_table(rng):
    workload = noisy_table(rng, 3000, lambda frame: frame.a - frame.b)
    linear, tabular, long = (
        held_out_auc(workload, **keys)[0]
        for keys in ({"model": "linear"}, {"model": "tabular"}, {"model": "tabular", "epochs": 150})
    )
    assert tabular > linear - 0.01 > long


@pytest.mark.slow
def test_tabular_trains_long_where_that_pays(rng):
    workload = noisy_table(rng, 3000, lambda frame: 20 * (frame.a * frame.b - frame.c * frame.d))
    area, layers = held_out_auc(workload, model="tabular")
    assert area > 0.98 and "256" in {layer.shape for layer in layers}


@pytest.mark.parametrize("model", ["linear", "forest", "boosted", "tabular"])
def test_a_class_that_a_fit_lacks_keeps_its_column(model):
    workload = table()
    (fold,) = workload.split.folds
    lacking = Fold(fold.train[workload.dataset.labels[fold.train] != 1], fold.validation)
    _, result = fitted(
        replace(workload, split=replace(workload.split, folds=[lacking])), model=model
    )
    assert result.outputs.shape[1] == 3 and not (result.outputs.argmax(axis=1) == 1).any()


def test_shifting_hurts_a_model_that_reads_positions():
    labels = np.arange(60) % 2
    pixels = np.zeros((60, 28, 28, 1), np.uint8)
    pixels[labels == 1, 14, 14] = 255
    workload = workload_of(pixels, labels)
    _, result = fitted(workload, model="boosted", feature_share=1)
    assert plan_probes(workload).accuracy_when_moved(result.probed) == {
        "0": 1,
        "1": 0.5,
        "2": 0.5,
        "3": 0.5,
        "4": 0.5,
    }


@pytest.mark.parametrize(
    ("make", "keys", "message"),
    [
        (table, {"model": "cnn"}, "set data.image"),
        (images, {"model": "tabular"}, "use cnn or mlp"),
        (table, {"model": "boosted", "threshold": 0.3}, "needs two classes, and the data has 3"),
        (table, {"model": "mlp", "class_weight": {"roze": 2}}, "Did you mean 'rose'"),
    ],
)
def test_settings_that_do_not_suit_the_data(make, keys, message):
    with pytest.raises(UserError, match=message):
        check_suits("x", variant(**keys), make().dataset.schema)


def test_trees_that_cut_between_neighbouring_floats_export_exactly(tmp_path):
    days = np.arange(400) % 8
    frame = pd.DataFrame({"day": 20_240_100.0 + 2 * days})
    workload = workload_of(frame, days % 2, validation=0.3)
    check_learns_and_exports(workload, {"model": "boosted"}, tmp_path)


@pytest.mark.parametrize("rare", [10, 90])
def test_trees_that_find_no_split_export_the_class_shares(rare, tmp_path):
    workload = workload_of(pd.DataFrame({"x": np.ones(100)}), np.arange(100) < rare)
    trainer, _ = fitted(workload, model="boosted", early_stopping=None, rounds=3)
    session = onnxruntime.InferenceSession(exported(trainer, tmp_path).SerializeToString())
    [predictions] = session.run(None, {"trees": np.ones((1, 1), np.float32)})
    np.testing.assert_allclose(predictions, [[1 - rare / 100, rare / 100]], atol=1e-4)


@pytest.mark.parametrize("rounds", [1, 3, 9])
def test_the_second_fit_of_a_small_table_keeps_within_rounds(rounds):
    trainer, result = fitted(table(classes=2), model="boosted", rounds=rounds)
    assert trainer.estimators[0].layers()[0].shape == f"{rounds} trees"
    assert len(result.curves) == rounds


@pytest.mark.slow
def test_a_convolution_exports_the_same_bytes_under_any_hash_seed(tmp_path):
    script = (
        "import sys, hashlib; from tests.estimators.test_models import *;"
        "trainer = fitted(images((28, 28, 1), 30), model='cnn', filters=[8, 32], epochs=1)[0];"
        "print(hashlib.md5(exported(trainer, Path(sys.argv[1])).SerializeToString()).hexdigest())"
    )
    command = (sys.executable, "-c", script, tmp_path)
    runs = [run(REPOSITORY, *command, env={"PYTHONHASHSEED": str(seed)}) for seed in range(6)]
    assert len({done.stdout for done in runs}) == 1
