import os
import shutil

import numpy as np
import pytest

from bakeoff.config.process import go_offline
from bakeoff.statistics.metric import Predictions
from bakeoff.tasks.table import TASKS
from tests.driving import VARIANTS
from tests.projects import flowers, make_project, run

go_offline()
QUIET_BROWSER = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@pytest.fixture(autouse=True)
def _own_store(monkeypatch):
    """No test may write to the store that the developer's shell points at."""
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.delenv("MLFLOW_REGISTRY_URI", raising=False)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=TASKS["classification"].metrics, ids=lambda metric: metric.name)
def metric(request):
    return request.param


@pytest.fixture
def model(rng):
    """A model that is calibrated on even classes; skill 1.65 errs on a fifth of 3."""

    def predict(labels, skill, classes=3):
        logits = skill * (rng.normal(size=(len(labels), classes)) + skill * np.eye(classes)[labels])
        odds = np.exp(logits)
        return Predictions(labels, logits.argmax(axis=1), odds / odds.sum(axis=1, keepdims=True))

    return predict


@pytest.fixture
def erring():
    """Predictions that are wrong on exactly the given rows."""

    def predict(labels, wrong=(), classes=3, sure=0.9):
        predicted, wrong = labels.copy(), np.array(wrong, dtype=int)
        predicted[wrong] = (labels[wrong] + 1) % classes
        probabilities = np.where(np.eye(classes)[predicted], sure, (1 - sure) / (classes - 1))
        return Predictions(labels, predicted, probabilities, floor=probabilities.min(initial=0.05))

    return predict


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A project after one real `dvc repro`. Tests take copies."""
    folder = tmp_path_factory.mktemp("built") / "my project"
    make_project(folder, flowers(1000), variants=VARIANTS, threads=1)
    done = run(folder, "dvc", "repro", env={"MLFLOW_TRACKING_URI": "", "MLFLOW_REGISTRY_URI": ""})
    (folder.parent / "console.txt").write_text(done.stdout + done.stderr)
    return folder


@pytest.fixture
def project(built, tmp_path, monkeypatch):
    folder = shutil.copytree(built, tmp_path / "copy")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        assert not os.environ.get("CI"), "CI must have chromium on its PATH"
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=QUIET_BROWSER)
        yield chromium
        chromium.close()
