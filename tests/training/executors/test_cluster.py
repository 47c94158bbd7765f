import shutil
import socket
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from distributed import Client

from bakeoff.config.errors import UserError
from bakeoff.config.files import files_in
from bakeoff.training.executors import cluster as client_side
from bakeoff.training.executors.cluster import on_cluster
from bakeoff.training.search.trials import read_trials
from tests.clusters import cluster_in, die_once, have_ended, listening, started, wait_for
from tests.projects import flowers, make_project, run, write_params
from tests.workloads import workload_of

NETWORK = """
import os, pathlib, time
import keras

def build(shape, classes, units=8, trap=""):
    if trap and os.path.exists(trap):  # One worker stays inside its trial, to be killed there.
        try:
            os.rename(trap, f"{trap}-{os.getpid()}")
            time.sleep(600)
        except FileNotFoundError:
            pass
    rate = float(pathlib.Path("custom/files/rate.txt").read_text())
    hidden = [keras.layers.Dense(units, "relu"), keras.layers.Dropout(rate)]
    return keras.Sequential([keras.Input(shape), *hidden, keras.layers.Dense(classes)])
"""
CUSTOM = {"model": "custom", "function": "mine.build", "epochs": 3, "learning_rate": 0.02}
SETTINGS = {"split": {"test": 0.2, "folds": 3}, "repeats": 2}


def small_workload():
    table = flowers(90)
    return workload_of(table.drop(columns="kind"), table["kind"], test=0.2)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(UserError, match=r"\.\[cluster\]"), on_cluster(small_workload(), "x"):
        pass


def test_an_absent_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(client_side, "SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        refusal = pytest.raises(UserError, match=f"No Dask scheduler answers at '{address}'")
        with refusal, on_cluster(small_workload(), address):
            pass


def test_training_imports_neither_dask_nor_optuna(tmp_path):
    code = "import sys, bakeoff.training.train; print(*sys.modules)"
    modules = set(run(tmp_path, sys.executable, "-c", code).stdout.split())
    assert "bakeoff.training.executors.local" in modules
    assert not modules & {"dask", "distributed", "optuna"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with cluster_in(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.add_worker()
        cluster.add_worker(nanny=True)
        yield cluster


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    variants = {
        "mine": {"model": "ensemble", "members": [CUSTOM, {"model": "boosted", "rounds": 10}]}
    }
    folder = make_project(tmp_path_factory.mktemp("project"), variants=variants, **SETTINGS)
    (folder / "custom/mine.py").write_text(NETWORK)
    (folder / "custom/files").mkdir()
    (folder / "custom/files/rate.txt").write_text("0.2")
    run(folder, "dvc", "repro", "train")
    return folder


def tasks_run(cluster):
    with Client(cluster.address, set_as_default=False) as client:
        return client.run(lambda dask_worker: dask_worker.state.executed_count)


@pytest.mark.slow
def test_folds_on_a_cluster_give_the_bytes_of_a_local_run(cluster, project):
    def outputs():
        folder = project / "models/mine"
        return {name: (folder / name).read_bytes() for name in files_in(folder)}

    local = outputs()
    for leftover in ("models", ".dvc/cache/runs", "dvc.lock"):
        run(project, "rm", "-r", leftover)
    wait_for(lambda: len(tasks_run(cluster)) == 2)
    before = tasks_run(cluster)
    run(project, "bakeoff", "repro", "--scheduler", cluster.address)
    assert "model.onnx" in local
    assert outputs() == local
    shares = [count - before[worker] for worker, count in tasks_run(cluster).items()]
    assert sum(shares) >= 6
    assert min(shares) > 0
    assert all(listening(process.pid) == {"127.0.0.1"} for process in cluster.processes)


@pytest.mark.slow
def test_a_worker_with_other_libraries_refuses_work(cluster, monkeypatch):
    from bakeoff.training.executors import remote

    monkeypatch.setattr(remote, "software", lambda: {"keras": "0.1"})
    refusal = pytest.raises(UserError, match=r"this machine has 0\.1")
    with refusal, on_cluster(small_workload(), cluster.address) as executor:
        executor.submit(getattr, "latest").result()


@pytest.mark.slow
def test_a_task_runs_again_if_only_its_process_dies(cluster, tmp_path):
    with on_cluster(small_workload(), cluster.address) as executor:
        assert executor.submit(die_once, tmp_path / "died").result() == 72
    assert (tmp_path / "died").exists()


@pytest.mark.slow
def test_killing_a_worker_midway_loses_no_trial(cluster, project, tmp_path):
    project, trap = shutil.copytree(project, tmp_path / "project"), tmp_path / "trap"
    search = {"mine": {"learning_rate": {"low": 0.001, "high": 0.1, "log": True}}}
    mine = CUSTOM | {"options": {"trap": str(trap)}}
    write_params(project, variants={"mine": mine}, search=search, **SETTINGS)
    trap.touch()
    command = ["bakeoff", "tune", "mine", "--trials", "5", "--scheduler", cluster.address]
    with started(project, *command, stderr=subprocess.PIPE, text=True) as tune:
        caught = wait_for(lambda: list(tmp_path.glob("trap-*")) or tune.poll() is not None)
        assert tune.poll() is None, tune.stderr.read()
        assert listening(tune.pid) == set()
        trapped = psutil.Process(int(caught[0].name.removeprefix("trap-")))
        workers = [*cluster.processes[1:], *cluster.processes[2].children()]
        assert trapped.parent() in workers
        for worker in workers:  # All, so that a latecomer with no data has to finish the search.
            with suppress(psutil.NoSuchProcess):
                worker.kill()
        wait_for(lambda: have_ended([trapped]))
        cluster.add_worker()
        errors = tune.communicate()[1]
    assert tune.returncode == 0, errors
    trials = read_trials(next(project.glob(".bakeoff/searches/*.jsonl")))
    assert sorted(trial.number for trial in trials) == [1, 2, 3, 4, 5]
    assert all(trial.result.score > 0.3 for trial in trials)

    def plugins(dask_worker):
        return [name for name in dask_worker.plugins if name.startswith("bakeoff")]

    with Client(cluster.address, set_as_default=False) as client:
        wait_for(lambda: list(client.run(plugins).values()) == [[]])
