import shutil
import sys
from functools import partial

import pytest

from bakeoff.config import layout
from bakeoff.data.memory import remember
from bakeoff.training import train as training
from bakeoff.training.results import load_training
from tests.projects import REPOSITORY
from tests.workloads import images, params_of


@pytest.fixture
def custom_folder(tmp_path, monkeypatch):
    (tmp_path / "custom").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    yield tmp_path / "custom"
    for name in [name for name in sys.modules if name.partition(".")[0] == "custom"]:
        del sys.modules[name]


@pytest.fixture
def train(custom_folder, monkeypatch):
    """Runs the train stage of a variant named x, on small images."""
    shutil.copytree(REPOSITORY / "stages", "stages")
    workload = partial(images, (6, 6, 2), 30, folds=2)
    monkeypatch.setattr(training, "load_workload", lambda threads: workload())
    layout.SPLIT.mkdir(parents=True)
    remember(workload().dataset, workload().split.train).save(layout.SEEN)

    def train(**keys):
        training.train_variant(params_of(keys), "x")
        return load_training("x")

    return train
