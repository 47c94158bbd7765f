import shutil
import signal
import subprocess

import numpy as np
import psutil
import pytest

from bakeoff.config.sections import read_yaml
from bakeoff.pipeline.runner import batches
from tests.clusters import have_ended, started, wait_for
from tests.projects import LINEAR, make_project, run, warm_workers, write_params

STALLING = """
import os, pathlib, time

def build(shape, classes, fails=False):
    pathlib.Path(f"started-{os.getpid()}").touch()
    while not (fails and os.path.exists("go")):
        time.sleep(0.05)
"""


def test_batches_hold_each_variant_once_and_end_singly():
    for count, jobs in np.random.default_rng(0).integers(1, 25, (100, 2)):
        names = [f"v{index}" for index in range(count)]
        made = batches(names, jobs)
        assert sorted(name for batch in made for name in batch) == sorted(names)
        assert all(len(batch) == 1 for batch in made[-jobs:])
    assert len(batches([str(index) for index in range(20)], 2)) <= 10


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    trees = {f"trees{n}": {"model": "boosted", "leaves": n, "rounds": 10} for n in (2, 3)}
    folder = make_project(tmp_path_factory.mktemp("project"), variants={"linear": LINEAR} | trees)
    run(folder, "dvc", "repro", "normalize")
    return folder


@pytest.mark.slow
def test_side_by_side_gives_the_hashes_of_a_serial_run(prepared, tmp_path):
    serial, parallel = (shutil.copytree(prepared, tmp_path / name) for name in ("one", "many"))
    run(serial, "dvc", "repro")
    done = run(parallel, "bakeoff", "repro", "--jobs", "3")
    assert read_yaml(parallel / "dvc.lock") == read_yaml(serial / "dvc.lock")
    for name in ("linear", "trees2", "trees3"):
        assert f"Training {name}\n" in done.stderr
        # Had an update of dvc.lock been lost, the last pass would have had to make it again.
        assert f"Stage 'train@{name}' didn't change" in done.stdout
        assert f"Stage 'evaluate@{name}' didn't change" in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["failure", "ctrl-c"])
def test_no_process_outlives_the_command(prepared, tmp_path, ending):
    project = shutil.copytree(prepared, tmp_path / "project")
    (project / "custom/stall.py").write_text(STALLING)
    stall = {"model": "custom", "function": "stall.build"}
    write_params(project, variants={"slow": stall, "bad": stall | {"options": {"fails": True}}})
    options = {"stderr": subprocess.PIPE, "text": True}
    options["preexec_fn"] = lambda: signal.signal(
        signal.SIGINT, signal.SIG_DFL
    )  # As in a terminal.
    with started(project, "bakeoff", "repro", "--jobs", "2", **options) as command:
        wait_for(lambda: len(list(project.glob("started-*"))) == 2 or command.poll() is not None)
        family = psutil.Process(command.pid).children(recursive=True) + warm_workers(project)
        if ending == "failure":
            (project / "go").touch()
        else:
            command.send_signal(signal.SIGINT)
        errors = command.communicate()[1]
    assert len(family) >= 4
    wait_for(lambda: have_ended(family), seconds=10)
    assert "Traceback" not in errors
    assert command.returncode == {"failure": 1, "ctrl-c": 130}[ending]
    assert ("must return a keras.Model" in errors) == (ending == "failure")
    assert "pid" not in (project / ".dvc/tmp/rwlock").read_text()
