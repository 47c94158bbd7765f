import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import mlflow
import pytest

from bakeoff.config.escaping import markdown_code
from bakeoff.config.sections import flatten
from bakeoff.params import load_params
from bakeoff.tracking import local_store, names
from bakeoff.tracking import runs as run_logging
from bakeoff.tracking.location import find_store
from bakeoff.tracking.mirror import is_mirrored, mirror
from tests.driving import (
    GOOD,
    VARIANTS,
    alias,
    client,
    delete_store,
    promote,
    reproduce,
    runs,
    snapshot,
    versions,
)
from tests.projects import LINEAR, flowers, run


def statuses():
    return sorted((each.info.run_name, each.info.status) for each in runs())


WHOLE = [("good", "FINISHED"), ("weak", "FINISHED")]


def test_a_run_holds_everything_about_its_variant(project, built):
    mirror(load_params())
    good = next(each for each in runs() if each.info.run_name == "good")
    scores = json.loads(Path("reports/variants/good/metrics.json").read_text())
    assert good.data.params["rounds"] == "15"
    assert good.data.params["split.test"] == "0.2"
    assert good.data.metrics["test_accuracy"] == scores["test"]["accuracy"]
    assert good.data.metrics["training_seconds"] > 0
    commit = run(project, "git", "rev-parse", "HEAD").stdout.strip()
    assert good.data.tags["mlflow.source.git.commit"] == commit
    assert good.data.tags[names.DATA_DIGEST] in Path("data/validated/dataset.json").read_text()
    curves = json.loads(Path("models/good/training.json").read_text())["curves"]
    logged = client().get_metric_history(good.info.run_id, "epoch_loss")
    assert {m.step: m.value for m in logged} == {c["epoch"]: c["loss"] for c in curves} != {}

    artifacts = Path(good.info.artifact_uri)
    counts = json.loads((artifacts / "confusion_counts.json").read_text())["data"]
    assert sum(sum(row[1:]) for row in counts) == scores["test"]["rows"]
    per_class = json.loads((artifacts / "per_class.json").read_text())
    assert [row[0] for row in per_class["data"]] == ["aster", "iris", "rose"]
    assert json.loads((artifacts / "layers.json").read_text())["data"]
    assert (artifacts / "report.html").read_bytes() == Path("reports/shareable.html").read_bytes()
    assert list(artifacts.glob("images/confusion matrix*.png"))

    console = (built.parent / "console.txt").read_text()
    assert "bakeoff ui" in console
    assert "mlflow." not in console


def test_the_leader_is_challenger_with_its_card_and_origins_but_not_champion(project):
    mirror(load_params())
    (version,) = versions()
    assert (alias("challenger"), alias("champion")) == (1, None)
    for words in ("`good`", "95% interval", "`length`", "Weak spots", "200 test"):
        assert words in version.description
    assert Path(version.source, "params.yaml").read_bytes() == Path("params.yaml").read_bytes()
    assert "train@good" in Path(version.source, "dvc.lock").read_text()


@pytest.mark.slow
def test_a_second_repro_adds_nothing_and_needs_no_mlflow(project):
    done = run(project, sys.executable, "-X", "importtime", "stages/track.py")
    assert "good" in done.stdout
    assert "mlflow" not in done.stderr
    mirror(load_params())
    assert statuses() == WHOLE
    assert len(versions()) == 1


@pytest.mark.slow
def test_an_edited_variant_gets_a_new_run_and_the_old_one_stays(project):
    reproduce(variants=VARIANTS | {"good": GOOD | {"rounds": 12}})
    assert not is_mirrored(load_params())
    mirror(load_params())
    assert [name.split()[0] for name, _ in statuses()] == ["good", "good", "weak"]
    assert alias("challenger") == 2


@pytest.mark.parametrize("loss", ["run", "experiment", "version", "alias", "artifacts"])
@pytest.mark.slow
def test_the_quick_look_sees_what_mlflow_has_lost_and_it_comes_back(project, loss):
    params = load_params()
    assert is_mirrored(params)
    {
        "run": lambda: client().delete_run(runs()[0].info.run_id),
        "experiment": lambda: client().delete_experiment(runs()[0].info.experiment_id),
        "version": lambda: client().delete_model_version("flowers", "1"),
        "alias": lambda: client().delete_registered_model_alias("flowers", "challenger"),
        "artifacts": lambda: shutil.rmtree("mlruns"),
    }[loss]()
    assert not is_mirrored(params)
    mirror(params)
    assert is_mirrored(params)
    assert statuses() == WHOLE
    whole = {each.data.tags[names.RESULT_DIGEST]: each.info.artifact_uri for each in runs()}
    comparison = runs()[0].data.tags[names.COMPARISON]
    assert local_store.whole_results(find_store(), "flowers", comparison) == whole
    challenger = client().get_model_version_by_alias("flowers", "challenger")
    assert local_store.aliased_model(find_store(), "flowers", "challenger") == (
        int(challenger.version),
        challenger.tags[names.MODEL_DIGEST],
        Path(challenger.source, "artifacts"),
    )


@pytest.mark.slow
def test_a_half_written_run_is_never_taken_for_a_whole_one(project, monkeypatch):
    client().delete_run(runs()[0].info.run_id)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(run_logging, "log_model", lambda *_: 1 / 0)
        mirror(load_params())
    assert not is_mirrored(load_params())
    mirror(load_params())
    assert statuses() == WHOLE


@pytest.mark.slow
def test_a_copied_project_uses_its_own_artifacts(project, built):
    before = snapshot(built)
    reproduce(variants=VARIANTS | {"good": GOOD | {"rounds": 12}})
    mirror(load_params())
    promote()
    assert snapshot(built) == before
    with closing(sqlite3.connect("mlflow.db")) as connection:
        assert not [line for line in connection.iterdump() if f"{built}/mlruns/flowers" in line]


def test_a_moved_project_still_loads_its_models(project, monkeypatch):
    promote()
    monkeypatch.chdir(project.rename(project.with_name("moved")))
    assert is_mirrored(load_params())
    monkeypatch.setenv("MLFLOW_TRACKING_URI", find_store().uri)
    model = mlflow.pyfunc.load_model("models:/flowers@champion")
    assert len(model.predict(flowers(5))) == 5


@pytest.mark.slow
def test_a_new_store_is_filled_whatever_the_shell_has_set(project, monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_RUN_ID", runs()[0].info.run_id)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/elsewhere/team.db")
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/.team.db.1").write_text("what a kill during creation leaves")
    assert not is_mirrored(load_params())
    mirror(load_params())
    assert statuses() == WHOLE
    assert alias("challenger") == 1
    assert all(each.info.artifact_uri.startswith(f"{tmp_path}/elsewhere") for each in runs())


def test_users_text_stays_text():
    assert markdown_code("a`b\n<script>") == "`` a`b <script> ``"
    flat = flatten({"class_weight": {"<=50K": 2}, "members": [{"augment": {"flip": True}}]})
    assert flat == {"class_weight": "{'<=50K': 2}", "members.0.augment.flip": "True"}


@pytest.mark.slow
def test_four_processes_start_on_a_missing_store(project):
    delete_store()
    command = [sys.executable, "stages/track.py"]
    started = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [process.wait() for process in started] == [0] * 4
    assert statuses() == WHOLE
    assert len(versions()) == 1


@pytest.mark.slow
def test_a_variant_that_diverges_is_a_failed_run(project):
    wild = LINEAR | {"optimizer": "sgd", "learning_rate": 1e30, "hidden": [8], "scaling": "none"}
    run(project, "dvc", "exp", "run", "-S", f"+variants.wild={json.dumps(wild)}".replace('"', ""))
    assert statuses() == [*WHOLE, ("wild", "FAILED")]
    failed = next(each for each in runs() if each.info.run_name == "wild")
    assert failed.data.tags["mlflow.note.content"]
    assert is_mirrored(load_params())


@pytest.mark.slow
def test_a_fresh_clone_fills_an_empty_store_without_training(project, tmp_path, monkeypatch):
    run(project, "dvc", "remote", "add", "-d", "team", tmp_path / "remote")
    run(project, "dvc", "push")
    run(project, "git", "add", "-A")
    run(project, "git", "commit", "-qm", "Results")
    run(tmp_path, "git", "clone", "-q", project, "clone")
    monkeypatch.chdir(tmp_path / "clone")
    run(".", "dvc", "pull")
    assert "stages/train.py" not in run(".", "dvc", "repro").stdout
    assert statuses() == WHOLE
    assert alias("challenger") == 1


@pytest.mark.slow
def test_temporary_and_queued_experiments_land_in_the_main_store(project):
    run(project, "git", "add", "-A")
    run(project, "git", "commit", "-qm", "Results")
    for name, place, rounds in (("one", "--temp", 9), ("two", "--queue", 8), ("six", "--queue", 7)):
        run(project, "dvc", "exp", "run", place, "-n", name, "-S", f"variants.good.rounds={rounds}")
    run(project, "dvc", "exp", "run", "--run-all")
    found = {each.data.tags.get("dvc.experiment"): each for each in runs()}
    assert [found[name].data.params["rounds"] for name in ("one", "two", "six")] == ["9", "8", "7"]
    assert len(runs()) == 5
    assert all(Path(each.info.artifact_uri, "report.html").is_file() for each in runs())
