"""The promises, through real `dvc repro` runs on a small table."""

import json
import re
import shutil
import sqlite3
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from bakeoff.config.sections import read_yaml
from bakeoff.params import load_params
from bakeoff.pipeline.cache_keys import stale_keys
from bakeoff.workspace import imports
from tests.projects import LINEAR, REPOSITORY, make_project, run, write_params

pytestmark = pytest.mark.slow
VARIANTS = {
    "linear": LINEAR,
    "trees": {"model": "boosted"},
    "wild": {"model": "mlp", "hidden": [8, 8], "optimizer": "sgd", "learning_rate": 1e20},
}


def repro(folder, *flags):
    """The stages that ran, less the two that always do."""
    printed = run(folder, "dvc", "repro", *flags).stdout
    return set(re.findall(r"Running stage '(.+)'", printed)) - {"preflight", "track"}


def leaderboard(folder):
    return json.loads((folder / "reports/leaderboard.json").read_text())["variants"]


def run_names(folder):
    with closing(sqlite3.connect(folder / "mlflow.db")) as store:
        return sorted(name for (name,) in store.execute("SELECT name FROM runs"))


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = make_project(tmp_path_factory.mktemp("project"), variants=VARIANTS)
    return folder, run(folder, "dvc", "repro")


@pytest.fixture
def project(first_run, tmp_path):
    return shutil.copytree(first_run[0], tmp_path / "copy")


def test_ends_with_a_leaderboard_and_no_noise(first_run):
    folder, done = first_run
    ranked = leaderboard(folder)
    assert [entry["status"] for entry in ranked] == ["ok", "ok", "failed"]
    assert ranked[0]["score"] > 0.9
    assert "diverged" in ranked[2]["cause"]
    assert " ui" in done.stdout + done.stderr
    assert not re.search("WARNING|INFO|Warning|tensorflow|oneDNN|absl", done.stdout + done.stderr)


def test_each_folder_that_dvc_replaces_says_so(first_run):
    folder = first_run[0]
    stages = read_yaml(folder / "dvc.lock")["stages"].values()
    outputs = [folder / out["path"] for stage in stages for out in stage.get("outs", [])]
    folders = [path for path in outputs if path.is_dir()]
    assert len(folders) == 7 + 2 * len(VARIANTS)
    assert all("deletes it whole" in (path / "GENERATED.txt").read_text() for path in folders)


def test_edits_rerun_only_what_they_affect(project):
    kept = shutil.copytree(project / "models/trees", project / "models/my-copy")
    write_params(project, variants={"linear": LINEAR, "trees": {"model": "boosted", "leaves": 3}})
    assert repro(project) == {"train@trees", "evaluate@trees", "compare"}
    assert {entry["name"] for entry in leaderboard(project)} == {"linear", "trees"}
    assert not (project / "models/wild").exists()
    assert (kept / "model.onnx").exists()


def test_a_deleted_store_comes_back_without_training(project):
    (project / "mlflow.db").unlink()
    shutil.rmtree(project / "mlruns")
    assert repro(project) == set()
    assert run_names(project) == sorted(VARIANTS)


@pytest.mark.parametrize(
    ("edited", "stale"),
    [
        ("estimators/keras/loop.py", {"train/linear.json", "train/wild.json"}),
        ("estimators/boosted.py", {"train/trees.json"}),
        ("report/confusion_picture.py", {"evaluate.json", "compare.json"}),
        ("cli/commands.py", set()),
    ],
)
def test_editing_code_makes_only_its_users_stale(project, tmp_path, monkeypatch, edited, stale):
    shutil.copytree(REPOSITORY / "bakeoff", tmp_path / "bakeoff")
    monkeypatch.setattr(imports, "INSTALL_ROOT", tmp_path)
    monkeypatch.chdir(project)
    with (tmp_path / "bakeoff" / edited).open("a") as source:
        source.write("EDITED = True\n")
    assert set(stale_keys(load_params())) == stale


@pytest.mark.parametrize("link", ["symlink", "hardlink"])
def test_a_cache_that_links_its_files_works(tmp_path, link):
    make_project(tmp_path, variants={"trees": {"model": "boosted", "rounds": 5}})
    run(tmp_path, "dvc", "config", "cache.type", link)
    repro(tmp_path)
    assert (tmp_path / "models/trees/model.onnx").is_symlink() == (link == "symlink")
    assert "Promoted" in run(tmp_path, "bakeoff", "promote").stdout
    assert "train@trees" in repro(tmp_path, "--force")
    shutil.rmtree(tmp_path / ".dvc/cache")
    assert "accuracy 0.9" in run(tmp_path, "bakeoff", "predict", "data/raw/rows.csv").stderr


def test_forced_rerun_gives_the_same_lock(tmp_path):
    both = {"model": "ensemble", "members": [{"model": "tabular"}, {"model": "boosted"}]}
    make_project(tmp_path, variants={"both": both}, split={"folds": 3}, repeats=2)
    repro(tmp_path)
    before = (tmp_path / "dvc.lock").read_bytes()
    assert "train@both" in repro(tmp_path, "--force")
    assert (tmp_path / "dvc.lock").read_bytes() == before
    assert run_names(tmp_path) == ["both"]
    assert leaderboard(tmp_path)[0]["spread"] > 0


def test_dvc_commands_work_and_stay_compact(project):
    run(project, "git", "add", "-A")
    run(project, "git", "commit", "-qm", "First results")
    changes = ("variants.linear.learning_rate=1e-6", "+variants.linear.hidden=[64,32]")
    run(project, "dvc", "exp", "run", "-S", changes[0], "-S", changes[1])
    linear = load_params(project / "params.yaml").variants["linear"]
    assert (linear.learning_rate, linear.hidden) == (0.000001, [64, 32])
    for command in (["metrics", "show"], ["metrics", "diff"]):
        lines = run(project, "dvc", *command).stdout.splitlines()
        assert any("linear" in line for line in lines)
        assert len(lines) < 15
        assert not any("GENERATED" in line for line in lines)
        assert max(map(len, lines)) < 120
    assert "train@linear" in run(project, "dvc", "dag").stdout
    run(project, "dvc", "plots", "show")
    assert "linear" in (project / "dvc_plots/index.html").read_text()


def test_leaky_columns_teach_nothing_and_odd_classes_come_back_as_written(tmp_path):
    classes, codes = ["<=50K", ">50K", "C#", "C++"], np.arange(2000) // 500
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 3)), columns=[*"xyz"])
    leaks = {"Unnamed: 0": table.index, "id": table.index + 7000, "code": codes * 10}
    table = table.assign(**leaks, kind=np.array(classes)[codes])
    trees = {"model": "boosted", "rounds": 10, "early_stopping": None}
    repro(make_project(tmp_path, table, variants={"trees": trees}))
    assert leaderboard(tmp_path)[0]["test_score"] == pytest.approx(0.25, abs=0.07)
    served = (
        "import mlflow, pandas; model = mlflow.pyfunc.load_model('models:/flowers@challenger');"
        "print(sorted(set(model.predict(pandas.read_csv('data/raw/rows.csv')).prediction)))"
    )
    assert str(classes) in run(tmp_path, sys.executable, "-c", served).stdout


def test_a_comment_in_bakeoff_reruns_a_stage_but_makes_no_new_recipe(project, tmp_path):
    shutil.copytree(REPOSITORY / "bakeoff", tmp_path / "source/bakeoff")
    with (tmp_path / "source/bakeoff/estimators/boosted.py").open("a") as source:
        source.write("# A comment.\n")
    before = (project / "models/trees/training.json").read_bytes()
    done = run(project, "dvc", "repro", "train@trees", env={"PYTHONPATH": str(tmp_path / "source")})
    assert "Running stage 'train@trees'" in done.stdout
    assert (project / "models/trees/training.json").read_bytes() == before
