"""A network that cannot be exported fails its variant before training, and the cause says why."""

import re
import shutil
from pathlib import Path

import pytest

from bakeoff.config.errors import UserError
from bakeoff.config.files import files_in
from bakeoff.estimators.keras import export_check
from bakeoff.project import tuning as tune
from bakeoff.training import train as training
from bakeoff.training.trainer import Trainer
from bakeoff.workspace.imports import own_modules_unloaded
from tests.projects import REPOSITORY
from tests.workloads import images, params_of, write_network

LGAMMA = "Lambda(lambda x: tf.math.lgamma(x + 1), name='odd')"
CENTRED = "Lambda(lambda x: x - tf.reduce_mean(x, 0), name='odd')"


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr(Trainer, "fit", lambda *_: pytest.fail("It trained."))


def stored_files():
    return {name: Path("models/x", name).read_bytes() for name in files_in(Path("models/x"))}


@pytest.mark.parametrize(
    ("layers", "cause"),
    [
        (f"{LGAMMA}, Dense(2)", r"no operator for Lgamma\. Change or replace the layer 'odd'"),
        ("Conv2D(2, 3, dtype='float64', name='odd')", r"onnxruntime cannot .* 'odd' \(Conv2D\)"),
        (
            f"{CENTRED}, Dense(9, kernel_initializer='zeros')",
            r"differs from Keras .* the layer 'odd' \(Lambda\)",
        ),
        ("Holder(object())", r"cannot be saved\. Give the layer 'holder' \(Holder\) a get_config"),
        ("RandomCrop(4, 4)", r"'random_crop' \(RandomCrop\), .* with a CenterCrop"),
    ],
    ids=["no-operator", "no-kernel", "mixes-rows", "unsavable", "fails-outside-training"],
)
def test_the_cause_names_the_layer(layers, cause, custom_folder, train, no_training, capfd):
    result = train(**write_network(custom_folder, layers))
    assert result.status == "failed"
    assert re.match(rf"mine\.build .*{cause}", result.cause)
    assert capfd.readouterr().err == f"x failed, and will not be ranked: {result.cause}\n"
    assert set(stored_files()) == {"GENERATED.txt", "training.json"}


def test_no_member_of_an_ensemble_trains(custom_folder, train, no_training):
    members = [{"model": "boosted"}, write_network(custom_folder, "Holder(object())")]
    assert "mine.build cannot be saved" in train(model="ensemble", members=members).cause


@pytest.mark.slow
def test_a_fault_that_shows_only_after_training_leaves_no_model(custom_folder, train, monkeypatch):
    monkeypatch.setattr(training, "check_exportable", lambda *_: None)
    assert "differs from Keras" in train(**write_network(custom_folder, CENTRED)).cause
    assert set(stored_files()) == {"GENERATED.txt", "training.json"}


def test_a_function_that_returns_no_model_ends_the_stage(custom_folder, train):
    (custom_folder / "none.py").write_text("def build(shape, classes): pass")
    with pytest.raises(UserError, match=r"must return a keras\.Model"):
        train(model="custom", function="none.build")


@pytest.mark.slow
def test_the_check_changes_no_byte_of_the_model(custom_folder, train, monkeypatch):
    # A generator that outlives the function would start training one draw further on.
    layers = "Dense(2, bias_initializer=keras.initializers.Constant(RANDOM.random())), Dropout(0.2)"
    keys = write_network(custom_folder, layers, more="RANDOM = np.random.default_rng(0)")
    with monkeypatch.context() as patch, own_modules_unloaded():
        patch.setattr(training, "check_exportable", lambda *_: None)
        assert train(**keys).status == "ok"
    unchecked = stored_files()
    train(**keys)
    assert stored_files() == unchecked


def test_built_in_models_are_not_checked(train, monkeypatch):
    monkeypatch.setattr(export_check, "dry_run_export", lambda *_: pytest.fail("Checked before."))
    monkeypatch.setattr(export_check, "_run", lambda *_: pytest.fail("Checked after."))
    assert train(model="mlp", epochs=1).status == "ok"


@pytest.mark.parametrize(
    ("own", "label"), [(True, "x"), (False, "x with options.odd True from its search")]
)
def test_tune_refuses_before_any_trial(own, label, custom_folder, no_training, monkeypatch):
    shutil.copytree(REPOSITORY / "stages", "stages")
    monkeypatch.setattr(tune, "load_workload", lambda threads: images((6, 6, 2), 30))
    keys = write_network(custom_folder, "Holder(object() if odd else 1)")
    search = {"x": {"options.odd": [False, True]}}
    params = params_of(keys | {"options": {"odd": own}}, search=search)
    with pytest.raises(UserError, match=f"No trial was run for {label}. mine.build .* 'holder'"):
        tune.search(params, "x", 3, workers=1)
