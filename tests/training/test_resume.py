"""An interrupted run goes on from its checkpoint, and ends with the same bytes."""

import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import pytest

from bakeoff.config import layout
from bakeoff.config.files import files_in, hash_file, write_json
from bakeoff.data.memory import remember
from bakeoff.estimators import checkpoint
from bakeoff.estimators.keras import estimator, loop
from bakeoff.training import train as training
from bakeoff.training.results import load_training
from bakeoff.training.trainer import Trainer
from tests.clusters import have_ended, started, wait_for
from tests.projects import make_project, run, warm_workers
from tests.workloads import images, params_of, prices, table, write_network

pytestmark = pytest.mark.slow
MLP = {"model": "mlp", "hidden": [8], "dropout": 0.3, "epochs": 4, "batch_size": 8}
CNN = {"model": "cnn", "filters": [4], "dense": 8, "dropout": 0.3, "batch_size": 8}
TREES = {"model": "boosted", "rounds": 5}
RESUMED = "x: resuming from a checkpoint"
DRAWN = """
class Scale(Layer):
    def __init__(self, **keys):
        super().__init__(**keys)
        self.factor = float(np.random.uniform(1, 2))

    def call(self, x):
        return x * self.factor

class Noise(Layer):
    def call(self, x, training=False):
        return x + {noise} if training else x
"""


def digests(folder):
    return {name: hash_file(folder / name) for name in files_in(folder)}


class Stage:
    """The train stage in this process. Its unit of work is a call of the estimator's progress."""

    def __init__(self, monkeypatch, capsys):
        self.workload, self._capsys = images((6, 6, 1), 45), capsys
        monkeypatch.setattr(training, "load_workload", lambda params: self.workload)
        fit = Trainer.fit

        def counted_fit(trainer, data):
            def progress(share):
                self.work += 1
                if self.work == self._stop_at:
                    raise KeyboardInterrupt
                data.progress(share)

            fit(trainer, replace(data, progress=progress))

        monkeypatch.setattr(Trainer, "fit", counted_fit)

    def run(self, keys, stop_at=None, **more):
        self.work, self._stop_at = 0, stop_at
        layout.SPLIT.mkdir(parents=True, exist_ok=True)
        remember(self.workload.dataset, self.workload.split.train).save(layout.SEEN)
        shutil.rmtree(layout.MODELS, ignore_errors=True)  # As DVC does.
        self._capsys.readouterr()
        training.train_variant(params_of(keys, **more), "x")
        self.said = self._capsys.readouterr().err
        assert load_training("x").status == "ok"
        return digests(layout.MODELS / "x")

    def interrupt(self, keys, stop_at, **more):
        with pytest.raises(KeyboardInterrupt):
            self.run(keys, stop_at, **more)

    def check_resumes(self, keys, share=0.6, **more):
        whole, work = self.run(keys, **more), self.work
        self.interrupt(keys, stop_at := int(share * work), **more)
        assert self.run(keys, **more) == whole
        assert self.said.count(RESUMED) == 1
        assert self.work <= work - stop_at + 1
        assert not (layout.CHECKPOINTS / "x").exists()


@pytest.fixture
def stage(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_WRITES", 0)
    monkeypatch.setattr(loop, "ROWS_AT_ONCE", 16)  # So that it can stop within an epoch.
    layout.CUSTOM.mkdir()
    yield Stage(monkeypatch, capsys)
    for name in [name for name in sys.modules if name.partition(".")[0] == "custom"]:
        del sys.modules[name]


def test_an_mlp_under_xla(stage, monkeypatch):
    monkeypatch.setattr(loop, "STEPS_THAT_REPAY_XLA", 0)
    stage.check_resumes(MLP | {"schedule": "cosine"})


def test_a_cnn_with_augmentation_in_its_further_epochs(stage, monkeypatch):
    monkeypatch.setattr(estimator, "further_epochs", lambda given, epochs: 3)
    answers = iter([0.0, 0.0, 1.0])  # Asked again when it resumes, it would stop.
    monkeypatch.setattr(estimator, "LEARNED", 0.5)
    point = estimator.KerasEstimator._point
    monkeypatch.setattr(
        estimator.KerasEstimator,
        "_point",
        lambda self, parts: point(self, parts) if len(parts) > 1 else {"accuracy": next(answers)},
    )
    stage.check_resumes(CNN | {"epochs": 2, "augment": {"shift": 0.2, "rotate": 10}}, 0.7)


def test_early_stopping_keeps_its_best_epoch_and_its_patience(stage):
    stage.workload = table()
    keys = MLP | {"epochs": 60, "early_stopping": 4, "learning_rate": 0.3}
    stage.check_resumes(keys, 0.95)
    assert len(load_training("x").curves) < 20


def test_both_runs_of_tabular(stage, monkeypatch):
    monkeypatch.setattr(loop, "ROWS_AT_ONCE", 1 << 14)
    stage.workload = table()
    stage.check_resumes({"model": "tabular", "hidden": [8]})


def test_the_network_of_a_targets_logarithm(stage):
    stage.workload = prices(60, skewed=True)
    stage.check_resumes(MLP | {"early_stopping": 4}, 0.8, metric="rmse")


def test_an_ensemble_in_its_second_member(stage):
    stage.check_resumes({"model": "ensemble", "members": [MLP, MLP | {"optimizer": "sgd"}]}, 0.8)


@pytest.mark.parametrize(
    ("keys", "share"), [(MLP, 0.5), (MLP, 0.95), ({"model": "forest", "trees": 3}, 0.7)]
)
def test_folds_and_repeats(stage, keys, share):
    stage.workload = images((6, 6, 1), 45, folds=2)
    stage.check_resumes(keys, share, repeats=2)


def test_a_custom_network_with_random_layers_and_constants(stage):
    stage.workload = images((6, 6, 1), 45, folds=2)
    layers = "Scale(), GaussianNoise(0.1), BatchNormalization(), Dropout(0.2)"
    keys = write_network(layout.CUSTOM, layers, DRAWN.format(noise=0))
    stage.check_resumes(keys | {"epochs": 3, "batch_size": 8}, 0.8)


@pytest.mark.parametrize("noise", ["tf.random.normal([1])", "keras.random.normal([1])"])
def test_a_network_whose_state_cannot_be_saved_starts_again(stage, noise, capsys):
    keys = write_network(layout.CUSTOM, "Noise()", DRAWN.format(noise=noise)) | {"batch_size": 4}
    stage.interrupt(keys, 2)
    assert capsys.readouterr().err.count("x: writes no checkpoints: its network draws") == 1
    assert not layout.CHECKPOINTS.exists()


@pytest.mark.parametrize("change", ["setting", "seed", "data", "code", "cut", "flipped"])
def test_a_stale_or_damaged_checkpoint_is_ignored(stage, change):
    stage.workload, keys, more = images((6, 6, 1), 45, folds=2), TREES, {}
    stage.interrupt(keys, 2)
    (path,) = (layout.CHECKPOINTS / "x").iterdir()
    content = path.read_bytes()
    match change:
        case "setting":
            keys = keys | {"l2": 1}
        case "seed":
            more = {"seed": 7}
        case "data":
            write_json(layout.VALIDATED / "rows.json", [])
        case "code":
            write_json(layout.CACHE_KEYS / "train/x.json", {"code": "edited"})
        case "cut":
            path.write_bytes(content[:-100])
        case "flipped":
            path.write_bytes(content[:400] + bytes([content[400] ^ 1]) + content[401:])
    stage.run(keys, **more)
    assert RESUMED not in stage.said and stage.work >= 3
    assert not path.exists()


def test_a_short_run_writes_nothing(stage, monkeypatch):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_WRITES", 600)
    stage.interrupt(MLP, 12, repeats=2)
    assert not layout.CHECKPOINTS.exists()


def test_training_goes_on_if_no_checkpoint_can_be_written(stage):
    write_json(layout.CHECKPOINTS, "a file in the folder's place")
    stage.run(TREES, repeats=3)
    assert stage.said.count("writes no checkpoints") == 1


EAGER = """
import keras
from bakeoff.estimators import checkpoint

checkpoint.SECONDS_BETWEEN_WRITES = 0.3

def build(shape, classes):
    layers = keras.layers.Dense(16, "relu"), keras.layers.Dropout(0.2), keras.layers.Dense(classes)
    return keras.Sequential([keras.Input(shape), *layers])
"""


def test_dvc_repro_after_ctrl_c_and_after_a_kill(tmp_path):
    keys = {"model": "custom", "function": "own.build", "epochs": 300, "batch_size": 4}
    folder = make_project(tmp_path / "project", variants={"x": keys})
    (folder / "custom/own.py").write_text(EAGER)
    saved = folder / layout.CHECKPOINTS / "x/export.0"
    options = {"process_group": 0, "stderr": subprocess.PIPE, "text": True}
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)

    def written():
        return saved.exists() and saved.read_bytes()

    for number in (signal.SIGINT, signal.SIGKILL):
        before = written()
        with started(folder, "dvc", "repro", "train", **options) as dvc:
            wait_for(lambda before=before: written() != before)
            workers = warm_workers(folder)
            os.killpg(dvc.pid, number)
            errors = dvc.communicate()[1]
        wait_for(lambda workers=workers: have_ended(workers))
        assert "Traceback" not in errors and (RESUMED in errors) == bool(before)
    assert RESUMED in run(folder, "dvc", "repro", "train").stderr
    assert not saved.parent.exists()
    resumed = digests(folder / "models/x")
    assert RESUMED not in run(folder, "dvc", "repro", "--force", "-s", "train@x").stderr
    assert digests(folder / "models/x") == resumed
