"""Kill `dvc repro`, its warm workers and `bakeoff promote`, fill the disk, promote twice at once.

    python -m benchmarks.faults [--kills 30] [--worker-kills 12] [--seed 0]

After each fault the same command must succeed unaided, MLflow must hold one whole run for the
result, `champion` must load, and the history must agree with the alias.
"""

import argparse
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil

from bakeoff.config.process import go_offline
from tests.clusters import wait_for
from tests.projects import flowers, make_project, run, warm_workers, write_params

REPRO = ("dvc", "repro")
# Forced, so that every promotion has an alias to move.
PROMOTE = ("bakeoff", "promote", "--force", "--reason", "Fault drill")
RATES = (0.2 + step / 1000 for step in count())


def new_settings(project: Path) -> None:
    variant = {"model": "boosted", "rounds": 5, "learning_rate": next(RATES)}
    write_params(project, variants={"trees": variant}, threads=1)


def start(project: Path, command: tuple[str, ...]) -> subprocess.Popen[bytes]:
    quiet = subprocess.DEVNULL
    return subprocess.Popen(command, cwd=project, stdout=quiet, stderr=quiet, process_group=0)


def seconds_for(project: Path, command: tuple[str, ...]) -> float:
    started = time.monotonic()
    run(project, *command)
    return time.monotonic() - started


def recover(project: Path, command: tuple[str, ...]) -> str:
    """Run the command again. DVC can tear a file of its own, and then stops before any stage."""
    again = run(project, *command, check=False)
    torn = ("Unable to read RWLock-file", "dvc.lock' validation failed")
    if command == REPRO and any(words in again.stderr for words in torn):
        run(project, "bakeoff", "repro")
        return "NEEDED HELP (bakeoff repro)"
    assert again.returncode == 0, again.stderr
    return "recovered"


def inspect_store() -> None:
    """Runs in a process of its own, in the project, and asks MLflow as a user would."""
    import mlflow

    from bakeoff.params import load_params
    from bakeoff.promotion.decisions import champion_of
    from bakeoff.promotion.record import read_record
    from bakeoff.tracking import names
    from bakeoff.tracking.candidates import current_results
    from bakeoff.tracking.store import experiment_id, open_store

    params = load_params()
    with open_store(params.name) as store:
        (result,) = current_results(params)
        query = f"tags.`{names.RESULT_DIGEST}` = '{result.digest}'"
        runs = store.client.search_runs([experiment_id(store)], query)
        assert [each.info.status for each in runs] == ["FINISHED"], runs
        decisions = read_record(store).decisions
        live = store.client.get_registered_model(params.name).aliases.get("champion")
    assert live == champion_of(decisions), (live, decisions)
    for index, decision in enumerate(decisions):
        assert decision.champion == champion_of(decisions[:index]), decisions
    assert all(decision.verdict == "promoted" for decision in decisions), decisions
    if live:
        mlflow.set_tracking_uri(store.location.uri)
        assert len(mlflow.pyfunc.load_model("models:/flowers@champion").predict(flowers(3))) == 3


def check(project: Path) -> None:
    code = "from benchmarks.faults import inspect_store; inspect_store()"
    run(project, sys.executable, "-c", code, env={"PYTHONPATH": str(Path(__file__).parents[1])})


def kills(project: Path, wanted: int, draw: random.Random) -> Iterator[str]:
    """Kill the whole process group. A command that had already ended does not count."""
    new_settings(project)
    seconds = {command: seconds_for(project, command) for command in (REPRO, PROMOTE)}
    done = 0
    for round_ in count():
        new_settings(project)
        if round_ % 5 == 4:  # So that kills also meet a store that is being made.
            (project / "mlflow.db").unlink()
            shutil.rmtree(project / "mlruns")
        for command in (REPRO, PROMOTE):
            # Start-up comes first and the writes last, so late moments are drawn more often.
            moment, started = seconds[command] * draw.triangular(0, 1, 1), time.monotonic()
            victim = start(project, command)
            with suppress(subprocess.TimeoutExpired):
                victim.wait(moment)
            if killed := victim.poll() is None:
                os.killpg(victim.pid, signal.SIGKILL)
                victim.wait()
                seconds[command] *= 1.03
            else:
                assert victim.returncode == 0
                seconds[command] = time.monotonic() - started
            outcome = recover(project, command)
            if killed:
                check(project)
                yield f"{outcome}: {' '.join(command[:2])} killed after {moment:.1f} s"
                if (done := done + 1) == wanted:
                    return


def worker_kills(project: Path, wanted: int, draw: random.Random) -> Iterator[str]:
    """Kill a warm worker or its fork, or else DVC alone. No worker may outlive the run."""
    new_settings(project)
    seconds, done = seconds_for(project, REPRO), 0
    while done < wanted:
        new_settings(project)
        dvc, moment = start(project, REPRO), draw.uniform(0, seconds)
        time.sleep(moment)
        victims, killed = warm_workers(project), None
        with suppress(psutil.NoSuchProcess):
            if victims and dvc.poll() is None:
                victim = psutil.Process(dvc.pid) if done % 4 == 3 else draw.choice(victims)
                is_fork = victim.parent() in victims
                victim.kill()
                killed = (
                    "DVC alone" if done % 4 == 3 else "a stage's fork" if is_fork else "a worker"
                )
        status = dvc.wait()
        wait_for(lambda: not warm_workers(project), seconds=10)
        assert status == 0 or killed not in (None, "a worker"), "a run must survive its worker"
        if killed:
            outcome, done = recover(project, REPRO), done + 1
            check(project)
            yield f"{outcome}: {killed} killed after {moment:.1f} s (exit status {status})"


def full_disk(original: Path) -> Iterator[str]:
    """The project on a small tmpfs, with nothing or only a little left free."""
    disk = original.with_name("disk")
    disk.mkdir()
    if run(disk, "mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk, check=False).returncode:
        print("full disk: NOT RUN, since mounting a tmpfs needs root")
        return
    try:
        project = Path(shutil.copytree(original, disk / "project"))
        for command, free in ((REPRO, 0), (REPRO, 60), (REPRO, 250), (PROMOTE, 0), (PROMOTE, 20)):
            new_settings(project)
            if command == PROMOTE:
                run(project, *REPRO)
            (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - free * 1024))
            status = run(project, *command, check=False).returncode
            (disk / "filler").unlink()
            outcome = recover(project, command)
            check(project)
            yield f"{outcome}: {' '.join(command[:2])} with {free} kB free (exit status {status})"
    finally:
        run(original, "umount", disk)


def two_at_once(project: Path) -> Iterator[str]:
    """Two workspaces with different leaders share one store."""
    other = Path(shutil.copytree(project, project.with_name("colleague")))
    os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{project}/mlflow.db"
    before = len(json.loads(run(project, "bakeoff", "history", "--json").stdout))
    for workspace in (project, other):
        new_settings(workspace)
        run(workspace, *REPRO)
    promotions = [start(workspace, PROMOTE) for workspace in (project, other)]
    assert [promotion.wait() for promotion in promotions] == [0, 0]
    check(project)
    assert len(json.loads(run(project, "bakeoff", "history", "--json").stdout)) == before + 2
    yield "recovered: two promotions at once"


def main() -> None:
    parser = argparse.ArgumentParser(description="Check that bakeoff recovers from faults.")
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--worker-kills", type=int, default=12)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    go_offline()
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for variable in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"):
        os.environ.pop(variable, None)
    with tempfile.TemporaryDirectory() as scratch:
        project = make_project(Path(scratch, "project"))
        new_settings(project)
        run(project, *REPRO)
        run(project, *PROMOTE)
        workers = worker_kills(project, arguments.worker_kills, random.Random(arguments.seed))
        drills = [full_disk(project), workers, two_at_once(project)]
        if arguments.kills:
            drills.insert(1, kills(project, arguments.kills, random.Random(arguments.seed)))
        faults = (fault for drill in drills for fault in drill)
        for number, fault in enumerate(faults, 1):
            print(f"{number:2}. {fault}", flush=True)


if __name__ == "__main__":
    main()
