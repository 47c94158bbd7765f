"""Projects as each release stored them, from make_fixtures.py. They must open whole for ever.

Each has versions 1 and 2 promoted, 3 promoted and rolled back, and 4 held.
"""

import json
import re
import shutil
import tarfile
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import bakeoff
from bakeoff.config.sections import read_yaml
from bakeoff.tracking.location import find_store
from tests.driving import edit_params
from tests.invoking import bakeoff as command
from tests.invoking import write_class_folders
from tests.projects import REPOSITORY, flowers, run
from tests.released.make_fixtures import STORIES

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))
assert len(ARCHIVES) >= 2


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name.removesuffix(".tar.xz"))
def project(request, tmp_path, monkeypatch):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    [folder] = tmp_path.iterdir()
    monkeypatch.chdir(folder)
    return folder


def assert_predicts_as(version):
    command("predict", "new.csv" if Path("new.csv").exists() else "new", "--output", "../out.csv")
    found, expected = pd.read_csv("../out.csv"), pd.read_csv(f"expected/version-{version}.csv")
    assert set(found.pop("model_version")) == {version}
    if "file" in found:
        assert found.pop("error").isna().all()
    pd.testing.assert_frame_equal(found, expected, atol=1e-5)
    return expected


def printed(capsys, *words):
    capsys.readouterr()
    command(*words)
    return json.loads(capsys.readouterr().out)


def test_the_champion_predicts_as_it_did(project, monkeypatch):
    expected = assert_predicts_as(2)
    rows = list(map(Image.open, expected.file)) if "file" in expected else pd.read_csv("new.csv")
    probabilities = expected.filter(like="probability_")
    assert np.allclose(bakeoff.load().predict_proba(rows), probabilities, atol=1e-5)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", find_store().uri)
    served = mlflow.pyfunc.load_model(f"models:/{project.name}@champion").predict(rows)
    assert served.prediction.tolist() == expected.prediction.tolist()
    assert np.allclose(served[probabilities.columns], probabilities, atol=1e-5)


def test_history_and_rollback(project, capsys):
    recorded = json.loads(Path("expected/history.json").read_text())
    history = printed(capsys, "history", "--json")
    assert [{key: past[key] for key in recorded[0]} for past in history] == recorded
    assert [past["verdict"] for past in history] == [*["promoted"] * 3, "rolled_back", "held"]
    assert {past["author"] for past in history} == {"test"}
    command("rollback")
    assert_predicts_as(1)


@pytest.mark.slow
def test_lineage_tells_what_the_release_recorded(project, capsys):
    champion, trial = (printed(capsys, "lineage", *words, "--json") for words in ([], [3]))
    assert champion["data_hash"] == read_yaml(Path("data/raw.dvc"))["outs"][0]["md5"]
    assert len(champion["data_files"]) == {"table": 1, "images": 300}[project.name]
    assert champion["commit"] == run(project, "git", "rev-parse", "HEAD~2").stdout.strip()
    assert champion["variant"] in STORIES[project.name][1]
    assert champion["settings"]["split.test"] == "0.3"
    assert (champion["version"], champion["uncommitted"]) == (2, None)
    assert (trial["version"], trial["uncommitted"]) == (3, ["params.yaml"])


@pytest.mark.slow
def test_after_an_upgrade_it_trains_and_faces_the_old_champion(project):
    stopped = run(project, "dvc", "repro", check=False).stderr
    assert ("Run `bakeoff upgrade`" in stopped, "Traceback" in stopped) == (True, False)
    assert "renewed stages/preflight.py" in run(project, "bakeoff", "upgrade").stdout
    for script in (REPOSITORY / "stages").glob("*.py"):
        assert Path("stages", script.name).read_bytes() == script.read_bytes()
    assert "/data/raw/" in Path(".gitignore").read_text()
    edit_params(variants={"new": {"model": "boosted", "rounds": 20}}, gate={"margin": 0.3})
    run(project, "dvc", "repro")
    assert_predicts_as(2)
    decision = json.loads(run(project, "bakeoff", "promote", "--json").stdout)
    assert (decision["verdict"], decision["version"], decision["champion"]) == ("promoted", 5, 2)
    assert (decision["rows"] >= 90, decision["left_out"]) == (True, 0)
    run(project, "bakeoff", "rollback")
    assert_predicts_as(2)
    edit_params(variants=STORIES[project.name][2], seed=1)
    run(project, "dvc", "repro")
    assert "version 3, which was rolled back" in run(project, "bakeoff", "promote").stdout


@pytest.mark.slow
def test_a_champion_whose_files_are_lost_is_restored_and_served(project, monkeypatch):
    shutil.rmtree("mlruns")
    expected = assert_predicts_as(2)
    rows = list(map(Image.open, expected.file)) if "file" in expected else pd.read_csv("new.csv")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", find_store().uri)
    served = mlflow.pyfunc.load_model(f"models:/{project.name}@champion").predict(rows)
    assert np.allclose(served.confidence, expected.confidence, atol=1e-5)


def test_drift_and_scores_are_told_for_an_old_champion(project, capsys):
    if project.name == "table":
        flowers(300).assign(length=lambda rows: rows.length + 4).to_csv("moved.csv", index=False)
    else:
        write_class_folders(Path("moved"), np.full((90, 8, 8), 250, np.uint8), ["down"] * 90)
    command("predict", next(Path().glob("moved*")), "--output", "../out.csv")
    said = capsys.readouterr().err
    assert re.search("drift in '(length|brightness)'", said)
    assert "labelled rows" in said
