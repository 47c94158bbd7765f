"""Time whole processes, and print Markdown rows."""

import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # Peak resident memory of the largest process.
    printed: str = ""

    def __add__(self, other):
        return Cost(self.seconds + other.seconds, max(self.megabytes, other.megabytes))

    def __str__(self):
        return f"{self.seconds:.{2 if self.seconds < 10 else 1}f} s, {self.megabytes:,.0f} MB"


def measure(folder, *command):
    """Run a command in this environment, with none of the shell's MLflow settings."""
    ignored = ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "PYTHONDONTWRITEBYTECODE")
    environment = {key: value for key, value in os.environ.items() if key not in ignored}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started = time.perf_counter()
        words = [str(word) for word in command]
        child = subprocess.Popen(words, cwd=folder, env=environment, stdout=out, stderr=err)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        peak = max([usage.ru_maxrss, *_peaks_of_warm_workers()])
        child.returncode = status
        out.seek(0)
        err.seek(0)
        if status:
            raise RuntimeError(f"{words} failed in {folder}:\n{out.read()}\n{err.read()}")
        return Cost(seconds, peak / 1024, out.read())


def _peaks_of_warm_workers():
    """They are no children of DVC. As orphans they become this process's, and end with the run."""
    while workers := [
        each for each in psutil.Process().children() if each.name() == "bakeoff-worker"
    ]:
        yield from (os.wait4(worker.pid, 0)[2].ru_maxrss for worker in workers)


def median(costs):
    return Cost(
        statistics.median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs)
    )


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def versus(work, ours, peer):
    ours, peer = median(ours), median(peer)
    row(work, ours, peer, f"{peer.seconds / ours.seconds:.1f}x")


def total_megabytes(folder, *command):
    """The peak of all the command's processes together, with shared pages counted once.

    Sampling takes a core, so this run is not timed.
    """

    def held(process):
        with suppress(psutil.Error):
            return process.memory_full_info().pss
        return 0

    peak = 0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(measure, folder, *command)
        while not running.done():
            peak = max(peak, sum(map(held, psutil.Process().children(recursive=True))))
            time.sleep(0.02)
        running.result()
    return peak / 2**20
