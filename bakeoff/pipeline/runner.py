"""`dvc repro`, with stale variants trained side by side. DVC does all the work.

DVC holds its lock except while a stage's command runs, and rereads dvc.lock under it before each
update, so processes that wait for the lock lose nothing.
"""

import math
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from typing import IO

from bakeoff.config.errors import UserError, listed
from bakeoff.config.process import note, usable_cores
from bakeoff.params import Params
from bakeoff.training.executors.cluster import require_dask
from bakeoff.training.executors.local import SCHEDULER_VARIABLE
from bakeoff.training.results import training_seconds
from bakeoff.workspace import dvc

VARIANT_STAGES = ("train", "evaluate")


def reproduce(params: Params, jobs: int | None = None, scheduler: str | None = None) -> None:
    env = {SCHEDULER_VARIABLE: scheduler} if scheduler else {}
    if scheduler:
        require_dask()
        if params.split.folds == params.repeats == 1:
            note("The cluster will stay idle: it fits folds and repeats, and neither is set.")
    jobs = min(jobs or default_processes(params.threads), len(params.variants))
    if jobs > 1:
        prepare_data()
        if len(stale := stale_variants(params)) > 1:
            side_by_side(batches(stale, jobs), jobs, env)
    dvc.run("repro", env=env)


def prepare_data() -> None:
    """Every stage before training. DVC's output goes to stderr."""
    dvc.run("repro", "normalize", stdout=2)


def default_processes(threads: int) -> int:
    """Imports, tracing and compiling use one core, so a few pay whatever `threads` is."""
    cores = usable_cores()
    return max(min(cores, 4), cores // threads)


def stale_variants(params: Params) -> list[str]:
    """Those that took longest last time come first, so that none is left to run alone."""
    with dvc.asking_status(*VARIANT_STAGES) as stale_stages:
        stale = {stage.partition("@")[2] for stage in stale_stages()}
    names = [name for name in params.blendable() if name in stale]  # Blends come after them.
    return sorted(names, key=lambda name: -(training_seconds(name) or math.inf))


def batches(names: list[str], jobs: int) -> list[list[str]]:
    """DVC takes a second to start, so each process trains several variants, until few are left."""
    left, made = list(names), []
    while left:
        quick = (len(left) - 1) // (2 * jobs)
        made.append([left.pop(0), *(left.pop() for _ in range(quick))])
    return made


def side_by_side(waiting: list[list[str]], jobs: int, env: dict[str, str]) -> None:
    """Each process's messages are shown together when it ends. A failure stops the others."""
    with ExitStack() as cleanup:
        running: dict[subprocess.Popen[bytes], tuple[list[str], IO[str]]] = {}
        while waiting or running:
            while waiting and len(running) < jobs:
                names = waiting.pop(0)
                note(f"Training {', '.join(names)}")
                stages = [f"{stage}@{name}" for name in names for stage in VARIANT_STAGES]
                log = cleanup.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
                process = dvc.running(
                    "repro", "-s", *stages, env=env, stdout=subprocess.DEVNULL, stderr=log
                )
                running[cleanup.enter_context(process)] = names, log
            time.sleep(0.02)
            for child in [process for process in running if process.poll() is not None]:
                names, messages = running.pop(child)
                messages.seek(0)
                sys.stderr.write(messages.read())
                if child.returncode:
                    raise UserError(
                        f"DVC failed on {listed(names)}; its message is above. "
                        "The variants that finished are kept."
                    )
