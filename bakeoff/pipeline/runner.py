"""`dvc repro`, with stale variants trained side by side. DVC does all the work.

DVC holds its lock except while a stage's command runs, and rereads dvc.lock under it before each
update, so processes that wait for the lock lose nothing.
"""

import math
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import IO

from bakeoff.config.errors import UserError, listed
from bakeoff.config.process import note, show_status, usable_cores
from bakeoff.config.progress import RELAY_VARIABLE, brief
from bakeoff.params import Params
from bakeoff.training.executors.cluster import require_dask
from bakeoff.training.executors.local import SCHEDULER_VARIABLE
from bakeoff.training.results import training_seconds
from bakeoff.workspace import dvc

VARIANT_STAGES = ("train", "evaluate")


def reproduce(params: Params, jobs: int | None = None, scheduler: str | None = None) -> None:
    env = {SCHEDULER_VARIABLE: scheduler} if scheduler else {}
    if sys.stderr.isatty():  # For every DVC run alike, or they would not share a warm worker.
        env[RELAY_VARIABLE] = "1"
    if scheduler:
        require_dask()
        if params.split.folds == params.repeats == 1:
            note("The cluster will stay idle: it fits folds and repeats, and neither is set.")
    jobs = min(jobs or default_processes(params.threads), len(params.variants))
    if jobs > 1:
        prepare_data(env)
        if len(stale := stale_variants(params)) > 1:
            side_by_side(batches(stale, jobs), jobs, env)
    dvc.run("repro", env=env)


def prepare_data(env: dict[str, str] | None = None) -> None:
    """Every stage before training. DVC's output goes to stderr."""
    dvc.run("repro", "normalize", env=env, stdout=2)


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


@dataclass
class Log:
    """The stderr of a process that trains some variants."""

    names: list[str]
    file: IO[bytes]
    position: int = 0
    status: str = ""  # The latest progress, for a terminal.
    held: list[str] = field(default_factory=list)

    def follow(self, *, has_ended: bool) -> None:
        """Show what the variants say at once. Other lines, as of a traceback, stay together."""
        number = self.file.fileno()  # A seek would move the place where the process writes.
        new = os.pread(number, os.fstat(number).st_size - self.position, self.position)
        whole = new if has_ended else new[: new.rfind(b"\n") + 1]
        self.position += len(whole)
        for line in whole.decode(errors="replace").splitlines():
            if sys.stderr.isatty() and (status := brief(line)):
                self.status = status
            elif line.partition(": ")[0] in self.names:
                self.status = ""
                note(line)
            else:
                self.held.append(line)
        if has_ended and self.held:
            note("\n".join(self.held))


def side_by_side(waiting: list[list[str]], jobs: int, env: dict[str, str]) -> None:
    """A terminal shows the progress of all on one line. A failure stops the others."""
    with ExitStack() as cleanup:
        cleanup.callback(show_status, "")
        running: dict[subprocess.Popen[bytes], Log] = {}
        while waiting or running:
            while waiting and len(running) < jobs:
                names = waiting.pop(0)
                note(f"Training {', '.join(names)}")
                stages = [f"{stage}@{name}" for name in names for stage in VARIANT_STAGES]
                file = cleanup.enter_context(tempfile.TemporaryFile())
                process = dvc.running(
                    "repro", "-s", *stages, env=env, stdout=subprocess.DEVNULL, stderr=file
                )
                running[cleanup.enter_context(process)] = Log(names, file)
            time.sleep(0.02)
            for child, log in list(running.items()):
                log.follow(has_ended=child.poll() is not None)
                if child.returncode:
                    raise UserError(
                        f"DVC failed on {listed(log.names)}; its message is above. "
                        "The variants that finished are kept."
                    )
                if child.returncode == 0:
                    del running[child]
            show_status(" | ".join(log.status for log in running.values() if log.status))
