import shutil

import pytest

from tests.projects import flowers, make_project, run
from tests.tracking.workspace import VARIANTS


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
