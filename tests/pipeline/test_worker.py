"""The warm worker must be invisible. Each test drives real DVC."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from bakeoff.config.sections import read_yaml
from tests.clusters import have_ended, listening, started, wait_for
from tests.projects import LINEAR, make_project, run, warm_workers, write_params

ALONE = {"BAKEOFF_WORKER": "off"}
NETWORK = """
import os, pathlib, sys, time
import keras

def build(shape, classes, then="pass"):
    pathlib.Path("process").write_text(pathlib.Path("/proc/self/comm").read_text())
    exec(then)
    return keras.Sequential([keras.Input(shape), keras.layers.Dense(classes)])
"""
STALL = "pathlib.Path('stalled').touch(); time.sleep(600)"
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="stages run alone elsewhere")


def custom(then):
    return {"model": "custom", "function": "own.build", "epochs": 1, "options": {"then": then}}


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = make_project(tmp_path_factory.mktemp("worker") / "project")
    (folder / "custom/own.py").write_text(NETWORK)
    run(folder, "dvc", "repro", "normalize")
    return folder


@pytest.fixture
def folder(prepared, tmp_path):
    return shutil.copytree(prepared, tmp_path / "project")


def ran_in_worker(folder):
    return (folder / "process").read_text() == "bakeoff-worker\n"


def stalled_run(folder, **options):
    write_params(folder, variants={"own": custom(STALL)})
    as_in_a_terminal = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    return started(folder, "dvc", "repro", process_group=0, preexec_fn=as_in_a_terminal, **options)


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("raise KeyError('mine')", 1),
        pytest.param("sys.exit(3)", 3, marks=pytest.mark.slow),
        pytest.param("sys.exit('Enough')", 1, marks=pytest.mark.slow),
        pytest.param("os.kill(os.getpid(), 15)", -15, marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_output_environment_and_exit_status_are_those_of_a_stage_alone(folder, ending, status):
    said = "print('out', os.environ['DVC_STAGE'], os.environ['MINE'], sys.argv, flush=True)"
    write_params(
        folder, variants={"own": custom(f"{said}; print('err', file=sys.stderr); {ending}")}
    )
    results = []
    for env in ({}, ALONE):
        env = env | {"MINE": "1", "SHELL": shutil.which("bash")}
        done = run(folder, "dvc", "repro", "train@own", env=env, check=False)
        assert ran_in_worker(folder) == ("BAKEOFF_WORKER" not in env)
        messages = [line for line in done.stderr.splitlines() if not line.startswith(" ")]
        results.append(
            (done.returncode, done.stdout.partition("> python stages/train")[2], messages)
        )
    assert results[0] == results[1]
    assert "out train@own 1 ['stages/train.py', 'own']" in results[0][1]
    assert results[0][2][-1].endswith(f"exited with {status}")


@pytest.mark.slow
def test_the_lock_is_the_same_in_any_order_with_and_without_it(folder):
    # A fit that changes Keras for the whole process would reach any that came after it.
    variants = {
        "meddling": custom("keras.optimizers.Adam = keras.optimizers.SGD"),
        "linear": LINEAR,
        "trees": {"model": "boosted", "rounds": 5},
    }
    write_params(folder, variants=variants)
    run(folder, "dvc", "repro")
    first = (folder / "dvc.lock").read_bytes()
    assert ran_in_worker(folder)
    backwards = [f"train@{name}" for name in reversed(variants)]
    for env, words in ((ALONE, []), ({}, []), ({}, ["--single-item", *backwards])):
        run(folder, "dvc", "repro", "--force", *words, env=env)
        assert (folder / "dvc.lock").read_bytes() == first
    before = read_yaml(folder / "dvc.lock")["stages"]
    write_params(folder, variants=dict(reversed(variants.items())))
    run(folder, "dvc", "repro", "--force")
    after = read_yaml(folder / "dvc.lock")["stages"]
    for stage in before:  # The order of params.yaml breaks ties, so `compare` has it in its key.
        assert stage in ("preflight", "track") or after[stage]["outs"] == before[stage]["outs"]


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["dvc", "script"])
def test_it_opens_no_port_and_ends_after_a_kill(folder, victim):
    with stalled_run(folder, stderr=subprocess.DEVNULL) as dvc:
        wait_for((folder / "stalled").exists)
        workers = warm_workers(folder)
        assert len(workers) == 3  # Both, and the fork that trains.
        assert not any(listening(worker.pid) for worker in workers)
        family = dvc.children(recursive=True)
        (dvc if victim == "dvc" else family[-1]).kill()
        wait_for(lambda: have_ended([*workers, *family, dvc]), seconds=20)


@pytest.mark.slow
@pytest.mark.parametrize("reaches", ["group", "script"])
def test_ctrl_c_stops_the_stage_quietly(folder, reaches, monkeypatch):
    # DVC reports its shell's status. bash gives way to the script; dash stays, and dies of Ctrl-C.
    monkeypatch.setenv("SHELL", shutil.which("bash"))
    with stalled_run(folder, stderr=subprocess.PIPE, text=True) as dvc:
        wait_for((folder / "stalled").exists)
        workers = warm_workers(folder)
        if reaches == "group":
            os.killpg(dvc.pid, signal.SIGINT)
        else:
            dvc.children(recursive=True)[-1].send_signal(signal.SIGINT)
        errors = dvc.communicate()[1]
    assert "exited with 130" in errors
    assert "Traceback" not in errors
    wait_for(lambda: have_ended(workers), seconds=20)


@pytest.mark.slow
def test_a_run_goes_on_if_its_workers_are_killed(folder):
    kill = "[p.kill() for p in __import__('psutil').process_iter() if p.name() == 'bakeoff-worker'"
    kill += " and p.pid != os.getpid() and p.status() != 'zombie' and p.cwd() == os.getcwd()]"
    write_params(folder, variants={"own": custom(kill), "linear": LINEAR})
    assert "Ranked by accuracy" in run(folder, "dvc", "repro").stdout
    wait_for(lambda: not warm_workers(folder), seconds=20)


@pytest.mark.slow
def test_a_script_with_the_users_own_lines_runs_alone(folder):
    script = folder / "stages/train.py"
    script.write_text(script.read_text().replace("import sys", "import sys\nsys.MINE = True"))
    write_params(folder, variants={"own": custom("assert sys.MINE")})
    run(folder, "dvc", "repro", "train")
    assert not ran_in_worker(folder)


@pytest.mark.slow
@pytest.mark.skipif(os.geteuid() != 0 and not os.getenv("CI"), reason="needs a second user")
def test_it_serves_no_other_user(folder):
    request = """
import array, json, os, socket, sys
connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
message = json.dumps(["compare", [], {}]).encode()
os.setuid(int(sys.argv[2]))
connection.connect("\\0" + sys.argv[1])
try:
    socket.send_fds(connection, [message], [0, 1, 2])
    print("served" if connection.recv(32) else "refused")
except OSError:
    print("refused")
"""
    with stalled_run(folder, stderr=subprocess.DEVNULL) as dvc:
        wait_for((folder / "stalled").exists)
        name = re.search(rf"@(bakeoff-\d+-{dvc.pid}-\w+)", Path("/proc/net/unix").read_text())[1]
        for user, expected in ((65534, "refused"), (os.getuid(), "served")):
            assert expected in run(folder, sys.executable, "-c", request, name, user).stdout


def test_projects_and_environments_get_their_own(folder, prepared, monkeypatch):
    from bakeoff.pipeline.worker import address

    monkeypatch.chdir(prepared)
    addresses = [address(psutil.Process(), ["train"])]
    monkeypatch.setenv("DVC_STAGE", "train@other")
    assert address(psutil.Process(), ["train"]) == addresses[0]
    addresses.append(address(psutil.Process().parent(), ["train"]))
    for change in (
        lambda: monkeypatch.chdir(folder),
        lambda: monkeypatch.setenv("OMP_NUM_THREADS", "7"),
    ):
        change()
        addresses.append(address(psutil.Process(), ["train"]))
    assert len(set(addresses)) == 4


@pytest.mark.slow
def test_loading_ahead_starts_no_thread_that_a_fork_would_miss(folder):
    """OpenBLAS ends its threads at a fork, and jemalloc guards its one. Any other is a risk."""
    write_params(folder, variants={"linear": LINEAR, "trees": {"model": "boosted"}})
    code = """
import os, pathlib
from bakeoff.config.process import set_up
from bakeoff.pipeline import warm_up, worker
set_up()
for served in worker.WORKERS:
    for stage in worker.ORDER[1:]:
        for step in [*warm_up.steps_for(stage), *warm_up.steps_ahead(stage, served)]:
            step()
if not os.fork():
    os._exit(0)
others = [t for t in pathlib.Path("/proc/self/task").iterdir() if int(t.name) != os.getpid()]
print({(task / "comm").read_text().strip() for task in others} - {"jemalloc_bg_thd"})
"""
    assert run(folder, sys.executable, "-c", code).stdout == "set()\n"
    assert not (folder / "mlflow.db").exists()
