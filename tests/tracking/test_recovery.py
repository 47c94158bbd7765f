"""A store that has lost models or files, and a DVC lock that a kill has torn."""

import shutil
import sys
from pathlib import Path

import mlflow
import pytest

import bakeoff
from bakeoff.config.errors import UserError
from bakeoff.config.sections import read_yaml
from bakeoff.params import load_params
from bakeoff.tracking.location import find_store
from bakeoff.tracking.mirror import is_mirrored, mirror
from tests.driving import GOOD, WEAK, alias, client, promote, reproduce, versions
from tests.projects import flowers, run

pytestmark = pytest.mark.slow


def served_version():
    predictions = mlflow.pyfunc.load_model("models:/flowers@champion").predict(flowers(3))
    return set(predictions.model_version)


@pytest.fixture
def live(project, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", find_store().uri)
    promote()
    return project


def test_a_deleted_registered_model_and_logged_model_come_back(live):
    experiment = client().get_experiment_by_name("flowers").experiment_id
    for model in client().search_logged_models([experiment]):
        client().delete_logged_model(model.model_id)
    client().delete_registered_model("flowers")
    with pytest.raises(UserError, match=r"no champion.*bakeoff promote"):
        bakeoff.load()
    mirror(load_params())
    assert is_mirrored(load_params())
    assert promote().verdict == "promoted"
    assert served_version() == {1}


@pytest.mark.parametrize("first", ["track", "predict", "promote"])
def test_a_champion_whose_files_are_lost_comes_back_from_the_dvc_cache(live, first):
    expected = bakeoff.load().predict_proba(flowers(9))
    reproduce(variants={"only": WEAK})
    shutil.rmtree("mlruns")
    assert promote(dry_run=True).verdict == "held"
    assert not Path("mlruns").exists()
    {"track": lambda: mirror(load_params()), "predict": bakeoff.load, "promote": promote}[first]()
    assert served_version() == {1}
    assert (bakeoff.load().predict_proba(flowers(9)) == expected).all()


def test_commands_restore_lost_files_too(live):
    reproduce(variants={"only": GOOD | {"rounds": 12}})
    promote(forced_for="Set up")
    shutil.rmtree("mlruns")
    assert "version 1" in run(live, "bakeoff", "rollback").stdout
    assert served_version() == {1}
    told = run(live, "bakeoff", "lineage").stdout
    assert "uncommitted  none" in told
    assert "rounds: 15" in told


def test_without_the_cache_the_message_gives_a_way_out_that_works(live):
    reproduce(variants={"only": WEAK})
    for folder in ("mlruns", ".dvc/cache"):
        shutil.rmtree(folder)
    mirror(load_params())
    for action in (bakeoff.load, promote):
        with pytest.raises(UserError, match=r"missing.*dvc fetch.*promote --force"):
            action()
    assert (promote(forced_for="Lost").verdict, alias(), len(versions())) == ("promoted", 2, 2)


@pytest.mark.parametrize("words", ["repro", "retrain", "promote", "tune good --trials 1"])
def test_every_command_recovers_from_a_torn_lock_with_no_environment_active(project, words):
    Path(".dvc/tmp/rwlock").write_text('{"write": {"mod')
    command = [Path(sys.executable).with_name("bakeoff"), *words.split()]
    Path("bin").mkdir()
    for program in ("git", "sh"):
        Path("bin", program).symlink_to(shutil.which(program))
    done = run(project, *command, env={"PATH": str(project / "bin"), "SHELL": "/bin/sh"})
    assert "RWLock" not in done.stderr


def test_a_dvc_lock_that_a_kill_emptied_comes_back_without_training(project):
    before = read_yaml(Path("dvc.lock"))
    Path("dvc.lock").write_bytes(b"")
    assert "stages/train.py" not in run(project, "bakeoff", "repro", "-j", "1").stdout
    assert read_yaml(Path("dvc.lock")) == before
